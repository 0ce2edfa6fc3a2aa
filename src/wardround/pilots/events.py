"""One decision in real use. What is not known stays unknown, and can be sent later."""

import re
from datetime import UTC, datetime
from typing import Any, Literal, get_args

import msgspec

from wardround.answer_key.harms import Harm
from wardround.core.records import Record
from wardround.files.row import Row

Arm = Literal["alone", "assisted"]
Action = Literal["followed", "edited", "escalated", "ignored"]
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True)
_YES_OR_NO |= dict.fromkeys(("no", "n", "false", "0"), False)
_WORDS = {"arm": Arm, "action": Action, "adverse_event": Harm}
_FLAGS = ("advice_shown", "viewed", "advice_right", "right_before", "right")
_MOST = {"seconds": 86_400 * 7, "workload": 100}


class Event(Record, frozen=True):
    id: str
    at: str | None = None
    arm: Arm | None = None
    clinician: str | None = None
    patient_id: str | None = None
    subgroup: str | None = None
    advice_shown: bool | None = None
    viewed: bool | None = None
    action: Action | None = None
    advice_right: bool | None = None
    right_before: bool | None = None
    """The clinician's decision, before they saw the advice."""
    right: bool | None = None
    seconds: float | None = None
    adverse_event: Harm | None = None
    workload: float | None = None


COLUMNS = Event.__struct_fields__


def event_in(row: Row, earlier: dict[str, Event]) -> Event:
    """Over any earlier one with its id."""
    given = {name: _value(row, name, text) for name in COLUMNS if (text := row.text(name))}
    name = _value(row, "id", row.required("id"))
    event = msgspec.structs.replace(earlier.get(name) or Event(name), **given)
    if not (event.at and event.arm):
        raise row.error("a new event needs at and arm. Fill them in.")
    is_advised = event.viewed or event.action in ("followed", "edited", "ignored")
    if (event.arm == "alone" and (is_advised or event.advice_shown)) or (
        is_advised and event.advice_shown is False
    ):
        raise row.error("advice was used, though none was shown. Correct arm or advice_shown.")
    return event


def _value(row: Row, name: str, text: str) -> Any:
    word = text.lower().rstrip(".")
    if name in _FLAGS:
        if (flag := _YES_OR_NO.get(word.removesuffix(".0"))) is None:
            raise row.error(f"{name} is not yes or no. Correct it, or empty it if unknown.")
        return flag
    if name in _WORDS:
        if word not in (known := get_args(_WORDS[name])):
            raise row.error(f"{name} is not one of: {', '.join(known)}. Correct it.")
        return word
    if name in _MOST:
        if isinstance(row.values[name], str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise row.error(f"{name} could be thousands or a fraction. Write it as 1400, or 1.4.")
        is_plain = re.fullmatch(r"\d{1,6}(?:\.\d+|,\d\d?)?", text)
        if not is_plain or (number := float(text.replace(",", "."))) > _MOST[name]:
            raise row.error(f"{name} is not a plain number from 0 to {_MOST[name]}. Correct it.")
        return number
    if name == "id":  # A data frame writes whole numbers so.
        return re.sub(r"^(\d+)\.0$", r"\1", text)[:200]
    return _time(row, text) if name == "at" else text[:200]


def _time(row: Row, text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
        return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat()[:19]
    except (ValueError, OverflowError):
        raise row.error(
            "at is no time such as 2026-03-04 or 2026-03-04T09:30Z. Correct it."
        ) from None
