"""How every benchmark times its two sides and prints its result."""

import statistics
import time
from collections.abc import Callable


def race(candidates: dict[str, Callable[[], object]], rounds: int, warm_up: int = 1) -> dict[str, float]:
    """Median seconds for each. They take turns, so that a change in the machine's load hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in candidates}
    for turn in range(warm_up + rounds):
        for name, run in candidates.items():
            start = time.perf_counter()
            run()
            if turn >= warm_up:
                seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in seconds.items()}


def require(holds: bool, what: str) -> None:
    """Stops a benchmark whose two sides did not do the same work."""
    if not holds:
        raise SystemExit(f"check failed: {what}")


def print_speed_up(work: str, ours: float, baseline: float) -> None:
    print(f"{work}: {ours:.3g} s against {baseline:.3g} s, {baseline / ours:.2f}x as fast")


def print_slow_down(work: str, ours: float, baseline: float) -> None:
    print(f"{work}: {ours:.3g} s against {baseline:.3g} s, {ours / baseline:.2f}x the time")
