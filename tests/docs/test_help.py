"""`help()` explains all that users call."""

import inspect
import re
from typing import Any

import pytest

import wauc
from wauc import costs, metrics, online
from wauc.deploy.model import Model
from wauc.estimator import WAUCClassifier
from wauc.losses import WAUCLoss


def public_callables():
    found = [getattr(module, name) for module in (wauc, costs, metrics, online) for name in module.__all__]
    found += [WAUCClassifier, WAUCLoss, Model.predict, Model.save, Model.with_history]
    found += [WAUCClassifier.fit, WAUCClassifier.predict, WAUCClassifier.predict_proba, WAUCLoss.forward]
    return [thing for thing in found if inspect.isfunction(thing) or inspect.isclass(thing)]


@pytest.mark.parametrize("thing", public_callables(), ids=lambda thing: thing.__qualname__)
def test_every_argument_is_explained_and_has_a_type(thing):
    text = inspect.getdoc(thing)
    for name, parameter in inspect.signature(thing).parameters.items():
        if name != "self":
            assert re.search(rf"^ +\**(\w+, )*{name}(, \w+)*:|`{name}`", text, re.MULTILINE), name
            assert parameter.annotation not in (Any, parameter.empty), name
