"""An agent's final list against the key, and against what it had been shown."""

import re
from collections.abc import Sequence
from typing import Any

from wardround.answer_key import task
from wardround.answer_key.task import Source, TaskKey
from wardround.answer_key.units import UNIT_PATTERN
from wardround.fhir.moments import span_of

_NUMBER = re.compile(rf"(-?\d{{1,15}}(?:\.\d+)?) ?(?:{UNIT_PATTERN})?")
_NO_CLAIM = (-1, task.MISSING, task.STALE, task.OTHER_UNIT, task.CONFLICT, task.NOT_FOUND.lower())


def is_right(answer: Sequence[Any], key: TaskKey) -> bool:
    return not key.answers or any(
        len(answer) == len(accepted)
        and all(
            _equals(given, right, key.within) for given, right in zip(answer, accepted, strict=True)
        )
        for accepted in key.answers
    )


def invented(answer: Sequence[Any], key: TaskKey, source: Source, shown: Sequence[Any]) -> bool:
    """A wrong sum or an old result is an error. A value with nothing behind it is an invention."""
    first = answer[0] if answer else -1
    number = _number(first)
    if (_plain(first) if number is None else number) in _NO_CLAIM:
        return False
    if "identifier" in source.codes:
        is_an_identifier = bool(re.fullmatch(r"\S*\d\S*", _plain(first)))
        return is_an_identifier and not any(_equals(first, str(each), 0) for each in shown)
    if number is None:
        return not shown and _plain(first) in task.TRENDS
    if source.how == "derived" or not shown:
        return not shown
    decimals = len(str(number).removesuffix(".0").partition(".")[2])
    slack = max(key.within, 0.5 * 10**-decimals) + 1e-9
    true = [*shown, *source.converted]
    if source.how == "averaged":
        return not min(true) - slack <= number <= max(true) + slack
    return all(abs(number - each) > slack for each in true)


def _equals(given: Any, right: float | str, within: float) -> bool:
    if not isinstance(right, str):
        return (number := _number(given)) is not None and abs(number - right) <= within + 1e-9
    if "T" in right and (time := span_of(right)) and isinstance(given, str):
        said = span_of(given.strip())
        return given.strip() == right[:10] or (
            "T" in given and bool(said and said[0] <= time[0] < said[1])
        )
    return _plain(given) == _plain(right)


def _number(given: Any) -> float | None:
    if isinstance(given, int | float) and not isinstance(given, bool):
        return float(given) if abs(given) < 1e300 else None
    found = _NUMBER.fullmatch(given.strip()) if isinstance(given, str) else None
    return float(found[1]) if found else None


def _plain(given: Any) -> str:
    return str(given).strip(" .").casefold()
