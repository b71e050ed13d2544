"""Hosts on one machine, each in a network namespace of its own with no route to anywhere else."""

import os
import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager

import pytest

ADDRESSES = ("10.213.0.1", "10.213.0.2", "10.213.0.3")
WITHIN_HOSTS = {"GUARD_ALLOWS": "10.213.0.0/24"}
needs_namespaces = pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("ip"), reason="needs root and iproute2")


@contextmanager
def hosts(count=3):
    """Gives the command prefix of each. The first holds the bridge."""
    names = [f"wauc-{uuid.uuid4().hex[:8]}" for _ in range(count)]

    def ip(name, command):
        subprocess.run(["ip", "-n", name, *command.split()], check=True)

    with ExitStack() as stack:
        for at, (name, address) in enumerate(zip(names, ADDRESSES, strict=False)):
            subprocess.run(["ip", "netns", "add", name], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
            if at:
                ip(name, f"link add lan type veth peer name port{at} netns {names[0]}")
                ip(names[0], f"link set port{at} master lan up")
            else:
                ip(name, "link add lan type bridge")
            for command in ("link set lo up", f"addr add {address}/24 dev lan", "link set lan up"):
                ip(name, command)
        yield [("ip", "netns", "exec", name) for name in names]


def without(*folders):
    """`ip netns exec` gives each command mounts of its own, so these folders vanish for it alone."""
    script = 'while [ "$1" != -- ]; do mount -t tmpfs tmpfs "$1"; shift; done; shift; exec "$@"'
    return "sh", "-c", script, "sh", *folders, "--"
