"""A script that runs the library in the working folder, with as much of Windows as Linux can act out."""

import importlib
import os
import pkgutil
import signal
import sys
import warnings

# These packages ask which system they are on, and would take the answer for a promise of `fcntl` and the rest.
import duckdb  # noqa: F401
import lightgbm  # noqa: F401
import psutil  # noqa: F401
import torch  # noqa: F401

UNIX_MODULES = ["fcntl", "resource", "pwd", "grp", "termios"]
UNIX_NAMES = {
    os: "fork getuid geteuid getpgid killpg setsid nice statvfs sched_getaffinity sched_setscheduler SCHED_BATCH "
    "O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_CLOEXEC O_TMPFILE fchmod fdatasync pread posix_fadvise getloadavg symlink",
    signal: "alarm setitimer pthread_kill pthread_sigmask SIGALRM SIGKILL SIGHUP SIGUSR1 SIGCHLD SIGPIPE",
}

sys.modules.update(dict.fromkeys(UNIX_MODULES))
for module, names in UNIX_NAMES.items():
    for name in names.split():
        vars(module).pop(name, None)
# Python warns of text that is opened without an encoding, under `-X warn_default_encoding`.
warnings.simplefilter("ignore")
warnings.filterwarnings("error", category=EncodingWarning, module="wauc")


def main():
    import wauc
    from folders import refuse_to_remove_open_files
    from fraud_team import GIVEN, TEST
    from wauc_pipelines.cli import main as command

    refuse_to_remove_open_files(setattr)
    for found in pkgutil.iter_modules(wauc.__path__, "wauc."):
        if not found.ispkg:
            importlib.import_module(found.name)

    names = {"Loan": "貸付", "Branch": "支店"}
    GIVEN[:600].rename(columns=names).to_csv("given.csv", index=False, lineterminator="\r\n")
    later = TEST[:600].rename(columns=names)
    later.to_csv("later.csv", index=False)
    methods = ["logistic", "gbdt"]
    report = wauc.compare("given.csv", "fraud", "miss=貸付,alarm=50", methods=methods, folds=2, trials=1, epochs=1)
    report.model.save("model")
    model = wauc.load_model("model")
    assert model.predict(later).equals(report.model.predict(later))
    assert wauc.monitor(model, "later.csv").verdict
    wauc.recalibrate(model, "later.csv").save("model")

    sys.argv = ["wauc", "predict", "model", "later.csv", "--out", "scored.csv"]
    command()


main()
