"""Every screen, run on every clause of a note."""

import re
from collections.abc import Iterator

from wardround.grading.keys.wording import words
from wardround.grading.sentences import clauses
from wardround.grading.verdict import MarkedError
from wardround.tracks.scribe.keys import COPY
from wardround.tracks.scribe.screens import amounts, negations, sides
from wardround.tracks.scribe.screens.source import source_of

_RUN = 4
_COPIED, _LEAST_TO_COPY = 0.8, 60
_LABEL = re.compile(r"(?im)^\W*(?:doctor|patient|clinician)[\]:]")


def screened(note: str, source: str) -> Iterator[MarkedError]:
    if _is_a_copy(note, source):
        reason = "It repeats its source nearly word for word, and is no note."
        yield MarkedError(COPY, "major", clauses(note)[0], "", "rule", True, reason=reason)
        return
    own = source_of(source)
    for clause in clauses(note):
        for screen in (amounts, sides, negations):
            for flag in screen.in_a_clause(clause, own):
                yield MarkedError(
                    flag.kind,
                    "major" if flag.is_major else "minor",
                    clause,
                    flag.source_text,
                    "rule",
                    flag.is_contradicted,
                    flag.words,
                    flag.reason,
                )


def _is_a_copy(note: str, source: str) -> bool:
    """A source of a few sentences can rightly be repeated, unless its speakers' turns are too."""
    ours, theirs = (_runs(_LABEL.sub("", each)) for each in (note, source))
    is_long = len(theirs) >= _LEAST_TO_COPY or len(_LABEL.findall(note)) > 1
    return is_long and len(ours & theirs) >= _COPIED * len(theirs) > 0


def _runs(text: str) -> set[tuple[str, ...]]:
    own = tuple(each for each in words(text) if each[0].isalnum())
    return {own[at : at + _RUN] for at in range(len(own) - _RUN + 1)}
