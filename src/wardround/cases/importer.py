"""The contract of an importer: recognise a table, and turn its rows into drafts of cases."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wardround.cases.packed import PackedEntries
from wardround.cases.read_options import ReadOptions
from wardround.core.case import Lineage, Preset, Question
from wardround.core.files.row import Row
from wardround.core.files.table import Table
from wardround.core.records import Record
from wardround.grading.keys.key import AnswerKey


@dataclass
class Source:
    """What an importer reads, and where it notes what holds for the whole set."""

    table: Table
    options: ReadOptions
    caveats: list[str] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    default_split: str | None = None
    release: str | None = None
    """Set where the rows show which of several releases they belong to."""
    media: dict[str, Path] = field(default_factory=dict)
    """The files that the importer found or made by itself, by digest."""
    originals: dict[str, Path] = field(default_factory=dict)


class Draft(NamedTuple):
    row: Row
    question: Question | Record
    """A question, or the world of the environment that the preset names."""
    key: AnswerKey
    id: str = ""
    """The case's id in the source. Without one, the id comes from the content."""
    lineage: Lineage = Lineage()
    strata: Mapping[str, str] = {}
    media_files: tuple[str, ...] = ()


def table_of(path: Path, rows: Sequence[Row]) -> Table:
    columns = tuple(dict.fromkeys(column for row in rows for column in row.values))
    return Table(path, columns, frozenset(columns), lambda: iter(rows))


class Importer(NamedTuple):
    preset: Preset
    recognises: Callable[[Table], bool]
    """Importers are asked in the order of their names, with sheets last. The first yes wins."""
    read: Callable[[Source], Iterator[Draft] | PackedEntries]
    """Yields a draft for each case, or gives a large table's cases at once if `is_large`."""
    release: str | None = None
    """The name of the published release that files in this layout are checked against."""
    opens: Callable[[Path], Table | None] | None = None
    """Opens a folder, or a file that is not a table. Gives `None` for any other layout."""
    in_forms: str | None = None
    """A layout that reads the same files for another track, used if its options are given."""
    track: str | None = None
    """The track of single-turn cases. Other cases belong to the track of their environment."""
    claims: Callable[[Table, ReadOptions], bool] | None = None
    """Takes a plain sheet, or a table in no layout, for what its cells or the options show."""
    is_large: bool = False
