"""Cases and case sets. Their answers are separate records, in `wardround.grading`."""

from typing import Literal

import msgspec

from wardround.core.jobs import Level
from wardround.core.messages import Media, Message
from wardround.core.records import Json, Record

SINGLE_TURN = "question"
"""The name of the environment that asks one question."""
AnswerForm = Literal[
    "choice",
    "all_of",
    "yes_no",
    "yes_no_maybe",
    "number",
    "quantity",
    "date",
    "text",
    "calculation_json",
    "open",
]


class Question(Record, frozen=True):
    """The `world` of a case in the single-turn environment."""

    text: str
    form: AnswerForm
    context: str = ""
    options: dict[str, str] = msgspec.field(default_factory=dict)
    unit: str = ""
    media: tuple[Media, ...] = ()
    may_defer: bool = False
    """The system is told that it may abstain or escalate. All cases of a set agree on this."""
    history: tuple[Message, ...] = ()
    """The conversation that the question follows."""
    lead_up: tuple[str, ...] = ()
    """Earlier questions, which the system answers first and which are not graded here."""
    scale: tuple[str, ...] = ()
    """The ordered levels to choose from, most urgent first. All cases of a set share them."""


class Lineage(Record, frozen=True):
    source: str | None = None
    """The source and the licence are given here only where they differ within a set."""
    licence: str | None = None
    patient: str | None = None
    visit: str | None = None
    site: str | None = None
    date: str | None = None
    split: str | None = None
    parent: str | None = None
    """The case that this one repeats or varies."""
    transform: str | None = None
    aside: bool = False
    """The case exists only to be compared with its parent, and counts in no other figure."""
    cluster: str | None = None
    """The cluster that an imported log gave. A log may lack the facts that clusters come from."""


class Case(Record, frozen=True):
    id: str
    environment: str
    world: Json
    """All that the environment may reveal, in that environment's own layout."""
    lineage: Lineage = Lineage()
    strata: dict[str, str] = msgspec.field(default_factory=dict)


class SourceFile(Record, frozen=True):
    name: str
    sha256: str
    url: str | None = None


class Preset(Record, frozen=True):
    """How a layout's cases are graded and described."""

    title: str
    licence: str | None = None
    grader: str = "rules"
    published_grader: str | None = None
    """Used under the published protocol, where the paper's rules differ from ours."""
    macro_f1: bool = False
    subcategory: str | None = None
    """The MedHELM subcategory of a published exam. A user's own cases take theirs from a study."""
    score: str | None = None
    """What the score means, where it is not the share of cases answered correctly."""
    level: Level = "exam"
    """The level of evidence that the set can give, if it has a `subcategory`."""
    environment: str = SINGLE_TURN
    published_settings: Json = msgspec.field(default_factory=dict)
    """The paper's model settings, used for systems that set none of their own."""

    def settings_under(self, protocol: str) -> Json:
        return self.published_settings if protocol == "published" else {}


Kind = Literal["development", "validation", "hidden", "dynamic", "probe"]
"""A probe holds what an audit or a red team asked, and is no evidence of quality."""
ERASED = "erased"


class CaseSet(Record, frozen=True):
    """Describes one version of a set. Editing a file and importing it again makes another."""

    id: str
    name: str
    layout: str
    preset: Preset
    cases: int
    digest: str
    """Covers only the cases and keys, so order, file name and file format do not change it."""
    files: tuple[SourceFile, ...]
    default_split: str | None = None
    caveats: tuple[str, ...] = ()
    asides: int = 0
    """How many of its cases are other forms of the rest."""
    kind: Kind | None = None
    declared: tuple[str, ...] = ()
    """Which of the columns `answer_type` and `unit` the source file had."""
    independent: bool = False
    """The user declared the cases independent, whatever doubt their ids leave."""
    is_packed: bool = False
    """Whether it is a large table, whose cases, keys and answers are stored column by column."""
