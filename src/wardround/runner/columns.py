"""Named columns of numbers, with a row for each case and a value for each of its repeats."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from wardround.grading.open.marks import MarkName
from wardround.runner.scored import ScoredEpisode
from wardround.stats.bounds import Floats

Column = tuple[str, Sequence[float | None]]
"""A name, and one case's value in each repeat. `None` is unknown."""


class Columns:
    """A case has a value only in the columns that apply to it."""

    def __init__(self, cases: int, repeats: int) -> None:
        self._shape = cases, repeats
        self._rows = defaultdict[MarkName, "array[int]"](lambda: array("q"))
        self._values = defaultdict[MarkName, "array[float]"](lambda: array("d"))

    def __iter__(self) -> Iterator[MarkName]:
        return iter(self._rows)

    def __contains__(self, name: MarkName) -> bool:
        return name in self._rows

    def put(self, name: MarkName, row: int, values: Iterable[float | None]) -> None:
        """Add one case's values. Rows must be added in ascending order."""
        self._rows[name].append(row)
        self._values[name].extend([math.nan if value is None else value for value in values])

    def replace(self, name: MarkName, values: Floats, holds: np.ndarray) -> None:
        self._rows[name] = array("q", np.flatnonzero(holds).astype(np.int64).tobytes())
        self._values[name] = array("d", values[holds].astype(float).tobytes())

    def holds(self, name: MarkName) -> np.ndarray:
        """Which cases the column applies to."""
        holds = np.zeros(self._shape[0], dtype=bool)
        holds[np.asarray(self._rows.get(name, ()), dtype=np.intp)] = True
        return holds

    def values(self, name: MarkName) -> Floats:
        """The column as a matrix, with NaN where a value is unknown or does not apply."""
        values = self.unknown()
        given = np.asarray(self._values.get(name, ()), dtype=float)
        values[self.holds(name)] = given.reshape(-1, self._shape[1])
        return values

    def unknown(self) -> Floats:
        return np.full(self._shape, np.nan)

    def has(self, name: MarkName) -> bool:
        """Whether any value is known."""
        return not np.isnan(self._values.get(name, ())).all()


def columns_from(
    repeats: Sequence[ScoredEpisode], figures: Sequence[Mapping[str, float]]
) -> Iterator[Column]:
    """Turn each repeat's figures into columns. A repeat that lacks one gets the others' mean."""
    for name in dict.fromkeys(name for own in figures for name in own):
        mean = fmean(own[name] for own in figures if name in own)
        pairs = zip(repeats, figures, strict=True)
        yield name, [own.get(name, mean) if each.graded else None for each, own in pairs]
