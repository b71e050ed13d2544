"""Ctrl-C, SIGTERM and the death of DVC all end a stage the same way: by KeyboardInterrupt, with clean-up."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil

# DVC starts a stage through one of these.
_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh"}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_BETWEEN_LOOKS = 0.25
_interrupted = threading.Event()


def stop_on_signals(patience: int = 0) -> None:
    """Has SIGINT and SIGTERM raise KeyboardInterrupt. Call this again after Ray starts, as Ray replaces the handler.

    With `patience`, the process ends that many seconds after a signal, even if its clean-up has not.
    """
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    if patience:
        # A handler waits for the main thread, which may be blocked in a library. The pipe hears of a signal at once.
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        threading.Thread(target=_end_after_a_signal, args=(reader, patience), daemon=True).start()


def stop_with_dvc() -> None:
    """Stops this stage when the DVC that started it ends. DVC passes no signal on, and would leave an orphan."""
    if "DVC_STAGE" not in os.environ:
        return
    with suppress(psutil.Error):
        dvc = next((parent for parent in psutil.Process().parents() if parent.name() not in _SHELLS), None)
        if dvc is not None:
            threading.Thread(target=_stop_after, args=(dvc,), daemon=True).start()


def raise_if_interrupted() -> None:
    """Raises KeyboardInterrupt again after a signal, for code that runs in a library which may have swallowed it."""
    if _interrupted.is_set():
        raise KeyboardInterrupt


def _interrupt(number: int, frame: object) -> None:
    _interrupted.set()
    raise KeyboardInterrupt


def _end_after_a_signal(reader: int, patience: int) -> None:
    # Python writes each signal's number to the pipe, as one byte.
    while ord(os.read(reader, 1)) not in _STOP_SIGNALS:
        pass
    signal.alarm(patience)


def _stop_after(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    if not _interrupted.is_set():
        os.kill(os.getpid(), signal.SIGTERM)
