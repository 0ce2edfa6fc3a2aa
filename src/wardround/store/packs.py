"""Large tables in the store. A set's cases, its keys and a run's answers are one payload each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql

from wardround.cases.packed import Pack, PackedEntries, Series, decoded, emptied, encoded, pack_in
from wardround.core.episode import Episode, Note, Step
from wardround.core.files.cells import Coded
from wardround.core.messages import Reply
from wardround.core.records import Json, canonical, digest
from wardround.stats.bounds import Integers
from wardround.store import schema
from wardround.store.database import Batch, Database

WHOLE = -1
"""The position under which all of a table is indexed."""
_NO_ID = ""


class Answers(NamedTuple):
    """A system's numbers for some cases of a pack. A case that has none is missing."""

    positions: Integers
    series: Series
    settings: Json
    """How the numbers are to be read."""

    def of(self, positions: Sequence[int]) -> Series:
        """`positions` rise, and are all among its own."""
        if len(positions) == len(self.positions):
            return self.series
        return self.series.take(np.searchsorted(self.positions, positions))

    def episodes(self, positions: Sequence[int]) -> Iterator[tuple[int, Episode]]:
        series, noted = self.of(positions), (Note("settings", self.settings),)
        for at, start, size in zip(positions, series.starts, series.sizes, strict=True):
            if size:
                reply = Reply(canonical(series.between(start, size)).decode(), supplied=True)
                yield at, Episode((Step(notes=noted), Step(done=True)), "finished", (reply,))
            else:
                yield at, Episode((), "missing", detail=NO_NUMBER)


NO_NUMBER = "The table has no number for it."


class Packs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._read: dict[str, Any] = {}

    def cases(self, set_id: str) -> Pack | None:
        index = schema.cases.c
        query = sql.select(index.payload).where(index.case_set == set_id, index.position == WHOLE)
        for (name,) in self._database.read(query):
            if name not in self._read:
                self._read[name] = pack_in(self._body(schema.case_payloads, name))
            found: Pack = self._read[name]
            return found
        return None

    def keys(self, set_id: str) -> Coded:
        index = schema.key_index.c
        ((name,),) = self._database.read(sql.select(index.payload).where(index.case_set == set_id))
        if name not in self._read:
            self._read[name] = Coded(*decoded(self._body(schema.key_payloads, name)))
        found: Coded = self._read[name]
        return found

    def entries(self, set_id: str) -> PackedEntries | None:
        cases = self.cases(set_id)
        return PackedEntries(cases, self.keys(set_id)) if cases else None

    def answers(self, run_id: str) -> Answers | None:
        index = schema.episodes.c
        query = sql.select(index.payload).where(index.run == run_id, index.position == WHOLE)
        for (name,) in self._database.read(query):
            if name not in self._read:
                body = self._database.read_run_payloads(schema.run_payloads, run_id, [WHOLE])[name]
                positions, series, settings = decoded(body)
                self._read[name] = Answers(positions, Series(*series), settings)
            found: Answers = self._read[name]
            return found
        return None

    def _body(self, table: sql.Table, name: str) -> bytes:
        return self._database.read_payloads(table, [name])[name]

    @staticmethod
    def rows_of_set(set_id: str, entries: PackedEntries) -> Batch:
        batch = Batch()
        cases = batch.add_payload(schema.case_payloads, encoded(entries.cases))
        keys = batch.add_payload(schema.key_payloads, encoded(entries.keys))
        batch.add(schema.cases, case_set=set_id, position=WHOLE, id=_NO_ID, payload=cases)
        batch.add(schema.key_index, case_set=set_id, id=_NO_ID, payload=keys)
        return batch

    @staticmethod
    def rows_of_answers(run_id: str, answers: Answers) -> Batch:
        batch = Batch()
        name = batch.add_payload(schema.run_payloads, encoded(answers), run=run_id, position=WHOLE)
        batch.add(schema.episodes, run=run_id, position=WHOLE, repeat=0, payload=name)
        return batch

    def erasing_cases(self, set_id: str, names: Mapping[int, str]) -> Iterator[sql.Executable]:
        """The statements that empty these cases of a set, and give them these names."""
        if (old := self.entries(set_id)) is None:
            return
        for table, index, new in (
            (schema.case_payloads, schema.cases, old.cases.without(names)),
            (schema.key_payloads, schema.key_index, emptied(old.keys, list(names))),
        ):
            here, body = index.c.case_set == set_id, encoded(new)
            ((before,),) = self._database.read(sql.select(index.c.payload).where(here))
            stored = sql.select(sql.literal(digest(body)), sql.literal(self._database.sealed(body)))
            is_new = ~sql.exists().where(table.c.digest == digest(body))  # Two sets can share one.
            yield table.insert().from_select(["digest", "body"], stored.where(is_new))
            yield index.update().where(here).values(payload=digest(body))
            is_used = sql.exists().where(index.c.payload == before)
            yield table.delete().where(table.c.digest == before, ~is_used)

    def erasing_answers(self, run_id: str, positions: Sequence[int]) -> Iterator[sql.Executable]:
        if (old := self.answers(run_id)) is None:
            return
        gone = np.flatnonzero(np.isin(old.positions, positions)).tolist()
        body = encoded(old._replace(series=old.series.without(gone)))
        payloads, index = schema.run_payloads, schema.episodes
        changes = {"digest": digest(body), "body": self._database.sealed(body)}
        yield payloads.update().where(payloads.c.run == run_id).values(changes)
        yield index.update().where(index.c.run == run_id).values(payload=digest(body))
