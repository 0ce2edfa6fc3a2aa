"""The `answer` cell of a user's sheet, as a key."""

import re
from decimal import Decimal
from fractions import Fraction

from wardround.cases.choices import letter_of, letters_in, letters_with_text
from wardround.cases.conventions import Conventions, kind_of, quantity_in
from wardround.core.case import AnswerForm
from wardround.core.files.row import Row, ShownNumber, column_name
from wardround.grading.keys.deferral import Deferral, deferral_in
from wardround.grading.keys.key import (
    AllOfKey,
    ChoiceKey,
    DateKey,
    NumberKey,
    Span,
    TextKey,
    YesNoKey,
)
from wardround.grading.keys.units import convert
from wardround.grading.keys.wording import words, yes_or_no

_TYPES: dict[str, AnswerForm] = {
    "choice": "choice",
    "all_of": "all_of",
    "yes_no": "yes_no",
    "yes/no": "yes_no",
    "number": "number",
    "date": "date",
    "text": "text",
}
_SHORT_YES_NO = {"y": "yes", "n": "no", "1": "yes", "0": "no"}
_LOOKS_LIKE_A_DATE = re.compile(
    r"\d{1,2}[/.-](?:\d{1,2}|[A-Za-z]{3})[/.-]\d{2}|\d{4}-\d\d-\d\d[T ].*"
)
_LOOKS_LIKE_A_RANGE = re.compile(r"[\d.,]+ ?(?:-|–|to|;|or) ?[\d.,]+")
_DATE_SERIAL = re.compile(r"[2-5]\d{4}")
_ASKS_FOR_A_DATE = re.compile(r"\b(?:date|when|datum|wann|quand|fecha|cuándo)\b|日期", re.I)
_ASKS_FOR_A_CODE = re.compile(
    r"\b(?:ICD|CPT|HCPCS|SNOMED|DRG|OPCS|CIM|CIE)(?![a-z])|^field .*\bcode\b"
    r"|\b(?:which|what is the|give|assign) (?:[\w-]+ ){0,3}code\b(?! (?:blue|status|team))",
    re.IGNORECASE,
)
_ASKS_FOR_AN_AMOUNT = re.compile(r"(?i)\bhow (?:many|much|long)\b|\b(?:dose|energy|rate|cost)\b")
_LIKE_A_CODE = re.compile(r"\d{2,3}\.\d{1,2}|\d{3,}")


def answers_in(row: Row, options: dict[str, str]) -> list[str]:
    """Several accepted answers are a JSON list, or are separated by `|`."""
    cells = row.texts("answer_idx") or row.texts("answer")
    if not options and isinstance(cell := row.values.get("answer"), ShownNumber):
        cells = _as_a_number(row, cell)
    answers = [
        part.strip()
        for cell in cells
        for part in ([cell] if cell in options.values() else cell.split("|"))
        if part.strip()
    ]
    if not answers:
        raise row.error(f"answer is empty. Fill it in, or remove the {row.unit}.")
    return answers


def _as_a_number(row: Row, cell: ShownNumber) -> list[str]:
    """A currency sign or a fraction is only a way to show a number."""
    if column_name(row.text("answer_type")) == "text":
        return [cell.text]
    is_a_number = "/" not in cell.text or row.text("tolerance") or row.text("answer_type")
    if re.fullmatch(r"\d+/(?:2|4|8|16)", cell.amount):  # A grade, or so many quarters.
        size = Fraction(cell.amount)
        return [f"{float(size):g}", *([] if is_a_number else [cell.text, str(size)])]
    is_endless = re.search(r"\.\d{12}", cell.amount)  # No one writes 1/3 out.
    return [cell.text, cell.amount] if is_endless and not is_a_number else [cell.amount]


def deferral_of(row: Row, answers: list[str], options: dict[str, str]) -> Deferral | None:
    """The answer's deferral, unless it is an option's text, which is then simply right."""
    found = [a for a in answers if deferral_in(a) and not letters_with_text(a, options)]
    if found and len(answers) > 1:
        raise row.error(
            "abstaining or escalating stands beside another accepted answer. A case either has "
            "answers or has none, so keep one or the other."
        )
    return deferral_in(found[0]) if found else None


def stated_type(row: Row, options: dict[str, str]) -> AnswerForm | None:
    if not (stated := column_name(row.text("answer_type"))):
        return None
    if stated not in _TYPES:
        raise row.error(
            "answer_type is unknown. Write choice, all_of, yes_no, number, date or text."
        )
    if (stated in ("choice", "all_of")) != bool(options):
        cause = "but the row has options" if options else "but the row has no options"
        raise row.error(f"answer_type is {stated}, {cause}. Correct one of the two.")
    return _TYPES[stated]


def type_of(row: Row, answers: list[str], options: dict[str, str]) -> AnswerForm:
    """The type of the row's key. No prompt may depend on it, since that would hint at the key."""
    if (stated := stated_type(row, options)) or options:
        return stated or "choice"
    if asks_for_a_code(row) and all(map(_LIKE_A_CODE.fullmatch, answers)):
        return "number" if row.text("tolerance") else "text"
    kinds = {kind_of(answer, row.text("unit")) for answer in answers}
    kind: AnswerForm = kinds.pop() if len(kinds) == 1 else "text"
    return "number" if row.text("tolerance") and kind == "text" else kind


def asks_for_a_code(row: Row) -> bool:
    """Whether the question asks for a code. As numbers, 345.10 and 345.1 would be equal."""
    question = row.text("question")
    is_named = _ASKS_FOR_A_CODE.search(question) and not row.text("unit")
    return bool(is_named) and not _ASKS_FOR_AN_AMOUNT.search(question)


def is_a_list(row: Row) -> bool:
    return len(row.texts("answer_idx") or row.texts("answer")) > 1


def all_of_key(
    row: Row, answers: list[str], options: dict[str, str], conventions: Conventions
) -> AllOfKey:
    """The key from `A,C`, or from a JSON list of letters or texts."""
    if len(answers) > max(1, len(row.texts("answer_idx") or row.texts("answer"))):
        raise row.error(
            "the question asks for several options, but | means that any one will do. Write A,C "
            "if all are needed, or else set answer_type to choice."
        )
    parts = [part for each in answers for part in letters_in(each, options) or [each]]
    return AllOfKey(_letters(row, parts, options, conventions), options)


def choice_key(
    row: Row, answers: list[str], options: dict[str, str], conventions: Conventions
) -> ChoiceKey:
    if any(letters_in(answer, options) for answer in answers):
        raise row.error(
            "the answer has several letters, which may mean all of them or any one. If all are "
            "needed, set answer_type to all_of. If any one will do, write it as A|C."
        )
    return ChoiceKey(_letters(row, answers, options, conventions), options)


def _letters(
    row: Row, answers: list[str], options: dict[str, str], conventions: Conventions
) -> tuple[str, ...]:
    accepted: set[str] = set()
    for answer in answers:
        letter = letter_of(answer, options)
        by_text = letters_with_text(answer, options)
        if letter and by_text and letter not in by_text:
            if len(conventions.choices_by) > 1:
                raise row.error(
                    f"the answer is both the letter {letter} and the text of option {by_text[0]}. "
                    "Write letters in every row, or texts in every row."
                )
            letter = None if conventions.choices_by == {"text"} else letter
        if not letter and not by_text:
            remedy = "Write one of those. Write A|C if either will do, and A,C if both are needed."
            if answer.isdecimal() and not row.texts("answer_idx"):
                remedy = "If that column holds the option's number, pass --map answer_idx=answer."
            fault = f"the answer is neither a letter from A to {max(options)} nor an option's text"
            raise row.error(f"{fault}. {remedy}")
        accepted.update([letter] if letter else by_text)
    return tuple(sorted(accepted))


def yes_no_key(row: Row, answers: list[str]) -> YesNoKey:
    meanings = [yes_or_no(answer) or _SHORT_YES_NO.get(answer.lower()) for answer in answers]
    if None in meanings:
        raise row.error("the answer is not yes, no or maybe. Correct it, or its answer_type.")
    return YesNoKey(tuple(sorted(set(filter(None, meanings)))))


def number_key(row: Row, answers: list[str], conventions: Conventions) -> NumberKey:
    unit, spans = row.text("unit"), []
    is_bare = _DATE_SERIAL.fullmatch(answers[0]) and not (unit or row.text("answer_type"))
    if is_bare and _ASKS_FOR_A_DATE.search(row.text("question")):
        raise row.error(
            "the answer may be a date that a spreadsheet turned into a number. Write it as "
            "YYYY-MM-DD, or set answer_type to number."
        )
    for answer in answers:
        found = quantity_in(answer, unit)
        if found is None:
            raise row.error(
                "the answer is not a number, though the row has a tolerance or that answer_type. "
                "Write the number alone, with any unit in a column named unit."
            )
        unit = unit or found["unit"] or ""
        value = _in_unit(row, conventions.number(row, "answer", found["number"]), found, unit)
        margin = _margin(row, found["tolerance"] or row.text("tolerance"), value, unit, conventions)
        spans.append(Span(*(each.normalize() for each in (value, value - margin, value + margin))))
    return NumberKey(tuple(spans), unit)


def _margin(
    row: Row, tolerance: str, value: Decimal, unit: str, conventions: Conventions
) -> Decimal:
    if not tolerance:
        return Decimal(0)
    found = quantity_in(re.sub(r"^(?:±|\+/-)", "", tolerance), unit)
    margin = found and conventions.number(row, "tolerance", found["number"])
    if found is None or margin is None or margin < 0:
        raise row.error("tolerance is not a number from 0 up. Write it as 0.5, or as 5%.")
    if found["unit"] != "%":
        return _in_unit(row, margin, found, unit)
    if unit == "%":
        raise row.error(
            "a tolerance in % on an answer in % may mean points or a share. Write it in points, "
            "without the sign."
        )
    return abs(value) * margin / 100


def _in_unit(row: Row, value: Decimal, found: re.Match[str], unit: str) -> Decimal:
    converted = convert(value, found["unit"] or "", unit)
    if converted is None:
        raise row.error(f"{found['unit']} and {unit} measure different things. Use one unit.")
    return converted


def date_key(row: Row, answers: list[str], conventions: Conventions) -> DateKey:
    return DateKey(tuple(conventions.date(row, answer) for answer in answers))


def text_key(row: Row, answers: list[str]) -> TextKey:
    """Refuses what was more likely meant as another type, since as text it would never match."""
    if not all(words(answer) for answer in answers):
        raise row.error("the answer holds no word or number. Fill it in.")
    if not row.text("answer_type"):
        if re.fullmatch("[A-Ja-j]", answers[0]):
            raise row.error(
                "the answer is a letter, but the row has no options. Give them in columns A, B "
                "and so on (see --map), or set answer_type to text. If the letters are ordered "
                "levels, give their order, most urgent first, as in --levels 'A>B>C'."
            )
        for pattern, meant in (
            (_LOOKS_LIKE_A_DATE, "a date. Write it as YYYY-MM-DD"),
            (_LOOKS_LIKE_A_RANGE, "a range or a list. Give a number and a tolerance, or use |"),
        ):
            if any(pattern.fullmatch(answer) for answer in answers):
                raise row.error(f"the answer looks like {meant}, or set answer_type to text.")
    return TextKey(tuple(answers))
