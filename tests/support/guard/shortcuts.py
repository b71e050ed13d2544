"""Spares the commands under test some work that is the same every time, and that few tests look at.

- A plot is still drawn as a PNG, but without its automatic layout, and its PDF is only a placeholder.
- The command draws all plots itself, and starts no process for them.
- A new MLflow database is a copy of one that MLflow made earlier in the session.
- The list of installed packages, which MLflow makes before it loads a model, is made once a session.

They hold only while TEST_SHORTCUTS is 1, which `studies.py` sets for the commands that it runs.
Every process that a test starts loads this file, so it imports next to nothing, and patches a module as that loads.
"""

import os
import sys
from importlib.machinery import PathFinder

NO_PDF = b"The tests' shortcuts leave this PDF out."


def _are_on():
    return os.environ.get("TEST_SHORTCUTS") == "1"


def _once_a_session(name, write):
    """The path of a file that all processes share. If it is missing, `write` makes it at the path that it is given."""
    import tempfile
    from pathlib import Path

    path = Path(os.environ["TEST_SESSION_FOLDER"], name)
    if not path.exists():
        # Two processes may both get here, so each writes aside.
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write(Path(scratch, name))
            Path(scratch, name).replace(path)
    return path


def _draw_cheaply(module):
    real_savefig = module.Figure.savefig
    real_draw = module.Figure.draw

    def savefig(figure, file, **options):
        if _are_on() and options.get("format") == "pdf":
            file.write(NO_PDF)
        else:
            real_savefig(figure, file, **options)

    def draw(figure, renderer):
        if _are_on():
            figure.set_layout_engine("none")
        real_draw(figure, renderer)

    module.Figure.savefig = savefig
    module.Figure.draw = draw


def _copy_an_empty_database(module):
    real_create_tables = module.create_tables

    def create_tables(uri, artifacts):
        if not _are_on():
            real_create_tables(uri, artifacts)
            return
        empty = _once_a_session("empty.db", lambda path: real_create_tables(module.uri_of(path), path.parent))
        module.file_of(uri).write_bytes(empty.read_bytes())

    module.create_tables = create_tables


def _draw_without_a_child(module):
    real_start = module.Plotter.start
    real_queue = module.Plotter._queue

    def start(plotter):
        return None if _are_on() else real_start(plotter)

    def queue(plotter, content):
        # A drawing that is never begun falls to the command's own process.
        return module.Future() if _are_on() else real_queue(plotter, content)

    module.Plotter.start = start
    module.Plotter._queue = queue


def _list_packages_once(module):
    import json

    real_list = module.packages_distributions

    def packages_distributions():
        if not _are_on():
            return real_list()
        listed = _once_a_session("packages.json", lambda path: path.write_text(json.dumps(real_list())))
        return json.loads(listed.read_text())

    module.packages_distributions = packages_distributions


_PATCHES = {
    "matplotlib.figure": _draw_cheaply,
    "wauc_pipelines.tracking.database": _copy_an_empty_database,
    "wauc_pipelines.report.plotter": _draw_without_a_child,
    "importlib_metadata": _list_packages_once,
}


class _PatchOnImport:
    def find_spec(self, name, path=None, target=None):
        if name not in _PATCHES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        real_exec_module = spec.loader.exec_module

        def exec_module(module):
            real_exec_module(module)
            _PATCHES[name](module)

        spec.loader.exec_module = exec_module
        return spec


def install():
    """Patches the modules that are loaded now, and the others when they are."""
    for name, patch in _PATCHES.items():
        if name in sys.modules:
            patch(sys.modules[name])
    sys.meta_path.insert(0, _PatchOnImport())
