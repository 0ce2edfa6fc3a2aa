"""Any supported file as a table: named columns, and rows that can be read more than once."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wardround.core.errors import InputError, listing
from wardround.core.files import column_wise, delimited, documents, limits
from wardround.core.files.cells import PAGE_ROWS, Cells, Coded, Page, collected, pages_of
from wardround.core.files.row import Row, cell_text, column_name
from wardround.core.files.text import find_encoding, is_gzipped, open_bytes

_Grid = Callable[[], Iterator[tuple[int, list[Any]]]]
_PANDAS_INDEX = re.compile(r"unnamed:_0(?:\.\d+)*|index_level_\d+")
"""What pandas calls its row numbers once it has saved them and read them back."""
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx or CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF": "a PDF. Give a CSV, TSV, xlsx, JSON or JSONL file",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
}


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


class _Naming:
    """Maps a header to its column name, with the user's renamings applied."""

    def __init__(self, rename: Mapping[str, str]) -> None:
        ours = {column_name(name) for name in rename}
        # A column that already has one of our names makes way, and becomes an ordinary one.
        self._renamed = {name: f"{name}_column" for name in ours}
        self._renamed |= {column_name(t): column_name(o) for o, t in rename.items() if t}

    def __call__(self, header: str) -> str:
        name = column_name(header)
        return self._renamed.get(name, name)


def open_table(
    path: Path,
    *,
    is_header: Callable[[Table], bool],
    rename: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    is_large: Callable[[Table], bool] = lambda _: False,
) -> Table:
    """Read by content, not by extension.

    `is_header` picks the header row, separator and sheet. If it accepts none, the likeliest
    table is returned, so that the caller can say which columns it lacks. A table that `is_large`
    is read by `cells`, and has the higher limit of a table of scores.
    """
    try:
        table = _open(path, is_header, _Naming(rename or {}), encoding, sheet, is_large)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    written = {column_name(header) for header in table.headers}
    for ours, theirs in (rename or {}).items():
        if theirs and column_name(theirs) not in written:
            raise InputError(
                f"{path} has no column {theirs!r} to use as {ours}. Write OUR_NAME=YOUR_HEADER, "
                f"with one of: {listing(table.headers, 20)}."
            )
    return table


def table_with(path: Path, *columns: str) -> Table:
    table = open_table(path, is_header=lambda table: table.has(*columns))
    if absent := [name for name in columns if not table.has(name)]:
        raise InputError(f"{path} has no column {absent[0]!r}. It needs: {', '.join(columns)}.")
    return table


def _open(
    path: Path,
    is_header: Callable[[Table], bool],
    naming: _Naming,
    encoding: str | None,
    sheet: str | None,
    is_large: Callable[[Table], bool],
) -> Table:
    def most_rows(table: Table) -> int:
        return limits.SCORE_ROWS if is_large(table) else limits.ROWS

    head = checked_head(path)
    if head.startswith(b"PK"):
        return _from_workbook(path, is_header, naming, sheet)
    if head.startswith(b"PAR1"):
        names = tuple(documents.parquet_names(path))
        most = most_rows(Table(path, names, frozenset(map(naming, names)), lambda: iter(())))
        found = _from_records(path, "record", partial(documents.parquet, path, most), naming)
        return found._replace(in_bulk=partial(_parquet_cells, path, most, naming))
    encoding = find_encoding(path, encoding)
    if not documents.looks_like_json(path, encoding):
        grids = [partial(delimited.grid, path, encoding, each) for each in delimited.SEPARATORS]
        for separator, grid in zip(delimited.SEPARATORS, grids, strict=True):
            if table := _find_header(path, grid, is_header, naming):
                delimited.check_length(path, encoding, separator, most_rows(table))
                return table._replace(separator=separator)
        return _likeliest(path, grids, naming)
    if documents.is_json_lines(path, encoding):
        documents.check_lines(path, encoding)
        return _from_records(path, "line", partial(documents.json_lines, path, encoding), naming)
    return _from_document(path, encoding, is_header, naming)


def _from_document(
    path: Path, encoding: str, is_header: Callable[[Table], bool], naming: _Naming
) -> Table:
    """An object of objects may hold rows by id or columns by name. The names tell which."""
    records = documents.json_document(path, encoding)
    as_rows = _from_records(path, "record", lambda: records, naming)
    document = documents.json_value(path, encoding) if len(records) <= limits.COLUMNS else None
    if not (turned := column_wise.records_in(document)):
        return as_rows
    as_columns = _from_records(path, "record", lambda: enumerate(turned, start=1), naming)
    is_one_record = len(records) == 1 and records[0][1] == document
    if is_one_record or column_wise.is_split(document):
        return as_columns
    return as_columns if is_header(as_columns) and not is_header(as_rows) else as_rows


def checked_head(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Name one file.")
    if path.stat().st_size > limits.FILE_BYTES:
        most = limits.FILE_BYTES // 2**20
        raise InputError(f"{path} is larger than the limit of {most} MiB. Split it.")
    head = _unpacked_head(path) if is_gzipped(path) else _first_bytes(path)
    for signature, what in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise InputError(f"{path} is {what}.")
    return head


def _is_a_workbook(path: Path) -> bool:
    return _first_bytes(path).startswith(b"PK")


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def _unpacked_head(path: Path) -> bytes:
    try:
        with open_bytes(path) as file:
            head = file.read(64)
            if file.seek(limits.FILE_BYTES + 1) > limits.FILE_BYTES:
                most = limits.FILE_BYTES // 2**20
                raise InputError(f"{path} unpacks to more than the limit of {most} MiB. Split it.")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path} is no whole gzip file. Fetch it again, or rename it.") from None
    return head


def _parquet_cells(path: Path, most_rows: int, naming: _Naming) -> Cells:
    every = documents.parquet_columns(path, most_rows)
    columns = {naming(name): Coded(values, codes) for name, values, codes in every}
    rows = max((len(each.codes) for each in columns.values()), default=0)
    kept = {name: each for name, each in columns.items() if not _PANDAS_INDEX.fullmatch(name)}
    return Cells(np.arange(1, rows + 1), kept)


def _from_workbook(
    path: Path, is_header: Callable[[Table], bool], naming: _Naming, sheet: str | None
) -> Table:
    from wardround.core.files import workbook

    names = workbook.sheet_names(path)
    if sheet is not None and sheet not in names:
        raise InputError(f"{path} has no sheet {sheet!r}. Choose one of: {listing(names, 20)}.")
    grids = {name: partial(workbook.grid, path, name) for name in ([sheet] if sheet else names)}
    found = {name: _find_header(path, grid, is_header, naming) for name, grid in grids.items()}
    tables = {name: table for name, table in found.items() if table}
    if len(tables) > 1:
        raise InputError(
            f"{path} has several sheets that fit: {listing(tables, 20)}. Choose one with --sheet "
            "(for recorded answers, replay/FILE?sheet=NAME)."
        )
    return next(iter(tables.values()), None) or _likeliest(path, list(grids.values()), naming)


def _top_rows(path: Path, grid: _Grid, naming: _Naming) -> Iterator[tuple[Table, int]]:
    """The table that each of the first rows would make, if it were the header, and its width."""
    for number, cells in islice(grid(), limits.HEADER_WITHIN_ROWS):
        headers = [cell_text(cell).strip() for cell in cells]
        if any(headers):
            columns = [naming(header) for header in headers]
            rows = partial(_grid_rows, path, grid, number, columns, naming)
            filled = [place for place, header in enumerate(headers, start=1) if header]
            # An index column has no header, yet the header is as wide as the rows below it.
            width = filled[-1] if len(filled) > 1 else 1
            bulk = partial(_grid_cells, path, grid, number, columns, naming)
            names = tuple(filter(None, headers))
            yield Table(path, names, frozenset(columns), rows, in_bulk=bulk), width


def _find_header(
    path: Path, grid: _Grid, is_header: Callable[[Table], bool], naming: _Naming
) -> Table | None:
    candidates: list[Table] = []
    with suppress(InputError):  # The wrong separator breaks the quoting. Real faults recur later.
        candidates.extend(table for table, _ in _top_rows(path, grid, naming))
    return next(filter(is_header, candidates), None)


def _likeliest(path: Path, grids: Sequence[_Grid], naming: _Naming) -> Table:
    candidates: list[tuple[Table, int]] = []
    faults: list[InputError] = []
    for grid in grids:
        try:
            candidates.extend(islice(_top_rows(path, grid, naming), 10))
        except InputError as fault:
            faults.append(fault)
    if not candidates:
        raise faults[0] if faults else InputError(f"{path} is empty. Check the path.")
    likeliest, _ = max(candidates, key=lambda each: each[1])
    too_wide = [fault for fault in faults if isinstance(fault, limits.TooWide)]
    if too_wide and len(likeliest.headers) == 1:  # No other separator made a table of it.
        raise too_wide[0]
    return likeliest


def _grid_cells(
    path: Path, grid: _Grid, header_number: int, columns: list[str], naming: _Naming
) -> Cells:
    """A page of full rows of text is turned as it is. Any other is read row by row."""
    named = {n: at for at, n in enumerate(columns) if n and not _PANDAS_INDEX.fullmatch(n)}
    first = min(named.values())
    header = next(cells for number, cells in grid() if number == header_number)[first]
    is_text = all(columns[first:]) and not _is_a_workbook(path)

    def pages() -> Iterator[Page]:
        remaining = grid()
        while page := list(islice(remaining, PAGE_ROWS)):
            numbers, rows = zip(*page, strict=True)
            if is_text and numbers[0] > header_number and {*map(len, rows)} == {len(columns)}:
                turned = list(zip(*rows, strict=True))
                if "" not in turned[first] and header not in turned[first]:
                    yield numbers, {name: turned[at] for name, at in named.items()}
                    continue
            yield from pages_of(
                _grid_rows(
                    path, partial(iter, page), header_number, columns, naming, limits.SCORE_ROWS
                )
            )

    return collected(pages())


def _grid_rows(
    path: Path,
    grid: _Grid,
    header_number: int,
    columns: list[str],
    naming: _Naming,
    most_rows: int | None = None,
) -> Iterator[Row]:
    named = {column: place for place, column in enumerate(columns) if column}
    _check_columns(Row(path, "row", header_number, {}), [each for each in columns if each])
    indexes = list(filter(_PANDAS_INDEX.fullmatch, named))
    first_named = min((at for name, at in named.items() if name not in indexes), default=0)
    edge, has_margins = max(named.values(), default=0) + 1, _is_a_workbook(path)
    for number, cells in grid():
        row = _within_limit(Row(path, "row", number, {}), most_rows)
        texts = [cell_text(cell).strip() for cell in cells]
        if has_margins and not any(texts[edge : edge + 1]):
            texts = texts[:edge]  # Past an empty column, a workbook has legends and remarks.
        if number <= header_number or not any(texts[first_named:]):
            continue
        for place, text in enumerate(texts[first_named:], start=first_named):
            if text and (place >= len(columns) or not columns[place]):
                raise row.error(
                    f"cell {place + 1} is under no header. Name that column, or, if a cell holds "
                    "the separator, put that cell in quotes."
                )
        present = {column: place for column, place in named.items() if place < len(cells)}
        is_full = len(present) == len(named)
        if is_full and all(naming(texts[at][:200]) == column for column, at in named.items()):
            continue  # The header again, from joined files or printed pages.
        row.values.update({column: cells[place] for column, place in present.items()})
        yield _without_index(row, indexes)


def _from_records(
    path: Path, unit: str, records: Callable[[], Iterable[tuple[int, Any]]], naming: _Naming
) -> Table:
    def rows() -> Iterator[Row]:
        for number, record in records():
            row = _within_limit(Row(path, unit, number, {}))
            if not isinstance(record, dict):
                raise row.error("this is not a JSON object. Write each case as one.")
            if len(record) > limits.COLUMNS:
                raise limits.too_many_columns(row.place)
            columns = [naming(name) for name in record]
            _check_columns(row, columns)
            row.values.update(zip(columns, record.values(), strict=True))
            yield _without_index(row, filter(_PANDAS_INDEX.fullmatch, columns))

    if not next(rows(), None):
        raise InputError(f"{path} is empty. Check the path.")
    names: dict[str, None] = {}
    for number, record in islice(records(), limits.HEADER_WITHIN_ROWS):
        if isinstance(record, dict) and len(record) > limits.COLUMNS:
            raise limits.too_many_columns(Row(path, unit, number, {}).place)
        names |= dict.fromkeys(record if isinstance(record, dict) else ())
    headers = tuple(names)
    return Table(path, headers, frozenset(map(naming, headers)), rows)


def _without_index(row: Row, indexes: Iterable[str]) -> Row:
    for column in indexes:
        row.values.pop(column, None)
    return row


def _check_columns(row: Row, columns: list[str]) -> None:
    if len(columns) > limits.COLUMNS:
        raise limits.too_many_columns(row.place)
    if len(set(columns)) < len(columns):
        twice = next(column for column in columns if columns.count(column) > 1)
        raise row.error(f"two columns are named {twice[:60]!r}. Rename one.")


def _within_limit(row: Row, most: int | None = None) -> Row:
    if row.number > (most or limits.ROWS):
        raise limits.too_many_rows(row.place, most)
    return row
