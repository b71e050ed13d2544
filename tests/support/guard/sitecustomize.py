"""Loaded by every Python process that a test starts. It refuses any address but loopback, before it is used."""

import gc
import ipaddress
import os
import socket
import sys
import time

import shortcuts

_SENDING = {"socket.connect", "socket.sendto"}
_LOOKING_UP = {"socket.getaddrinfo", "socket.gethostbyname"}
_EVENTS = _SENDING | _LOOKING_UP
_NETWORKS = ("127.0.0.0/8", "::1/128", *os.environ.get("GUARD_ALLOWS", "").split())
_ALLOWED = [ipaddress.ip_network(network) for network in _NETWORKS]


def _is_allowed(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return any(ipaddress.ip_address(host.removeprefix("::ffff:")) in network for network in _ALLOWED)
    except ValueError:
        return host in ("localhost", socket.gethostname())


def _watch(event, arguments):
    if event not in _EVENTS:
        return
    if event in _SENDING and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in _LOOKING_UP and arguments[0] not in (None, "", "0.0.0.0", "::"):
        host = arguments[0]
    else:
        return
    if not _is_allowed(host):
        with open(os.environ["GUARD_LOG"], "a") as log:
            log.write(f"{event} {host}\n")
        raise PermissionError(f"tests may not reach {host}")


sys.addaudithook(_watch)
shortcuts.install()
# As in the command: scanning the objects that imports leave behind costs seconds.
gc.set_threshold(200_000)

# A node on which workers start slowly.
if "default_worker.py" in " ".join(sys.orig_argv) and "setup_worker.py" not in " ".join(sys.orig_argv):
    time.sleep(float(os.environ.get("TEST_WORKER_DELAY", 0)))
