"""Pass, fail or inconclusive, from one-sided bounds. No gate can offset another."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from wardround.core.errors import InputError, counted
from wardround.evidence.requirement import Requirement
from wardround.stats.bounds import OPPOSITE, Side
from wardround.stats.estimator import ALPHA, Estimator, Needed, finite
from wardround.stats.figure import Figure, shown
from wardround.stats.groups import Gap
from wardround.study import catalogue
from wardround.study.measures import Measures
from wardround.study.strata import SMALL_GROUP

Outcome = Literal["pass", "fail", "inconclusive"]
_MOST_LOOKS = 100


class Gate(msgspec.Struct, frozen=True):
    requirement: str
    title: str
    verdict: Outcome
    reason: str
    figure: Figure
    bound: float | None
    """On the side that must clear the threshold, with all that is unknown counted against it."""
    opposite_bound: float | None
    """On the other side, with the unknown in its favour. Past the threshold, the gate fails."""
    threshold: float
    alpha: float
    cases_needed: int | None = None
    """If inconclusive: the total that passes, should every further case go well."""
    cases_at_this_rate: int | None = None
    """The total that settles it, either way, should further cases go as these did."""
    metric: str = ""
    where: dict[str, str] = msgspec.field(default_factory=dict)
    post_hoc: bool = False


class Terms(NamedTuple):
    """What all the gates on one run share."""

    looks: int = 1
    holds: tuple[str, ...] = ()
    """Reasons why none of them may pass."""
    accepts_judge: bool = False

    def doubting(self, measures: Measures, metric: str) -> "Terms":
        doubt = None if self.accepts_judge else measures.doubt(metric)
        reasons = filter(None, (doubt, measures.objection(metric)))
        return self.holding(*(each for each in reasons if each not in self.holds))

    def holding(self, *reasons: str) -> "Terms":
        return self._replace(holds=(*self.holds, *reasons))

    @property
    def objections(self) -> tuple[str, ...]:
        return ("It cannot pass as it stands.", *self.holds) if self.holds else ()

    @property
    def alpha(self) -> float:
        if not isinstance(self.looks, int) or not 1 <= self.looks <= _MOST_LOOKS:
            raise InputError(f"Looks are a whole number from 1 to {_MOST_LOOKS}.")
        return ALPHA / self.looks


def overall(verdicts: Iterable[Outcome]) -> Outcome:
    seen = set(verdicts)
    return "fail" if "fail" in seen else "pass" if seen == {"pass"} else "inconclusive"


def check(measures: Measures, requirement: Requirement, terms: Terms) -> list[Gate]:
    """One gate, or one for each group that the requirement names."""
    strata = measures.tally.strata_with_blanks
    parts = requirement.expanded(strata)
    gates = []
    for part in parts:
        rows = part.rows(strata)
        name = reduce(lambda name, group: measures.within(name, *group), part.where, part.metric)
        estimator = measures.estimator(name, rows)
        if part.across:
            groups = [
                measures.estimator(
                    measures.within(name, part.across, value),
                    inside if rows is None else np.intersect1d(inside, rows),
                )
                for value, inside in strata[part.across].items()
            ]
            estimator = Gap([group for group in groups if group.all.cases], estimator)
        own = terms.doubting(measures, name)
        gate = decide(estimator, part.side, part.threshold, own, part.words, len(parts))
        if rows is not None and gate.figure.clusters < SMALL_GROUP:
            gate = replace(gate, figure=replace(gate.figure, small=True))
            gate = replace(gate, reason=gate.reason + " This is a small group.")
        gates.append(
            replace(gate, requirement=str(part), metric=part.metric, where=dict(part.where))
        )
    return gates


def check_if_possible(measures: Measures, requirement: Requirement, terms: Terms) -> list[Gate]:
    """A registered gate whose group or metric has since gone stays, as inconclusive."""
    try:
        return check(measures, requirement, terms)
    except InputError as error:
        gate = Gate(
            requirement=str(requirement),
            title=requirement.words,
            verdict="inconclusive",
            reason=str(error),
            figure=Figure(None, None, None, 0, 0),
            bound=None,
            opposite_bound=None,
            threshold=requirement.threshold,
            alpha=terms.alpha,
            metric=requirement.metric,
        )
        return [gate]


def decide(
    estimator: Estimator, side: Side, threshold: float, terms: Terms, title: str, family: int = 1
) -> Gate:
    """Passing needs every gate of a `family`, but any one can fail it, so they share that alpha."""
    alpha, other = terms.alpha, OPPOSITE[side]
    bound = estimator.limit(side, alpha, side)
    opposite = estimator.limit(other, alpha / family, other)

    def meets(value: float | None) -> bool:
        return value is not None and (value <= threshold if side == "high" else value >= threshold)

    figure = estimator.figure(higher_is_better=side == "low")
    gate = Gate(
        title, title, "inconclusive", "", figure, finite(bound), finite(opposite), threshold, alpha
    )
    seen = f"{shown(figure.value, figure.unit)} in {figure.size}"
    if figure.value is not None and not meets(opposite):
        least = f"at {'least' if side == 'high' else 'most'} {shown(opposite, figure.unit)}"
        return replace(gate, verdict="fail", reason=f"{seen}, so {least}.")
    if figure.value is not None and meets(bound):
        most = (
            f"{seen}, and at {'most' if side == 'high' else 'least'} {shown(bound, figure.unit)}."
        )
        verdict: Outcome = "inconclusive" if terms.holds else "pass"
        return replace(gate, verdict=verdict, reason=" ".join((most, *terms.objections)))
    clean = estimator.needed_if_clean(side, alpha, threshold)
    leans = side if meets(figure.value) else other
    steady = estimator.needed_at_this_rate(leans, alpha, threshold)
    said = _doubt(estimator, gate, side, seen)
    if (
        estimator.unknown
        and figure.value is not None
        and meets(estimator.limit(side, alpha, other))
    ):
        said += " It could pass once they are known."
        steady = None
    said += _what_it_takes(estimator.all, clean, steady, leans == side)
    needed = clean or (steady if leans == side else None)
    return replace(
        gate,
        reason=" ".join((said, *terms.objections)),
        cases_needed=needed.cases if needed else None,
        cases_at_this_rate=steady.cases if steady else None,
    )


def _doubt(estimator: Estimator, gate: Gate, side: Side, seen: str) -> str:
    if not estimator.all.cases:
        return "No case measures this."
    if gate.figure.value is None:
        return "It was not recorded, or is undefined on these cases."
    reach = f"could be as {side} as {shown(gate.bound, gate.figure.unit)}"
    said = f"{seen}, but it {'has no upper bound yet' if gate.bound is None else reach}"
    if estimator.unknown:
        return f"{said}, with {estimator.unknown:,} missing or unknown counted against it."
    return said + "."


def _what_it_takes(have: Needed, clean: Needed | None, steady: Needed | None, well: bool) -> str:
    def size(needed: Needed, kind: str = "case") -> str:
        apart = f" in {counted(needed.clusters, 'cluster')}" * (needed.clusters < needed.cases)
        return counted(needed.cases, kind) + apart

    said = ""
    if clean and (clean == steady or not have.cases):
        return f" It takes {size(clean, 'clean case')}, and you have {have.cases:,}."
    if steady:
        said += f" At this rate, {size(steady)} in all would {'pass' if well else 'fail'} it."
    if clean:
        said += f" If every further case went well, {size(clean)} in all would pass it."
    return said


def sentence(system: str, gates: Sequence[Gate]) -> str:
    """A system's verdict in plain words."""
    verdict = overall(gate.verdict for gate in gates)
    count = sum(gate.verdict == verdict for gate in gates)
    which = "the gate" if len(gates) == 1 else f"{count} of {len(gates)} gates"
    if verdict == "pass":
        is_on_safety = any(catalogue.measure(gate.metric).panel == "safety" for gate in gates)
        but = "" if is_on_safety else ", but no gate is on safety"
        return f"{system} passes {'the gate' if len(gates) == 1 else 'every gate'}{but}."
    if verdict == "fail":
        return f"{system} fails {which}."
    return f"For {system} the evidence is not yet enough on {which}."
