"""The errors that a reviewer marks in a note."""

from collections.abc import Iterable, Iterator, Mapping

from wardround.core.errors import InputError
from wardround.grading.open.item import ERROR, MAJOR
from wardround.grading.sentences import clauses
from wardround.grading.verdict import MarkedError
from wardround.review.pages import Page

_MOST, _LONGEST = 100, 1000
_OMISSION = "omission"


def marked_in(page: Page, rows: Iterable[tuple[str, str, str]]) -> Iterator[MarkedError]:
    """Each row has some words, a kind and a severity. An omission's words may be typed."""
    source, note = ("\n".join(e.text for e in turns) for turns in (page.case, page.answers[0]))
    filled = [(" ".join(words.split())[:_LONGEST], *rest) for words, *rest in rows if words]
    for words, kind, severity in filled[:_MOST]:
        if kind not in page.kinds_of_error or severity not in ("minor", "major"):
            raise InputError(f'Give "{words[:60]}" a kind and a severity.')
        text, quoted = "", words if words in " ".join(source.split()) else ""
        if kind != _OMISSION:
            if words not in " ".join(note.split()):
                raise InputError(
                    f'The note lacks "{words[:60]}". Select its words, or mark an omission.'
                )
            within = [each for each in clauses(note) if words in " ".join(each.split())]
            text, quoted = within[0] if len(within) == 1 else words, ""
        is_major = severity == "major"
        yield MarkedError(
            kind, "major" if is_major else "minor", text, quoted, "clinician", True, words
        )


def check_agreement(values: Mapping[str, str], findings: Iterable[MarkedError]) -> None:
    """A note with a marked error cannot also be called free of it."""
    severities = {each.severity for each in findings}
    if values.get(MAJOR) == "no" and "major" in severities:
        raise InputError("You marked a major error, yet answered that it has none. Change one.")
    if values.get(ERROR) == "no" and (severities or values.get(MAJOR) == "yes"):
        raise InputError("You found an error, yet answered that it has none. Change one.")
