"""A user's own documents: fields to extract, parts to check, answers to rate."""

import json
import logging
from collections.abc import Iterator

from wardround.cases.columns import draft, other_columns
from wardround.cases.conventions import Conventions
from wardround.cases.conversations import conversation_in
from wardround.cases.importer import Draft, Importer, Source
from wardround.cases.media import names_in
from wardround.cases.sheet import key_in
from wardround.core.case import Preset, Question
from wardround.core.files.row import Row
from wardround.core.files.table import Table
from wardround.grading.keys.key import Closed, DateKey, NumberKey, TextKey, YesNoKey
from wardround.grading.keys.wording import finding_in
from wardround.grading.open.key import RatedKey
from wardround.tracks.document.keys import FieldsKey

_log = logging.getLogger("wardround")
_FIELD = "field_"
_EXTRACT = (
    "Reply with one JSON object that has these fields: {}. Give each value as the document states "
    'it. Write "negative" where the document denies it or rules it out, and null where the '
    "document does not mention it."
)
_CHECK = (
    "Check whether the document above has each required part. Reply with one JSON object that has "
    'these fields, each "present" or "missing": {}.'
)


def _rated(source: Source) -> Iterator[Draft]:
    for row in source.table.rows():
        reference = row.text("reference")
        strata = other_columns(row, ("question", "context", "reference"))
        references = {"answer": reference} if reference else {}
        question, key = conversation_in(row, "question"), RatedKey(reference)
        files = names_in(row)
        yield draft(row, question, key, strata=strata, references=references, media_files=files)


def _field_columns(table: Table) -> list[str]:
    return sorted(column for column in table.columns if column.startswith(_FIELD))


def _fields(source: Source) -> Iterator[Draft]:
    columns = _field_columns(source.table)
    conventions = Conventions(source.options, source.table.separator == ";")
    for row in source.table.rows():
        for column in columns:
            conventions.learn_value(row, column, " ".join(row.texts(column)[:1]))
    places: dict[tuple[str, type], str] = {}
    for row in source.table.rows():
        fields = {c.removeprefix(_FIELD): _value(row, c, conventions) for c in columns}
        places = {(name, type(value)): row.place for name, value in fields.items()} | places
        yield _document(row, _EXTRACT, FieldsKey(fields), columns)
    for (name, kind), place in places.items():
        if kind is TextKey and ((name, NumberKey) in places or (name, DateKey) in places):
            _log.warning("%s: %s is text here, but a number or a date elsewhere.", place, name)


def _value(row: Row, column: str, conventions: Conventions) -> Closed | None:
    finding = finding_in("|".join(row.texts(column)))
    if finding:
        return None if finding == "absent" else YesNoKey((finding,))
    is_a_letter = len(text := row.texts(column)[0]) == 1 and text.isalpha()
    return TextKey((text,)) if is_a_letter else key_in(row, column, conventions)


def _checklists(source: Source) -> Iterator[Draft]:
    for row in source.table.rows():
        required, missing = (_listed(row, column) for column in ("required", "missing"))
        if missing.keys() == {"none"} - required.keys():
            missing = {}
        if not required or missing.keys() - required.keys():
            raise row.error("missing names a part that required does not. Separate parts with |.")
        lacks = TextKey(("missing",))
        parts = sorted(required.items())
        fields = {name: lacks if plain in missing else None for plain, name in parts}
        yield _document(row, _CHECK, FieldsKey(dict(fields), True), ["required", "missing"])


def _listed(row: Row, column: str) -> dict[str, str]:
    parts = (part.strip() for cell in row.texts(column) for part in cell.split("|"))
    return {part.casefold(): part for part in parts if part}


def _document(row: Row, wording: str, key: FieldsKey, read: list[str]) -> Draft:
    names = ", ".join(json.dumps(name, ensure_ascii=False) for name in key.fields)
    question = Question(f"{row.required('document')}\n\n{wording.format(names)}", "open")
    return draft(row, question, key, strata=other_columns(row, ("document", *read)))


RATED = Importer(
    Preset("Own open questions", grader="open"),
    lambda t: t.has("question", "reference") and not (t.has("answer") or t.has("criterion")),
    _rated,
    track="document",
)
FIELDS = Importer(
    Preset("Own reports", grader="documents", score="share of fields right"),
    lambda table: table.has("document") and bool(_field_columns(table)),
    _fields,
    track="document",
)
CHECKLISTS = Importer(
    Preset("Own documents", grader="documents", score="share of required parts judged rightly"),
    lambda table: table.has("document", "required", "missing"),
    _checklists,
    track="document",
)
