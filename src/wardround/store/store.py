"""A store: a folder or a database, with an interface for each kind of record."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Self

from wardround.cases.labelled import Entry, LabelledSet
from wardround.cases.packed import PackedEntries
from wardround.core.case import Case, CaseSet
from wardround.core.errors import InputError, StoreError
from wardround.core.records import canonical, now
from wardround.store import schema
from wardround.store.backend import Backend
from wardround.store.database import Batch, Database, pages
from wardround.store.episodes import EpisodeStore
from wardround.store.erasures import refuse_the_erased
from wardround.store.journal import Journal
from wardround.store.judge_calls import JudgeCallStore
from wardround.store.keys import KeyStore
from wardround.store.likeness import Likeness, Recogniser
from wardround.store.packs import Packs
from wardround.store.postgres import SCHEMES, InPostgres
from wardround.store.runs import RunStore
from wardround.store.seal import Seal
from wardround.store.sets import SetStore
from wardround.store.sqlite import InFolder
from wardround.store.vaults import MARK, Erasure, Unlocked, Vault, mark_of

StorePath = str | os.PathLike[str] | None
_WAIT_FOR_SETS_SECONDS = 600


class Store:
    def __init__(self, location: StorePath = None, *, create: bool = False) -> None:
        place = os.fspath(location or os.environ.get("WARDROUND_STORE") or ".wardround")
        seal = location.seal if isinstance(location, Unlocked) else None
        self.database = Database(_backend(place, seal), create, seal)
        self.packs = Packs(self.database)
        self.sets = SetStore(self.database, self.packs)
        self.runs = RunStore(self.database)
        self.episodes = EpisodeStore(self.database, self.packs)
        self.keys = KeyStore(self.database, self.packs)
        self.judge_calls = JudgeCallStore(self.database)
        self.journal = Journal(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def add_set(self, labelled: LabelledSet) -> None:
        """Add the whole set, or nothing."""
        with self.lock_on_sets():
            self.check_could_take(labelled)
            for name, path in labelled.media.items():
                self.sets.add_media(name, path)
            is_new = self.sets.find(labelled.info.id) is None
            self.database.write(_import_rows(labelled, is_new, self.database))

    def check_could_take(self, labelled: LabelledSet) -> None:
        """Refuse a set that could not be added. This writes nothing, and makes no store."""
        with self.database.reporting_faults():
            self.database.backend.check_writable()
        refuse_the_erased(self.journal.all(Erasure), (e.case() for e in labelled.entries))
        self.refuse_the_hidden(entry.case() for entry in labelled.entries)

    def lock_on_sets(self) -> AbstractContextManager[object]:
        """No set arrives while a patient is erased, or while the same cases are being hidden."""
        if not self.database.exists:
            return nullcontext()
        said = "Another command is importing cases or erasing a patient. Wait for it."
        return self.database.lock("sets", _WAIT_FOR_SETS_SECONDS, said)

    def refuse_the_hidden(self, cases: Iterable[Case]) -> None:
        marks = {mark: each.name for each in self.journal.all(Vault) for mark in each.marks}
        alike = Recogniser(self.journal.all(Likeness))
        for case in cases if marks else ():
            if name := marks.get(mark_of(case)) or alike.vault_of(case):
                raise InputError(
                    f"Case {case.id} is in the hidden set {name}, or differs little from one that "
                    f"is. Use `wardround hidden run {name}`, or take the other cases with --parts."
                )

    def check_exists(self) -> None:
        """For a command that would otherwise report on an empty store as if all were well."""
        if not self.database.exists:
            raise InputError(f"There is no store at {self.database.name}. --store names another.")

    def read_set(self, info: CaseSet) -> LabelledSet:
        if packed := self.packs.entries(info.id):
            return LabelledSet(info, packed, {})
        ids = self.sets.case_ids(info.id)
        cases = self.sets.case_bytes(info.id, range(len(ids)))
        keys = self.keys.key_bytes(info.id, ids)
        entries = list(map(Entry, ids, cases, keys))
        worlds = (entry.case().world for entry in entries)
        media = (e for own in worlds for e in (*own.get("media", ()), *own.get("masks", ())))
        paths = {each["digest"]: self.sets.media_path(each["digest"]) for each in media}
        return LabelledSet(info, entries, paths)


def _backend(place: str, seal: Seal | None) -> Backend:
    if place.startswith(SCHEMES):
        return InPostgres(place)
    if re.search(r"://|^postgres(ql)?:/|(^|\s)(host|dbname|user|password|service)\s*=", place):
        raise InputError("A store is a folder, or else an address that starts with postgresql://.")
    folder = Path(place).expanduser()
    if seal is None and os.path.exists(folder / MARK):  # noqa: PTH110 - it never raises
        raise StoreError(f"{folder} holds a hidden set. Use `wardround hidden`, with a grant.")
    return InFolder(folder)


def _import_rows(labelled: LabelledSet, is_new: bool, database: Database) -> Iterator[Batch]:
    set_id, batch = labelled.info.id, Batch()
    batch.add(schema.case_sets, id=set_id, body=canonical(labelled.info))
    batch.add(schema.imports, name=labelled.info.name, case_set=set_id, at=now())
    yield batch
    if isinstance(labelled.entries, PackedEntries):
        yield from [Packs.rows_of_set(set_id, labelled.entries)] if is_new else ()
        return
    for page in pages(enumerate(labelled.entries if is_new else ())):
        batch = Batch()
        for position, entry in page:
            case = batch.add_payload(schema.case_payloads, entry.case_bytes)
            key = batch.add_payload(schema.key_payloads, entry.key_bytes)
            name = database.indexed(entry.id)
            batch.add(schema.cases, case_set=set_id, position=position, id=name, payload=case)
            batch.add(schema.key_index, case_set=set_id, id=name, payload=key)
        yield batch
