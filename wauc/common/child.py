"""A child process that works for this one, and whose prints, warnings and logs show here.

`multiprocessing` would run the user's script again in the child. Joblib's workers report nothing until a call ends,
and are replaced once they have grown by 300 MB, which CUDA's libraries alone can make them do.
"""

import importlib
import io
import logging
import marshal
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, Pipe
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import cloudpickle

# Ctrl-C reaches all of a terminal's processes, and is for the parent to act on.
_PROGRAM = """
import sys
descriptor, parent_id, *sys.path[:] = sys.argv[1:]
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from wauc.common.child import run_child
run_child(int(descriptor), int(parent_id))
"""
# How often each side looks whether the other is still there.
_POLL_SECONDS = 0.2
# How long a child may take to exit, before it is killed.
_EXIT_SECONDS = 5


class ChildDied(Exception):
    """A child process has ended before its work was done. The text says how."""


class _Call(NamedTuple):
    """A function that the parent calls for its child, as it would have been called had the work been done there."""

    function: Callable[..., object]
    arguments: tuple[Any, ...]


class Child:
    """The parent's side: a new Python process with this one's import path, arguments and filters of warnings.

    Args:
        main: What the child runs. It is given the `Parent`, and the child exits when it returns.
        variables: Environment variables, beside those of this process.
    """

    def __init__(self, main: Callable[["Parent"], None], variables: Mapping[str, str]) -> None:
        self._connection, childs_end = Pipe()
        with childs_end:
            descriptor = childs_end.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(descriptor), str(os.getpid()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                env={**os.environ, **variables},
                pass_fds=[descriptor],
            )
        self.send((main, sys.argv, list(warnings.filters), logging.root.level))

    def send(self, message: object) -> None:
        """Sends any object. If the child has died, the next `receive` tells."""
        with suppress(ConnectionError):
            self._connection.send_bytes(pickled(message))

    def receive(self, stop: threading.Event) -> Any:
        """The child's next message. Raises `ChildDied` if there will be none. Setting `stop` kills the child."""
        with suppress(EOFError, OSError):
            while not stop.is_set():
                # A process that the child has forked may keep the connection open after the child's death.
                has_ended = self._process.poll() is not None
                if self._connection.poll(_POLL_SECONDS):
                    message = pickle.loads(self._connection.recv_bytes())
                    if not isinstance(message, _Call):
                        return message
                    message.function(*message.arguments)
                elif has_ended:
                    break
        if stop.is_set():
            self.kill()
        self.close()
        raise ChildDied(_ending(self._process.returncode))

    def dismiss(self) -> None:
        """Lets the child exit, without waiting for that."""
        self._connection.close()

    def kill(self) -> None:
        """Ends the child at once."""
        self._process.kill()

    def close(self) -> None:
        """Ends the child, and waits until it is gone. It first gets a while to flush its files."""
        self.dismiss()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
        finally:
            self.kill()
            self._process.wait()


class Parent:
    """The child's side of the connection."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._connection = Connection(descriptor)
        self._sending = threading.RLock()

    def send(self, message: object) -> None:
        """Sends any object, after all that has been printed. Once the parent has stopped listening, nothing is sent."""
        sys.stdout.flush()
        sys.stderr.flush()
        self._send(message)

    def receive(self) -> Any:
        """The parent's next message. Exits if there will be none."""
        try:
            content = self._connection.recv_bytes()
        except (EOFError, OSError):
            sys.exit()
        return pickle.loads(content)

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """Has the parent call a function."""
        self._send(_Call(function, arguments))

    def _send(self, message: object) -> None:
        with self._sending, suppress(ConnectionError):
            self._connection.send_bytes(pickled(message))


class _RelayedStream(io.RawIOBase):
    """Writes to the parent's `sys.stdout` or `sys.stderr`. In a notebook, those are not the files that we inherit."""

    def __init__(self, parent: Parent, name: str) -> None:
        self.name = name
        self._parent = parent
        self._descriptor = getattr(sys, name).fileno()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, content: Any) -> int:
        self._parent.call(_print, self.name, bytes(content).decode(errors="replace"))
        return len(content)


class _Pickler(cloudpickle.Pickler):
    """Cloudpickle's pickler, with two cases mended."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            # Cloudpickle drops the name of the code's file, which tracebacks and warnings need.
            return marshal.loads, (marshal.dumps(value),)
        is_special_module = isinstance(value, ModuleType) and type(value) is not ModuleType
        if is_special_module and (name := getattr(value, "__name__", "")) in sys.modules:
            # Cloudpickle refuses a module with a class of its own, such as torch.backends.cudnn.
            return importlib.import_module, (name,)
        return super().reducer_override(value)


def pickled(value: object) -> bytes:
    """A pickle for a child or its parent. It holds the code of any class or function that cannot be imported."""
    content = io.BytesIO()
    _Pickler(content).dump(value)
    return content.getvalue()


def run_child(descriptor: int, parent_id: int) -> None:
    """The child's whole life."""
    threading.Thread(target=_exit_with_parent, args=[parent_id], daemon=True).start()
    parent = Parent(descriptor)
    for name in ("stdout", "stderr"):
        stream = _RelayedStream(parent, name)
        setattr(sys, name, io.TextIOWrapper(stream, "utf-8", "backslashreplace", line_buffering=True))
    main, sys.argv, filters, log_level = parent.receive()
    _relay_warnings(parent, filters)
    _relay_logs(parent, log_level)
    main(parent)


def _exit_with_parent(parent_id: int) -> None:
    """Ends this process if its parent is killed, as a notebook's kernel is when it restarts."""
    while os.getppid() == parent_id:
        time.sleep(_POLL_SECONDS)
    os._exit(1)


def _relay_warnings(parent: Parent, filters: list[Any]) -> None:
    def relay(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
        parent.call(_show_warning, str(message), category, filename, lineno)

    warnings.resetwarnings()
    warnings.filters = filters
    warnings.showwarning = relay  # type: ignore[assignment]


def _relay_logs(parent: Parent, level: int) -> None:
    queue = SimpleNamespace(put_nowait=lambda record: parent.call(_log, record))
    logging.basicConfig(level=level, format="%(message)s", handlers=[QueueHandler(queue)], force=True)


def _print(stream_name: str, text: str) -> None:
    print(text, end="", file=getattr(sys, stream_name), flush=True)


def _show_warning(text: str, category: type[Warning], filename: str, line: int) -> None:
    warnings.showwarning(text, category, filename, line)


def _log(record: logging.LogRecord) -> None:
    logging.getLogger(record.name).handle(record)


def _ending(status: int) -> str:
    """How a process ended, from its exit status."""
    if status == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    if status < 0:
        return f"died ({signal.strsignal(-status)})"
    return f"exited with status {status}"
