"""The columns that one entity's history gives, with the words in which a reason states each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..columns import Clock, Recent
from .delay import Delay
from .past import Past

# A column, and its value for each of a Past's rows.
Figure = tuple[Recent, np.ndarray]
# A sum of amounts no larger than this is 0 but for rounding, so nothing can be compared with its mean.
_LEAST_TOTAL = 1e-9


@dataclass(frozen=True)
class EntityColumns:
    """Works out counts, ratios and waiting times over the windows of one entity."""

    past: Past
    clock: Clock
    # In the clock's ticks, the shortest first.
    windows: list[float]
    # How the training file spelt the entity's column.
    header: str
    # What a row is called, in the plural.
    rows_are: str

    def of_rows(self, amount_headers: list[str], amounts: np.ndarray) -> Iterator[Figure]:
        """The figures that need no label.

        For each window they are the number of earlier rows, and each amount against its mean. Last comes the time
        since the previous row. `amounts` is (rows, amounts), of the rows that look back.
        """
        past = self.past
        now = past.place(past.ticks)
        amount_sums = [past.running_sums(logged) for logged in past.log.amounts.T]
        amount_counts = [past.running_sums(~np.isnan(logged)) for logged in past.log.amounts.T]
        for window in self.windows:
            start = past.place(past.ticks - window)
            when = self._in_the_last(window)
            yield self._count_column(self.rows_are, self._one_row, when), now - start
            for number, header in enumerate(amount_headers):
                total = past.between(amount_sums[number], start, now)
                count = past.between(amount_counts[number], start, now)
                ratio_to_mean = amounts[:, number] * count / np.where(total > _LEAST_TOTAL, total, np.nan)
                yield self._ratio_column(header, when), ratio_to_mean

        # `start` and `when` are now those of the longest window.
        every_row = np.ones(len(past.log.ticks), bool)
        none_found = f"no {self._one_row} {self._whose} {when}"
        yield self._wait_column(self._one_row, none_found, watched=True), past.since_last(every_row, start, now)

    def of_labels(self, delay: Delay) -> Iterator[Figure]:
        """The figures of the labels that were known at each row's time.

        For each window they are the share and the number of positives. Last comes the time since the last positive.
        """
        past = self.past
        labels = past.log.labels
        last_known = delay.before(past.ticks)
        # With no delay, a row still must not see the labels of its own moment.
        end = past.place(last_known, including=delay.length > 0)
        positive_counts = past.running_sums(labels)
        labelled_counts = past.running_sums(~np.isnan(labels))
        for window in self.windows:
            start = past.place(last_known - window)
            when = f"{self._in_the_last(window)} of known labels"
            positives = past.between(positive_counts, start, end)
            labelled = past.between(labelled_counts, start, end)
            yield self._share_column(when), positives / np.where(labelled > 0, labelled, np.nan)
            yield self._count_column("positives", "positive", when), positives

        # `start` and `when` are now those of the longest window.
        none_found = f"no positive {self._whose} {when}"
        yield self._wait_column("known positive", none_found, watched=False), past.since_last(labels == 1, start, end)

    def _count_column(self, plural: str, singular: str, when: str) -> Recent:
        name = f"{plural} {self._whose} {when}"
        wording = _wording(after=f" {name}", if_missing=f"no {self.header} or no time")
        return Recent(name, wording, "count", f" {singular} {self._whose} {when}")

    def _ratio_column(self, amount: str, when: str) -> Recent:
        mean = f"this {self.header}'s mean {when}"
        if_missing = f"no {amount} {self._whose} {when} to compare with"
        wording = _wording(before=f"{amount} is ", after=f" times {mean}", if_missing=if_missing)
        return Recent(f"{amount} against {mean}", wording)

    def _share_column(self, when: str) -> Recent:
        wording = _wording(
            after=f" of the {self.rows_are} {self._whose} were positive {when}",
            if_missing=f"no {self._one_row} {self._whose} {when}",
        )
        return Recent(f"share of positives {self._whose} {when}", wording, "share")

    def _wait_column(self, event: str, if_missing: str, watched: bool) -> Recent:
        since = f"since the last {event} {self._whose}"
        unit = "duration" if self.clock.has_unit else "number"
        return Recent(f"time {since}", _wording(after=f" {since}", if_missing=if_missing), unit, watched=watched)

    def _in_the_last(self, window: float) -> str:
        length = self.clock.spoken(window)
        if self.clock.has_unit:
            length = length.removeprefix("1 ")
        return f"in the last {length}"

    @property
    def _whose(self) -> str:
        return f"by this {self.header}"

    @property
    def _one_row(self) -> str:
        return self.rows_are.removesuffix("s")


def _wording(*, before: str = "", after: str, if_missing: str) -> list[str]:
    """The `wording` of a Recent column: the texts before and after its value, and the whole text if it has none."""
    return [before, after, if_missing]
