"""The DVC project of a study: a new one of its own, or the repository that it lies in."""

import logging
import shutil
import subprocess
from pathlib import Path

from wauc.common.messages import StageError

_HAS_GIT = shutil.which("git") is not None


def project_for(folder: Path) -> Path:
    """The root of the project that a new study in this folder belongs to. That is the folder, if it joins none."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        if (root / ".dvc").is_dir() or ((root / ".git").exists() and _git(root, "rev-parse", "--git-dir")):
            # DVC refuses a folder that the repository ignores.
            return folder if _git(root, "check-ignore", "-q", str(folder / "dvc.yaml")) else root
    return folder


def start_project(root: Path) -> bool:
    """Makes a DVC project of the folder, unless it is one. Returns whether that took a new Git repository."""
    from dvc.repo import Repo

    if (root / ".dvc").is_dir():
        return False
    outside_git = not _git(root, "rev-parse", "--git-dir") or _git(root, "check-ignore", "-q", "dvc.yaml")
    is_new = outside_git and _git(root, "init", "-q")
    logging.getLogger("dvc").setLevel(logging.ERROR)
    repo = Repo.init(str(root), no_scm=not _HAS_GIT, subdir=_HAS_GIT and not (root / ".git").exists())
    with repo, repo.config.edit() as config:
        config["core"] |= {"analytics": False, "check_update": False}
    return is_new


def first_commit(root: Path, *paths: str) -> None:
    """`dvc exp run` needs a commit to start from."""
    has_author = _git(root, "config", "user.email")
    author = () if has_author else ("-c", "user.name=wauc", "-c", "user.email=wauc@localhost")
    _git(root, "add", *paths)
    _git(root, *author, "commit", "-q", "-m", "Start a wauc study")


def is_untracked(folder: Path, path: str) -> bool:
    """Whether a study's folder belongs to a Git repository that does not track this path in it."""
    belongs = _git(folder, "rev-parse", "--git-dir") and not _git(folder, "check-ignore", "-q", "dvc.yaml")
    return belongs and not _git(folder, "ls-files", "--error-unmatch", path)


def add_to_index(folder: Path, paths: list[str]) -> None:
    # A project that has Hydra write its params.yaml may ignore that name.
    if not _git(folder, "add", "--force", *paths):
        raise StageError(f"Git could not add the study. Run `git add --force {' '.join(paths)}` in {folder}")


def _git(folder: Path, *arguments: str) -> bool:
    return _HAS_GIT and not subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False).returncode
