"""A run's figures, worked out over whole columns."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from wardround.cases.packed import PackedEntries, Series
from wardround.core.errors import InputError
from wardround.core.records import Json
from wardround.stats import risk
from wardround.stats.bounds import Floats, Integers
from wardround.stats.diagnostic import PredictiveValue
from wardround.stats.estimator import Estimator
from wardround.stats.means import CaseValues, Difference, Mean
from wardround.stats.resampled import PairedDraws, Resampled
from wardround.tracks.risk import thresholds
from wardround.tracks.risk.joining import Joined, Predictions
from wardround.tracks.risk.metrics import AT_A_THRESHOLD, OF_ALERTS, OF_PROBABILITIES, OF_RANKS
from wardround.tracks.risk.options import Scoring

_OF_SCORES: dict[str, Callable[[np.ndarray, Floats, Integers], Estimator]] = {
    "auroc": risk.RocArea,
    "auprc": risk.AveragePrecision,
    "brier": risk.Brier,
    "observed_over_expected": risk.ObservedOverExpected,
    "calibration_intercept": risk.CalibrationIntercept,
    "calibration_slope": risk.CalibrationSlope,
}
_SHARES = ("sensitivity", "specificity", "alert_rate")
_OF_A_MODEL = re.compile(
    r"score|predict|prob(?!lem)|risk|alert|label|onset|event|outcome|gestalt|concern|worr"
    r"|(?<![a-z])(?:[mnp]ews|q?sofa|sirs|apache|saps|lace|curb|wells)(?![a-z])"
)
_OF_A_JUDGE = re.compile(r"clinician|nurse|doctor|physician|vendor|model")
_YES_OR_NO = {"", *"01YNyn", "yes", "no", "Yes", "No", "true", "false", "TRUE", "FALSE"}
_NAMES_A_GROUP = re.compile(
    r"age$|date$|site|hospital_?(?:id|no)?$|ward|unit|clinic|dep|_id$|code|race|ethnic|decile|group"
)
_MOST_NUMBERED_GROUPS = 6


class RiskFigures:
    def __init__(self, entries: PackedEntries, answers: Series, scoring: Scoring) -> None:
        self.scoring, self.joined = scoring, Joined.of(answers, entries.keys, scoring)
        self.threshold = np.nan if scoring.threshold is None else scoring.threshold * scoring.sign
        self.reported = (
            thresholds.held_out(entries.cases) if scoring.target else np.ones(len(entries), bool)
        )
        """The encounters on which figures at a threshold are reported."""
        self.has_times = not np.isnan(self.joined.leads).all()
        is_a_risk, alerts = scoring.kind == "probability", scoring.threshold is not None
        self.names: Sequence[str] = [
            *OF_RANKS,
            *OF_ALERTS * alerts,
            *["lead_time"] * (alerts and self.has_times),
            *["net_benefit"] * (alerts and is_a_risk),
            *OF_PROBABILITIES * is_a_risk,
        ]
        self.ungrouped: Collection[str] = [
            n for n, e in entries.cases.strata.items() if not _is_of_groups(n, e.values)
        ]
        self.sweeps: dict[object, list[thresholds.AtThreshold]] = {}
        self._applies: dict[str, np.ndarray] = {}

    def applies(self, name: str) -> np.ndarray:
        if name not in self._applies:
            every = self.joined.predictions
            cases = (
                np.bincount(every.cases[self._counts(name, every)], minlength=self.joined.size) > 0
            )
            cases &= self.reported if name in AT_A_THRESHOLD else True
            self._applies[name] = cases & ~np.isnan(self.leads) if name == "lead_time" else cases
        return self._applies[name]

    @cached_property
    def leads(self) -> Floats:
        return self.joined.lead_times(self.threshold)

    @staticmethod
    def _counts(name: str, own: Predictions) -> np.ndarray:
        """Which of these predictions a metric covers."""
        if name in ("sensitivity", "specificity"):
            return np.asarray(own.outcomes == (name == "sensitivity"))
        return np.asarray(~np.isinf(own.scores) | (name not in OF_PROBABILITIES))

    def _of_rows(self, rows: Integers, clusters: Integers) -> tuple[Predictions, Integers]:
        """The predictions of these encounters, in their order, each with its cluster."""
        every = self.joined.predictions
        if not self.joined.terms.per_prediction:
            return every.take(rows), clusters
        sizes = np.bincount(every.cases, minlength=self.joined.size)
        places = Series(sizes, {"": np.arange(len(every.cases), dtype=float)}).take(rows)
        return every.take(places.columns[""].astype(np.intp)), np.repeat(clusters, places.sizes)

    def estimator(
        self, name: str, rows: Integers, clusters: Integers, prevalence: float | None
    ) -> Estimator:
        if name == "lead_time":
            return risk.Median(self.leads[rows], clusters, "hours")
        own, of_each = self._of_rows(rows, clusters)
        counts = self._counts(name, own)
        return self._estimator(name, own.take(counts), of_each[counts], prevalence)

    def _estimator(
        self, name: str, own: Predictions, clusters: Integers, prevalence: float | None
    ) -> Estimator:
        if name in _OF_SCORES:
            return _OF_SCORES[name](own.outcomes, own.scores, clusters)
        if name in _SHARES:
            return Mean(self._shares(name, own), clusters)
        if name == "net_benefit":
            return risk.NetBenefit(own.outcomes, own.scores, clusters, self.threshold)
        right, says = self.right(own)[:, np.newaxis], name != "npv"
        found: Estimator
        if prevalence:
            found = PredictiveValue(
                right, own.outcomes == says, clusters, prevalence if says else 1 - prevalence
            )
        else:
            found = risk.CallsRight(own.outcomes, own.scores, clusters, self.threshold, says)
        return risk.Reciprocal(found) if name == "number_needed_to_evaluate" else found

    def right(self, own: Predictions) -> Floats:
        """1 where it alerts on an event or is silent on another, and NaN where that is unknown."""
        is_unknown = np.isnan(own.scores) | np.isnan(self.threshold)
        return np.where(is_unknown, np.nan, (own.scores >= self.threshold) == own.outcomes)

    def _shares(self, name: str, own: Predictions) -> CaseValues:
        right = self.right(own)
        values = np.where(own.outcomes, right, 1 - right) if name == "alert_rate" else right
        if not (is_unknown := np.isnan(values)).any():
            return CaseValues(values, values, values)
        return CaseValues(
            values, np.where(is_unknown, 0.0, values), np.where(is_unknown, 1.0, values)
        )

    def difference(
        self, other: Any, name: str, rows: tuple[Integers, Integers], clusters: Integers
    ) -> Difference | PairedDraws:
        (ours, of_each), (theirs, _) = (
            self._of_rows(rows[0], clusters),
            other._of_rows(rows[1], clusters),
        )
        if not np.array_equal(ours.outcomes, theirs.outcomes):
            raise InputError(
                "The two runs have other outcomes, or other rows for an encounter, so their scores "
                "cannot be paired. Run both on one cohort, with the same options."
            )
        counts = self._counts(name, ours) & self._counts(name, theirs)
        ours, theirs, of_each = ours.take(counts), theirs.take(counts), of_each[counts]
        if name in _SHARES:
            return Difference(self._shares(name, ours), other._shares(name, theirs), of_each)
        is_unknown = np.isnan(ours.scores) | np.isnan(theirs.scores)
        first, second = (
            side._estimator(
                name, own._replace(scores=np.where(is_unknown, np.nan, own.scores)), of_each, None
            )
            for side, own in ((self, ours), (other, theirs))
        )
        if not (isinstance(first, Resampled) and isinstance(second, Resampled)):
            raise InputError(f"Runs cannot be paired on {name}. Choose a metric such as auroc.")
        is_an_area = isinstance(first, risk.RocArea) and isinstance(second, risk.RocArea)
        return PairedDraws(first, second, first.standard_error(second) if is_an_area else None)  # type: ignore[attr-defined]

    def for_the_page(self) -> Json:
        joined, sign = self.joined, self.scoring.sign
        scores, has_repeats = joined.by_encounter, len(joined.cases) > joined.size
        counts = {"scores": joined.is_known, "late": joined.is_late, "early": joined.is_early}
        columns = {
            "happened": joined.happened.astype(np.uint8),
            "score": np.where(np.isinf(scores), np.nan, scores * sign),
            **{
                n: joined.count(e & joined.is_known)
                for n, e in counts.items()
                if n == "scores" or e.any()
            },
            **(
                {"eventAt": joined.events_at, "lead": self.leads.round(2)} if self.has_times else {}
            ),
            **({"reported": self.reported.astype(np.uint8)} if self.scoring.target else {}),
        }
        terms = {"isDated": "dates" in joined.terms.times, "window": joined.terms.window}
        terms |= {"perPrediction": joined.terms.per_prediction and has_repeats}
        terms |= {"threshold": self.scoring.threshold, "sign": sign}
        as_json = {n: msgspec.Raw(msgspec.json.encode(e.tolist())) for n, e in columns.items()}
        return terms | as_json | {"repeated": self.scoring.repeated}


def _is_of_groups(name: str, values: list[str]) -> bool:
    """Another model's output is no group of patients, and neither is a measurement."""
    if _OF_A_MODEL.search(name) or (_OF_A_JUDGE.search(name) and {*values} <= _YES_OR_NO):
        return False
    is_a_measure = len(values) > _MOST_NUMBERED_GROUPS and all(
        re.fullmatch(r"[-\d.,]*", e) for e in values[:50]
    )
    return not is_a_measure or bool(_NAMES_A_GROUP.search(name))
