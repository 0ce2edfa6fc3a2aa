"""Statistics other than means over cases, with bounds from a seeded Bayesian bootstrap.

As for means, clusters get exponential weights, and each side's bound allows for an unseen cluster
that pulls that way. So a small or faultless sample is never taken as certain.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from wardround.stats.bounds import Floats, Integers, Side
from wardround.stats.estimator import Estimator

DRAWS = 2000
_MOST_GROUPS = 1000
_MOST_LEVELS = 64


class Drawn(NamedTuple):
    value: float
    low: Floats
    """The draws whose quantile is the lower bound."""
    high: Floats


class Resampled(Estimator):
    ends = (0.0, 1.0)
    """The least and the most that the statistic can be."""

    def __init__(self, unknown: np.ndarray, clusters: Integers) -> None:
        super().__init__(unknown, clusters, "number")
        self._is_unknown = unknown.ravel()
        self._episode_clusters = np.repeat(clusters, unknown.shape[1])
        self._drawn: dict[Side | None, Drawn | None] = {}

    @abstractmethod
    def draw(self, fill: Side | None) -> Drawn | None:
        """The statistic and its bootstrap draws, or `None` where it is undefined."""

    def value(self, fill: Side | None = None) -> float | None:
        drawn = self._once(fill)
        return drawn.value if drawn else None

    def limit(self, side: Side, alpha: float, fill: Side | None = None) -> float:
        if (drawn := self._once(fill)) is None:
            return self.ends[side == "high"]
        if side == "low":
            return max(self.ends[0], min(drawn.value, float(np.quantile(drawn.low, alpha))))
        return min(self.ends[1], max(drawn.value, float(np.quantile(drawn.high, 1 - alpha))))

    def counted(self, fill: Side | None) -> np.ndarray:
        """Which episodes count."""
        return np.asarray(~self._is_unknown | (fill is not None))

    def _once(self, fill: Side | None) -> Drawn | None:
        fill = fill if self.unknown else None
        if fill not in self._drawn:
            self._drawn[fill] = self.draw(fill) if self.counted(fill).any() else None
        return self._drawn[fill]


class Weights:
    """Random weights for some episodes, shared within each cluster."""

    def __init__(self, clusters: Integers) -> None:
        self._random = np.random.default_rng(0)
        sizes = np.bincount(clusters)  # No sort, which would copy a million episodes many times.
        self._groups, sizes = (np.cumsum(sizes > 0) - 1)[clusters], sizes[sizes > 0]
        self._unseen_size = float(sizes @ sizes / sizes.sum())
        if len(sizes) > _MOST_GROUPS:  # Merging at random keeps the variance, and bounds the work.
            self._groups = self._random.permutation(len(sizes))[self._groups] % _MOST_GROUPS
        self._weights = self._random.standard_exponential((DRAWS, self._groups.max() + 1))

    def sums(self, cells: Integers, width: int, values: Floats | None = None) -> Floats:
        """For each draw, the weighted count (or sum of `values`) in each of `width` cells."""
        groups = self._weights.shape[1]
        table = np.bincount(self._groups * width + cells, values, groups * width)
        return np.asarray(self._weights @ table.reshape(groups, width), dtype=float)

    def totals(self, rows: Any) -> Floats:
        """For each draw, the weighted sum of the rows of a sparse array."""
        from scipy import sparse

        count = len(self._groups)
        members = sparse.csr_array((np.ones(count), (self._groups, np.arange(count))))
        return np.asarray(self._weights @ (members @ rows), dtype=float)

    def unseen(self) -> Floats:
        return self._random.standard_exponential(DRAWS) * self._unseen_size


def levels_of(values: Floats) -> tuple[Integers, int]:
    """Each value's rank among a bounded number of levels, and that number. Ties share a level."""
    edges = np.unique(values)
    if len(edges) > _MOST_LEVELS:
        shares = np.linspace(0, 1, _MOST_LEVELS + 1)
        edges = np.unique(np.quantile(values, shares, method="inverted_cdf"))
    return np.searchsorted(edges, values), len(edges)
