"""The headers that name a patient, a visit or a case, and the values that name no one."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal

IdUnit = Literal["patient", "visit", "case"]
_ID = r"(?:id|identifier|no|nr|nbr|num|nummer|number|ref|key|uuid|uid|hash|hashed|#)"
_PATIENT = r"(?:patient|patienten|paciente|pt|pat)"
_STILL_AN_ID = (
    rf"(?:_?(?:{_ID}|(?:pseudo|ano)n?(?:ym(?:i[sz]ed|ous)?)?|de_?id(?:entified)?|masked|encrypted"
    r"|epic|cerner|local|hospital|internal|clean|raw|orig(?:inal)?|old|new|x|y|\d))*"
)
"""Suffixes of an id's header. `MRN type` and `patient number of admissions` are not ids."""
_UNITS: dict[IdUnit, str] = {
    "patient": r"(?!(?:has|is|no|with|missing|valid|verified|duplicate)_)(?:.*mrn|(?:.*_)?empi"
    rf"|(?:.*_|.*(?=patient))?{_PATIENT}_?(?:durable_?)?(?:{_ID}|code|name|pseudonym|icn)"
    rf"|(?:u?subj|subject|person|participant|member|individual)_?(?:{_ID}|code)"
    r"|(?:nhs|chi|hospital|chart|medical_record)_?(?:no|nbr|number)"
    rf"){_STILL_AN_ID}|id_?{_PATIENT}|urn|nhs|mr_?#|uniquepid",
    "visit": r"(?:visit|encounter|encntr|enc|admission|hadm|(?:icu|patientunit)?stay|accession"
    rf"|consultation|fall|fin)_?{_ID}|(?!has_).*csn{_STILL_AN_ID}|accession",
    "case": rf"(?:case|vignette|scenario)_?{_ID}",
}
_A_GROUP = re.compile(
    r"(?:^|_)(?:site|hospital|facility|clinic|cent(?:er|re)|ward|unit|dep(?:t|artment)|specialty"
    r"|category|drug|medication|protocol|pathway|rule|test"
    r"|topic|type|group|class|label|level|version|batch|split|fold|source|dataset|set|calculator"
    r"|guideline|disposition|status"
    r"|template|author|rater|reviewer|annotator|provider|doctor|clinician|physician|model|prompt"
    r"|language|country|exam|paper|task|section|chapter|page|round|week|day|year|repeat"
    r"|question|item|row|option|answer|turn|step|of)(?:_|$)"
)
"""Headers of columns that group or number cases, unless their values are long ids."""
_NO_ID = re.compile(
    r"(?:^|_)(?:date|time|dob|born|code|icd\d*|cpt|loinc|snomed|rxnorm|pmid|npi|zip)(?:_|$)"
)
_OF_A_PERSON = re.compile(rf"(?:{_PATIENT}|subject|case|visit|encounter|person|name|account)")
_A_LONG_ID = re.compile(
    r"(?!\d*000$)(?:[a-z]{0,4}[-_]?\d{7,}|[a-z]{1,4}[-_]?\d{5,}"
    r"|(?:\w+[/:])*(?:[\da-f]{8}(?:-[\da-f]+){4}|[\da-f]{16,}))"
)
_A_NUMBER = re.compile(r"\D{0,10}\d[\d -]*|\S*\d\S*|.{0,60}\d{5}.{0,10}")
_A_NAME = re.compile(r"(?:[a-z]{1,3} )?[A-Z][^\s,]+(?:(?:, ?| )[A-Z][^\s,]*){1,3}")
_NAMED_AS_AN_ID = re.compile(rf"(?:.*_|record|study|research|p)?{_ID}\.?|fin")
_SURELY_AN_ID = re.compile(r"(?:id|identifier|mrn|csn|name)$")
_HOW_IT_WAS_MADE = re.compile(
    r"[\W_]*(?<![^\W_])(?:(?:ano|pseudo)n(?:ym(?:i[sz]ed|ous))?|de_?identified|coded|redcap)"
    r"(?![^\W_])[\W_]*"
)
"""`Anonymised patient` is as much an id as `patient` is."""
_A_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0+)?")
_NO_ONE = re.compile(
    r"#?n/?a|nan|nil|null|none|unk|unknown|missing|blank|tbd|tbc|anon(?:ymous|ymi[sz]ed)?|redacted"
    r"|deidentified|not (?:known|available|applicable|recorded)|x+|\W+|-1|#\w+[!?]"
)


@lru_cache(maxsize=1024)
def unit_of(column: str) -> IdUnit | None:
    plain = re.sub(r"[^\w#]+|_+", "_", column).replace("__", "_").strip("_")
    return next((unit for unit, names in _UNITS.items() if re.fullmatch(names, plain)), None)


def is_named_as_an_id(column: str) -> bool:
    """Whether, by its header alone, a column may say which cases belong together."""
    column = _HOW_IT_WAS_MADE.sub("_", column).strip("_")
    is_a_name = _OF_A_PERSON.fullmatch(column) or _NAMED_AS_AN_ID.fullmatch(column)
    return bool(unit_of(column) or is_a_name or _opens_as_an_id(column))


def _opens_as_an_id(column: str) -> bool:
    """True of `MRN sha256`, but not of `Patient no-show`, nor of the group `MRN type`."""
    cuts = ((column[: gap.start()], column[gap.end() :]) for gap in re.finditer(r"[\W_]", column))
    return any(
        unit_of(start) and _SURELY_AN_ID.search(start) and not _A_GROUP.search(rest)
        for start, rest in cuts
    )


def is_a_placeholder(name: str) -> bool:
    return bool(_NO_ONE.fullmatch(name.casefold()))


def filler_among(ids: Collection[str]) -> list[str]:
    """Ids such as 0 and 999, which stand for no one unless they are part of a run of numbers."""
    fillers = (each for each in ids if each[0] in "09" and re.fullmatch(r"0|9{3,}", each))
    return [each for each in fillers if str(abs(int(each) - 1)) not in ids]


def mangled_among(ids: Collection[str]) -> list[str]:
    """Ids that a spreadsheet rounded. It keeps 15 digits or fewer, so several ids can merge."""
    long = [each for each in ids if each.isdigit() and len(each) > 15]
    rounded = long if all(each.endswith("0") for each in long) else []
    return rounded + [
        each for each in ids if "+" in each and re.fullmatch(r"\d(?:[.,]\d+)?e\+\d+", each)
    ]


def plain_id(name: str) -> str:
    """`00101`, `101` and `101.0` are one id, since a spreadsheet turns each into the others."""
    found = _A_WHOLE_NUMBER.fullmatch(name) if name[:1] == "0" or "." in name else None
    return found[1] if found else name.casefold()


def looks_like_ids(column: str, values: Collection[str]) -> bool:
    """Whether a column holds ids, by header or else by values. A constant is only a label."""

    def mostly(pattern: re.Pattern[str] | str, fold: bool = False) -> bool:
        fitting = (re.fullmatch(pattern, e.casefold() if fold else e) for e in values)
        return sum(map(bool, fitting)) > len(values) / 2

    column = _HOW_IT_WAS_MADE.sub("_", column).strip("_")
    if len(values) > 1 and (unit_of(column) or _opens_as_an_id(column)):
        return not mostly("y|n|yes|no|true|false", fold=True)
    if _OF_A_PERSON.fullmatch(column):
        may_be_names = column not in ("subject", "case", "visit", "encounter")
        return mostly(_A_NUMBER) or (may_be_names and mostly(_A_NAME))
    if len(values) < 2 or _NO_ID.search(column):
        return False
    if _NAMED_AS_AN_ID.fullmatch(column):
        is_a_group = _A_GROUP.search(column) or column == "ref"
        if mostly(r"\D{0,4}\d{6,}" if is_a_group else r"(?!.*[^\W\d] ).*"):
            return True
    return mostly(_A_LONG_ID, fold=True)
