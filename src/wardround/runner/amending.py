"""Reading a sheet of experts' corrections to a rubric."""

import os
from collections.abc import Iterator
from pathlib import Path

from wardround.cases.columns import harm_in, points_in, tags_in
from wardround.cases.read_options import ReadOptions
from wardround.core.errors import InputError
from wardround.core.files.opening import table_with
from wardround.core.files.row import Row
from wardround.core.records import now
from wardround.grading.keys.key import AnswerKey
from wardround.grading.open.key import CriteriaKey
from wardround.runner.amendments import Amendment, Amendments
from wardround.runner.case_sets import find_cases
from wardround.runner.request import CasesLike
from wardround.store.store import Store, StorePath


def amend_cases(
    cases: CasesLike,
    sheet: str | os.PathLike[str],
    *,
    reading: ReadOptions | None = None,
    store: StorePath = None,
) -> Amendments:
    """Store a new layer of amendments. Earlier ones stay unless the sheet replaces them."""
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
    with Store(store, create=True) as opened:
        earlier = [e for e in opened.journal.all(Amendments) if e.case_set == labelled.info.digest]
        kept = {(e.case, e.criterion): e for each in earlier[-1:] for e in each.entries}
        layer = Amendments(labelled.info.digest, now(), tuple((kept | entries).values()))
        opened.journal.add(layer)
    return layer


def _amendment(row: Row, case: str, key: AnswerKey) -> Amendment:
    numbers = list(_numbers(row.required("criterion"), key))
    if len(numbers) != 1:
        raise row.error("criterion names none of that case's, or two. Give its number, from 1.")
    points = points_in(row) if row.text("points") else None
    said = row.required("reason"), row.required("by")
    return Amendment(case, numbers[0], points, harm_in(row), tags_in(row), *said)


def _numbers(named: str, key: AnswerKey) -> Iterator[int]:
    criteria = key.expected.criteria if isinstance(key.expected, CriteriaKey) else ()
    for number, criterion in enumerate(criteria, start=1):
        if named.split() in ([str(number)], criterion.text.split()):
            yield number
