"""A child process for each GPU, so that one sweep in memory trains networks on several."""

import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from ..common.child import pickled
from ..common.messages import first_line, warn
from ..importing import is_import_path
from ..training.process import TorchSettings
from .plan import Plan
from .processes import ProcessSetup, TrainingProcess, UnusableProcess, can_start_processes

_NAME_IN_MAIN = re.compile(r"__main__:(\w+)")


@contextmanager
def started_cards(plan: Plan, names: Sequence[str]) -> Iterator[list[TrainingProcess]]:
    """The processes of the named cards that could start. It has none if the networks must train in this process."""
    needs_processes = len(names) > 1 and can_start_processes() and any(search.gpu_share for search in plan.searches)
    setup = _make_setup(plan) if needs_processes else None
    cards = [TrainingProcess(setup, name) for name in names] if setup else []
    with ExitStack() as closing:
        try:
            # Importing torch takes seconds, and so does exiting. All the processes do each at once.
            for card in cards:
                closing.callback(card.close)
                card.launch()
            yield [card for card in cards if _starts(card)]
        finally:
            for card in cards:
                card.dismiss()


def _starts(card: TrainingProcess) -> bool:
    """Waits for a card's process, and returns whether it can train."""
    try:
        card.wait_until_ready(threading.Event())
    except UnusableProcess as error:
        warn(str(error))
        return False
    return True


def _make_setup(plan: Plan) -> ProcessSetup | None:
    """What the cards' processes need, or None if the user's code cannot be sent to them."""
    names: set[str] = {plan.params.study.select_by}
    for search in plan.searches:
        if search.gpu_share:
            names |= {search.candidate.method, search.model.kind}
    try:
        main_objects = pickled(_objects_in_main(plan))
    except Exception as error:
        warn(f"networks train on one GPU, as your code cannot be sent to other processes: {first_line(error)}")
        return None
    import_paths = sorted(name for name in names if is_import_path(name))
    return ProcessSetup(plan.params.sweep.cpus_per_trial, TorchSettings.current(), main_objects, import_paths)


def _objects_in_main(plan: Plan) -> dict[str, Any]:
    """All that any setting names as `__main__:name`, except for the methods that train in this process."""
    names = set(_NAME_IN_MAIN.findall(repr(plan.params)))
    methods_here = {search.candidate.method for search in plan.searches if not search.gpu_share}
    main = vars(sys.modules["__main__"])
    return {name: main[name] for name in names & main.keys() if f"__main__:{name}" not in methods_here}
