"""What the journal's records of some kinds add up to. It holds nothing that is not on disk."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, TypeVar, get_args

import msgspec

from wardround.core.records import Record
from wardround.store.database import Batch
from wardround.store.store import Store

E = TypeVar("E", bound=Record)


class Ledger(ABC, Generic[E]):
    kinds: ClassVar[Any]
    """The union of its records."""

    def __init__(self, store: Store) -> None:
        self.store, self._serial = store, 0
        self._decoder = msgspec.json.Decoder(self.kinds)
        self._tags = [each.__struct_config__.tag for each in get_args(self.kinds)]
        self.catch_up()

    @abstractmethod
    def take(self, record: E) -> None: ...

    def catch_up(self) -> None:
        """With what other commands have added."""
        for serial, body in self.store.journal.since(self._serial, self._tags):
            if body:
                self.take(self._decoder.decode(body))
            self._serial = serial

    def add(self, *records: Record, beside: Batch | None = None) -> None:
        """All on disk, or none, when this returns."""
        batches = [beside or Batch(), *map(self.store.journal.rows_of, records)]
        self.store.database.write(batches)
        self.catch_up()
