"""From the votes of judges and clinicians to the verdict that stands on each item."""

from collections.abc import Iterable, Sequence
from statistics import median

from msgspec.structs import replace

from wardround.core.judging import Layer
from wardround.grading.open.item import Item
from wardround.grading.verdict import Verdict


def by_vote(item: Item, votes: Sequence[float | None], layer: Layer) -> Verdict:
    """The median vote. It stands only if no absent vote could change it."""
    low, high = (median(end if vote is None else vote for vote in votes) for end in (0.0, 1.0))
    verdict = Verdict(item.id, None, by=layer, about=item.about, votes=tuple(votes))
    if low != high:
        return verdict
    if low in (0, 1):
        return replace(verdict, value=bool(low))
    # A tie earns half the points, and counts as the harm it may be.
    return replace(verdict, value=item.may_be_partial or not item.wanted, credit=low)


def settled(verdicts: Iterable[Verdict], precedence: Sequence[Layer]) -> tuple[Verdict, ...]:
    """One verdict per item: the latest from the highest-ranking layer that was asked.

    What a rule left open stays so until another layer gives a verdict on it.
    """
    ranks = {layer: rank for rank, layer in enumerate(("failure", *precedence))}
    standing: dict[str, Verdict] = {}
    for verdict in verdicts:
        other = standing.setdefault(verdict.item, verdict)
        if other.is_undecided or other.is_unread:
            overrules = verdict.value is not None
        else:
            overrules = ranks[verdict.by] <= ranks[other.by] and not verdict.is_undecided
        if overrules and other is not verdict:
            standing[verdict.item] = _with_the_reading_of(other, verdict)
        if other is not verdict and any(e.findings or e.measures for e in (other, verdict)):
            standing[verdict.item] = replace(
                standing[verdict.item],
                findings=other.findings + verdict.findings,
                measures=other.measures | verdict.measures,
            )
    return tuple(standing.values())


def _with_the_reading_of(earlier: Verdict, verdict: Verdict) -> Verdict:
    """A judge or a clinician says whether an answer is right, and a rule said what it was."""
    if verdict.answer is not None or earlier.answer is None:
        return replace(verdict, confidences=verdict.confidences or earlier.confidences)
    read = {name: getattr(earlier, name) for name in ("answer", "deferred", "confidences")}
    return replace(verdict, evidence=earlier.evidence if earlier.rule else verdict.evidence, **read)
