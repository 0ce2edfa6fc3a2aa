"""The groups of patients in which a system does clearly worse than in the rest."""

import math
from collections.abc import Mapping

import msgspec
import numpy as np

from wardround.runner import catalogue
from wardround.runner.analysis import Measures
from wardround.runner.strata import DERIVED_FROM
from wardround.runner.track import track_of
from wardround.stats.bounds import OPPOSITE, Side
from wardround.stats.estimator import ALPHA, Estimator
from wardround.stats.figure import Figure

LEAST_GAP = 0.05
"""With enough patients every gap is beyond chance, so a smaller one than this is not named."""
_OF_THE_SHEET = ("harm", "split")
Slices = Mapping[str, Mapping[str, Mapping[str, Figure]]]
"""Figures by metric, stratum and group."""


class WorseGroup(msgspec.Struct, frozen=True):
    metric: str
    stratum: str
    group: str
    figure: Figure
    rest: Figure
    """The figure for the other groups of that stratum together."""

    def __str__(self) -> str:
        return (
            f"{catalogue.metric(self.metric).title} is clearly worse where "
            f"{self.stratum.replace('_', ' ')} is {self.group}: {self.figure.estimate}, against "
            f"{self.rest.estimate} in the rest."
        )


def worse_groups(measures: Measures, slices: Slices) -> list[WorseGroup]:
    """In the order of the metrics, widest sure gap first. All the tests share one 5%."""
    strata = measures.table.strata
    left_out = {*_OF_THE_SHEET, *track_of(measures.table.cases).not_of_patients(measures.table)}
    left_out |= {raw for name, raw in DERIVED_FROM.items() if len(strata.get(name, ())) > 1}
    tested = [
        (metric, stratum, group, figure)
        for metric, own in slices.items()
        for stratum, groups in own.items()
        for group, figure in groups.items()
        if stratum not in left_out and len(groups) > 1 and figure.value is not None
        if metric != "ppv" or figure.value or _has_events(slices, stratum, group)
    ]
    found = []
    for metric, stratum, group, figure in tested:
        is_higher = catalogue.metric(metric).higher_is_better
        sign, others = 1 if is_higher else -1, slices[metric][stratum].values()
        if (
            max(sign * (e.value - (figure.value or 0)) for e in others if e.value is not None)
            < LEAST_GAP
        ):
            continue
        rows = np.concatenate([e for name, e in strata[stratum].items() if name != group])
        own, rest = (measures.estimator(metric, each) for each in (strata[stratum][group], rows))
        if (gap := _sure_gap(own, rest, "high" if is_higher else "low", ALPHA / len(tested))) > 0:
            made = WorseGroup(metric, stratum, group, figure, rest.figure(is_higher))
            found.append((list(slices).index(metric), -gap, made))
    every = [made for *_, made in sorted(found, key=lambda each: each[:2])]
    # Where one group's cases are missed, the others' false alarms only mirror that.
    gravest = {(e.stratum, e.group) for e in every if e.metric == next(iter(slices))}
    mirrored = {stratum for stratum, _ in gravest}
    return [e for e in every if e.stratum not in mirrored or (e.stratum, e.group) in gravest]


def _has_events(slices: Slices, stratum: str, group: str) -> bool:
    """Where nothing happens, no alert can be right."""
    found = slices.get("sensitivity", {}).get(stratum, {}).get(group)
    return bool(found and found.n)


def _sure_gap(own: Estimator, rest: Estimator, better: Side, alpha: float) -> float:
    """The lower bound on how much worse the group is, with all that is unknown in its favour."""
    worse, sign = OPPOSITE[better], 1 if better == "high" else -1
    ours, theirs = own.value(better), rest.value(worse)
    if ours is None or theirs is None or sign * (theirs - ours) < LEAST_GAP:
        return 0.0
    errors = own.limit(better, alpha, better) - ours, rest.limit(worse, alpha, worse) - theirs
    return sign * (theirs - ours) - math.hypot(*errors)
