"""Prepares a user's table."""

from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa

from ..data.champion import Challenge, Champion
from ..data.columns import Category, Date, Number
from ..data.history.features import History
from ..data.packing import pack
from ..data.roles import LABEL_WEIGHT, Roles
from ..data.schema import Schema
from ..data.segments import Segment, stand_ins
from ..data.splitting.assignment import assign, row_sizes, row_weights
from ..data.splitting.folds import TEST, TRAINING_ONLY, FoldRows, split_of, uncommon
from ..data.splitting.sampling import JUDGED_ROWS, judged_weights
from ..data.table.categories import NO, YES, read_categories
from ..data.table.labels import MOST_CLASSES
from ..data.table.numbers import looks_numeric, read_numbers
from ..data.table.queues import queue_keys
from ..data.table.reader import with_test_rows
from ..data.table.sheet import Sheet
from ..data.table.spellings import are_personal
from ..data.weights import is_even
from ..data.writer import DatasetWriter
from ..decisions.capacity import parse_limits
from ..decisions.cost_table import CostTable
from ..decisions.costs import amount_columns
from ..errors import InputError
from ..settings.datasets import TableSettings
from ..settings.schema import StudySection
from .audit import Audit
from .challenge import challenger_stages
from .column_reading import read_columns, varying, without_running_ids
from .entities import dropped_ids, repeating_ids, unnamed_entities
from .forward_choices import ForwardFolds, choose_forward
from .governance import with_directions, wordings
from .hidden_labels import read_known_labels
from .history_choices import plan_history, require_stopped_rows, require_whole_log
from .ids import are_codes
from .learnt import IdCollector, note_learnt_rows
from .predicted_columns import PredictedColumns
from .probe import Probe
from .rows import Rows
from .splitting import split_at_random
from .timeline import READ_LATER, Timeline


def prepare_table(
    settings: TableSettings,
    sheet: Sheet,
    study: StudySection,
    writer: DatasetWriter,
    test: Sheet | None = None,
    tables: Collection[CostTable] = (),
    champion: Champion | None = None,
    ids: IdCollector | None = None,
) -> None:
    """Writes a table's typed rows, folds and schema. Give the sheet its `encoder`, if the settings have a backbone."""
    whole = _with_test_file(sheet, test, settings) if test else sheet
    table = _Preparation(settings, study, writer, whole, len(sheet), tables)
    table.read_features()
    if champion:
        table.score_champion(champion)
    if table.timeline:
        table.split_in_time(table.timeline)
    else:
        table.split()
    folds = table.fit_and_audit()
    if table.timeline:
        table.keep_what_lasts(table.timeline, folds)
    table.note_roles()
    table.note_learnt(ids or IdCollector(settings))
    table.keep_segments()
    table.write()


def _with_test_file(sheet: Sheet, test: Sheet, settings: TableSettings) -> Sheet:
    """Either of the two may be an explored log, while the other lacks its columns."""
    if LABEL_WEIGHT in test.headers and LABEL_WEIGHT not in sheet.headers:
        sheet = replace(sheet, table=sheet.table.append_column(LABEL_WEIGHT, pa.nulls(len(sheet))))
    predicted = {*PredictedColumns.of(sheet, sheet.find(settings.label)).names}
    optional = predicted - {*map(sheet.key, (*settings.baselines, *_named_features(settings)))}
    return replace(with_test_rows(sheet, test, [*settings.drop, *optional, LABEL_WEIGHT]), encoder=sheet.encoder)


def _named_features(settings: TableSettings) -> list[str]:
    """The columns that the user has vouched for, by naming them as features."""
    return [*settings.keep, *settings.categories, *settings.text, *settings.entity]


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
        self.baseline_words: dict[str, list[str]] = {}
        # What the split says of each row, beside its part.
        self.arrays: dict[str, np.ndarray] = {}
        # Rows that await their labels are only history, so `rows` has the others.
        self.settled = self.timeline.settled(settings, whole.notes) if self.timeline else np.ones(len(whole), bool)
        if given < len(whole) and not self.settled[given:].any():
            raise InputError(f"every test row is younger than the label delay. {READ_LATER}")
        sheet = whole if self.settled.all() else whole.filter(self.settled)
        self.timeline = self.timeline and self.timeline[self.settled]

        self.in_costs = amount_columns(study.costs, sheet.headers, tables)
        for name in sheet.twins & {*self.in_costs}:
            raise InputError(f"the costs name {name!r}, and two columns differ from it only in letter case. Rename one")
        unknown_yet = [name for name, known in self.in_costs.items() if not known]
        single_roles = filter(None, (settings.id, settings.group, settings.time, settings.weight))
        roles = *single_roles, *settings.baselines, *settings.protected
        self.label = sheet.find(settings.label)
        self.withheld = [sheet.find(name) for name in (*roles, *settings.drop, *unknown_yet)]
        self.kept = {*map(sheet.find, _named_features(settings))}
        predicted = PredictedColumns.of(sheet, self.label)
        self.classes, label_weights = read_known_labels(sheet, settings, bool(tables), predicted)
        self._withhold_output(sheet, predicted)
        labels, places = self.classes.codes, np.flatnonzero(self.settled)
        weights = row_weights(
            settings, sheet, labels, places >= given, label_weights.weights if label_weights else None
        )
        if weights is not None and labels.dtype == bool:
            share = np.average(labels, weights=weights)
            sheet.notes.append(f"With their weights, {share:.3%} of the rows are positive.")
        amounts = {sheet.find(name): read_numbers(sheet, name) for name in self.in_costs}
        self.rows = Rows(sheet, labels, places, places >= given, weights, amounts, label_weights=label_weights)

    @property
    def sheet(self) -> Sheet:
        return self.rows.sheet

    def read_features(self) -> None:
        settings, sheet, warnings = self.settings, self.sheet, self.writer.warnings
        others = {self.label, *self.withheld}
        self.index = [name for name in sheet.index if name not in {*others, *self.kept, *self.in_costs}]
        if self.index:
            sheet.notes.append(f"{sheet.path.name}: left out the index that was saved with no name.")
        # In the order of their names, so that reordering a file's columns changes nothing.
        names = sorted(sheet.headers.keys() - {*others, *self.index})
        amounts = {*self.in_costs, *map(sheet.find, (*settings.amounts, *settings.directions))}
        typed = read_columns(settings, sheet, names, amounts, warnings)
        typed = without_running_ids(typed, ~self.rows.from_test_file, amounts | self.kept, warnings)
        self.rows.typed = with_directions(settings, sheet, typed, len(self.classes.outcomes))

    def score_champion(self, champion: Champion) -> None:
        is_named_test = np.zeros(len(self.whole), bool)
        if (stages := self._named_stages()) is not None:
            is_named_test[self.settled] = stages == 2
        labels = self._known_labels()
        challenge = Challenge(self.whole, self.classes, labels, self.settled, is_named_test, self.settings.id)
        self.rows.champion = champion(challenge, self.writer.warnings).of_rows(self.settled)

    def split(self) -> None:
        split = split_at_random(self.rows, self.settings, self.study.folds)
        self.rows, self.parts = split.rows, split.parts
        self.units = np.arange(len(self.rows)) if split.units is None else split.units
        if split.units is not None:
            self.arrays["groups"] = split.units.astype(np.int32)

    def split_in_time(self, timeline: Timeline) -> None:
        """Splits the rows, and adds the columns of the history and of the time itself."""
        settings, rows = self.settings, self.rows
        days, groups, self.units = timeline.units(), rows.groups(settings.group), rows.identical(timeline.ticks)
        stages = self._named_stages()
        if rows.champion:
            timeline, stages = challenger_stages(timeline, stages, rows, settings, self.writer.warnings)
        parts = assign(settings, self.study.folds, rows.labels, days, stages)
        self.parts, self.arrays["trains_in"] = timeline.kept_apart(parts, groups, settings.seed)
        self.arrays |= {"groups": days.astype(np.int32), "periods": timeline.periods(self.parts, days)}
        rows.beside[timeline.clock.name] = timeline.times
        self.sheet.notes += timeline.notes(self.parts, groups is not None)
        if settings.entity:
            require_stopped_rows(rows.label_weights)
            labelled = self.sheet.filter(rows.has_label) if rows.label_weights else self.sheet
            sizes = self._sizes()
            require_whole_log(
                settings, labelled, rows.labels[rows.has_label], None if sizes is None else sizes[rows.has_label]
            )
            self._add_history(plan_history(settings, self.sheet, timeline, rows.typed, self.in_costs, parts != TEST))
        if timeline.clock.name not in map(self.sheet.find, settings.drop):
            rows.typed.append((timeline.clock, timeline.clock.read(self.sheet)[0]))

    def fit_and_audit(self) -> FoldRows:
        """Leaves out the constant columns, lets the others learn what they must from each fold, and audits them."""
        rows, is_in_time = self.rows, self.timeline is not None
        training = self.parts == TRAINING_ONLY if self.study.folds == 1 else self.parts != TEST
        if rows.label_weights:
            rows.label_weights.require_explored_rows(rows.labels, self.parts)
        typed = varying(self.sheet, rows.typed, training)
        folds = FoldRows.of(self.parts, self.arrays.get("trains_in"), refits_on_test=rows.stages is None)
        if is_in_time and not ForwardFolds(Probe(uncommon(rows.labels), rows.weights), folds).can_learn:
            fix = "Bring a longer log, or give a later cut"
            if rows.weights is not None and not rows.weights.all():
                fix = "Leave out the rows of weight 0, bring a longer log, or give a later cut"
            raise InputError(f"a fold would train on one class alone. {fix}")
        ids = repeating_ids(typed)
        if not is_in_time:
            dropped = [name for name in map(self.sheet.find, self.settings.drop) if name not in rows.beside]
            ids |= dropped_ids(self.sheet, dropped, typed)
        weights = rows.training_weights
        rows.typed = [column.fit(values, rows.labels, folds, weights) for column, values in typed]
        Audit(rows, folds, self.units, ids, self.kept, is_in_time).run()
        return folds

    def keep_what_lasts(self, timeline: Timeline, folds: FoldRows) -> None:
        rows, entities = self.rows, list(map(self.sheet.find, self.settings.entity))
        self.writer.warnings += unnamed_entities(rows.typed, [*entities, *self.in_costs])
        forward = ForwardFolds(Probe(uncommon(rows.labels), rows.weights), folds)
        chosen = choose_forward(rows.typed, entities, timeline, self.parts, self.arrays["trains_in"], forward)
        rows.typed, self.arrays["trains_in"], notes = chosen
        self.sheet.notes += notes

    def note_roles(self) -> None:
        """Says what the columns that are no features are for, and keeps those that the report needs."""
        settings, sheet, clock = self.settings, self.sheet, self.timeline and self.timeline.clock
        dates = [column for column, _ in self.rows.typed if type(column) is Date]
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
            test=by_settings if self.rows.stages is None else "file",
            classes=[name for name, rows in self._label_counts().items() if rows],
            has_label_weights=self.rows.label_weights is not None,
        )
        for per in filter(None, (limit.per for limit in parse_limits(self.study.capacity))):
            queue = self.writer.roles.queue_column(per, sheet.headers)
            plain = [column.name for column, _ in self.rows.typed if isinstance(column, Number | Date | Category)]
            if queue not in {*self.rows.beside, *plain}:
                self.rows.beside[queue] = np.unique(queue_keys(sheet, queue), return_inverse=True)[1] + 0.0

    def note_learnt(self, ids: IdCollector) -> None:
        awaiting_labels = self.whole.filter(~self.settled)
        note_learnt_rows(self.writer, ids, awaiting_labels, self.rows, self.timeline, self.parts == TEST)

    def keep_segments(self) -> None:
        """Stores each segment's groups, and names the features that stand in for a protected one."""
        protected, segments = list(map(self.sheet.find, self.settings.protected)), []
        for name in dict.fromkeys([*protected, *map(self.sheet.find, self.settings.segments)]):
            segment = Segment.learn(self.sheet, name, name in protected)
            if segment.protected and self._names_people(segment):
                self.sheet.notes.append(f"{segment.header} holds ids, so it has no groups to give figures for.")
                continue
            segments.append(segment)
            self.rows.beside[segment.stored_as] = (groups := segment.read(self.sheet)) + 0.0
            if segment.protected and (found := stand_ins(groups, self.rows.typed)):
                listed = ", ".join(f"{self.sheet.headers.get(key, key)} ({found[key]:.2f})" for key in found)
                problem = f"{segment.header} is kept from the model, but these features stand in for it"
                self.writer.warnings.append(f"{problem} (by Cramér's V): {listed}")
            elif segment.protected:
                self.sheet.notes.append(f"No single feature stands in for {segment.header}.")
        self.writer.roles = replace(self.writer.roles, segments=list(map(asdict, segments)))

    def write(self) -> None:
        writer, sheet, rows = self.writer, self.sheet, self.rows
        arrays = {"y": rows.labels, "rows": rows.places.astype(np.int32)} | self.arrays
        if rows.weights is not None:
            arrays["weights"] = rows.weights
        if rows.label_weights:
            sizes, training_weights = self._sizes(), rows.training_weights
            assert sizes is not None
            assert training_weights is not None
            arrays |= {
                "label_weights": rows.label_weights.weights,
                "sizes": sizes,
                "training_weights": training_weights,
            }
        if rows.champion:
            rows.beside |= rows.champion.columns(self.parts == TEST)
        if rows.beside:
            writer.amounts, arrays["amounts"] = list(rows.beside), np.column_stack(list(rows.beside.values()))
        writer.packing, packed = pack([values for _, values in rows.typed])
        if self.study.folds == 1:
            writer.append_splits(split_of(self.parts), arrays | packed)
        else:
            unjudged = self._sample_the_folds(arrays)
            writer.append_folds(self.parts, arrays | packed, unjudged)
        headers = {name: header for name, header in sheet.headers.items() if name not in (self.label, *self.index)}
        entities = list(map(sheet.find, self.settings.entity))
        columns = [
            column.digested(column.name in entities) if isinstance(column, Category) else column
            for column, _ in rows.typed
        ]
        writer.schema = Schema(columns, sheet.dialect.missing, headers, sheet.delimiter, self.history).settled()
        writer.notes += sheet.notes
        if others := [name for name in dict.fromkeys(self.withheld) if not writer.schema.find(name)]:
            writer.notes.append(f"Not used as features: {', '.join(others)}.")
        for column, values in rows.typed:
            writer.warnings += column.warnings(values)

    def _sample_the_folds(self, arrays: dict[str, np.ndarray]) -> np.ndarray | None:
        """For a large table, adds the weights of the rows that are judged. Returns a mask of the folds' other rows."""
        in_folds, labels, weights = self.parts >= 0, self.rows.labels, self.rows.weights
        if not self.study.sample or np.count_nonzero(in_folds) <= JUDGED_ROWS:
            return None
        factors = judged_weights(labels, in_folds, self.settings.seed, weights)
        arrays["weights"] = factors if weights is None else factors * weights
        if "sizes" in arrays:
            # The sample has no hidden rows, so its explored rows take their room.
            arrays["sizes"] = np.where(in_folds, arrays["weights"], arrays["sizes"])
        given = ~self.rows.from_test_file
        if weights is not None and (self.rows.label_weights or not is_even(weights[given], labels[given])):
            arrays["row_weights"] = weights
        self.sheet.notes.append(
            f"Choices and calibration go by a weighted sample of {JUDGED_ROWS:,} of the folds' rows."
        )
        return factors == 0

    def _named_stages(self) -> np.ndarray | None:
        """The rows' stages as `assign` takes them, if the user has set any by a test file or by cuts."""
        if self.timeline and self.rows.stages is None:
            return self.timeline.stages(self.settings)
        return self.rows.stages

    def _known_labels(self) -> np.ndarray:
        """For a history: the label of each row of the whole table, and NaN where it is not known."""
        labels = np.full(len(self.whole), np.nan)
        labels[self.settled] = np.where(self.rows.has_label, uncommon(self.rows.labels), np.nan)
        return labels

    def _label_counts(self) -> dict[str, int]:
        found = read_categories(self.sheet, self.label)
        return replace(found, codes=found.codes[self.rows.has_label]).counts()

    def _sizes(self) -> np.ndarray | None:
        """How many real rows each is, with a label or without. In a whole log an explored row is one, as any other."""
        label_weights = self.rows.label_weights
        if label_weights and label_weights.is_whole_log and not self.settings.true_share:
            return row_sizes(self.settings, self.sheet)
        return self.rows.weights

    def _withhold_output(self, sheet: Sheet, predicted: PredictedColumns) -> None:
        """Keeps what `predict` wrote from the features, unless the user has named it."""
        named = {*self.kept, *self.withheld, *map(sheet.find, (*self.settings.amounts, *self.settings.directions))}
        if left_out := [name for name in predicted.names if name not in named]:
            self.withheld += left_out
            listed = ", ".join(sheet.headers[name] for name in left_out)
            sheet.notes.append(f"Left out, as `predict` wrote them and the next model will not have them: {listed}.")
        if LABEL_WEIGHT in sheet.headers:
            self.withheld.append(LABEL_WEIGHT)

    def _add_history(self, history: History) -> None:
        log = history.read_log(self.whole, self._known_labels())
        self.history = history.carrying(log)
        self.rows.typed += history.columns(log, log[self.settled])
        self.sheet.notes += history.notes()

    def _names_people(self, segment: Segment) -> bool:
        """Whether its groups would put addresses or long codes into the model."""
        if segment.edges:
            return are_codes(segment.name, read_numbers(self.sheet, segment.name))
        return are_personal(segment.values)

    def _keep_baseline(self, name: str) -> str:
        """Stores a baseline's column, and gives its kind."""
        if looks_numeric(self.sheet, name):
            self.rows.beside[name] = read_numbers(self.sheet, name)
            return "number"
        found = read_categories(self.sheet, name)
        is_yes_or_no = {*found.names} <= YES | NO | {""}
        self.rows.beside[name] = (found.among(list(YES)) if is_yes_or_no else found.codes) + 0.0
        # The words matter only if they can be the names of actions, and many others may be people's.
        if not is_yes_or_no and len(found.names) <= MOST_CLASSES and not are_personal(found.names):
            self.baseline_words[name] = found.names
        return "number" if is_yes_or_no else "category"
