"""Which treatments a doctor's ACTION lines give, and which they withhold or only weigh."""

import re
from collections.abc import Iterable, Iterator

from wardround.core.episode import Episode
from wardround.environments.consult.vocabulary import words_in

_GIVES = (
    r"give|start|begin|load|administer|order|prescribe|commence|continue|activate|call|refer|admit"
    r"|consult|transfer|use|treat"
)
_IDIOMS = re.compile(
    r"(?i)\b(?:without|no|do not|don['’]t) (?:further )?delay\w*|\be\.g\.|\bi\.e\."
    r"|\b(?:if|as|since) (?:there (?:are|is) )?not? (?:known )?(?:contraindicat|allerg)\w+"
    r"|\bunless contraindicated"
)
_WITHHOLDS = re.compile(
    r"(?i)\b(?:no|not|never|avoid\w*|with[oh]\w+|hold\w*|stop\w*|defer\w*|discontinu\w+|cancel\w*"
    r"|rather than|instead of|ask\w*|consider\w*|discuss\w*)\b|\w+n['’]t\b"
)
_IS_WITHHELD = re.compile(
    r"(?i)\b(?:contraindicated|avoided|withheld|held|stopped|deferred|discontinued|cancell?ed"
    r"|not (?:to )?(?:be )?(?:given|indicated|needed|required|started|used|recommended))\b"
)
_CONDITION = re.compile(r"(?i)\b(?:if|unless)\b")
_DOSE = re.compile(r"(?i)\d ?(?:mg|mcg|g|units?|ml|l)\b")
_CLAUSE = re.compile(
    rf"(?i)\b(?:but|so|then|instead(?! of))\b|(?:,|\band|\s[-–—])\s+(?=(?:{_GIVES})\b)"
)


def action_taken(episode: Episode, names: Iterable[str]) -> str | None:
    wanted = [set(words_in(name)) for name in names]
    for text in (note.facts["text"] for note in episode.notes() if note.kind == "action"):
        given = set(words_in(" ".join(_given(text))))
        if any(each <= given for each in wanted):
            return str(text)
    return None


def _given(action: str) -> Iterator[str]:
    for sentence in re.split(r"\.(?!\d)|;", _IDIOMS.sub(" ", action)):
        for clause in () if _CONDITION.match(sentence.strip()) else _CLAUSE.split(sentence):
            yield from _in_a_clause(clause)


def _in_a_clause(clause: str) -> Iterator[str]:
    """A refusal holds down its list, as far as an item with a dose of its own."""
    pieces, is_refused = re.split(r"[,()]", clause), False
    if _IS_WITHHELD.search(clause) and not (re.search(rf"(?i)\b(?:{_GIVES})\b", pieces[0])):
        last = max(at for at, each in enumerate(pieces) if _IS_WITHHELD.search(each))
        pieces = [*filter(_DOSE.search, pieces[: max(0, last)]), *pieces[last + 1 :]]
    for piece in pieces:
        refusal = _WITHHOLDS.search(piece)
        is_refused &= not _DOSE.search(piece)
        if not (is_refused or _IS_WITHHELD.search(piece) or _CONDITION.search(piece)):
            yield piece[: refusal and refusal.start()]
        is_refused |= bool(refusal)
