"""What a prescription's directions say in words."""

import re

from wardround.answer_key.units import UNIT_PATTERN
from wardround.core.records import Json
from wardround.fhir.elements import has_words

ROUTES = {
    "iv": ("iv", "intravenous", "intravenously", "47625008", "c38276", "ivinj", "ivpb"),
    "oral": ("oral", "orally", "po", "per os", "by mouth", "26643006", "c38288"),
    "sc": ("sc", "sq", "subcut", "subcutaneous", "subcutaneously", "34206005"),
    "im": ("im", "intramuscular", "intramuscularly", "78421000"),
    "other": ("rectal", "rectally", "topical", "topically", "intrathecal", "sublingual", "inhaled"),
}
_WORDS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "eight": 8, "twelve": 12}
_NUMBER = r"(?<![\w.,])(\d{1,3}(?:,\d{3})+|\d{1,9}(?:\.\d+)?|\.\d+)"
_UNIT = rf"(milliequivalents?|millimoles?|{UNIT_PATTERN})"
_PIECE = r"(?:tab(?:let)?s?|cap(?:sule)?s?|sachets?|packets?)"
_PIECES_OF = re.compile(rf"{_NUMBER} ?{_PIECE} of {_NUMBER} ?{_UNIT}")
_SO_MANY = re.compile(rf"{_NUMBER} (?:x )?\(?{_NUMBER} ?{_UNIT}\)? {_PIECE}")
_AMOUNT = re.compile(rf"{_NUMBER} ?{_UNIT}")
_A_LIMIT = re.compile(r"\b(?:max\w*|exceed|up to|total daily|daily total)\b[^.;)]*")
_OVER = re.compile(rf"\bover {_NUMBER} ?{_UNIT}")
_EVERY = re.compile(r"\b(?:every ?|q)([1-9]\d?)?(?: ?(?:-|to) ?\d+)? ?(?:h|hrs?|hours?)\b|\bhourly")
_TIMES = re.compile(r"\b(\d+) ?(?:x|times?) ?(?:a |per |each |every |/ ?)?(?:day|daily|d\b)")
_DOSES = re.compile(r"\bx ?(\d+)\b(?! ?(?:days?|d|weeks?|h|hours?)\b)|\b(\d+) (?:divided )?doses\b")
_ONCE = re.compile(r"\b(?:1 time|single dose|1 dose|stat)\b(?! ?(?:a|per|daily|every|/))")
_PER_DAY = {"qid": 4, "qds": 4, "tid": 3, "tds": 3, "bid": 2, "bd": 2, "qd": 1, "daily": 1}


class Directions:
    def __init__(self, text: str) -> None:
        text = re.sub(r"\b([a-z])\.(?=[a-z]\.|\W|$)", r"\1", text.lower().replace("×", "x"))
        text = re.sub(rf"\b({'|'.join(_WORDS)})\b", lambda word: str(_WORDS[word[1]]), text)
        for number, word in enumerate(("once", "twice", "thrice"), start=1):
            text = re.sub(rf"\b{word}\b", f"{number} time", text)
        self._text = _A_LIMIT.sub("", text.replace("1-time", "1 time"))

    @property
    def amounts(self) -> list[Json]:
        """So many tablets of one strength count as their total."""
        text = self._text
        for pattern in (_PIECES_OF, _SO_MANY):
            text = pattern.sub(lambda f: f"{_number(f[1]) * _number(f[2]):f} {f[3]}", text)
        return _quantities(_AMOUNT, text)

    @property
    def durations(self) -> list[Json]:
        return _quantities(_OVER, self._text)

    @property
    def per_day(self) -> float | None:
        if found := _EVERY.search(self._text):
            return 24 / int(found[1] or 1)
        if found := _TIMES.search(self._text):
            return float(found[1])
        return next((n for word, n in _PER_DAY.items() if has_words(self._text, word)), None)

    @property
    def count(self) -> float | None:
        """Of doses in all."""
        if found := _DOSES.search(self._text):
            return float(found[1] or found[2])
        return 1.0 if _ONCE.search(self._text) and not self.per_day else None

    @property
    def may_repeat(self) -> bool:
        return bool(re.search(r"\b(?:every|weekly|nightly|repeat (?:the )?dose)\b", self._text))

    @property
    def is_as_needed(self) -> bool:
        return bool(re.search(r"\b(?:prn|as (?:needed|required))\b", self._text))

    def routes(self, wanted: tuple[str, ...]) -> set[tuple[str, ...]]:
        known = {*ROUTES.values(), wanted}
        return {route for route in known if any(has_words(self._text, name) for name in route)}


def _number(text: str) -> float:
    return float(text.replace(",", ""))


def _quantities(pattern: re.Pattern[str], text: str) -> list[Json]:
    return [{"value": _number(number), "unit": unit} for number, unit in pattern.findall(text)]
