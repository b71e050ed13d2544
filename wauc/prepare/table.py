"""Prepares a user's table."""

from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np

from ..data.assignment import assign, row_weights
from ..data.champion import Champion, ChampionScores
from ..data.columns import Category, Date, Number
from ..data.folds import TEST, TRAINING_ONLY, FoldRows, inseparable, split_of, twins, uncommon
from ..data.history import History
from ..data.packing import pack
from ..data.roles import Roles
from ..data.sampling import JUDGED_ROWS, judged_weights
from ..data.schema import Schema
from ..data.segments import Segment, stand_ins
from ..data.table.categories import NO, YES, read_categories, read_groups
from ..data.table.labels import read_classes
from ..data.table.numbers import looks_numeric, read_numbers
from ..data.table.queues import queue_keys
from ..data.table.reader import with_test_rows
from ..data.table.sheet import Sheet
from ..data.writer import DatasetWriter
from ..decisions.capacity import parse_limits
from ..decisions.cost_table import CostTable
from ..decisions.costs import amount_columns
from ..errors import InputError
from ..settings.datasets import TableSettings
from ..settings.schema import StudySection
from .audit import audit, audit_entities
from .column_reading import read_columns, varying
from .forward_choices import Probe, choose_forward
from .governance import with_directions, wordings
from .history_choices import plan_history
from .timeline import Timeline


def prepare_table(
    settings: TableSettings,
    sheet: Sheet,
    study: StudySection,
    writer: DatasetWriter,
    test: Sheet | None = None,
    tables: Collection[CostTable] = (),
    champion: Champion | None = None,
) -> None:
    """Writes a table's typed rows, folds and schema. Give the sheet its `encoder`, if the settings have a backbone."""
    whole = replace(with_test_rows(sheet, test, settings.drop), encoder=sheet.encoder) if test else sheet
    table = _Preparation(settings, study, writer, whole, len(sheet), tables)
    table.read_features()
    if champion:
        table.score_champion(champion)
    if table.timeline:
        table.split_in_time(table.timeline)
    else:
        table.split()
    folds = table.fit_columns()
    if table.timeline:
        table.keep_what_lasts(table.timeline, folds)
    table.note_roles()
    table.keep_segments()
    table.write()


class _Preparation:
    """A table on its way to a Dataset. The rows of `whole` after the first `given` are those of a test file."""

    def __init__(
        self,
        settings: TableSettings,
        study: StudySection,
        writer: DatasetWriter,
        whole: Sheet,
        given: int,
        tables: Collection[CostTable],
    ) -> None:
        self.settings, self.study, self.writer, self.whole = settings, study, writer, whole
        self.timeline = Timeline.read(whole, settings) if settings.time else None
        self.history: History | None = None
        self.champion: ChampionScores | None = None
        self.baseline_words: dict[str, list[str]] = {}
        # Rows that await their labels are only history, so `sheet` has the others.
        self.settled = self.timeline.settled(whole, settings.label) if self.timeline else np.ones(len(whole), bool)
        self.sheet = sheet = whole if self.settled.all() else whole.filter(self.settled)
        self.timeline = self.timeline and self.timeline[self.settled]

        self.in_costs = amount_columns(study.costs, sheet.headers, tables)
        for name in sheet.twins & {*self.in_costs}:
            raise InputError(f"the costs name {name!r}, and two columns differ from it only in letter case. Rename one")
        unknown_yet = [name for name, known in self.in_costs.items() if not known]
        roles = filter(None, (settings.group, settings.time, settings.weight, *settings.baselines, *settings.protected))
        self.label = sheet.find(settings.label)
        self.withheld = [sheet.find(name) for name in (*roles, *settings.drop, *unknown_yet)]
        self.classes = read_classes(sheet, settings.label, settings.positive, bool(tables))
        self.labels, rows = self.classes.codes, np.flatnonzero(self.settled)
        # As `assign` takes them, if a file holds the test rows.
        self.stages = 2 * (rows >= given) if given < len(whole) else None
        self.arrays = {"y": self.labels, "rows": rows.astype(np.int32)}
        if (weights := row_weights(settings, sheet, self.labels, rows >= given)) is not None:
            self.arrays["weights"], share = weights, np.average(self.labels, weights=weights)
            sheet.notes += [f"With their weights, {share:.3%} of the rows are positive."] * (self.labels.dtype == bool)
        # The columns that are stored beside the features: those that the costs name, and those with a role.
        self.beside = {sheet.find(name): read_numbers(sheet, name) for name in self.in_costs}

    def read_features(self) -> None:
        settings, sheet = self.settings, self.sheet
        asked_for = {sheet.find(name) for name in (*settings.categories, *settings.text, *settings.entity)}
        others = {self.label, *self.withheld}
        self.index = [name for name in sheet.index if name not in {*others, *asked_for, *self.in_costs}]
        if self.index:
            sheet.notes.append(f"{sheet.path.name}: left out the index that was saved with no name.")
        # In the order of their names, so that reordering a file's columns changes nothing.
        names = sorted(sheet.headers.keys() - {*others, *self.index})
        typed = read_columns(settings, sheet, names, self.writer.warnings)
        self.typed = with_directions(settings, sheet, typed, len(self.classes.outcomes))
        keys = [column.keys(values) for column, values in self.typed] + ([self.timeline.ticks] if self.timeline else [])
        self.same = twins(keys or [self.arrays["rows"].astype(float)])

    def score_champion(self, champion: Champion) -> None:
        scored = champion(self.whole, self.classes)
        unseen = None if scored.unseen is None else scored.unseen[self.settled]
        self.champion = ChampionScores(scored.chances[self.settled], unseen)

    def split(self) -> None:
        units = inseparable(self.same, self._groups()) if self.study.folds > 1 else self._groups()
        stages = self.stages
        if self.champion and stages is None:
            stages = 2 * self.champion.test_rows(units, self.labels, self.settings.split[2], self.settings.seed)
            self.sheet.notes.append("The test rows are drawn from those that the champion has not learnt from.")
        self.parts = assign(self.settings, self.study.folds, self.labels, units, stages)
        if units is not None:
            self.arrays["groups"] = units.astype(np.int32)

    def split_in_time(self, timeline: Timeline) -> None:
        """Splits the rows, and adds the columns of the history and of the time itself."""
        settings, units, groups = self.settings, timeline.units(), self._groups()
        stages = timeline.stages(settings) if self.stages is None else self.stages
        parts = assign(settings, self.study.folds, self.labels, units, stages)
        self.parts, self.arrays["trains_in"] = timeline.kept_apart(parts, groups, settings.seed)
        self.arrays |= {"groups": units.astype(np.int32), "periods": timeline.periods(self.parts, units)}
        self.beside[timeline.clock.name] = timeline.times
        self.sheet.notes += timeline.notes(self.parts, groups is not None)
        if settings.entity:
            self._add_history(plan_history(settings, self.sheet, timeline, self.typed, self.in_costs, parts != TEST))
        if timeline.clock.name not in map(self.sheet.find, settings.drop):
            self.typed.append((timeline.clock, timeline.clock.read(self.sheet)[0]))

    def fit_columns(self) -> FoldRows:
        """Leaves out the constant columns, and lets the others learn what they must from each fold."""
        training = self.parts == TRAINING_ONLY if self.study.folds == 1 else self.parts != TEST
        typed = varying(self.sheet, self.typed, training)
        folds = FoldRows.of(self.parts, self.arrays.get("trains_in"), refits_on_test=self.stages is None)
        if self.timeline and not folds.have_both_classes(self.labels):
            raise InputError("a fold would train on one class alone. Bring a longer log, or give a later cut")
        self.typed = [column.fit(values, self.labels, folds) for column, values in typed]
        return folds

    def keep_what_lasts(self, timeline: Timeline, folds: FoldRows) -> None:
        entities, probe = list(map(self.sheet.find, self.settings.entity)), Probe(uncommon(self.labels), folds)
        self.writer.warnings += audit_entities(self.typed, [*entities, *self.in_costs])
        chosen = choose_forward(self.typed, entities, timeline, self.parts, self.arrays["trains_in"], probe)
        self.typed, self.arrays["trains_in"], notes = chosen
        self.sheet.notes += notes

    def note_roles(self) -> None:
        """Says what the columns that are no features are for, and keeps those that the report needs."""
        settings, sheet, clock = self.settings, self.sheet, self.timeline and self.timeline.clock
        dates = [column for column, _ in self.typed if type(column) is Date]
        day = clock if clock and not clock.is_number else dates[0] if len(dates) == 1 else Date("")
        by_settings = "time" if clock else "groups" if settings.group else "random"
        self.writer.roles = Roles(
            label=self.label,
            positive=self.classes.positive,
            outcomes=self.classes.outcomes,
            baseline_words=self.baseline_words,
            wordings=wordings(settings, sheet),
            weight=sheet.find(settings.weight) if settings.weight else "",
            time=clock.name if clock else "",
            day=day.name,
            day_first=day.day_first,
            zones=day.zones,
            baselines={name: self._keep_baseline(name) for name in map(sheet.find, settings.baselines)},
            test=by_settings if self.stages is None else "file",
            classes=read_categories(sheet, self.label).names,
        )
        for per in filter(None, (limit.per for limit in parse_limits(self.study.capacity))):
            queue = self.writer.roles.queue_column(per, sheet.headers)
            plain = [column.name for column, _ in self.typed if isinstance(column, Number | Date | Category)]
            if queue not in {*self.beside, *plain}:
                self.beside[queue] = np.unique(queue_keys(sheet, queue), return_inverse=True)[1] + 0.0

    def keep_segments(self) -> None:
        """Stores each segment's groups, and names the features that stand in for a protected one."""
        protected, segments = list(map(self.sheet.find, self.settings.protected)), []
        for name in dict.fromkeys([*protected, *map(self.sheet.find, self.settings.segments)]):
            segments.append(segment := Segment.learn(self.sheet, name, name in protected))
            self.beside[segment.stored_as] = (groups := segment.read(self.sheet)) + 0.0
            if segment.protected and (found := stand_ins(groups, self.typed)):
                listed = ", ".join(f"{self.sheet.headers.get(it, it)} ({found[it]:.2f})" for it in found)
                problem = f"{segment.header} is kept from the model, but these features stand in for it"
                self.writer.warnings.append(f"{problem} (by Cramér's V): {listed}")
            elif segment.protected:
                self.sheet.notes.append(f"No single feature stands in for {segment.header}.")
        self.writer.roles = replace(self.writer.roles, segments=list(map(asdict, segments)))

    def write(self) -> None:
        writer, sheet, arrays = self.writer, self.sheet, self.arrays
        if self.champion:
            self.beside |= self.champion.columns(self.parts == TEST)
            if self.champion.unseen is None:
                writer.warnings.append(
                    "the champion did not keep its rows, and is taken not to have seen the test rows"
                )
        columns, values = [column for column, _ in self.typed], [values for _, values in self.typed]
        if self.beside:
            writer.amounts, arrays["amounts"] = list(self.beside), np.column_stack(list(self.beside.values()))
        writer.packing, packed = pack(values)
        assigned = split_of(self.parts)
        if self.study.folds == 1:
            writer.append_splits(assigned, arrays | packed)
        else:
            unjudged = self._sample_the_folds()
            writer.append_folds(self.parts, arrays | packed, unjudged)
        headers = {name: header for name, header in sheet.headers.items() if name not in (self.label, *self.index)}
        writer.schema = Schema(columns, sheet.dialect.missing, headers, sheet.delimiter, self.history).settled()
        writer.notes += sheet.notes
        if others := [name for name in dict.fromkeys(self.withheld) if not writer.schema.find(name)]:
            writer.notes.append(f"Not used as features: {', '.join(others)}.")
        writer.warnings += audit(columns, values, uncommon(self.labels), assigned, self.same)

    def _sample_the_folds(self) -> np.ndarray | None:
        """For a large table, weighs the rows that models are judged on. Returns a mask of the folds' other rows."""
        in_folds = self.parts >= 0
        if not self.study.sample or np.count_nonzero(in_folds) <= JUDGED_ROWS:
            return None
        weights = judged_weights(self.labels, in_folds, self.settings.seed)
        self.arrays["weights"] = weights * self.arrays.get("weights", 1)
        self.sheet.notes.append(
            f"Choices and calibration go by a weighted sample of {JUDGED_ROWS:,} of the folds' rows."
        )
        return weights == 0

    def _groups(self) -> np.ndarray | None:
        """Each row's group, if the settings name a column for that."""
        if not (name := self.settings.group):
            return None
        groups = read_groups(self.sheet, name)
        self.beside[self.sheet.find(name)] = groups + 0.0
        return groups

    def _add_history(self, history: History) -> None:
        labels = np.full(len(self.whole), np.nan)
        labels[self.settled] = uncommon(self.labels)
        log = history.read_log(self.whole, labels)
        self.history = history.carrying(log)
        self.typed += history.columns(log, log[self.settled])
        self.sheet.notes += history.notes()
        if self.settings.true_share:
            self.writer.warnings.append("the rows are a sample, so their history is not that of the log. Give all rows")

    def _keep_baseline(self, name: str) -> str:
        """Stores a baseline's column, and gives its kind."""
        if looks_numeric(self.sheet, name):
            self.beside[name] = read_numbers(self.sheet, name)
            return "number"
        found = read_categories(self.sheet, name)
        is_yes_or_no = {*found.names} <= YES | NO | {""}
        self.beside[name] = (found.among(list(YES)) if is_yes_or_no else found.codes) + 0.0
        self.baseline_words |= {} if is_yes_or_no else {name: found.names}
        return "number" if is_yes_or_no else "category"
