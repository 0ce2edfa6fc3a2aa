"""Limits on what is read. Each is far above real use, and is checked before the work it bounds."""

from wardround.core.errors import InputError

FILE_BYTES = 512 * 2**20
UNPACKED_BYTES = 1024 * 2**20
MEDIA_BYTES = 64 * 2**20
PIXELS = 50_000_000
SOUND_SECONDS = 7200
LINE_CHARACTERS = 16_000_000
CELL_CHARACTERS = 2_000_000
ROWS = 2_000_000
SCORE_ROWS = 10_000_000
"""The limit for a table of scores or events, which is read column by column."""
SCORE_NUMBERS = 60_000_000
DOCUMENT_BYTES = 20 * 2**20
DOCUMENT_CHARACTERS = 200_000
"""A note or its source. A two-hour visit has about half as many."""
DOCUMENT_PAGES = 200
COLUMNS = 1_000
ROW_CELLS = 16_384
"""The width of a spreadsheet. Empty cells count too."""
WORKBOOK_CELLS = 50_000_000
NESTING = 64
HEADER_WITHIN_ROWS = 50
YAML_BYTES = 2**20
YAML_VALUES = 100_000
YAML_CHARACTERS = 32_000_000
"""Characters, like values, are counted with each alias and merge written out."""


class TooWide(InputError):
    def __init__(self, place: str) -> None:
        super().__init__(
            f"{place}: more than the limit of {ROW_CELLS:,} cells, empty ones included. Remove "
            "the columns that are not used."
        )


def too_many_rows(place: str, most: int | None = None) -> InputError:
    return InputError(f"{place}: more than the limit of {most or ROWS:,} rows. Split the file.")


def too_many_columns(place: str) -> InputError:
    return InputError(f"{place}: more than the limit of {COLUMNS:,} columns. Remove some.")
