"""Metrics that are more than the mean of a bounded column: amounts, and a case's other forms."""

import math
from typing import Any, Protocol

import numpy as np

from wardround.core.controls import Control
from wardround.grading.metrics import Metric, PanelName
from wardround.grading.open.marks import MarkName
from wardround.runner.run_table import RunTable
from wardround.stats.bounds import Integers
from wardround.stats.estimator import Estimator
from wardround.stats.figure import Figure, Unit
from wardround.stats.means import CaseValues, Difference, Mean
from wardround.stats.resources import Cost


class Figures(Protocol):
    """One run's figures, as a track sees them."""

    table: RunTable
    clusters: Integers
    """For each row, the number of its patient or other cluster."""

    analysis: Any
    """Its `cluster_by` and its `prevalence`."""

    def rows(self, name: str) -> Integers:
        """The cases in a metric's denominator."""

    def figure(self, name: MarkName, among: Integers | None = None) -> Figure: ...

    def case_values(self, name: str) -> CaseValues: ...

    def scale(self, name: str) -> tuple[float, float]: ...


class Statistic(Metric):
    """A metric with an estimator of its own. Its cases are those of the column of its name."""

    is_mean = False

    def estimator(self, run: Figures, rows: Integers) -> Estimator:
        raise NotImplementedError


class OfATable(Metric):
    """A metric that a `TableTrack` works out. No other run has a case for it."""

    is_mean = False
    unit: Unit = "number"


class Amount(Statistic):
    """The mean of a count or a cost. No verdict bears on it."""

    unit: Unit = "count"
    range = (0.0, math.inf)
    higher_is_better = False
    panel: PanelName = "resources"

    def estimator(self, run: Figures, rows: Integers) -> Mean:
        values, ends = run.table.values(self.name)[rows], self.range_in(run.table)
        if ends[1] < math.inf:
            return Mean(CaseValues.of(values, ends=ends), run.clusters[rows], self.unit, ends)
        return Cost(values, run.clusters[rows], self.unit, self.typical(run.table))

    def range_in(self, table: RunTable) -> tuple[float, float]:
        return self.range

    def typical(self, table: RunTable) -> float:
        """The size of one unit, which bounds the mean where nothing has been seen."""
        return 1.0


class TurnCount(Amount):
    panel = "process"

    def range_in(self, table: RunTable) -> tuple[float, float]:
        return 0.0, float(table.run.plan.max_turns)


class FormMetric(Metric):
    """A metric of the cases that were also asked in another form, or under a control."""

    form = ""

    def cases(self, table: RunTable) -> np.ndarray:
        return np.asarray((table.twins(self.form) >= 0) & table.applies("score"))

    def case_values(self, run: Figures) -> CaseValues:
        return run.case_values("score").take(run.table.twins(self.form))


class FormScore(FormMetric):
    """The score in the other form."""


class FormGap(FormMetric, Statistic):
    """The paired gain over the other form, or the drop from it if lower is better."""

    unit = "points"
    range = (-1.0, 1.0)

    def estimator(self, run: Figures, rows: Integers) -> Difference:
        pair = run.case_values("score").take(rows), self.case_values(run).take(rows)
        first, second = pair if self.higher_is_better else pair[::-1]
        low, high = run.scale("score")
        return Difference(first, second, run.clusters[rows], "points", high - low)


def of_a_control(name: str, control: Control) -> tuple[Metric, Metric]:
    return (
        FormScore(f"{name}_score", f"With {control.title}", "a control", form=name),
        FormGap(f"gain_over_{name}", f"Gain over {control.title}", "paired", form=name),
    )
