"""Writing a sheet of questions from labelled films."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from wardround.cases.identifiers import unit_of
from wardround.cases.media import located
from wardround.cases.traces import number_in
from wardround.core.errors import InputError
from wardround.core.files import pictures
from wardround.core.files.export import write_sheet, writing
from wardround.core.files.opening import open_table
from wardround.core.files.row import Row
from wardround.core.files.table import Table
from wardround.core.media.image_facts import combined
from wardround.core.records import derive_seed, digest
from wardround.tracks.xray import questions
from wardround.tracks.xray.env.imaging.films import read_film
from wardround.tracks.xray.importers import chestxray14
from wardround.tracks.xray.importers.sheet import told_in
from wardround.tracks.xray.questions import Labelled

_HALVED_OF = 5
"""One standard film in this many is also asked about with a side cut off."""


class FilmQuestions(msgspec.Struct, frozen=True):
    path: str
    films: int
    counts: dict[str, int]
    floor: float
    """What fixed answers score, without any film."""


def xray_questions(
    labels: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    seed: int = 0,
    views: bool = False,
) -> FilmQuestions:
    """`labels` is NIH's table, or a sheet with `xray`, and `findings` or `ctr`. `views` adds a
    question on each film's view."""
    if (path := Path(output)).exists():
        raise InputError(f"{path} exists. Remove it, or choose another name.")
    table = open_table(Path(labels), is_header=lambda e: _is_ours(e) or chestxray14.recognises(e))
    if not (_is_ours(table) or chestxray14.recognises(table)):
        raise InputError(f"{table.path} needs a column xray, and one of findings or ctr.")
    films = list(map(_film, table.rows())) if _is_ours(table) else chestxray14.films_in(table, [])
    first: dict[str, Labelled] = {}
    for film in (each for each in films if first.setdefault(each.file, each) is not each):
        raise film.row.error(f"its film is also in row {first[film.file].row.number}. Keep one.")
    films = [e._replace(patient=e.patient or f"film-{digest(e.file.encode())[:12]}") for e in films]
    rows = list(questions.questions_on(films, seed))
    rows += map(questions.on_the_view, films if views else ())
    for row in rows:
        row.values["xray"] = _relative_path(path, located(row, row.text("xray")))
    if not (rows := [*rows, *_halved(films, path, seed)]):
        raise InputError(f"The labels in {table.path} settle no question. Add findings or ctr.")
    headers = {name: name.upper() if len(name) == 1 else name for name in rows[0].values}
    records = ({headers[name]: value for name, value in row.values.items()} for row in rows)
    write_sheet(path, [*headers.values()], records)
    counts = dict(Counter(each.text("category") for each in rows))
    return FilmQuestions(str(path), len(films), counts, questions.floor_of(rows))


def _is_ours(table: Table) -> bool:
    return table.has("xray", "findings") or table.has("xray", "ctr")


def _film(row: Row) -> Labelled:
    if (ctr := number_in(row, "ctr")) is not None and not 0.2 < ctr < 1:
        raise row.error("ctr is a ratio, such as 0.48. Correct it.")
    facts = combined(read_film(located(row, name := row.required("xray"))).facts, told_in(row))
    findings = questions.findings_in(row.text("findings"))
    of_patients = (column for column in row.values if unit_of(column) == "patient")
    column = min(of_patients, key=lambda e: (e != "patient_id", e.endswith("name")), default="")
    return Labelled(row, name, facts, findings, ctr, row.text(column))


def _halved(films: list[Labelled], sheet: Path, seed: int) -> Iterator[Row]:
    for film in (each for each in films if questions.is_standard(each.facts)):
        side, draw = divmod(derive_seed(seed, "half", film.file) % (2 * _HALVED_OF), _HALVED_OF)
        if not draw:
            greys = read_film(located(film.row, film.file)).greys
            half = greys[:, greys.shape[1] // 2 :] if side else greys[:, : greys.shape[1] // 2]
            content = pictures.png(pictures.as_image(half))
            file = sheet.with_name(f"{sheet.stem}-films") / f"{digest(content)[:16]}.png"
            with writing(file) as scratch:
                scratch.write_bytes(content)
            yield questions.on_half_a_film(film, _relative_path(sheet, file))


def _relative_path(sheet: Path, file: Path) -> str:
    return Path(os.path.relpath(file.resolve(), sheet.resolve().parent)).as_posix()
