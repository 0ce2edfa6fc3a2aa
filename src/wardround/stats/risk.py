"""How well scores tell which outcomes happen. A score of NaN is unknown."""

import math
from abc import abstractmethod
from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit, logit, stdtrit

from wardround.stats.bounds import OPPOSITE, Floats, Integers, Side
from wardround.stats.estimator import Estimator, Needed
from wardround.stats.figure import Unit
from wardround.stats.resampled import Drawn, Resampled, Weights

_MOST_LEVELS = 128
_HEAVY = 4.0
"""One row's drawn weight is rarely above this."""
_NEAR_ZERO = 1e-6
"""A probability of 0 or 1 has no log-odds, so it is moved inward by this much."""


class OfScores(Resampled):
    """A statistic of outcomes and their scores. A higher score says that an outcome is likelier."""

    def __init__(self, outcomes: np.ndarray, scores: Floats, clusters: Integers) -> None:
        super().__init__(np.isnan(scores)[:, np.newaxis], clusters)
        self._outcomes, self._scores = outcomes, scores

    def filled(self, fill: Side | None) -> tuple[np.ndarray, Floats, Integers]:
        """The known rows, or all rows with each unknown score at the end that `fill` asks for."""
        if not self.unknown:
            return self._outcomes, self._scores, self._clusters
        ends = np.where(self._is_raised_by_the_top() == (fill == "high"), np.inf, -np.inf)
        counted, scores = self.counted(fill), np.where(self._is_unknown, ends, self._scores)
        return self._outcomes[counted], scores[counted], self._clusters[counted]

    def _is_raised_by_the_top(self) -> np.ndarray:
        """The rows at which a higher score raises the statistic."""
        return self._outcomes

    def draw(self, fill: Side | None) -> Drawn | None:
        outcomes, scores, clusters = self.filled(fill)
        return self._of(outcomes, scores, Weights(clusters)) if len(scores) else None

    @abstractmethod
    def _of(self, outcomes: np.ndarray, scores: Floats, weights: Weights) -> Drawn | None: ...


def placements(outcomes: np.ndarray, scores: Floats) -> Floats:
    """For each row, the share of the other class that it is ranked rightly against."""
    levels, places = np.unique(scores, return_inverse=True)
    events, others = (np.bincount(places[e], minlength=len(levels)) for e in (outcomes, ~outcomes))
    beaten = (others.cumsum() - others / 2) / others.sum()
    above = 1 - (events.cumsum() - events / 2) / events.sum()
    return np.asarray(np.where(outcomes, beaten[places], above[places]), dtype=float)


def delong_error(outcomes: np.ndarray, shares: Floats, clusters: Integers) -> float | None:
    """DeLong's standard error, clustered after Obuchowski. `shares` are from `placements`."""
    sums, factors = [], []
    for rows in (outcomes, ~outcomes):
        if (count := np.count_nonzero(np.bincount(clusters[rows]))) < 2:
            return None
        residuals = (shares[rows] - shares[rows].mean()) / rows.sum()
        sums.append(np.bincount(clusters[rows], residuals, clusters.max() + 1))
        factors.append(count / (count - 1))
    count, (a, b) = np.count_nonzero(np.bincount(clusters)), sums
    variance = factors[0] * a @ a + factors[1] * b @ b + 2 * count / (count - 1) * a @ b
    return math.sqrt(max(0.0, float(variance)))


class RocArea(OfScores):
    """Its draws are linear in DeLong's placements, so a million rows take no longer than a sort."""

    def _of(self, outcomes: np.ndarray, scores: Floats, weights: Weights) -> Drawn | None:
        if outcomes.all() or not outcomes.any():
            return None
        shares = placements(outcomes, scores)
        value = float(shares[outcomes].mean())
        areas, kept = np.full(1, -value), np.ones(1)
        for rows in (outcomes, ~outcomes):
            size = weights.total(rows)
            areas = areas + weights.total(shares * rows) / size
            kept = kept * size / (size + weights.unseen(rows))
        return Drawn(value, areas * kept, 1 - (1 - areas) * kept)

    def standard_error(self, less: "RocArea | None" = None) -> float | None:
        if self.value() is None:
            return None
        outcomes, scores, clusters = self.filled(None)
        theirs = placements(outcomes, less.filled(None)[1]) if less else 0.0
        return delong_error(outcomes, placements(outcomes, scores) - theirs, clusters)


class AveragePrecision(OfScores):
    def _of(self, outcomes: np.ndarray, scores: Floats, weights: Weights) -> Drawn | None:
        if outcomes.all() or not outcomes.any():
            return None
        edges = np.unique(scores[outcomes])
        value = float(_precision(_by_level(edges, outcomes, scores))[0])
        if len(edges) > _MOST_LEVELS:
            ranks = np.linspace(0, 1, _MOST_LEVELS)
            edges = np.unique(np.quantile(scores[outcomes], ranks, method="inverted_cdf"))
        shift = value - _precision(_by_level(edges, outcomes, scores))[0]
        tables = _by_level(edges, outcomes, scores, weights)
        # At worst, unseen events come last and unseen others first. At best, the events are first.
        worst, best, events = tables.copy(), tables, weights.unseen(outcomes)
        worst[:, 1, -1] += events
        worst[:, 0, 0] += weights.unseen(~outcomes)
        best[:, 1, 0] += events
        own = worst[:, 1].clip(max=_HEAVY) / 2
        return Drawn(value, _precision(worst, own) + shift, _precision(best) + shift)


def _by_level(
    edges: Floats, outcomes: np.ndarray, scores: Floats, weights: Weights | None = None
) -> Floats:
    """Counts by draw, class and level. The highest level is first, after an empty one."""
    width = len(edges) + 2
    cells = outcomes * width + width - 1 - np.searchsorted(edges, scores, side="right")
    counts = weights.sums(cells, 2 * width) if weights else np.bincount(cells, minlength=2 * width)
    return counts.reshape(-1, 2, width).astype(float)


def _precision(tables: Floats, own: Floats | float = 0.0) -> Floats:
    """A heavily drawn event would vouch for itself, so `own` is left out at each level."""
    events, reached = tables[:, 1], tables.sum(axis=1).cumsum(axis=1) - own
    precision = (events.cumsum(axis=1) - own) / np.where(reached > 0, reached, 1)
    return np.asarray((events * precision).sum(axis=1) / events.sum(axis=1))


class Brier(OfScores):
    def _is_raised_by_the_top(self) -> np.ndarray:
        return ~self._outcomes

    def _of(self, outcomes: np.ndarray, scores: Floats, weights: Weights) -> Drawn:
        errors, unseen = (scores.clip(0, 1) - outcomes) ** 2, weights.unseen()
        total, size = weights.total(errors), weights.total(np.ones(len(errors))) + unseen
        return Drawn(float(errors.mean()), total / size, (total + unseen) / size)


class AtAThreshold(OfScores):
    def __init__(
        self, outcomes: np.ndarray, scores: Floats, clusters: Integers, threshold: float
    ) -> None:
        super().__init__(outcomes, scores, clusters)
        self._threshold = threshold


class CallsRight(AtAThreshold):
    """The predictive value of an alert, or of a silence if `says` is false."""

    def __init__(
        self, outcomes: np.ndarray, scores: Floats, clusters: Integers, threshold: float, says: bool
    ) -> None:
        super().__init__(outcomes, scores, clusters, threshold)
        self.unit, self.says = "share", says

    def _of(self, outcomes: np.ndarray, scores: Floats, weights: Weights) -> Drawn | None:
        if not (said := (scores >= self._threshold) == self.says).any():
            return None
        right, unseen = said & (outcomes == self.says), weights.unseen(said)
        total, size = weights.total(right), weights.total(said) + unseen
        return Drawn(float(right.sum() / said.sum()), total / size, (total + unseen) / size)


class NetBenefit(AtAThreshold):
    ends = (-math.inf, 1.0)

    def _of(self, outcomes: np.ndarray, scores: Floats, weights: Weights) -> Drawn:
        odds, unseen = self._threshold / (1 - self._threshold), weights.unseen()
        gains = (scores >= self._threshold) * np.where(outcomes, 1.0, -odds)
        total, size = weights.total(gains), weights.total(np.ones(len(gains))) + unseen
        return Drawn(float(gains.mean()), (total - odds * unseen) / size, (total + unseen) / size)


class Reciprocal(Estimator):
    """The number of alerts for each right one, from the positive predictive value."""

    def __init__(self, share: Estimator) -> None:
        vars(self).update(vars(share), unit="cases")
        self._share = share

    def value(self, fill: Side | None = None) -> float | None:
        share = self._share.value(fill and OPPOSITE[fill])
        return 1 / share if share else None

    def limit(self, side: Side, alpha: float, fill: Side | None = None) -> float:
        share = self._share.limit(OPPOSITE[side], alpha, fill and OPPOSITE[fill])
        return 1 / share if share else math.inf


class ObservedOverExpected(OfScores):
    ends = (0.0, math.inf)

    def _is_raised_by_the_top(self) -> np.ndarray:
        return np.zeros(len(self._outcomes), dtype=bool)

    def _of(self, outcomes: np.ndarray, scores: Floats, weights: Weights) -> Drawn | None:
        if not (risks := scores.clip(0, 1)).any():
            return None
        observed, expected, unseen = weights.total(outcomes), weights.total(risks), weights.unseen()
        low = observed / (expected + unseen * risks.mean())
        return Drawn(float(outcomes.sum() / risks.sum()), low, (observed + unseen) / expected)


class CalibrationIntercept(ObservedOverExpected):
    """The shift of the log-odds that makes the expected events equal to the observed ones."""

    ends = (-math.inf, math.inf)

    def _of(self, outcomes: np.ndarray, scores: Floats, weights: Weights) -> Drawn | None:
        if outcomes.all() or not outcomes.any():
            return None
        log_odds = _log_odds(scores)
        value = _shift_for(log_odds, float(outcomes.sum()))
        # The draws of observed over expected, once that is 1, are turned into shifts.
        ratios = super()._of(outcomes, expit(log_odds + value), weights)
        shifts = value + _SHIFTS
        counts, edges = np.histogram(log_odds, 2000)
        expected = expit(shifts[:, np.newaxis] + (edges[1:] + edges[:-1]) / 2) @ counts
        logs = np.log(expected / expected[len(shifts) // 2])
        low, high = (np.interp(np.log(e), logs, shifts) for e in (ratios[1:] if ratios else ()))
        return Drawn(value, low, high)

    def standard_error(self) -> float | None:
        if (value := self.value()) is None:
            return None
        risks = expit(_log_odds(self.filled(None)[1]) + value)
        return 1 / math.sqrt(risks @ (1 - risks))


_SHIFTS = np.linspace(-1, 1, 201) ** 3 * 20


def _shift_for(log_odds: Floats, events: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(lambda shift: expit(log_odds + shift).sum() - events, -60, 60, xtol=1e-10))


def _log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(risks.clip(_NEAR_ZERO, 1 - _NEAR_ZERO)))


class _Fit(NamedTuple):
    slope: float
    error: float
    clustered_error: float
    freedom: float
    """Its degrees of freedom, which are few where a few clusters make up most of the error."""


class CalibrationSlope(Estimator):
    """Wald's bounds, by the larger of the model's standard error and a jackknife's on clusters."""

    def __init__(self, outcomes: np.ndarray, scores: Floats, clusters: Integers) -> None:
        super().__init__(np.isnan(scores)[:, np.newaxis], clusters, "number")
        self._outcomes, self._log_odds = outcomes, _log_odds(scores)
        self._fits: dict[Side | None, _Fit | None] = {}

    def value(self, fill: Side | None = None) -> float | None:
        return fit.slope if (fit := self._fit(fill)) else None

    def standard_error(self) -> float | None:
        """The model's own, which takes the rows to be independent."""
        return fit.error if (fit := self._fit(None)) else None

    def limit(self, side: Side, alpha: float, fill: Side | None = None) -> float:
        sign = 1 if side == "high" else -1
        if not (fit := self._fit(fill)) or fit.freedom < 1:
            return sign * math.inf
        error = max(fit.error, fit.clustered_error)
        return float(fit.slope + sign * stdtrit(fit.freedom, 1 - alpha) * error)

    def _fit(self, fill: Side | None) -> _Fit | None:
        fill, is_known = fill if self.unknown else None, ~np.isnan(self._log_odds)
        if fill not in self._fits and is_known.any():
            seen, rows = self._log_odds[is_known], is_known | (fill is not None)
            ends = np.where(self._outcomes == (fill == "high"), seen.max(), seen.min())
            log_odds = np.where(is_known, self._log_odds, ends)
            self._fits[fill] = _slope(self._outcomes[rows], log_odds[rows], self._clusters[rows])
        return self._fits.get(fill)


def _slope(outcomes: np.ndarray, log_odds: Floats, clusters: Integers) -> _Fit | None:
    """`None` if no slope fits best."""
    events, others = log_odds[outcomes], log_odds[~outcomes]
    if not (
        events.size and others.size and events.min() < others.max() and others.min() < events.max()
    ):
        return None
    design = np.vstack([np.ones(len(log_odds)), log_odds - log_odds.mean()])
    fitted = np.array([logit(outcomes.mean()), 0.0])

    def loss(at: Floats) -> float:
        return float(np.logaddexp(0, np.where(outcomes, -1, 1) * (at @ design)).sum())

    least = loss(fitted)
    for _ in range(100):
        risks = expit(fitted @ design)
        inverse = np.linalg.pinv((design * risks * (1 - risks)) @ design.T)
        if abs(step := inverse @ design @ (outcomes - risks)).max() < 1e-8:
            break
        while (after := loss(fitted + step)) > least + 1e-7:  # Newton's step can overshoot.
            step /= 2
        fitted, least = fitted + step, after
    count = min(np.count_nonzero(np.bincount(clusters[each])) for each in (outcomes, ~outcomes))
    squares = _jackknife(design[1], outcomes - risks, risks * (1 - risks), clusters) ** 2
    variance, spread = float(squares.sum()), float(squares @ squares)
    freedom = min(int(count) - 1, variance**2 / spread) if 0 < spread < math.inf else 0.0
    return _Fit(float(fitted[1]), math.sqrt(inverse[1, 1]), math.sqrt(variance), float(freedom))


def _jackknife(x: Floats, residuals: Floats, variances: Floats, clusters: Integers) -> Floats:
    """How far the slope moves without each cluster, by one step of Newton's method."""
    level, tilt = (np.bincount(clusters, residuals * x**power) for power in range(2))
    own = (np.bincount(clusters, variances * x**power) for power in range(3))
    a, b, c = (each.sum() - each for each in own)
    if ((determinant := a * c - b * b) <= 0).any():
        return np.full(1, np.inf)
    return np.asarray((a * tilt - b * level) / determinant)


class Median(Estimator):
    """Its bounds are order statistics, as if each cluster's values were all alike."""

    def __init__(self, values: Floats, clusters: Integers, unit: Unit) -> None:
        super().__init__(np.zeros((len(values), 1), dtype=bool), clusters, unit)
        self._values, sizes = np.sort(values), np.bincount(clusters)
        self._size = int(sizes.sum() ** 2 / max(1, sizes @ sizes))

    def value(self, fill: Side | None = None) -> float | None:
        return float(np.median(self._values)) if len(self._values) else None

    def limit(self, side: Side, alpha: float, fill: Side | None = None) -> float:
        size = self._size
        rank = bisect_right(range(size), alpha, key=lambda count: bdtr(count, size, 0.5))
        if not rank:
            return math.inf if side == "high" else 0.0
        place = (rank - 1) * len(self._values) // size
        return float(self._values[place if side == "low" else -1 - place])

    def needed_at_this_rate(self, side: Side, alpha: float, threshold: float) -> Needed | None:
        return None
