"""A sheet of questions whose answers are levels of one ordered scale."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from wardround.cases import sheet
from wardround.cases.choices import letter_of
from wardround.cases.following import following
from wardround.cases.importer import Draft, Importer, Source
from wardround.cases.read_options import ReadOptions
from wardround.core.case import Preset, Question
from wardround.core.errors import InputError
from wardround.core.files.row import Row
from wardround.core.files.table import Table
from wardround.core.options import NONE, option
from wardround.tracks.triage import scales, urgency
from wardround.tracks.triage.keys import LevelKey
from wardround.tracks.triage.scales import COLOURS, NUMBERED, Scale, Span

TRUE_LEVEL = "true_level"
_OF_TRIAGE = re.compile(r"(?i)triag|\bacuity\b|\burgency\b|level of care")
_IN_DOUBT = re.compile(
    rf"(?i)(?:(?:level|category|cat|priority|p) ?)?[0-5]|[a-e]|{'|'.join(COLOURS)}|amber"
)
_MOST_SPELLINGS = 60


@dataclass(frozen=True)
class TriageOptions:
    levels: str | None = option(
        str,
        "The answers' ordered scale, most urgent first, as in 'A>B>C'. Well-known scales are "
        "recognised without it, unless you write 'none'.",
        "'A>B>C'",
        is_public=True,
    )


class _Survey(NamedTuple):
    used: list[str]
    """Each option, or else each level that a key names."""
    has_options: bool
    name: str | None
    """A well-known scale that the keys, a header or every question names."""
    is_of_triage: bool


def _survey(table: Table) -> _Survey | None:
    """`None` as soon as the sheet shows that it has no one scale."""
    used: dict[str, None] = {}
    lists, names, is_of_triage = set[frozenset[str]](), set[str](), True
    for row in table.rows():
        options, question = sheet.options_of_row(row), row.text("question")
        lists.add(frozenset(options.values()))
        parts = (
            e.strip() for cell in row.texts("answer") for e in re.split(r"[|/]| to | or ", cell)
        )
        used |= dict.fromkeys(options.values() or (e for part in parts for e in _ends_of(part)))
        names.add(found[1].lower() if (found := NUMBERED.search(question)) else "")
        is_of_triage &= bool(_OF_TRIAGE.search(question))
        if (
            len(lists) > 1
            or len(used) > _MOST_SPELLINGS
            or row.text("answer_type") not in ("", "choice")
        ):
            return None
    headers = " ".join(table.headers).replace("_", " ")
    named = NUMBERED.search(" ".join([*used, headers]))
    name = named[1] if named else names.pop() if len(names) == 1 else None
    return _Survey(list(used), any(lists), name, is_of_triage or bool(_OF_TRIAGE.search(headers)))


def _ends_of(text: str) -> list[str]:
    is_a_range = not urgency.of_a_label(text) and not re.fullmatch(r"(?i)[a-z]{3,4}-[1-5]", text)
    return [each.strip() for each in re.split("[-–]", text)] if is_a_range else [text]


def _recognised(survey: _Survey) -> Scale | None:
    used, folded = survey.used, {each.casefold() for each in survey.used}
    is_in_colours = folded <= set(COLOURS) and (
        len(folded) == len(COLOURS) or (survey.is_of_triage and bool(folded & {"orange", "blue"}))
    )
    if name := survey.name or ("manchester" if is_in_colours else None):
        scale = scales.well_known(name, used)
        if all(scale.place_of(each) is not None for each in used):
            return scale
    if not used or not (in_words := scales.in_words(used, survey.has_options)):
        return None
    # One short word, such as ER or home, could answer many a question.
    is_telling = len(set(map(in_words.place_of, used))) > 1 or "emergency" in folded
    return in_words if is_telling or survey.is_of_triage else None


def _is_in_doubt(survey: _Survey) -> bool:
    """Whether the keys seem to be levels, whose direction cannot be told."""
    is_bare = len(survey.used) > 1 and all(map(_IN_DOUBT.fullmatch, survey.used))
    return is_bare and survey.is_of_triage


def _claims(table: Table, options: ReadOptions) -> bool:
    if not table.has("question", "answer"):
        return False
    if typed := options.of(TriageOptions).levels:
        return typed != NONE
    with suppress(InputError):  # The plain sheet's reader names any fault.
        if survey := _survey(table):
            return bool(_recognised(survey)) or _is_in_doubt(survey)
    return False


def _scale_of(source: Source) -> Scale:
    typed, survey = source.options.of(TriageOptions).levels, _survey(source.table)
    if typed and not (survey and NUMBERED.fullmatch(typed)):
        return scales.typed(typed)
    if survey and (
        scale := scales.well_known(typed, survey.used) if typed else _recognised(survey)
    ):
        name = f"the {scale.name} scale" if scale.name else "an ordered scale"
        said = f"The answers were taken for {name}, most urgent first: {scale}."
        source.caveats.extend([f"{said} --levels gives another."] * (not typed))
        return scale
    order = sorted(set(map(str.upper, survey.used))) if survey else []
    raise InputError(
        f"{source.table.path}: the answers seem to be triage levels, but such scales run either "
        f"way. Give their order, most urgent first, as in --levels '{'>'.join(order)}' or "
        f"'{'>'.join(order[::-1])}'. If they are no levels, pass --levels {NONE}."
    )


def _key(row: Row, scale: Scale) -> LevelKey:
    options = sheet.options_of_row(row)
    places = {n: at for n, text in options.items() if (at := scale.place_of(text)) is not None}
    if options and not places:  # The letters themselves are the levels.
        places = {n: at for n in options if (at := scale.place_of(n)) is not None}
    if len(places) < len(options):
        raise row.error(f"not every option is one of the levels {scale}. Correct it, or --levels.")

    def span_of(cell: str) -> Span:
        parts = (
            [cell] if letter_of(cell, options) else re.split(r" ?(?:[|/,–-]|\bto\b|\bor\b) ?", cell)
        )
        own = [places[letter] for each in parts if (letter := letter_of(each, options))]
        if span := (min(own), max(own)) if len(own) == len(parts) else scale.span_of(cell):
            return span
        raise row.error(f"answer is none of the levels {scale}, nor a range of them. Correct it.")

    ends = [
        end for cell in row.texts("answer") or [row.required("answer")] for end in span_of(cell)
    ]
    return LevelKey(scale, (min(ends), max(ends)), places)


def _with_meanings(scale: Scale, first: Row) -> Scale:
    """Where the levels are the options' letters, the options say what they mean."""
    options = sheet.options_of_row(first)
    if scale.meanings or set(options) != set(scale.levels):
        return scale
    return scales.typed(">".join(f"{e}={re.sub('[<>]', ' ', options[e])}" for e in scale.levels))


def _read(source: Source) -> Iterator[Draft]:
    table, scale = source.table, _scale_of(source)
    scale = next((_with_meanings(scale, row) for row in table.rows()), scale)
    source.table = table._replace(rows=lambda: map(_as_a_plain_question, table.rows()))
    return following(source, _drafts(source, scale))


def _as_a_plain_question(row: Row) -> Row:
    """The sheet's reader gets a key that it cannot refuse, and the true one comes along."""
    plain = {"answer": "A" if sheet.options_of_row(row) else "level", "answer_type": None}
    return row._replace(values=row.values | plain | {TRUE_LEVEL: [row.values.get("answer")]})


def _drafts(source: Source, scale: Scale) -> Iterator[Draft]:
    for draft in sheet.questions_in(source):
        row = draft.row._replace(
            values=draft.row.values | {"answer": draft.row.values[TRUE_LEVEL][0]}
        )
        key, question = replace(_key(row, scale), harm=draft.key.harm), draft.question
        if isinstance(question, Question) and not question.options:
            question = replace(question, scale=scale.described)
        yield draft._replace(
            question=question,
            key=replace(draft.key, expected=key, harm=None),
            strata={**draft.strata, TRUE_LEVEL: key.describe()},
        )


IMPORTER = Importer(
    Preset("Own cases", grader="triage-levels", score="share of cases given the right level"),
    lambda _: False,
    _read,
    claims=_claims,
    track="triage-levels",
)
