"""A large table's cells, column by column. Each distinct value is kept, and later read, once."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wardround.core.files.row import Row

Codes = NDArray[np.int32]
Page = tuple[Sequence[int], Mapping[str, Sequence[Any]]]
"""The numbers of some rows, and their cells by column."""
PAGE_ROWS = 2000


class Coded(NamedTuple):
    values: list[Any]
    codes: Codes
    """Each row's place among the values."""

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Coded":
        places = defaultdict[Any, int](count().__next__)
        codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
        return cls(list(places), codes)

    def mapped(self, new: Sequence[Any]) -> "Coded":
        """With each value replaced by the new one in its place. Those now equal are merged."""
        merged = Coded.of(new)
        return Coded(merged.values, merged.codes[self.codes])

    def take(self, rows: Any) -> "Coded":
        """These rows, with only the values that they have."""
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.values)) > 0
        if is_used.all():
            return Coded(self.values, codes)
        kept = [self.values[at] for at in np.flatnonzero(is_used).tolist()]
        return Coded(kept, (np.cumsum(is_used, dtype=np.int32) - 1)[codes])

    def cells(self) -> list[Any]:
        return list(map(self.values.__getitem__, self.codes.tolist()))


class Cells(NamedTuple):
    numbers: NDArray[np.int64]
    """Each row's number, as a spreadsheet shows it."""
    columns: dict[str, Coded]


def collected(pages: Iterable[Page]) -> Cells:
    numbers, codes = array("q"), defaultdict[str, "array[int]"](lambda: array("i"))
    places = defaultdict[str, defaultdict[Any, int]](lambda: defaultdict(count().__next__))

    def fill_up(name: str) -> None:
        if absent := len(numbers) - len(codes[name]):
            codes[name].extend([places[name][None]] * absent)

    for page, columns in pages:
        for name, cells in columns.items():
            fill_up(name)
            codes[name].extend(map(places[name].__getitem__, cells))
        numbers.extend(page)
    for name in codes:
        fill_up(name)
    found = {
        name: Coded(list(places.pop(name)), np.asarray(codes[name], np.int32)) for name in codes
    }
    return Cells(np.asarray(numbers, np.int64), found)


def pages_of(rows: Iterable[Row]) -> Iterable[Page]:
    """Rows as pages of text. A cell that holds a list or an object is left out."""
    remaining = iter(rows)
    while page := list(islice(remaining, PAGE_ROWS)):
        names = dict.fromkeys(name for row in page for name in row.values)
        yield [row.number for row in page], {n: [_plain(row, n) for row in page] for n in names}


def _plain(row: Row, column: str) -> str:
    return "" if isinstance(row.values.get(column), dict | list) else row.text(column)
