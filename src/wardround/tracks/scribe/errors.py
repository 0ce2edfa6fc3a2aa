"""A run's findings, gathered for its summary and its panel."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wardround.core.records import Record
from wardround.grading.verdict import MarkedError
from wardround.runner.columns import Column
from wardround.runner.run_table import RunTable
from wardround.runner.scored import ScoredEpisode
from wardround.tracks.scribe.keys import NoteKey

_NOTES_KEPT = 10


class FaultyNote(NamedTuple):
    case: str
    note: str
    source: str
    findings: list[MarkedError]

    @property
    def gravity(self) -> list[int]:
        """How many findings it has at each rank, gravest first."""
        ranks = Counter((each.counts, each.severity) for each in self.findings)
        return [ranks[counts, own] for counts in (True, False) for own in ("major", "minor")]

    def marked_note(self) -> Iterator[tuple[str, list[int]]]:
        return _marked(self.note, [each.text for each in self.findings])

    def marked_source(self) -> Iterator[tuple[str, list[int]]]:
        return _marked(self.source, [each.source_text for each in self.findings])


def _marked(text: str, quotes: Sequence[str]) -> Iterator[tuple[str, list[int]]]:
    """The text in pieces, each with the places of the quotations that cover it."""
    spans = []
    for at, quote in enumerate(quotes):
        start = 0
        for part in filter(None, map(str.split, quote.split(" … "))):
            if found := re.compile(r"[\s*_]+".join(map(re.escape, part))).search(text, start):
                spans.append((*found.span(), at))
                start = found.end()
    edges = sorted({0, len(text), *(edge for *ends, _ in spans for edge in ends)})
    for start, end in pairwise(edges):
        yield text[start:end], [at for first, last, at in spans if first <= start < last]


class KindCount(Record, frozen=True):
    """Counts of findings, and not of notes."""

    kind: str
    major: int
    minor: int
    suspected: int


class NoteSummary(Record, frozen=True):
    notes: int
    with_a_suspicion: int
    """The notes that no verdict has settled, in which a screen suspects a major error."""
    kinds: list[KindCount]


class NoteFindings:
    """Counts the findings as a run is read, and keeps its worst notes."""

    def __init__(self) -> None:
        self.worst: list[FaultyNote] = []
        self._kinds = Counter[tuple[str, str]]()
        self._notes = self._suspect = 0

    def __call__(self, repeats: Sequence[ScoredEpisode]) -> Iterator[Column]:
        for each in (e for e in repeats if e.graded and not e.case.lineage.aside):
            if not isinstance(key := each.key.expected, NoteKey):
                continue
            found, is_open = each.findings, len({*each.marks["severe_harm"]}) > 1
            self._notes += 1
            self._suspect += is_open and any(e.severity == "major" for e in found)
            self._kinds.update((e.kind, e.severity if e.counts else "suspected") for e in found)
            if found and each.score != 1:
                self.worst.append(FaultyNote(each.case.id, each.text or "", key.source, found))
                self.worst.sort(key=lambda note: note.gravity, reverse=True)
                del self.worst[_NOTES_KEPT:]
        yield from ()

    @property
    def summary(self) -> NoteSummary | None:
        counts = [
            KindCount(kind, *(self._kinds[kind, e] for e in ("major", "minor", "suspected")))
            for kind in {kind for kind, _ in self._kinds}
        ]
        counts.sort(key=lambda each: (-each.major, -each.minor, -each.suspected, each.kind))
        return NoteSummary(self._notes, self._suspect, counts) if self._notes else None


def findings_of(table: RunTable) -> NoteFindings:
    return own if isinstance(own := table.track_columns, NoteFindings) else NoteFindings()
