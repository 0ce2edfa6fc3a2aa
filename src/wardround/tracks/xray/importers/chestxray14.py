"""NIH ChestX-ray14 (Wang et al.): its table of labels, made into questions."""

from collections.abc import Iterator
from pathlib import Path

from wardround.cases.importer import Draft, Importer, Source, table_of
from wardround.core import jobs
from wardround.core.errors import InputError, counted
from wardround.core.files.table import Table
from wardround.core.media.image_facts import asserted
from wardround.tracks.xray import questions
from wardround.tracks.xray.importers import sheet
from wardround.tracks.xray.questions import Labelled

_OLDEST = 120
"""A few ages in the NIH table are in the hundreds, and are treated as unknown."""


def recognises(table: Table) -> bool:
    return table.has("image_index", "finding_labels", "view_position")


def films_in(table: Table, caveats: list[str]) -> list[Labelled]:
    """The images come in twelve archives, so absent films are left out and counted."""
    home, rows = table.path.parent, list(table.rows())
    folders = [home, *sorted(home.glob("images*")), *sorted(home.glob("images_*/images"))]
    files = {e.name: e.relative_to(home) for folder in folders for e in folder.glob("*.png")}
    films = []
    for row in (each for each in rows if each.required("image_index") in files):
        age = row.integer("patient_age")
        try:
            facts = asserted(row.text("view_position"), age if age <= _OLDEST else None)
        except InputError as error:
            raise row.error(str(error)) from None
        file = Path(files[row.text("image_index")]).as_posix()
        findings = questions.findings_in(row.required("finding_labels"))
        films.append(Labelled(row, file, facts, findings, None, row.required("patient_id")))
    if not films:
        raise InputError(
            f"None of the images of {table.path} is in images/ beside it. Unpack some."
        )
    if absent := len(rows) - len(films):
        caveats.append(f"Subset: {counted(absent, 'film')} of the table had no image.")
    return films


def _read(source: Source) -> Iterator[Draft]:
    rows = list(questions.questions_on(films_in(source.table, source.caveats)))
    source.table = table_of(source.table.path, rows)
    source.caveats.append(
        "The questions are wardround's own. Their keys rest on labels that the NIH mined from "
        f"reports, of which some are wrong. Fixed answers score {questions.floor_of(rows):.0%}."
    )
    return sheet.read(source)


IMPORTER = Importer(
    sheet.preset("NIH ChestX-ray14", "Unrestricted, with attribution", jobs.DIAGNOSIS),
    recognises,
    _read,
)
