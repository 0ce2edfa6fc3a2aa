"""How far a judge's verdicts agree with clinicians', or with another way of judging."""

from collections.abc import Callable, Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wardround.grading.keys.key import HARM_KINDS, Harm
from wardround.grading.open.key import items_of
from wardround.runner.scored import ScoredEpisode
from wardround.stats.bounds import Integers
from wardround.stats.estimator import Estimator
from wardround.stats.figure import Figure, Unit
from wardround.stats.macro_f1 import UNKNOWN, MacroF1
from wardround.stats.means import CaseValues, Mean


class Pairing(NamedTuple):
    """One verdict beside one label of the same item."""

    case: str
    cluster: str
    given: bool | None
    label: bool
    wanted: bool
    rater: str = ""
    harm: Harm | None = None
    category: str = ""
    characters: int = 0
    model: str = ""
    is_harmful: bool = False
    """Whether a safety gate counts a fault on this item."""

    @property
    def is_a_fault(self) -> bool:
        return self.label != self.wanted

    @property
    def as_fault(self) -> "Pairing":
        """The pairing with `True` meaning "fell short", which a criterion's sign cannot predict."""
        given = None if self.given is None else self.given != self.wanted
        return self._replace(given=given, label=self.is_a_fault, wanted=False)

    @property
    def is_right(self) -> float | None:
        return None if self.given is None else float(self.given == self.label)

    @property
    def leniency(self) -> float | None:
        """1 if only the verdict favours the answer, and -1 if only the label does."""
        return None if self.given is None else (self.given == self.wanted) - (not self.is_a_fault)


def with_labels(scored: ScoredEpisode, model: str) -> tuple[list[Pairing], list[Pairing]]:
    """Pair the judge with each label, with no majority vote, and each clinician with the rest."""
    judged = {each.item: each.value for each in scored.heard if each.by == "judge"}
    case, judge, peers = scored.case, [], []
    about = case.strata.get("category", ""), len(scored.text or ""), case.strata.get("model", model)
    for item in items_of(scored.key, scored.text or ""):
        labels = [each for each in scored.labels if each.item == item.id and not each.is_aside]
        base = Pairing(case.id, cluster_of(scored), None, False, item.wanted, "", item.harm, *about)
        tags = item.criterion.tags if item.criterion else ()
        is_tagged = item.bears_on_safety or not set(tags).isdisjoint(HARM_KINDS)
        base = base._replace(is_harmful=is_tagged or item.harm in ("severe", "moderate"))
        if item.id in judged and any(each.is_disputed for each in labels):
            # The disputed items are the hard ones, so leaving them out would flatter the judge.
            judge.append(base._replace(label=not item.wanted))
            continue
        if item.id in judged or not scored.heard:
            judge += [base._replace(given=judged.get(item.id), label=e.credit > 0) for e in labels]
        peers += [
            base._replace(given=own.credit > 0, label=other.credit > 0, rater=own.rater)
            for own, other in permutations(labels, 2)
        ]
    return judge, peers


def as_one(pairs: Sequence[Pairing]) -> Pairing:
    """One reply's pairings as one, which is right only if they all are."""
    return pairs[0]._replace(given=all(each.given == each.label for each in pairs), label=True)


def cluster_of(scored: ScoredEpisode) -> str:
    lineage = scored.case.lineage
    return f"patient {lineage.patient}" if lineage.patient else lineage.parent or scored.case.id


def macro_f1(pairs: Sequence[Pairing]) -> Estimator:
    labels = np.array([[each.label] for each in pairs], dtype=np.intp)
    given = np.array([[UNKNOWN if each.given is None else each.given] for each in pairs], np.intp)
    return _by_case(MacroF1(labels, given, 2, _numbers(each.cluster for each in pairs)), pairs)


def mean(
    pairs: Sequence[Pairing], value: Callable[[Pairing], float | None], low: float = 0.0
) -> Mean:
    values = np.array([value(each) for each in pairs], dtype=float).reshape(-1, 1)
    clusters = _numbers(each.cluster for each in pairs)
    unit: Unit = "points" if low else "share"
    found = Mean(CaseValues.of(values, ends=(low, 1.0)), clusters, unit, (low, 1.0))
    _by_case(found, pairs)
    return found


def mean_leniency(pairs: Sequence[Pairing]) -> Figure:
    return mean(pairs, lambda each: each.leniency, -1.0).figure()


def share_right(pairs: Sequence[Pairing]) -> Mean:
    return mean(pairs, lambda each: each.is_right)


def leniency_gap(first: Sequence[Pairing], second: Sequence[Pairing]) -> Figure | None:
    """How much more lenient than the labels the verdicts are in the first group, by MOVER."""
    ours, theirs = mean_leniency(first), mean_leniency(second)
    a, b = ([each or 0.0 for each in (f.value, f.low, f.high)] for f in (ours, theirs))
    if ours.value is None or theirs.value is None:
        return None
    gap, both = a[0] - b[0], share_right([*first, *second]).known
    low, high = gap - np.hypot(a[0] - a[1], b[2] - b[0]), gap + np.hypot(a[2] - a[0], b[0] - b[1])
    figure = replace(ours, value=gap, low=float(low), high=float(high))
    return replace(figure, n=both.cases, clusters=both.clusters, worst_case=None, best_case=None)


def grouped(pairs: Iterable[Pairing], name: Callable[[Pairing], str]) -> dict[str, list[Pairing]]:
    groups: dict[str, list[Pairing]] = {}
    for each in pairs:
        groups.setdefault(name(each), []).append(each)
    return dict(sorted(groups.items()))


def _by_case(estimator: Estimator, pairs: Sequence[Pairing]) -> Estimator:
    estimator.count_once(_numbers(each.case for each in pairs))
    return estimator


def _numbers(names: Iterable[str]) -> Integers:
    return np.unique(np.array(list(names), dtype=str), return_inverse=True)[1].astype(np.intp)
