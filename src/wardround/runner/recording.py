"""A system whose answers to a large table are recorded at once."""

import numpy as np
from msgspec.structs import replace

from wardround.cases.labelled import LabelledSet
from wardround.cases.packed import PackedEntries
from wardround.core.contracts import Attempt, Model, Provider
from wardround.core.errors import InputError
from wardround.core.run import RunPlan, Setup
from wardround.runner.table_track import TableTrack
from wardround.runner.track import track_of
from wardround.store.packs import Answers, Packs
from wardround.store.store import Store


class RecordedTable(Provider):
    billed = False
    _answers: Answers

    def take(self, labelled: LabelledSet, plan: RunPlan) -> RunPlan:
        """Read the answers, and give the plan with what they have decided."""
        track, entries, setup = track_of(labelled.info), labelled.entries, plan.setup or Setup()
        if not (isinstance(track, TableTrack) and isinstance(entries, PackedEntries)):
            raise InputError(f"The track {track.name} packs its cases, and is no TableTrack.")
        if plan.repeats > 1 or plan.confidence:
            raise InputError(f"These are {track.title}, so leave --repeats and --confidence out.")
        positions = np.array(plan.positions, dtype=np.int64)
        made = track.recorded(self.system, entries.take(positions), setup.settings or {})
        self._answers = Answers(positions, made.series, made.settings)
        return replace(
            plan,
            system=self.system,
            setup=replace(setup, settings=made.settings),
            caveats=(*plan.caveats, *made.caveats),
            supplied_from=made.supplied_from or labelled.info.digest,
        )

    def record(self, store: Store, run_id: str) -> None:
        store.database.write([Packs.rows_of_answers(run_id, self._answers)])

    def model_for(self, attempt: Attempt) -> Model:
        raise InputError(f"{self.system.label} is a column of numbers, and cannot be asked.")
