"""Passwords and tokens stay out of params.yaml, and out of messages. No test connects to any of these addresses."""

import pytest

from folders import contents, unpack
from studies import ROOT, call
from wauc.common.messages import first_line
from wauc.settings.presets import params_text, parse_yaml
from wauc.settings.schema import Params
from wauc_pipelines.study.credentials import refuse_credentials

SECRET = "hunter2"


@pytest.mark.parametrize(
    ("key", "value", "variable"),
    [
        ("tracking.uri", f"postgresql+psycopg2://me:{SECRET}@127.0.0.1/runs", "MLFLOW_TRACKING_URI"),
        ("tracking.uri", f"postgresql://me:a/b@{SECRET} c#d@127.0.0.1/runs", "MLFLOW_TRACKING_URI"),
        ("tracking.uri", f"postgresql://127.0.0.1/runs?user=me&password={SECRET}", "MLFLOW_TRACKING_URI"),
        ("tracking.uri", f"mssql+pyodbc:///?odbc_connect=DSN%3Druns%3BPWD%3D{SECRET}", "MLFLOW_TRACKING_URI"),
        ("tracking.uri", f"https://{SECRET}@127.0.0.1", "MLFLOW_TRACKING_URI"),
        ("tracking.uri", f"http://127.0.0.1:5000?access_token={SECRET}", "MLFLOW_TRACKING_URI"),
        ("sweep.storage", f"s3://me:{SECRET}@bucket/trials", "AWS_SECRET_ACCESS_KEY"),
        ("sweep.storage", f"az://trials?sv=1&sig={SECRET}", "AWS_SECRET_ACCESS_KEY"),
        ("sweep.address", f"me:{SECRET}@127.0.0.1:6379", "RAY_AUTH_TOKEN"),
        ("sweep.address", f"ray://127.0.0.1:10001?token={SECRET}", "RAY_AUTH_TOKEN"),
        ("sweep.search_args.storage", f"mysql://me:{SECRET}@127.0.0.1/optuna", "environment variable"),
    ],
)
def test_a_secret_is_refused_before_anything_is_written(tmp_path, key, value, variable):
    search = ["--set", "sweep.search=optuna"] if "search" in key else []
    said = call("init", tmp_path / "study", *search, "--set", f"{key}='{value}'", status=2)
    assert key in said
    assert variable in said
    assert SECRET not in said
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("tracking.uri", "postgresql://me@127.0.0.1:5432/runs?sslmode=require&sslkey=me.key&passfile=.pgpass"),
        ("tracking.uri", "sqlite:////home/me@example.com/a:b@c/mlflow.db"),
        ("tracking.uri", "http://[::1]:5000"),
        ("sweep.storage", "abfs://trials@account/me@example.com"),
        ("sweep.address", "127.0.0.1:6379"),
    ],
)
def test_an_address_without_a_secret_is_taken(key, value):
    params = Params.parse(parse_yaml(params_text("quickstart", {key: value})))
    assert refuse_credentials(params) is None


@pytest.mark.parametrize("command", ["check", "sweep", "report", "ui"])
def test_a_released_study_with_a_password_is_told_what_to_do_and_loses_nothing(tmp_path, command):
    unpack(ROOT / "tests/released/e4c539a.tar.xz", tmp_path)
    params = tmp_path / "log/params.yaml"
    params.write_text(params.read_text().replace("uri: null", f"uri: http://me:{SECRET}@127.0.0.1:1"))
    before = contents(tmp_path)
    said = call(command, cwd=params.parent, status=2)
    assert "MLFLOW_TRACKING_URI" in said
    assert SECRET not in said
    assert contents(tmp_path) == before


def test_a_long_error_is_not_cut_in_the_middle_of_a_password():
    assert "hunt" not in first_line(OSError(f"{'.' * 280} http://me:{SECRET * 3}@127.0.0.1"))
