"""A real MLflow server on PostgreSQL, and a real S3 server."""

import pytest

from servers import PASSWORD, free_port, listens, mlflow_server, postgres, serving
from studies import StudyFolder

pytestmark = pytest.mark.chaos


def assert_no_password(study, outputs):
    assert PASSWORD not in "".join(outputs)
    files = [path for path in study.folder.rglob("*") if path.is_file()]
    assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == []


def test_a_server_that_is_down_or_dies_is_filled_in_later(study, undisturbed, tmp_path, monkeypatch):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("://", f"://me:{PASSWORD}@"))
    study.change({"study.seeds": 1})
    outputs = [study.repro()]
    assert "Training goes on" in outputs[0]

    study.change({"study.seeds": 2})
    with postgres() as database:
        (study.switches / "pause-once").touch()
        with mlflow_server(database, tmp_path / "artifacts", port):
            command = study.start("dvc", "repro")
            command.wait_for(lambda: (study.switches / "paused").exists() and study.runs(url))
        # The server is dead. Ending the paused worker lets the sweep go on without it.
        next(
            process for process in command.processes() if str(process.pid) == (study.switches / "paused").read_text()
        ).kill()
        outputs.append(command.finish())
        assert "cannot log to MLflow" in outputs[1]
        assert study.tables() == undisturbed.tables()

        finished = study.stamps()
        with mlflow_server(database, tmp_path / "artifacts", port):
            outputs.append(study.repro())
            study.assert_tracked(url)
            assert PASSWORD not in str(study.runs(url))
            assert "Running stage" not in study.repro()
    assert list((tmp_path / "artifacts").rglob("index.html"))
    assert (study.tables(), study.stamps()) == (undisturbed.tables(), finished)
    assert_no_password(study, outputs)


def test_postgresql_as_the_store_itself(study, monkeypatch):
    with postgres() as database:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", database)
        outputs = [study.repro()]
        study.assert_tracked(database)
    outputs.append(study.repro("-f", "-s", "report"))
    assert "cannot log to MLflow" in outputs[1]
    assert_no_password(study, outputs)


def test_s3_holds_the_trials_and_is_a_dvc_remote(study, undisturbed, tmp_path):
    import s3fs

    port = free_port()
    url = f"http://127.0.0.1:{port}"
    env = {"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": PASSWORD}
    env |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    with serving("moto_server", "-H", "127.0.0.1", "-p", port, ready=lambda _: listens(port)):
        bucket = s3fs.S3FileSystem(
            key="test", secret="test", endpoint_url=url, client_kwargs={"region_name": "us-east-1"}
        )
        study.change({"sweep.storage": "s3://studies/trials"})
        assert "sweep.storage: cannot use s3://studies/trials" in study.run("wauc", "check", env=env, status=2)
        bucket.call_s3("create_bucket", Bucket="studies")
        (study.switches / "die-once").touch()
        outputs = [study.repro(env=env)]
        assert study.tables() == undisturbed.tables()
        assert (
            len(bucket.ls("studies/trials/records")),
            len(bucket.ls("studies/trials/weights")),
            study.records(),
        ) == (8, 2, {})

        study.run("dvc", "remote", "add", "-d", "bucket", "s3://studies/dvc")
        study.run("dvc", "push", env=env)
        other = StudyFolder.create(tmp_path / "other", study.changes)
        for name in ("dvc.lock", ".dvc/config"):
            (other / name).write_text((study / name).read_text())
        other.run("dvc", "pull", env=env)
        assert (other / "model/index.json").exists()
        assert "Stage 'sweep' didn't change" in other.repro(env=env)
        assert "0 trained now" in other.run("wauc", "sweep", env=env)
        assert other.tables() == undisturbed.tables()
    assert_no_password(study, outputs)
