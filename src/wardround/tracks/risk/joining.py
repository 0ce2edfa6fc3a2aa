"""Which of an encounter's scores count, and what each of them is held against."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wardround.cases.packed import Series
from wardround.core.files.cells import Coded
from wardround.grading.keys.registry import decode_key
from wardround.stats.bounds import Floats, Integers
from wardround.tracks.risk.keys import AT, SCORE, OutcomeKey
from wardround.tracks.risk.options import Scoring

TOLERANCE = 1e-7
"""In hours. It keeps a rounding error from moving a score across the edge of the window."""


class Predictions(NamedTuple):
    """What is counted: each encounter, or each score. A higher score is always the riskier."""

    cases: Integers
    outcomes: np.ndarray
    scores: Floats
    """NaN is unknown. An encounter that was never scored in time has minus infinity."""

    def take(self, rows: np.ndarray) -> "Predictions":
        return Predictions(*(each[rows] for each in self))


class Joined:
    """Scores beside their encounters' outcomes."""

    def __init__(
        self, series: Series, keys: Sequence[OutcomeKey], codes: np.ndarray, scoring: Scoring
    ) -> None:
        """`codes` gives each encounter's place among `keys`."""
        self.size, self.cases, self.scoring = len(codes), series.cases, scoring
        self.terms = keys[0] if keys else OutcomeKey(False)
        """One of the keys, for what they all share."""
        self.happened = np.array([each.happened for each in keys], dtype=bool)[codes]
        self.events_at = np.array([each.at for each in keys], dtype=float)[codes]
        self._labels = (
            "".join([keys[at].labels for at in codes.tolist()]) if self.terms.labels else ""
        )
        unknown = np.full(len(self.cases), np.nan)
        self.scores = series.columns.get(SCORE, unknown) * scoring.sign
        self.hours = series.columns.get(AT, unknown)
        self.leads = self.events_at[self.cases] - self.hours
        """How long before its event each score came. NaN without an event, or without a time."""
        self.is_known = ~np.isnan(self.scores)
        self.is_late = (self.leads <= 0) & (not scoring.keep_late_scores)
        self.is_early = self.leads > (self.terms.window or np.inf) + TOLERANCE

    @classmethod
    def of(cls, series: Series, keys: Coded, scoring: Scoring) -> "Joined":
        every = (decode_key(each.encode()).expected for each in keys.values)
        return cls(
            series, [each for each in every if isinstance(each, OutcomeKey)], keys.codes, scoring
        )

    def count(self, rows: np.ndarray) -> Integers:
        """How many of these rows each encounter has."""
        return np.bincount(self.cases[rows], minlength=self.size)

    @cached_property
    def counted(self) -> Integers:
        """The rows from which an encounter can alert."""
        rows = np.flatnonzero(self.is_known & ~self.is_late & ~self.is_early)
        if self.scoring.repeated == "max":
            return rows
        edges = np.diff(self.cases[rows], prepend=-1, append=self.size) > 0
        return rows[edges[:-1] if self.scoring.repeated == "first" else edges[1:]]

    @cached_property
    def by_encounter(self) -> Floats:
        scores = np.where(self.count(self.is_known) > 0, -np.inf, np.nan)
        np.fmax.at(scores, self.cases[self.counted], self.scores[self.counted])
        return scores

    @cached_property
    def predictions(self) -> Predictions:
        if not self.terms.per_prediction:
            return Predictions(np.arange(self.size), self.happened, self.by_encounter)
        outcomes = self.happened[self.cases] & ~self.is_early
        if self._labels and len(self._labels) == len(self.cases):
            outcomes = np.frombuffer(self._labels.encode(), np.uint8) == ord("1")
        return Predictions(self.cases, outcomes, self.scores).take(~self.is_late)

    def lead_times(self, threshold: float) -> Floats:
        """Each encounter's hours from its first alert to its event, if the alert came first."""
        rows = self._before_events[self.scores[self._before_events] >= threshold]
        leads = np.full(self.size, np.nan)
        np.fmax.at(leads, self.cases[rows], self.leads[rows])
        return leads

    @cached_property
    def _before_events(self) -> Integers:
        return np.asarray(self.counted[self.leads[self.counted] > 0])
