"""What makes a trial another trial, and what does not."""

from dataclasses import make_dataclass, replace

import pytest

from samples import costs_of, open_study
from wauc.methods import get_method
from wauc.methods.gradient import GradientMethod
from wauc.options import TrainOptions
from wauc.sweep import identity
from wauc.sweep.search import Search
from wauc_pipelines.data.stage import prepare

METHODS = ["ce", "bce", "gbdt", "catboost"]
# It has each kind of node that Pythons 3.11 to 3.13 build differently.
USERS_CODE = b"""
class Mine(Base, kind=None):
    'A docstring.'
    def loss(self, logits, *, scale=2):
        print(f"{logits!r:>{scale}} and {scale:.2f}", u"caf\\xe9")
        return lambda: logits[1:] * scale
"""


@pytest.fixture(scope="module")
def trial_ids(tmp_path_factory):
    study = open_study(tmp_path_factory.mktemp("study"), {}, "randhie")
    data = prepare(study, "randhie")
    study = replace(study, params=study.params.model_copy(deep=True))
    study.params.study.methods[:] = METHODS

    def ids(change=lambda candidate: candidate, **settings):
        params = study.params.model_copy(update={"study": study.params.study.model_copy(update=settings)})
        candidates = map(change, study.candidates("randhie"))
        searches = [Search(params, "randhie", data, costs_of(study, data)[0], candidate) for candidate in candidates]
        return {search.candidate.name: search.trial({}, 0).id for search in searches}

    return ids


def changed(before, after):
    return [name for name in before if before[name] != after[name]]


def test_a_revision_retrains_the_methods_that_it_is_of(trial_ids, monkeypatch):
    before = trial_ids()
    monkeypatch.setattr(get_method("bce"), "revision", 99, raising=False)
    assert changed(before, trial_ids()) == ["bce"]
    monkeypatch.setattr(GradientMethod, "revision", 99, raising=False)
    assert changed(before, trial_ids()) == ["ce", "bce"]
    monkeypatch.setattr(identity, "SHARED_REVISION", 99)
    assert changed(before, trial_ids()) == METHODS


class Plain(get_method("ce")):
    pass


class WithTensors(Plain):
    def setup(self):
        pass


def test_only_a_users_loss_that_may_have_variables_has_their_revision():
    assert identity.revisions(f"{__name__}:Plain") == identity.revisions("ce")
    assert identity.revisions(f"{__name__}:WithTensors") == [*identity.revisions("ce"), identity.VARIABLES_REVISION]


def test_a_new_lightgbm_retrains_its_trees_and_another_build_of_torch_nothing(trial_ids, monkeypatch):
    before, installed = trial_ids(), identity.version
    others = {"lightgbm": "99.0", "torch": installed("torch").split("+")[0] + "+other"}
    monkeypatch.setattr(identity, "version", lambda name: others.get(name) or installed(name))
    assert changed(before, trial_ids()) == ["gbdt"]


def test_a_new_setting_retrains_only_those_who_change_it(trial_ids):
    later = make_dataclass("Later", [("dropout", float, 0.0)], bases=(TrainOptions,), frozen=True, kw_only=True)

    def with_dropout(rate):
        return lambda candidate: replace(candidate, options=later(**vars(candidate.options), dropout=rate))

    assert trial_ids(with_dropout(0.0)) == trial_ids() != trial_ids(with_dropout(0.1))


def test_the_bound_of_pauc_retrains_only_where_that_is_the_criterion(trial_ids):
    assert trial_ids(max_fpr=0.1) == trial_ids()
    assert changed(trial_ids(select_by="pauc"), trial_ids(select_by="pauc", max_fpr=0.1)) == METHODS


def test_a_new_version_of_a_library_retrains_what_its_metric_chose(trial_ids, monkeypatch):
    before = trial_ids(select_by="sklearn.metrics:log_loss")
    monkeypatch.setattr("sklearn.__version__", "99.0")
    assert changed(before, trial_ids(select_by="sklearn.metrics:log_loss")) == METHODS


def test_a_users_source_counts_by_its_code_and_not_its_comments():
    edits = [(b"", b""), (b"A docstring.", b"Another."), (b"* scale", b"*  scale  # A remark."), (b"=2", b"=3")]
    same, *reworded, other = (identity.source_version(USERS_CODE.replace(*edit)) for edit in edits)
    assert reworded == [same, same]
    assert other != same


def test_a_users_source_has_the_same_version_on_every_python():
    """The digest is that of Pythons 3.11, 3.12 and 3.13."""
    assert identity.source_version(USERS_CODE) == "e9f16310db2b0e680dba"
