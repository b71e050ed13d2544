"""A real child process. What it runs is defined within each test, so that it need not import this module."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from contextlib import closing

import psutil
import pytest

from studies import wait_until
from wauc.common.child import Child, ChildDied

NEVER = threading.Event()


def test_what_a_child_prints_warns_and_logs_shows_here(capsys, caplog):
    def main(parent):
        print("größe", end="")
        print("to stderr", file=sys.stderr)
        logging.getLogger("mine").info("%d steps", 3)
        warnings.warn("shown", FutureWarning, stacklevel=1)
        warnings.warn("ignored", UserWarning, stacklevel=1)
        parent.send(os.environ["GIVEN"] + parent.receive())

    caplog.set_level(logging.INFO)
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.filterwarnings("ignore", "ignored")
        with closing(Child(main, {"GIVEN": "a"})) as child:
            child.send("b")
            assert child.receive(NEVER) == "ab"
    assert capsys.readouterr() == ("größe", "to stderr\n")
    assert caplog.messages == ["3 steps"]
    assert [(str(each.message), each.category, each.filename) for each in caught] == [
        ("shown", FutureWarning, __file__)
    ]


def test_a_child_imports_from_the_parents_path_and_flushes_its_files(tmp_path, monkeypatch):
    (tmp_path / "beside_the_child.py").write_text(f"LOG = open({str(tmp_path / 'log')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)

    def main(parent):
        import beside_the_child

        parent.send(beside_the_child.LOG.write("kept"))
        parent.receive()

    with closing(Child(main, {})) as child:
        child.receive(NEVER)
    assert (tmp_path / "log").read_text() == "kept"


@pytest.mark.parametrize(
    ("main", "message"),
    [
        (lambda parent: sys.exit(3), "exited with status 3"),
        (lambda parent: os.kill(os.getpid(), signal.SIGKILL), "was killed, perhaps for lack of memory"),
        (lambda parent: os.kill(os.getpid(), signal.SIGTERM), r"died \(Terminated"),
    ],
)
def test_a_childs_death_is_explained(main, message):
    with pytest.raises(ChildDied, match=message):
        Child(main, {}).receive(NEVER)


def test_ctrl_c_is_left_to_the_parent_which_stops_a_busy_child():
    def main(parent):
        os.kill(os.getpid(), signal.SIGINT)
        parent.send(os.getpid())
        time.sleep(600)

    child, stop = Child(main, {}), threading.Event()
    process_id = child.receive(stop)
    stop.set()
    with pytest.raises(ChildDied):
        child.receive(stop)
    assert not psutil.pid_exists(process_id)


def test_a_busy_child_ends_when_its_parent_is_killed():
    def inner(parent):
        parent.send(os.getpid())
        time.sleep(600)

    def outer(parent):
        child = Child(inner, {})
        parent.send(child.receive(threading.Event()))
        time.sleep(600)

    with closing(Child(outer, {})) as child:
        orphan = psutil.Process(child.receive(NEVER))
        child.kill()

    def has_ended():
        try:
            return orphan.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended, 30)
