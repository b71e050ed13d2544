"""Scoring batches in threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

from wauc_pipelines.export.threads import map_ahead


def test_results_keep_their_order_and_few_items_are_taken_ahead():
    second_has_ended = threading.Event()
    taken = []

    def items():
        for item in range(10):
            taken.append(item)
            yield item

    def square(item):
        if item == 0:
            assert second_has_ended.wait(60)
        second_has_ended.set()
        return item**2

    with ThreadPoolExecutor(2) as pool:
        results = map_ahead(pool, 2, square, items())
        assert next(results) == 0
        assert taken == [0, 1, 2]
        assert list(results) == [item**2 for item in range(1, 10)]
