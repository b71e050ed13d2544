"""Which trials a study needs next: a function of its settings and its records, so that resuming is just planning."""

from wauc.errors import InputError

from ..common.messages import warn
from ..config.contenders import contenders
from ..config.section import bad_setting
from ..config.study import Study
from ..data.prepared import Prepared
from ..data.stage import costings
from ..records.finished import describe_inputs
from ..records.manifest import Manifest
from ..records.record import Record
from ..records.rerun import last_request
from ..records.store import RECORDS, SCORES, WEIGHTS, Store
from .search import Search, Trial
from .table_plan import TablePlan


class Plan:
    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self.tables: list[TablePlan] = []
        self.inputs = {}
        # A method's searches under all costs. They end together, so that shared winners train once.
        self._open: list[list[tuple[Search, TablePlan]]] = []
        for name in study.datasets:
            data = Prepared.open(study.prepared(name))
            resolved, rows = costings(study, data), contenders(study, name)
            self.inputs[name] = describe_inputs(data, resolved)
            try:
                tables = [
                    TablePlan([Search(study.params, name, data, it, row) for row in rows], store) for it in resolved
                ]
            except InputError as error:
                raise bad_setting("train.model", f"on {name}, {error}") from None
            self.tables += tables
            self._open += [[(table.searches[at], table) for table in tables] for at in range(len(rows))]
        self.searches = [search for table in self.tables for search in table.searches]
        self.known: dict[str, Trial] = {}
        self.done: dict[str, Record] = {}
        self.failed_before: dict[str, int] = {}
        self._stored, self._score_sizes = store.sizes(RECORDS), store.sizes(SCORES)
        self._weighted = set(store.sizes(WEIGHTS))

    def advance(self) -> list[Trial]:
        """The trials that have become possible since the last call, and are not done."""
        wanted: list[Trial] = []
        while True:
            known = len(self.known)
            for group in list(self._open):
                for search, _ in group:
                    search.propose(self.done)
                    wanted += self._admit(search.trials)
                if all(search.is_over(self.done) for search, _ in group):
                    self._open.remove(group)
                    wanted += self._admit([it for search, table in group for it in table.choose(search, self.done)])
            if len(self.known) == known:
                break
        for table in self.tables:
            if not table.concluded and table.can_conclude(self.done):
                # Only if it lost to a trial that the study no longer holds, or the file was damaged.
                wanted += [it for it in table.conclude(self.done) if not self._has_weights(it.id)]
        return wanted

    def finish(self, record: Record) -> None:
        self.done[record.id] = record
        if record.seed == 0 and record.status == "completed":
            self._weighted.add(record.id)

    def drop_beaten_weights(self) -> None:
        kept = {trial.id for table in self.tables for trial in table.contending(self.done)}
        for trial in (self._weighted & self.done.keys()) - kept:
            self.store.delete(WEIGHTS, trial)
            self._weighted.remove(trial)

    def yet_unknown(self, search: Search) -> int:
        """How many more trials a search will ask for, at most."""
        if not any(search is member for group in self._open for member, _ in group):
            return 0
        return self.study.params.sweep.trials - len(search.trials) + self.study.params.study.seeds - 1

    def manifest(self) -> Manifest:
        cells = [cell for table in self.tables for cell in table.cells]
        return Manifest(self.inputs, self.study.params.study.select_by, cells, last_request(self.study))

    def _admit(self, trials: list[Trial]) -> list[Trial]:
        wanted = []
        for trial in trials:
            if trial.id not in self.known:
                self.known[trial.id] = trial
                if record := self._reusable(trial):
                    self.done[trial.id] = record
                else:
                    wanted.append(trial)
        return wanted

    def _reusable(self, trial: Trial) -> Record | None:
        if trial.id not in self._stored or not (record := self.store.record(trial.id)):
            return None
        if record.status == "failed":
            self.failed_before[trial.id] = record.failed_sweeps
            return None
        if record.status == "completed" and self._score_sizes.get(trial.id) != record.scores_size:
            warn(f"the scores of trial {trial.id} are damaged, so that trial counts as not done")
            return None
        return None if record.status == "pruned" and not self.study.params.sweep.asha else record

    def _has_weights(self, trial: str) -> bool:
        return trial in self._weighted and self.store.is_whole(WEIGHTS, trial)
