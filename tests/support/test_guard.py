"""The network guard, which every other test relies on."""

import sys

from studies import Command


def test_the_guard_refuses_other_addresses():
    # Only the audit event is raised: no socket is made.
    command = Command(sys.executable, "-c", "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))")
    assert command.process.wait() == 1
    assert command.refused == "socket.connect 192.0.2.1\n"
