"""The one study that runs just as a user's does: `dvc repro`, with real Ray, a fresh MLflow store and every plot.

Tests get it from the fixture `finished_study`. They only read it, and change a copy.
"""

import json

from servers import listening
from sessions import built_once
from studies import NO_SHORTCUTS, SMALL, StudyFolder

NAME = "it's <b>50%</b> & `more`"
CHANGES = {
    "study.name": NAME,
    "study.datasets": ["randhie", "digits"],
    "study.methods": ["ce", "adacos", "wauc-gau", "pdsg", "smoothing"],
    "study.thresholds": "empirical",
    "study.analyses": ["sensitivity"],
    "study.costs": ["uniform(0.5,1)"],
    "recipes.smoothing": {"method": "wauc-log", "space": {"inner": "smooth"}, "vary": {"beta": [3, 9]}},
    "sweep.trials": 2,
    "datasets.digits.train": {"batch_size": 128, "augment": False, "epochs": 1},
}


class FinishedStudy(StudyFolder):
    """The study, with what `dvc repro` printed and the addresses that its processes listened on."""

    def __init__(self):
        folder = built_once("finished", _run_study)
        super().__init__(folder / "my study", "quickstart", SMALL | CHANGES)
        self.output = (folder / "output.txt").read_text()
        self.listened = json.loads((folder / "listened.json").read_text())


def _run_study(folder):
    study = StudyFolder.create(folder / "my study", CHANGES)
    (study / "pipelines").mkdir()
    (study / "pipelines/__init__.py").write_text("raise ImportError('this package is the user\\'s')")
    # Too long for the paths of Ray's sockets.
    long_temp = folder / ("t" * max(90 - len(str(folder)), 1))
    long_temp.mkdir()
    command = study.start("dvc", "repro", env=NO_SHORTCUTS | {"TMPDIR": str(long_temp)})
    command.wait_for(lambda: any(study.folder.glob("trials/records/[!.]*.json")))
    (folder / "listened.json").write_text(json.dumps(sorted(listening(command))))
    (folder / "output.txt").write_text(command.finish())
