"""Experts' corrections to keys: a layer of their own, over keys that stay as published."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from wardround.answer_key.key import AnswerKey, Closed, DeferralKey, Harm, RubricKey
from wardround.cases.columns import harm_in
from wardround.cases.importer import ReadOptions
from wardround.cases.rubric_sheet import points_in, tags_in
from wardround.core.errors import InputError
from wardround.core.records import Record, canonical, digest, now
from wardround.files.row import Row
from wardround.files.table import table_with
from wardround.store.store import Store, StorePath
from wardround.study.case_sets import CasesLike, find_cases


class Amendment(Record, frozen=True):
    case: str
    criterion: int
    """From 1, or 0 for a short answer."""
    points: float | None
    """0 drops it."""
    harm: Harm | None
    tags: tuple[str, ...]
    reason: str
    by: str
    expected: Closed | None = None


class Amendments(Record, frozen=True, tag="amendments", dict=True):
    case_set: str
    """Its digest, so that any import of the same cases has them."""
    at: str
    entries: tuple[Amendment, ...]

    @property
    def version(self) -> str:
        return digest(canonical(self.entries))[:12]

    @cached_property
    def _by_place(self) -> dict[tuple[str, int], Amendment]:
        return {(each.case, each.criterion): each for each in self.entries}

    def applied_to(self, case: str, key: AnswerKey) -> AnswerKey | None:
        if (whole := self._by_place.get((case, 0))) and whole.expected:
            may_defer = key.may_defer or isinstance(whole.expected, DeferralKey)
            return replace(key, expected=whole.expected, may_defer=may_defer)
        if not isinstance(key.expected, RubricKey):
            return None
        criteria = list(key.expected.criteria)
        for at, old in enumerate(criteria):
            if new := self._by_place.get((case, at + 1)):
                points = old.points if new.points is None else new.points
                harm, tags = (
                    (new.harm or old.harm, (*old.tags, *new.tags)) if points else (None, ())
                )
                criteria[at] = replace(old, points=points, harm=harm, tags=tags)
        return replace(key, expected=replace(key.expected, criteria=tuple(criteria)))


def amend_cases(
    cases: CasesLike,
    sheet: str | os.PathLike[str],
    *,
    reading: ReadOptions | None = None,
    store: StorePath = None,
) -> Amendments:
    """The sheet becomes the set's current layer. Earlier ones stay in the store."""
    labelled = find_cases(cases, reading, store)
    keys = {entry.id: entry for entry in labelled.entries}
    entries: dict[tuple[str, int], Amendment] = {}
    for row in table_with(Path(sheet), "case", "criterion", "reason", "by").rows():
        if (case := row.required("case")) not in keys:
            raise row.error(f"{labelled.info.name} has no case {case[:60]!r}. Correct it.")
        made = _amendment(row, case, keys[case].key())
        if entries.setdefault((case, made.criterion), made) is not made:
            raise row.error("this criterion is amended in an earlier row too. Keep one.")
    if not entries:
        raise InputError(f"{sheet} has no amendments. Add a row.")
    layer = Amendments(labelled.info.digest, now(), tuple(entries.values()))
    with Store(store, create=True) as opened:
        opened.journal.add(layer)
    return layer


def with_more(store: Store, set_id: str, entries: Sequence[Amendment]) -> Amendments:
    """The set's next layer, which keeps what the current one says of all else."""
    current = amendments_to(store, set_id)
    every = {(e.case, e.criterion): e for e in (*(current.entries if current else ()), *entries)}
    return Amendments(store.sets.get(set_id).digest, now(), tuple(every.values()))


def amendments_to(store: Store, set_id: str) -> Amendments | None:
    every = store.journal.all(Amendments)
    wanted = every and store.sets.get(set_id).digest
    return next((each for each in reversed(every) if each.case_set == wanted), None)


def _amendment(row: Row, case: str, key: AnswerKey) -> Amendment:
    numbers = list(_numbers(row.required("criterion"), key))
    if len(numbers) != 1:
        raise row.error("criterion names none of that case's, or two. Give its number, from 1.")
    points = points_in(row) if row.text("points") else None
    said = row.required("reason"), row.required("by")
    return Amendment(case, numbers[0], points, harm_in(row), tags_in(row), *said)


def _numbers(named: str, key: AnswerKey) -> Iterator[int]:
    criteria = key.expected.criteria if isinstance(key.expected, RubricKey) else ()
    for number, criterion in enumerate(criteria, start=1):
        if named.split() in ([str(number)], criterion.text.split()):
            yield number
