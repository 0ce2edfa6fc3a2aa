"""What a score does at each threshold, and the threshold that meets a target."""

import hashlib
import math
from collections.abc import Iterator

import numpy as np

from wardround.cases.identifiers import plain_id
from wardround.cases.packed import Pack
from wardround.core.errors import InputError
from wardround.core.records import Record
from wardround.stats.bounds import Floats, Integers
from wardround.stats.estimator import ALPHA
from wardround.stats.figure import Figure, Unit, number_needed
from wardround.stats.resampled import Weights
from wardround.stats.risk import Median
from wardround.tracks.risk.joining import Joined, Predictions
from wardround.tracks.risk.options import AlertTarget

_MOST_EXACT = 120
_LEAST_ALERTS = 20
"""A predictive value that rests on fewer alerts is mostly luck."""
_ALERT_RATES = (0.75, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01)


class AtThreshold(Record, frozen=True):
    threshold: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    figures: dict[str, Figure]
    """By the metric's name."""


def held_out(pack: Pack) -> np.ndarray:
    """About half of the patients, by their ids alone, so that the choice cannot be made again."""
    patients = pack.lineage["patient"].cells() if "patient" in pack.lineage else pack.ids
    names = (plain_id(own or case).encode() for own, case in zip(patients, pack.ids, strict=True))
    return np.array([hashlib.sha256(each).digest()[0] % 2 for each in names], dtype=bool)


def for_a_target(joined: Joined, is_held_out: np.ndarray, target: AlertTarget) -> float:
    """The threshold that meets the target among the other patients, and gives up least for it."""
    every = joined.predictions
    own = every.take(~is_held_out[every.cases] & ~np.isnan(every.scores))
    scores = own.scores[np.isfinite(own.scores)]
    if len(np.unique(own.outcomes)) < 2 or not scores.size:
        raise InputError(
            "Half of this cohort lacks an outcome of each kind, so give a --threshold."
        )
    digits = 3 - math.floor(math.log10(np.ptp(scores) or 1))
    edges = np.unique(np.floor(scores * 10.0**digits + 1e-6) / 10.0**digits).round(digits + 1)
    others, events = _from_each_edge(np.bincount(*_cells(own, edges)))[0].astype(float)
    alerts = events + others
    is_met = {
        "sensitivity": events / own.outcomes.sum() >= target.share,
        "specificity": 1 - others / (~own.outcomes).sum() >= target.share - 1e-12,
        "ppv": (events >= target.share * alerts) & (alerts >= _LEAST_ALERTS),
        "alert_rate": alerts / len(own.scores) <= target.share,
    }[target.metric]
    if not is_met.any():
        raise InputError(
            f"No threshold meets that target for {target.metric}. Choose an easier one."
        )
    return float(edges[is_met][-1 if target.metric == "sensitivity" else 0])


def _cells(own: Predictions, edges: Floats) -> tuple[Integers, None, int]:
    """Arguments for `bincount`: each prediction's class and how many edges its score reaches."""
    width = len(edges) + 1
    return own.outcomes * width + np.searchsorted(edges, own.scores, side="right"), None, 2 * width


def _from_each_edge(counts: np.ndarray) -> np.ndarray:
    """By draw, class and edge, how many scores reach that edge."""
    tables = counts.reshape(-1, 2, counts.shape[-1] // 2)
    return np.asarray(tables[:, :, ::-1].cumsum(axis=2)[:, :, ::-1][:, :, 1:])


def grid(scores: Floats, own: float | None) -> Floats:
    """Round thresholds over the scores' range, with more of them where the scores are dense."""
    edges = np.unique(scores := scores[np.isfinite(scores)])
    if len(edges) > _MOST_EXACT:
        digits = 1 - math.floor(math.log10(np.ptp(edges) * 0.99))
        steps = np.arange(*(math.ceil(end * 10.0**digits) for end in edges[[0, -1]])) / 10.0**digits
        dense = [float(f"{each:.2g}") for each in np.quantile(scores, np.linspace(0.02, 0.99, 40))]
        edges = np.append(steps, [each for each in dense if edges[0] < each < edges[-1]])
    return np.unique(np.append(edges, [] if own is None else [own]))


def sweep(
    joined: Joined, cases: np.ndarray, clusters: Integers, prevalence: float | None
) -> list[AtThreshold]:
    """The figures at every threshold of the grid, over the encounters that `cases` marks."""
    every, scoring = joined.predictions, joined.scoring
    own = every.take(cases[every.cases] & ~np.isnan(every.scores))
    edges = grid(own.scores, scoring.threshold and scoring.threshold * scoring.sign)
    if not own.scores.size:
        return []
    cells, _, width = _cells(own, edges)
    weights, classes = Weights(clusters[own.cases]), (~own.outcomes, own.outcomes)
    sizes = np.array([each.sum() for each in classes])
    counts = _from_each_edge(np.bincount(cells, minlength=width))[0]
    totals = np.stack([weights.total(each) for each in classes], axis=1)[:, :, np.newaxis]
    drawn = _from_each_edge(weights.sums(cells, width))
    # The first draw is the sample itself.
    alerts = np.concatenate([counts[np.newaxis], drawn])
    quiet = np.concatenate([sizes[np.newaxis, :, np.newaxis], totals]) - alerts
    unseen = [np.append(0, weights.unseen(each))[:, np.newaxis] for each in (*classes, None)]
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = edges / (1 - edges) if scoring.kind == "probability" else None
        found = dict(_figures(alerts, quiet, unseen, odds, prevalence))
    size = {None: own.cases, False: own.cases[classes[0]], True: own.cases[classes[1]]}
    counted = {
        n: (len(e), int(np.count_nonzero(np.bincount(clusters[e])))) for n, e in size.items()
    }
    rows = []
    for at, edge in enumerate(edges.tolist()):
        figures = {
            name: Figure(*_finite(ends[:, at]), *counted[_CLASS_OF.get(name)], unit=_unit(name))
            for name, ends in found.items()
        }
        figures["number_needed_to_evaluate"] = number_needed(figures["ppv"])
        leads = joined.lead_times(edge) if joined.terms.times else np.empty(0)
        if (caught := np.flatnonzero(~np.isnan(leads) & cases[: len(leads)])).size:
            figures["lead_time"] = Median(leads[caught], clusters[caught], "hours").figure()
        (false, true), (rest, missed) = counts[:, at].tolist(), (sizes - counts[:, at]).tolist()
        rows.append(AtThreshold(edge * scoring.sign + 0.0, true, false, missed, rest, figures))
    return rows


_CLASS_OF = {"sensitivity": True, "specificity": False}


def _unit(name: str) -> Unit:
    return "number" if name == "net_benefit" else "share"


def _finite(ends: Floats) -> tuple[float | None, float | None, float | None]:
    value, low, high = ends.tolist()
    return (value, min(low, value), max(high, value)) if np.isfinite(ends).all() else (None,) * 3


def _figures(
    alerts: Floats,
    quiet: Floats,
    unseen: list[Floats],
    odds: Floats | None,
    prevalence: float | None,
) -> Iterator[tuple[str, Floats]]:
    """Each metric's value and bounds at each threshold. `unseen` is by class, and then for both."""
    (false, true), (rest, missed) = alerts.swapaxes(0, 1), quiet.swapaxes(0, 1).clip(0)
    events, others, both = true + missed, false + rest, unseen[2]

    def bounds(low: Floats, high: Floats) -> Floats:
        least, most = (
            np.quantile(low[1:], ALPHA / 2, axis=0),
            np.quantile(high[1:], 1 - ALPHA / 2, axis=0),
        )
        return np.stack([low[0], least, most])

    def share(part: Floats, others: Floats, extra: Floats) -> Floats:
        return bounds(part / (part + others + extra), (part + extra) / (part + others + extra))

    yield "sensitivity", share(true, missed, unseen[1])
    yield "specificity", share(rest, false, unseen[0])
    weight = 1.0 if prevalence is None else prevalence / (1 - prevalence) * others / events
    yield "ppv", share(true * weight, false, both * np.maximum(weight, 1))
    yield "npv", share(rest, missed * weight, both * np.maximum(weight, 1))
    yield "alert_rate", share(true + false, rest + missed, both)
    if odds is not None:
        gain, size = true - odds * false, events + others + both
        yield "net_benefit", bounds((gain - odds * both) / size, (gain + both) / size)


def chosen(rows: list[AtThreshold], own: float | None) -> list[AtThreshold]:
    """A few of the rows, for a table."""
    if len(rows) <= len(_ALERT_RATES) + 4:
        return rows
    rates = np.array([each.figures["alert_rate"].value for each in rows], dtype=float)
    places = {int(np.argmin(abs(rates - each))) for each in _ALERT_RATES}
    return [row for at, row in enumerate(rows) if at in places or row.threshold == own]
