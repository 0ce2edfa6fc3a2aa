"""The rubrics and verdicts in a log of Inspect's HealthBench task."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from wardround.answer_key.key import Expected
from wardround.answer_key.verdict import Verdict
from wardround.files.row import Row
from wardround.interop import rubrics

_SCORE = ".healthbench_score"
_UNREAD = ("Failed to parse judge response", "No explanation provided")


class _Graded(rubrics.Item, kw_only=True):
    met: bool
    explanation: str = ""

    @property
    def is_unread(self) -> bool:
        """Inspect logs a failure of its judge as "not met", which would clear a harm."""
        return not self.met and self.explanation.startswith(_UNREAD)


def score_among(names: Iterable[str]) -> str | None:
    return next((name for name in names if name.endswith(_SCORE)), None)


def graded(row: Row, score: Any) -> tuple[Expected, tuple[Verdict, ...]]:
    items = rubrics.checked(row, row.values.get("rubrics"), list[rubrics.Item])
    key = rubrics.key_of(row, items)
    if score is None:
        return key, ()
    results = _results(row, score)
    if not results and not score.answer:  # Its judge is not asked about an empty answer.
        results = [_Graded(each.criterion, each.points, met=False) for each in items]
    if [(e.criterion, e.points) for e in results] != [(e.criterion, e.points) for e in items]:
        raise row.error("its verdicts are not those of its rubric. Score the log again.")
    verdicts = (
        rubrics.verdict_on(number, each, None, "The log's judge gave no readable verdict.")
        if each.is_unread
        else rubrics.verdict_on(number, each, each.met, each.explanation)
        for number, each in enumerate(results, start=1)
    )
    return key, tuple(verdicts)


def caveats(rows: Sequence[Row], scores: Sequence[Any]) -> Iterator[str]:
    scored = ((row, score) for row, score in zip(rows, scores, strict=True) if score)
    if unread := sum(each.is_unread for pair in scored for each in _results(*pair)):
        yield (
            f"Criteria with no readable verdict from the log's judge: {unread:,}. Inspect counts "
            "them as not met, and here they are unknown."
        )


def _results(row: Row, score: Any) -> list[_Graded]:
    return rubrics.checked(row, (score.metadata or {}).get("detailed_results", []), list[_Graded])
