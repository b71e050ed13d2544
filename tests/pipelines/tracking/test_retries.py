"""The MLflow client against a local server that is sometimes too busy."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from studies import StudyFolder

pytestmark = pytest.mark.slow

SCRIPT = """
from pathlib import Path
from wauc_pipelines.study.study import Study
from wauc_pipelines.tracking.connection import connect
client, experiment = connect(Study.open(Path()))
client.set_experiment_tag(experiment, "a", "b")
"""


def test_busy_replies_are_retried_after_the_probe(tmp_path):
    replies = [503, 429, 502, 200]

    class Handler(BaseHTTPRequestHandler):
        def reply(self, status, body):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self):
            tags = '[{"key": "mlflow.experimentKind", "value": "custom_model_development"}]'
            self.reply(200, f'{{"experiment": {{"experiment_id": "1", "name": "quickstart", "tags": {tags}}}}}')

        def do_POST(self):
            self.reply(replies.pop(0), "{}")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        study = StudyFolder.create(tmp_path / "study", {"tracking.uri": f"http://127.0.0.1:{server.server_port}"})
        quick = {f"MLFLOW_HTTP_REQUEST_BACKOFF_{name}": "0" for name in ("FACTOR", "JITTER")}
        study.run(sys.executable, "-c", SCRIPT, env=quick)
        server.shutdown()
    assert replies == []
