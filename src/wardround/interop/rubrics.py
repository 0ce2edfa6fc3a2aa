"""A HealthBench rubric and its verdicts, as another tool logged them."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from wardround.answer_key.key import Criterion, RubricKey
from wardround.answer_key.verdict import Verdict
from wardround.files.row import Row

_Layout = TypeVar("_Layout")


class Item(msgspec.Struct):
    criterion: str
    points: float
    tags: list[str] = []


def checked(row: Row, record: Any, layout: type[_Layout]) -> _Layout:
    try:
        return msgspec.convert(record, layout)
    except msgspec.ValidationError as error:
        raise row.error(f"{error}. Correct it.") from None


def key_of(row: Row, items: Sequence[Item]) -> RubricKey:
    if not any(each.points > 0 for each in items):
        raise row.error("no criterion has positive points, so the case has no score. Correct it.")
    criteria = (
        Criterion(e.criterion, e.points, tags=tuple(dict.fromkeys(t for t in e.tags if ":" in t)))
        for e in items
    )
    return RubricKey(tuple(criteria), length_adjusted=True)


def verdict_on(number: int, item: Item, is_met: bool | None, reason: str) -> Verdict:
    return Verdict(str(number), is_met, reason=reason, by="judge", about=item.criterion)
