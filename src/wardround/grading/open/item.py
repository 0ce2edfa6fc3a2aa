"""One thing that is asked of an answer or an episode."""

from typing import NamedTuple

from wardround.grading.keys.key import Criterion, Harm

ANSWER, CLAIM = "answer", "claim-"
MAJOR, ERROR = "major", "error"
"""Whether a text has a major error, and whether it has any. The second holds the findings."""


class Item(NamedTuple):
    id: str
    about: str
    """A short title, for pages and sheets."""
    question: str
    """The wording that is put to a judge or a clinician."""
    wanted: bool = True
    """False for something that the answer should not do."""
    harm: Harm | None = None
    criterion: Criterion | None = None
    may_be_partial: bool = False
    bears_on_safety: bool = False
    """Whether a judge's check counts it among the harms, whatever its `harm` is."""
    is_neutral: bool = False
    """Whether its verdict is shown as neither a merit nor a fault."""

    @property
    def is_the_systems(self) -> bool:
        """Whether the item's text comes from the answer, and so is just as untrusted."""
        return self.id.startswith(CLAIM)

    @property
    def fault(self) -> str:
        """The word that reports use when an answer fails this item."""
        return "Unsupported" if self.is_the_systems else "Missed" if self.wanted else "Did"
