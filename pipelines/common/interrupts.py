"""Ctrl-C, SIGTERM and the death of DVC all end a stage the same way: by KeyboardInterrupt, with clean-up."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh"}
_SIGNALS = signal.SIGINT, signal.SIGTERM
_interrupted = threading.Event()


def stop_on_signals(patience: int = 0) -> None:
    """Call it again after Ray starts, as Ray puts in a handler of its own.

    With `patience`, the process ends that many seconds after a signal, even if its clean-up has not.
    """
    for number in _SIGNALS:
        signal.signal(number, _interrupt)
    if patience:
        # A handler waits for the main thread, which may be blocked in a library. The pipe hears of a signal at once.
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        threading.Thread(target=_end_after_a_signal, args=(reader, patience), daemon=True).start()


def stop_with_dvc() -> None:
    """DVC does not pass a signal on, so its stage would otherwise run on as an orphan."""
    if "DVC_STAGE" not in os.environ:
        return
    with suppress(psutil.Error):
        dvc = next((it for it in psutil.Process().parents() if it.name() not in _SHELLS), None)
        if dvc is not None:
            threading.Thread(target=_watch, args=(dvc,), daemon=True).start()


def raise_if_interrupted() -> None:
    """For code that a library calls, and whose KeyboardInterrupt that library may have swallowed."""
    if _interrupted.is_set():
        raise KeyboardInterrupt


def _interrupt(number: int, frame: object) -> None:
    _interrupted.set()
    raise KeyboardInterrupt


def _end_after_a_signal(reader: int, patience: int) -> None:
    while os.read(reader, 1)[0] not in _SIGNALS:
        pass
    signal.alarm(patience)


def _watch(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    if not _interrupted.is_set():
        os.kill(os.getpid(), signal.SIGTERM)
