"""The DVC project of a study: a new one for the study alone, or the repository that the study lies in."""

import logging
import shutil
import subprocess
from pathlib import Path

from wauc.common.messages import StageError

_HAS_GIT = shutil.which("git") is not None


def project_for(folder: Path) -> Path:
    """The root of the project that a new study in this folder joins, or the folder itself if there is none."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        is_git_root = (root / ".git").exists() and _is_in_repository(root)
        if is_git_root or (root / ".dvc").is_dir():
            # DVC refuses a folder that the repository ignores.
            return folder if _git(root, "check-ignore", "-q", str(folder / "dvc.yaml")) else root
    return folder


def start_project(root: Path) -> bool:
    """Makes a DVC project of the folder, unless it is one. Returns whether that took a new Git repository."""
    from dvc.repo import Repo

    if (root / ".dvc").is_dir():
        return False
    is_new_repository = False
    if not _belongs_to_repository(root):
        is_new_repository = _git(root, "init", "-q")
    logging.getLogger("dvc").setLevel(logging.ERROR)
    is_subfolder = _HAS_GIT and not (root / ".git").exists()
    repo = Repo.init(str(root), no_scm=not _HAS_GIT, subdir=is_subfolder)
    with repo, repo.config.edit() as config:
        config["core"] |= {"analytics": False, "check_update": False}
    return is_new_repository


def first_commit(root: Path, *paths: str) -> None:
    """Commits the paths in a new repository, as `dvc exp run` needs a commit to start from."""
    has_author = _git(root, "config", "user.email")
    author = () if has_author else ("-c", "user.name=wauc", "-c", "user.email=wauc@localhost")
    _git(root, "add", *paths)
    _git(root, *author, "commit", "-q", "-m", "Start a wauc study")


def is_untracked(folder: Path, path: str) -> bool:
    """Whether a study's folder belongs to a Git repository that does not track this path within the folder."""
    return _belongs_to_repository(folder) and not _git(folder, "ls-files", "--error-unmatch", path)


def add_to_index(folder: Path, paths: list[str]) -> None:
    """Runs `git add` on these paths within a study's folder."""
    # By force, as a project that has Hydra write its params.yaml may ignore that name.
    if not _git(folder, "add", "--force", *paths):
        raise StageError(f"Git could not add the study. Run `git add --force {' '.join(paths)}` in {folder}")


def _is_in_repository(folder: Path) -> bool:
    return _git(folder, "rev-parse", "--git-dir")


def _belongs_to_repository(folder: Path) -> bool:
    """Whether the folder lies in a Git repository that does not ignore a study there."""
    return _is_in_repository(folder) and not _git(folder, "check-ignore", "-q", "dvc.yaml")


def _git(folder: Path, *arguments: str) -> bool:
    """Runs Git in the folder, and returns whether it succeeded. False if Git is not installed."""
    if not _HAS_GIT:
        return False
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False).returncode == 0
