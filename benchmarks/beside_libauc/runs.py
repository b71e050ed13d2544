"""Trains the contenders in turn, and stores each run as it ends, so that the benchmark can be resumed."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from wauc.common.files import digest

from .contenders import POSITIVE_SHARES, Contender
from .protocol import Run, Splits, measure
from .stopwatch import Stopwatch

# A run as it is stored.
Result = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    """The rows and the length of training that all contenders share, and the folder of their results."""

    splits: Splits
    folder: Path
    epochs: int
    batch_size: int

    def compare(self, contenders: list[Contender], seeds: int) -> dict[str, list[Result]]:
        """Each contender's result at each seed, with the settings that validation prefers at the first seed."""
        tried: dict[str, list[Result]] = {contender.name: [] for contender in contenders}
        # They take turns, so that a change in the machine's load hits all alike.
        for turn in range(max(len(contender.settings) for contender in contenders)):
            for contender in contenders:
                if turn < len(contender.settings):
                    tried[contender.name].append(self.result(contender, contender.settings[turn], seed=0))
        results = {name: [max(runs, key=lambda run: run["validation"])] for name, runs in tried.items()}
        for seed in range(1, seeds):
            for contender in contenders:
                chosen = results[contender.name][0]["settings"]
                results[contender.name].append(self.result(contender, chosen, seed))
        return results

    def result(self, contender: Contender, settings: dict[str, Any], seed: int) -> Result:
        """One run's result. It is trained only if the folder does not hold it."""
        run = Run(
            settings=settings,
            seed=seed,
            epochs=self.epochs,
            batch_size=self.batch_size,
            positive_share=POSITIVE_SHARES[contender.criterion],
            criterion=contender.criterion,
        )
        path = self.folder / f"{contender.name}-{digest(asdict(run))}.json"
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps(self._train(contender, run)))
            partial.replace(path)
        result = json.loads(path.read_text())
        print(f"{contender.name} {settings}, seed {seed}: validation {run.criterion} {result['validation']:.4f}")
        return result

    def _train(self, contender: Contender, run: Run) -> Result:
        began = time.perf_counter()
        watch = Stopwatch()
        trained = contender.train(run, self.splits, watch)
        watch.switch("scoring")
        return asdict(run) | {
            "history": trained.history,
            "validation": max(epoch[run.criterion] for epoch in trained.history),
            "test": measure(self.splits.test.labels, trained.test_logits),
            "cpu_seconds": watch.seconds,
            "wall_seconds": time.perf_counter() - began,
        }
