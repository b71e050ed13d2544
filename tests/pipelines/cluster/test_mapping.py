"""The cluster's `map`, on real Ray with declared cards."""

import json
import sys
import uuid

import pytest

from servers import free_port, ray_node
from studies import run

# Each item gives the card that its process saw first, as CUDA would keep it, and the one that Ray has given it now.
SCRIPT = """
import json, os, time
from wauc.errors import InputError
from wauc.settings.schema import SweepSection
from wauc_pipelines.cluster.mapping import cluster_mapper

def cards(item):
    if item < 0:
        raise InputError(f"item {item} is bad")
    time.sleep(0.05 * (item % 3))
    given = os.environ["CUDA_VISIBLE_DEVICES"]
    return item, os.environ.setdefault("FIRST_CARD", given), given

with cluster_mapper(SweepSection(), [], on_gpus=True) as mapper:
    results = [result for count in (120, 30) for result in mapper(cards, range(count))]
    try:
        list(mapper(cards, [0, -1, -2]))
    except InputError as error:
        print(error)
print(json.dumps(results))
"""


@pytest.mark.chaos
def test_a_process_keeps_its_card_and_every_card_works():
    port = free_port()
    env = {"RAY_AUTH_TOKEN": uuid.uuid4().hex}
    with ray_node("--port", port, "--cpus", 2, "--gpus", 2, env=env):
        said = run(sys.executable, "-c", SCRIPT, env=env | {"RAY_ADDRESS": f"127.0.0.1:{port}"})
    *_, error, results = said.splitlines()
    assert error == "item -1 is bad"
    items, first_cards, given_cards = zip(*json.loads(results), strict=True)
    assert items == (*range(120), *range(30))
    assert first_cards == given_cards
    assert set(given_cards) == {"0", "1"}
