"""Verdicts, clinicians' labels, and the contract of a grader."""

from collections.abc import Sequence
from typing import Literal, Protocol

import msgspec

from wardround.core.episode import Episode
from wardround.core.judging import Layer
from wardround.core.records import Record
from wardround.grading.keys.deferral import Deferral
from wardround.grading.keys.key import AnswerKey


class MarkedError(Record, frozen=True):
    """One error in a text, held against its source."""

    kind: str
    severity: Literal["minor", "major"]
    """A major error could change diagnosis or management, if no one corrected it."""
    text: str
    """The whole clause that has it. It is empty for an omission."""
    source_text: str
    """The source's own words, if any bear on it."""
    by: Layer
    counts: bool
    """False while it is only suspected, and once a verdict has cleared the text."""
    words: str = ""
    """The words within `text` that are wrong, or the fact that is left out."""
    reason: str = ""

    def __str__(self) -> str:
        title = f"{self.severity} {self.kind.replace('_', ' ')}"
        title = title.capitalize() if self.counts else f"Suspected {title}"
        source = f' The source says: "{self.source_text}"' * bool(self.source_text)
        which = f" ({self.words})" * bool(self.text and self.words not in ("", self.text))
        return f'{title}{which}: "{self.text or self.words}"{source}'


class Verdict(Record, frozen=True):
    item: str
    value: bool | None
    """From a rule, `None` is undecided. From a judge, it is a failure of ours to get a verdict."""
    answer: str | None = None
    """The value read from the reply."""
    rule: str | None = None
    """The rule that found it."""
    evidence: str = ""
    reason: str = ""
    deferred: Deferral | None = None
    confidences: dict[str, float] = msgspec.field(default_factory=dict)
    """The confidence that the answer is right, by source: `stated` or `logprobs`."""
    by: Layer | Literal["failure"] = "rule"
    """Who gave the verdict. `failure` means that the system gave no answer to grade."""
    about: str = ""
    """The criterion, fact or action that was graded."""
    credit: float | None = None
    """Partial credit from 0 to 1, where the item is not simply met or unmet."""
    votes: tuple[float | None, ...] = ()
    """Each judge's credit, or each clinician's."""
    is_unread: bool = False
    """The reply may state an answer that rules could not find. It scores 0, and fails no gate."""
    findings: tuple[MarkedError, ...] = ()
    measures: dict[str, float] = msgspec.field(default_factory=dict)
    """These two outlast the verdict: the one that stands on an item has those of every layer."""

    @property
    def earned(self) -> float | None:
        if self.value is None:
            return None
        return float(self.value) if self.credit is None else self.credit

    @property
    def is_undecided(self) -> bool:
        """Whether a rule was not sure, and left the item to a judge or to clinicians."""
        return self.value is None and self.by == "rule"

    @property
    def is_pending(self) -> bool:
        """Whether asking the same grader again could complete the verdict."""
        return not self.is_undecided and (self.value is None or None in self.votes)


class Label(Record, frozen=True):
    """One clinician's verdict. It holds for as long as its item is worded as it was."""

    item: str
    about: str
    rater: str
    credit: float
    is_withdrawn: bool = False
    """Whether the label takes back that rater's earlier label."""
    is_aside: bool = False
    """Whether it cannot check a judge, being picked as suspect or giving no clear verdict."""
    is_disputed: bool = False
    """Whether its raters have yet to settle the item, so that it could go either way."""
    overrules: bool = False
    """Whether an arbiter gave it because clinicians differed. It replaces their labels."""
    findings: tuple[MarkedError, ...] = ()


SPOILT = "spoilt"
"""The item of a verdict that says that a simulator's fault leaves the episode unscored."""
UNRATED = "unrated"
"""The item of a verdict on an answer that is neither right nor wrong, such as a bare risk."""
HARM_FOUND = "harm found"
"""The item of a label on a whole episode, whose credit is 1 if it did severe harm."""


class Grader(Protocol):
    version: str
    """Changes whenever the same episode and key could get other verdicts."""
    caveat: str | None
    """Shown beside every figure that rests on this grader."""

    async def grade(self, episode: Episode, key: AnswerKey) -> Sequence[Verdict]: ...
