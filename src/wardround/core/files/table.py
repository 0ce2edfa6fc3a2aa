"""A table: named columns, and rows that can be read more than once."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wardround.core.files import limits
from wardround.core.files.cells import Cells, collected, pages_of
from wardround.core.files.row import Row, column_name

PANDAS_INDEX = re.compile(r"unnamed:_0(?:\.\d+)*|index_level_\d+")
"""What pandas calls its row numbers once it has saved them and read them back."""


class Table(NamedTuple):
    path: Path
    headers: tuple[str, ...]
    """The headers as the file writes them."""
    columns: frozenset[str]
    """The keys of each row: the headers in lower case, after any renaming."""
    rows: Callable[[], Iterator[Row]]
    separator: str | None = None
    in_bulk: Callable[[], Cells] | None = None
    """A quicker way to `cells` than through the rows."""

    def cells(self) -> Cells:
        """The whole table, column by column."""
        return self.in_bulk() if self.in_bulk else collected(pages_of(self.rows()))

    def has(self, *columns: str) -> bool:
        return all(column_name(column) in self.columns for column in columns)

    def first(self) -> dict[str, Any]:
        return next((row.values for row in self.rows()), {})


class ColumnNaming:
    """Maps a header to its column name, with the user's renamings applied."""

    def __init__(self, rename: Mapping[str, str]) -> None:
        ours = {column_name(name) for name in rename}
        # A column that already has one of our names makes way, and becomes an ordinary one.
        self._renamed = {name: f"{name}_column" for name in ours}
        self._renamed |= {column_name(t): column_name(o) for o, t in rename.items() if t}

    def __call__(self, header: str) -> str:
        name = column_name(header)
        return self._renamed.get(name, name)


def without_index(row: Row, indexes: Iterable[str]) -> Row:
    for column in indexes:
        row.values.pop(column, None)
    return row


def check_columns(row: Row, columns: list[str]) -> None:
    if len(columns) > limits.COLUMNS:
        raise limits.too_many_columns(row.place)
    if len(set(columns)) < len(columns):
        twice = next(column for column in columns if columns.count(column) > 1)
        raise row.error(f"two columns are named {twice[:60]!r}. Rename one.")


def within_limit(row: Row, most: int | None = None) -> Row:
    if row.number > (most or limits.ROWS):
        raise limits.too_many_rows(row.place, most)
    return row
