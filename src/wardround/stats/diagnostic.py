"""Yes/no tasks: predictive values at a prevalence, and AUROC."""

import numpy as np

from wardround.stats.bounds import Floats, Integers, Side
from wardround.stats.resampled import Drawn, Resampled, Weights, levels_of


class _OfTwoClasses(Resampled):
    def __init__(self, values: Floats, is_positive: np.ndarray, clusters: Integers) -> None:
        super().__init__(np.isnan(values), clusters)
        self._values = values.ravel()
        self._is_positive = np.repeat(is_positive, values.shape[1])


class PredictiveValue(_OfTwoClasses):
    """The chance that an answer naming one class is right, where that class has this prevalence.

    Without a prevalence, it is that of these cases.
    A failure to answer counts as the wrong class, as it does in sensitivity and specificity.
    """

    def __init__(
        self, scores: Floats, in_class: np.ndarray, clusters: Integers, prevalence: float | None
    ) -> None:
        super().__init__(scores, in_class, clusters)
        self.unit = "share"
        self._prevalence = prevalence

    def draw(self, fill: Side | None) -> Drawn | None:
        counted = self.counted(fill)
        scores = np.nan_to_num(self._values, nan=float(fill == "high"))[counted]
        classes = self._is_positive[counted].astype(np.intp)
        if classes.all() or not classes.any():
            return None
        seen = np.bincount(classes, scores) / np.bincount(classes)
        if seen[1] == 0 and seen[0] == 1:  # It never named the class.
            return None
        weights = Weights(self._episode_clusters[counted])
        sizes, right = weights.sums(classes, 2), weights.sums(classes, 2, scores)
        unseen = np.column_stack([weights.unseen(), weights.unseen()])
        if (prevalence := self._prevalence) is None:
            true, named = right[:, 1], right[:, 1] + sizes[:, 0] - right[:, 0]
            low, high = ((true + each * unseen[:, 0]) / (named + unseen[:, 0]) for each in (0, 1))
            return Drawn(float(_bayes(seen[np.newaxis], classes.mean())[0]), low, high)
        low, high = (_bayes((right + e * unseen) / (sizes + unseen), prevalence) for e in (0, 1))
        return Drawn(float(_bayes(seen[np.newaxis], prevalence)[0]), low, high)


def _bayes(rates: Floats, prevalence: float) -> Floats:
    true = rates[:, 1] * prevalence
    return np.asarray(true / (true + (1 - rates[:, 0]) * (1 - prevalence)))


class Auroc(_OfTwoClasses):
    """`values` are the chances given to yes. Ties count a half."""

    def draw(self, fill: Side | None) -> Drawn | None:
        counted = self.counted(fill)
        ends = np.where(self._is_positive == (fill == "high"), 9.0, -9.0)
        chances = np.where(self._is_unknown, ends, self._values)[counted]
        classes = self._is_positive[counted].astype(np.intp)
        if classes.all() or not classes.any():
            return None
        exact, place = np.unique(chances, return_inverse=True)
        seen = np.bincount(classes * len(exact) + place, minlength=2 * len(exact))
        levels, width = levels_of(chances)
        weights = Weights(self._episode_clusters[counted])
        tables = weights.sums(classes * width + levels, 2 * width).reshape(-1, 2, width)
        sizes = tables.sum(axis=2)
        # An unseen cluster in each class, ranked wholly wrongly or wholly rightly.
        kept = (sizes / (sizes + np.column_stack([weights.unseen(), weights.unseen()]))).prod(1)
        value = float(_area(seen.reshape(1, 2, -1).astype(float))[0])
        areas = _area(tables)
        return Drawn(value, areas * kept, 1 - (1 - areas) * kept)


def _area(tables: Floats) -> Floats:
    negative, positive = tables[:, 0], tables[:, 1]
    beaten = (positive * (negative.cumsum(axis=1) - negative / 2)).sum(axis=1)
    return np.asarray(beaten / (positive.sum(axis=1) * negative.sum(axis=1)))
