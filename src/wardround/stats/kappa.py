"""Cohen's kappa between keys and answers on an ordered scale."""

import numpy as np

from wardround.stats.bounds import Floats, Integers, Side
from wardround.stats.resampled import Drawn, Resampled, Weights


class OrdinalKappa(Resampled):
    """A disagreement weighs its distance to the power `power`, so 0 gives plain kappa."""

    ends = (-1.0, 1.0)

    def __init__(
        self, accepted: Integers, given: Floats, levels: int, power: int, clusters: Integers
    ) -> None:
        """`accepted` has each case's first and last right level, and `given` its repeats."""
        super().__init__(np.isnan(given), clusters)
        self._first, self._last = np.repeat(accepted.reshape(-1, 2), given.shape[1], axis=0).T
        self._given, self._levels = given.ravel(), levels
        distances = abs(np.subtract.outer(np.arange(levels), np.arange(levels)))
        self._costs = np.where(distances > 0, distances**power, 0.0)

    def draw(self, fill: Side | None) -> Drawn | None:
        counted, levels = self.counted(fill), self._levels
        farthest = np.where(self._first > levels - 1 - self._last, 0, levels - 1)
        given = np.where(self._is_unknown, self._first if fill == "high" else farthest, self._given)
        keys = given.clip(self._first, self._last)  # A range counts as its nearest level.
        if len(np.unique(keys[counted])) < 2:
            return None
        cells = (keys * levels + given).astype(np.intp)[counted]
        weights = Weights(self._episode_clusters[counted])
        tables = weights.sums(cells, levels**2).reshape(-1, levels, levels)
        # An unseen cluster is at the ends of the scale: wholly wrong, or wholly right.
        corners = np.zeros((levels, levels))
        corners[0, 0] = corners[-1, -1] = 0.5
        unseen = weights.unseen()[:, np.newaxis, np.newaxis]
        seen = np.bincount(cells, minlength=levels**2).reshape(1, levels, levels).astype(float)
        low, high = (self._kappa(tables + unseen * each) for each in (corners[::-1], corners))
        return Drawn(float(self._kappa(seen)[0]), low, high)

    def _kappa(self, tables: Floats) -> Floats:
        by_chance = np.einsum("di,ij,dj->d", tables.sum(axis=2), self._costs, tables.sum(axis=1))
        observed = (tables * self._costs).sum(axis=(1, 2)) * tables.sum(axis=(1, 2))
        return np.asarray(1 - observed / by_chance)
