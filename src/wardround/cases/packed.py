"""A large table of cases, kept column by column. Any one of them is made when it is asked for."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

import msgspec
import numpy as np
from msgspec.structs import replace

from wardround.cases.labelled import Entry
from wardround.core.case import ERASED, SINGLE_TURN, Case, Lineage
from wardround.core.files.cells import Coded
from wardround.core.records import Json, canonical, digest
from wardround.grading.keys.key import AnswerKey, TextKey
from wardround.stats.bounds import Floats, Integers


class Series(NamedTuple):
    """Columns of numbers, of which each case has a stretch of rows. NaN is a blank."""

    sizes: Integers
    columns: dict[str, Floats]

    @property
    def starts(self) -> Integers:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    @property
    def cases(self) -> Integers:
        """The case of each row."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def take(self, cases: Integers) -> "Series":
        sizes = self.sizes[cases]
        shifts = np.repeat(self.starts[cases] - (np.cumsum(sizes) - sizes), sizes)
        rows = np.arange(len(shifts)) + shifts
        return Series(sizes, {name: each[rows] for name, each in self.columns.items()})

    def without(self, cases: Sequence[int]) -> "Series":
        is_kept = np.ones(len(self.sizes), dtype=bool)
        is_kept[list(cases)] = False
        rows = is_kept[self.cases]
        return Series(
            self.sizes * is_kept, {name: each[rows] for name, each in self.columns.items()}
        )

    def between(self, start: int, size: int) -> dict[str, list[float | None]]:
        found = ((name, each[start : start + size].tolist()) for name, each in self.columns.items())
        return {name: [None if math.isnan(e) else e for e in own] for name, own in found}


class Pack(msgspec.Struct, frozen=True, dict=True):
    """Cases without their keys. In a coded column, a blank is an empty text."""

    environment: str
    ids: list[str]
    lineage: dict[str, Coded]
    """By the name of a field of `Lineage`."""
    strata: dict[str, Coded]
    series: Series
    faults: dict[str, str] = {}
    """For a column that changes within a case and is kept as its first value, why."""
    erased: frozenset[int] = frozenset()
    id_column: str = ""
    """The header under which the table had the ids."""

    @cached_property
    def places(self) -> dict[str, int]:
        return {case: at for at, case in enumerate(self.ids)}

    @cached_property
    def _starts(self) -> Integers:
        return self.series.starts

    def case(self, at: int) -> Case:
        if at in self.erased:
            return blank(self.ids[at]).case()
        lineage: Json = _cells_at(self.lineage, at)
        strata = _cells_at(self.strata, at)
        numbers = self.series.between(self._starts[at], self.series.sizes[at])
        # With no text to tell it from any other, a case is known by its id and its patient.
        known_by = lineage.get("patient") or [lineage, strata, numbers]
        mark = digest(canonical([self.ids[at], known_by]))[:24]
        world = {"mark": mark, "numbers": numbers}
        return Case(self.ids[at], self.environment, world, Lineage(**lineage), strata)

    def take(self, rows: Integers) -> "Pack":
        if len(rows) == len(self.ids) and (np.diff(rows) > 0).all():
            return self
        return replace(
            self,
            ids=list(map(self.ids.__getitem__, rows.tolist())),
            lineage={name: each.take(rows) for name, each in self.lineage.items()},
            strata={name: each.take(rows) for name, each in self.strata.items()},
            series=self.series.take(rows),
            erased=frozenset(np.flatnonzero(np.isin(rows, list(self.erased))).tolist()),
        )

    def without(self, names: Mapping[int, str]) -> "Pack":
        """With these cases emptied and renamed, so that the others keep their positions."""
        return replace(
            self,
            ids=[names.get(at, own) for at, own in enumerate(self.ids)],
            lineage={name: emptied(each, list(names)) for name, each in self.lineage.items()},
            strata={name: emptied(each, list(names)) for name, each in self.strata.items()},
            series=self.series.without(list(names)),
            erased=self.erased | frozenset(names),
        )


class PackedEntries(Sequence[Entry]):
    """A pack beside its keys, each of which is the JSON of an `AnswerKey`."""

    def __init__(self, cases: Pack, keys: Coded) -> None:
        self.cases, self.keys = cases, keys

    def __len__(self) -> int:
        return len(self.cases.ids)

    @overload
    def __getitem__(self, at: int) -> Entry: ...

    @overload
    def __getitem__(self, at: slice) -> list[Entry]: ...

    def __getitem__(self, at: int | slice) -> Entry | list[Entry]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        name = self.cases.ids[at]
        return Entry(name, canonical(self.cases.case(at)), key_at(self.keys, at, name))

    def take(self, rows: Integers) -> "PackedEntries":
        return PackedEntries(self.cases.take(rows), self.keys.take(rows))

    def digests(self) -> tuple[str, str]:
        """A digest of the cases and keys whatever their order, and one of that order."""
        ids = self.cases.ids
        order = np.array(sorted(range(len(ids)), key=ids.__getitem__), dtype=np.intp)
        whole = hashlib.sha256()
        for part in self._parts(order):
            whole.update(hashlib.sha256(part).digest())
        return whole.hexdigest(), digest(order.astype("<i8").tobytes())

    def _parts(self, order: Integers) -> Iterator[bytes]:
        cases, series = self.cases, self.cases.series.take(order)
        yield canonical([cases.ids[at] for at in order.tolist()])
        for columns in (cases.lineage, cases.strata, {"": self.keys}):
            for name, own in sorted(columns.items()):
                by_value = sorted(range(len(own.values)), key=own.values.__getitem__)
                yield canonical([name, [own.values[at] for at in by_value]])
                yield np.argsort(by_value)[own.codes[order]].astype("<i8").tobytes()
        yield series.sizes.astype("<i8").tobytes()
        for name, numbers in sorted(series.columns.items()):
            yield from (
                name.encode(),
                np.where(np.isnan(numbers), np.inf, numbers).astype("<f8").tobytes(),
            )


def ids_of(entries: Sequence[Entry]) -> Sequence[str]:
    return entries.cases.ids if isinstance(entries, PackedEntries) else [e.id for e in entries]


def blank(name: str) -> Entry:
    """What stands in the place of an erased case."""
    case = Case(
        name, SINGLE_TURN, {"text": "", "form": "text"}, Lineage(transform=ERASED, aside=True)
    )
    return Entry(name, canonical(case), canonical(AnswerKey(TextKey((name,)))))


def key_at(keys: Coded, at: int, name: str) -> bytes:
    return str(keys.values[keys.codes[at]]).encode() or blank(name).key_bytes


def emptied(column: Coded, rows: Sequence[int]) -> Coded:
    codes = column.codes.copy()
    codes[list(rows)] = len(column.values)
    return Coded([], codes).mapped([*column.values, ""]).take(slice(None))


def _cells_at(columns: Mapping[str, Coded], at: int) -> dict[str, str]:
    return {name: cell for name, own in columns.items() if (cell := own.values[own.codes[at]])}


_ARRAYS = {1: "<i4", 2: "<i8", 3: "<f8"}
"""The type of array under each MessagePack extension code. It is part of the store's format."""


def encoded(value: object) -> bytes:
    def of_an_array(own: Any) -> msgspec.msgpack.Ext:
        code = next(code for code, kind in _ARRAYS.items() if own.dtype == np.dtype(kind))
        return msgspec.msgpack.Ext(code, own.tobytes())

    return msgspec.msgpack.encode(value, enc_hook=of_an_array, order="deterministic")


def decoded(body: bytes) -> Any:
    return msgspec.msgpack.decode(body, ext_hook=lambda n, e: np.frombuffer(bytes(e), _ARRAYS[n]))


def pack_in(body: bytes) -> Pack:
    own = decoded(body)
    coded = ({n: Coded(*each) for n, each in own[part].items()} for part in ("lineage", "strata"))
    lineage, strata = coded
    series, erased = Series(*own["series"]), frozenset(own["erased"])
    return Pack(own["environment"], own["ids"], lineage, strata, series, own["faults"], erased)
