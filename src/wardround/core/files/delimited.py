"""CSV and its relatives, as grids of cells."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from wardround.core.errors import InputError
from wardround.core.files import limits
from wardround.core.files.text import lines, open_bytes, opened

SEPARATORS = (",", ";", "\t", "|")


def check_length(path: Path, encoding: str, separator: str, most: int) -> None:
    """Refuse too many rows early: counting them takes a hundredth of the time of reading them."""
    if has_few_lines(path, most):
        return
    with opened(path, encoding) as file, suppress(csv.Error):  # `grid` names that fault.
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        if next(islice(reader, most + 1, None), None) is not None:
            raise limits.too_many_rows(f"{path}, row {most + 1}", most)


def has_few_lines(path: Path, most: int) -> bool:
    feeds = returns = 0
    with open_bytes(path) as file:
        while chunk := file.read(2**20):
            feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
    return max(feeds, returns) < most


def grid(path: Path, encoding: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows with the numbers a spreadsheet would show: a cell's line breaks do not count."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    text = lines(path, encoding)
    first = next(text, "")
    if first.startswith("```"):  # Copied from a chat, with its fence.
        text = _unfenced(text)
    if not first.lower().lstrip('"').startswith("sep="):  # Excel hides this line.
        text = chain([first], text)
    # Strictly, because a quote that never closes would swallow the rows after it.
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            if len(cells) > limits.ROW_CELLS:
                raise limits.TooWide(f"{path}, row {number}")
            yield number, cells
    except csv.Error as error:
        cause = (
            f"a cell is longer than the limit of {limits.CELL_CHARACTERS:,} characters. Shorten it."
            if "field limit" in str(error)
            else 'a quoted cell is not closed, or has text after its closing ". Put the whole cell '
            'in quotes, and write each " inside it as "".'
        )
        raise InputError(f"{path}, row {number + 1}: {cause}") from None


def _unfenced(text: Iterator[str]) -> Iterator[str]:
    """The lines without the closing code fence. A fence inside a quoted cell is kept."""
    quotes = 0
    for line in text:
        yield "\n" if line.rstrip() == "```" and quotes % 2 == 0 else line
        quotes += line.count('"')
