"""Real servers on loopback, for as long as a test needs them."""

import glob
import os
import shutil
import socket
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from studies import Command, run

PASSWORD = "hunter2-s3cret"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def listening(command):
    """The addresses that a command's processes listen on."""
    addresses = set()
    for process in command.processes():
        with suppress(psutil.Error):
            connections = process.net_connections("tcp")
            addresses |= {connection.laddr for connection in connections if connection.status == psutil.CONN_LISTEN}
    return addresses


def answers(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=2):
        return True
    return False


@contextmanager
def serving(*arguments, ready, cwd=None, env=None):
    server = Command(*arguments, cwd=cwd, env=env)
    try:
        server.wait_for(lambda: ready(server))
        yield server
        assert not server.refused
    finally:
        server.kill()


def mlflow_server(store, artifacts, port):
    options = ["--backend-store-uri", store, "--artifacts-destination", artifacts, "--port", port, "--workers", 1]
    return serving(
        *("mlflow", "server", "--host", "127.0.0.1", *options),
        ready=lambda _: answers(f"http://127.0.0.1:{port}/health"),
        cwd=artifacts.parent,
        env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
    )


def ray_node(*options, prefix=(), wauc=("wauc",), env=None):
    command = [*prefix, *wauc, "node", *options]
    return serving(*command, ready=lambda node: "Ray runtime started" in node.output, cwd="/", env=env)


@contextmanager
def postgres():
    """Gives the URI of an empty database, password included."""
    found = shutil.which("initdb") or next(iter(glob.glob("/usr/lib/postgresql/*/bin/initdb")), None)
    if not found:
        pytest.skip("needs PostgreSQL")
    programs = Path(found).resolve().parent
    port = free_port()
    # PostgreSQL refuses to run as root.
    as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        Path(folder, "password").write_text(PASSWORD)
        data = ["-D", f"{folder}/data"]
        run(*as_user, programs / "initdb", *data, "-U", "wauc", "-A", "md5", f"--pwfile={folder}/password", cwd=folder)
        start = [*as_user, programs / "postgres", *data, "-p", port, "-k", folder, "-h", "127.0.0.1"]
        with serving(*start, ready=lambda server: "ready to accept" in server.output, cwd=folder):
            yield f"postgresql+psycopg2://wauc:{PASSWORD}@127.0.0.1:{port}/postgres"


@contextmanager
def browser_page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*quiet, offline])
        yield browser.new_page(viewport={"width": 1200, "height": 900})
        browser.close()
