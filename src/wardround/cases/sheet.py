"""A user's own sheet: `question`, `answer`, and whatever else it has."""

import logging
import re
from collections.abc import Iterator

from msgspec.structs import replace

from wardround.cases import answer_index, media, sheet_answers, traces
from wardround.cases.answer_forms import AnswerForms
from wardround.cases.choices import lettered, option_columns, option_holding, options_in
from wardround.cases.columns import IDENTIFIERS, draft, other_columns
from wardround.cases.conventions import Conventions, quantity_in
from wardround.cases.following import following
from wardround.cases.identifiers import is_named_as_an_id
from wardround.cases.importer import Draft, Importer, Source
from wardround.core.case import Preset, Question
from wardround.core.errors import InputError, counted, listing
from wardround.core.files.row import Row, Unusable, is_withdrawn
from wardround.core.files.table import Table
from wardround.grading.keys.key import ChoiceKey, Closed, DeferralKey, TextKey
from wardround.grading.keys.units import is_known
from wardround.grading.keys.wording import yes_or_no

_log = logging.getLogger("wardround")
_READ = {
    *("question", "context", "options", "choices", "answer", "answer_idx", "answer_type"),
    *("tolerance", "unit", *IDENTIFIERS, *media.COLUMNS, *traces.COLUMNS),
}
_LONG_TEXT_CHARACTERS = 120
_LONG_KEY_WORDS = 20
_LIKE_OPTIONS = re.compile(
    r"(?:option|choice|opt|answer|distractor)_?\d+|1"
    r"|(?:antwort|réponse|respuesta|opción|opção|opzione|proposition)_[a1]"
)
_LIKE_CONTEXT = re.compile(r"(?:clinical_|case_)?(?:vignette|scenario|stem|history|presentation)")
_TURNED_INTO_A_DATE = re.compile(
    r"\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r"|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)-\d\d"
)
_LIKE_MEDIA = re.compile(r"(?:image|img|audio)_(?:path|file|url|name)s?")


def _recognises(table: Table) -> bool:
    has_options = table.has("options") or table.has("choices")
    has_options |= len(option_columns(tuple(table.columns))) > 1
    has_index = has_options and answer_index.column_in(table) is not None
    return table.has("question") and (table.has("answer") or has_index)


def _read(source: Source) -> Iterator[Draft]:
    return following(source, questions_in(source))


def questions_in(source: Source) -> Iterator[Draft]:
    _resolve_workbook_cells(source)
    source.table = answer_index.with_letters(source.table, options_of_row)
    _rename_ward_column(source)
    conventions, forms = _survey(source)
    in_doubt: list[str] = []
    paragraphs: list[str] = []
    unusable: dict[str, str] = {}
    for row in source.table.rows():
        options = options_of_row(row)
        answers, form = sheet_answers.answers_in(row, options), forms.form(row, options)
        expected = _key(row, answers, options, conventions, form == "all_of")
        is_untyped_choice = isinstance(expected, ChoiceKey) and not row.text("answer_type")
        if is_untyped_choice and sheet_answers.is_a_list(row):
            in_doubt.append(f"{row.unit} {row.number}")
        if isinstance(expected, TextKey) and all(map(_is_a_paragraph, answers)):
            paragraphs.append(f"{row.unit} {row.number}")
        question = Question(
            row.required("question"),
            form,
            "\n".join(row.texts("context")),
            options,
            forms.unit(row, options),
            traces.strips_in(row, source),
            conventions.has_deferrals,
        )
        read = _READ | set(option_columns(tuple(row.values)).values())
        strata = other_columns(row, read)
        for column in [each for each in strata if isinstance(row.values[each], Unusable)]:
            if not is_named_as_an_id(column):
                strata.remove(column)
                unusable.setdefault(column, f"{row.place}: {row.values[column].cause}")
        made = draft(row, question, expected, strata=strata, media_files=media.names_in(row))
        may_defer = conventions.has_deferrals or conventions.has_deferring_options
        yield made._replace(key=replace(made.key, may_defer=True)) if may_defer else made
    for column, fault in unusable.items():
        _log.warning("%s Until then, such cells give no stratum %s.", fault, column)
    if in_doubt:
        _warn_of_listed_options(source, in_doubt)
    if paragraphs:
        _warn_of_paragraphs(source, paragraphs)


def _resolve_workbook_cells(source: Source) -> None:
    """Leave out struck-out rows, and match a formatted number in `answer` to its option."""
    table, struck = source.table, set[int]()

    def rows() -> Iterator[Row]:
        for row in table.rows():
            if is_withdrawn(row.values):
                if row.number not in struck:
                    _log.warning("%s: left out, since it is struck out.", row.place)
                struck.add(row.number)
            elif text := option_holding(row, row.values.get("answer")):
                yield row._replace(values=row.values | {"answer": text})
            else:
                yield row

    source.table = table._replace(rows=rows)


def _is_a_paragraph(answer: str) -> bool:
    """A Chinese or Japanese character says about as much as half a word."""
    return len(answer.split()) + len(re.findall("[\u3040-\u9fff]", answer)) / 2 > _LONG_KEY_WORDS


def _warn_of_paragraphs(source: Source, places: list[str]) -> None:
    said = (
        f"answer is a paragraph in {counted(len(places), 'case')}. It is graded as a short "
        "answer, which suits a few words. To have a judge compare whole replies with it, name the "
        "column reference (--map reference=answer) and pass --judge."
    )
    _log.warning("%s, %s: the %s", source.table.path, places[0], said)
    source.caveats.append(f"The {said}")


def _warn_of_listed_options(source: Source, places: list[str]) -> None:
    taken = f"Where an answer lists several options ({counted(len(places), 'case')}), any one"
    _log.warning(
        "%s, %s: the answer lists several options, and any one is taken to be right. If all are "
        "needed, set answer_type to all_of. If any one will do, set it to choice.",
        source.table.path,
        places[0],
    )
    source.caveats.append(f"{taken} counts as right. The file does not say whether all are needed.")


def _rename_ward_column(source: Source) -> None:
    """Read an unknown `unit` as a ward if it stands beside a choice, beside a number that has its
    own unit, or beside no number at all."""

    def stands_beside(row: Row) -> str:
        answers = sheet_answers.answers_in(row, options := options_of_row(row))
        own = quantity_in(answers[0])
        if options or yes_or_no(answers[0]) or (own and own["unit"]):
            return "no_amount"
        is_deferred = sheet_answers.deferral_of(row, answers, options)
        return "amount" if is_deferred or quantity_in(answers[0], row.text("unit")) else "words"

    def renamed() -> Iterator[Row]:
        for row in table.rows():
            row.values["care_unit"] = row.values.pop("unit", None)
            yield row

    table = source.table
    rows = table.rows() if table.has("unit") else ()
    beside = {stands_beside(e) for e in rows if (unit := e.text("unit")) and not is_known(unit)}
    if "no_amount" in beside or beside == {"words"}:
        _log.warning("%s: unit seems to name a ward, so it is the stratum care_unit.", table.path)
        source.table = table._replace(rows=renamed)


def options_of_row(row: Row) -> dict[str, str]:
    for column in ("options", "choices"):
        if row.values.get(column):
            return options_in(row, column)
    columns = option_columns(tuple(row.values))
    return lettered(row, {letter: row.text(column) for letter, column in columns.items()})


def _key(
    row: Row,
    answers: list[str],
    options: dict[str, str],
    conventions: Conventions,
    asks_for_all: bool = False,
) -> Closed:
    if action := sheet_answers.deferral_of(row, answers, options):
        return DeferralKey(action, options)
    if asks_for_all:
        return sheet_answers.all_of_key(row, answers, options, conventions)
    match sheet_answers.type_of(row, answers, options):
        case "choice":
            return sheet_answers.choice_key(row, answers, options, conventions)
        case "number":
            return sheet_answers.number_key(row, answers, conventions)
        case "date":
            return sheet_answers.date_key(row, answers, conventions)
        case "yes_no":
            return sheet_answers.yes_no_key(row, answers)
    return sheet_answers.text_key(row, answers)


def key_in(row: Row, column: str, conventions: Conventions) -> Closed:
    """The key in one cell, read as a short answer is."""
    values = {"answer": row.values.get(column), "question": column.replace("_", " ")}
    cell = row._replace(values=values)
    try:
        return _key(cell, sheet_answers.answers_in(cell, {}), {}, conventions)
    except InputError as error:
        message = str(error).removeprefix(f"{row.place}: ")
        cause = re.sub(r", or set answer_type to \w+", "", message)
        raise row.error(f"in {column}, {cause}") from None


def _survey(source: Source) -> tuple[Conventions, AnswerForms]:
    """A first pass, for what only the whole sheet can tell."""
    conventions, forms = Conventions(source.options, source.table.separator == ";"), AnswerForms()
    long_columns = set(filter(_LIKE_CONTEXT.fullmatch, source.table.columns))
    units_absent = False
    _check_columns(source)
    for row in source.table.rows():
        options = options_of_row(row)
        answers = sheet_answers.answers_in(row, options)
        if spoilt := next(filter(_TURNED_INTO_A_DATE.fullmatch, [*options.values(), *answers]), ""):
            raise row.error(
                f"{spoilt} looks like a range or a fraction that a spreadsheet turned into a date. "
                "Type it again as text, or write the date in full."
            )
        kind = sheet_answers.type_of(row, answers, options)
        if sheet_answers.deferral_of(row, answers, options):
            conventions.has_deferrals = True
            units_absent |= not options and not row.text("unit") and kind in ("number", "text")
            answers = []
        forms.learn(row, answers, options)
        for answer in answers:
            if options:
                conventions.learn_choice(answer, options)
            elif kind != "text":
                conventions.learn_value(row, "answer", answer)
                conventions.learn_value(row, "tolerance", row.text("tolerance"))
        long = {c for c, value in row.values.items() if len(str(value)) > _LONG_TEXT_CHARACTERS}
        long -= {"transcript"} if row.texts("audio") else set()
        long_columns |= long - _READ - set(option_columns(tuple(row.values)).values())
    if units_absent and source.table.has("unit"):
        _log.warning(
            "%s: a row keyed to abstain or escalate has no unit. If its question asks for a "
            "number, give it one, or the lack of it gives the key away.",
            source.table.path,
        )
    if len(forms.unasked_units) > 1:
        _log.warning(
            "%s: the answers have different units, which no system is shown, and a bare number "
            "counts as being in its key's unit. Name the unit in the question, or in a unit"
            " column.",
            source.table.path,
        )
    if long_columns:
        _log.warning(
            "%s: no system is shown the text in: %s. To show a column before the question, pass "
            "--map context=HEADER.",
            source.table.path,
            listing(sorted(long_columns)),
        )
    return conventions, forms


def _check_columns(source: Source) -> None:
    """Report a column that was probably meant as one of ours."""
    table = source.table
    for column in sorted(table.columns):
        if _LIKE_OPTIONS.fullmatch(column) and not option_columns(tuple(table.columns)):
            raise InputError(
                f"{table.path}: {column} looks like an option, but options go in columns A, B and "
                f"so on. Rename them, or pass --map A={column} and likewise for the others."
            )
        if _LIKE_MEDIA.fullmatch(column) and not source.options.text_only:
            kind = "audio" if "audio" in column else "image"
            raise InputError(
                f"{table.path}: {column} seems to name files that no system would be shown. "
                f"Pass --map {kind}={column}, or --text-only to run without them."
            )
        if _LIKE_MEDIA.fullmatch(column):
            source.caveats.append(f"Text only: the files named in {column} were left out.")


IMPORTER = Importer(Preset("Own cases"), _recognises, _read)
