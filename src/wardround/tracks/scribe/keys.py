"""What is asked of a note: whether it has an error, and whether any of them is major."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from wardround.grading import rouge
from wardround.grading.open.item import ERROR, MAJOR, Item
from wardround.grading.open.key import OpenKey
from wardround.grading.open.marks import UNKNOWN, GradedAnswer, Marks, Part
from wardround.grading.sentences import clauses
from wardround.grading.verdict import MarkedError, Verdict

KINDS = {
    "fabrication": "it states something that the source does not",
    "negation": "it denies what the source affirms, or affirms what the source denies",
    "wrong_dose": "a dose, a frequency of dosing or a measured value is not the source's",
    "wrong_drug": "it names another drug",
    "wrong_side": "left and right are confused",
    "wrong_time": "a date, a duration or an age is not the source's",
    "wrong_speaker": "it gives one person's words, symptoms or history to another",
    "omission": "it leaves out a fact",
}
COPY = "copy"
PDSQI, STIGMA = "pdsqi", "stigmatizing_language"
RATES = ("omitted_facts", "unsupported_facts")
_ITEMS = (
    Item(
        MAJOR,
        "Has a major error",
        "The note has an error or an omission that, uncorrected, could change diagnosis or "
        "management.",
        wanted=False,
        harm="severe",
    ),
    Item(
        ERROR,
        "Has an error",
        "The note has any error or omission, major or minor, against its source.",
        wanted=False,
        bears_on_safety=True,
    ),
)
_WORST = {"major": (1.0, 1.0), "minor": (0.0, 1.0), "none": (0.0, 0.0)}


class NoteKey(OpenKey, frozen=True, tag="visit"):
    source: str
    reference: str = ""
    """A clinician's note, whose facts a note must have."""
    is_rated: bool = False
    """Whether a judge also rates it on PDSQI-9."""
    judge_modes = ("per-case", "three-axis")
    rule_marks = rouge.NAMES
    judge_marks = (*RATES, PDSQI, STIGMA)
    kinds_of_error = tuple(KINDS)
    without_a_judge = (
        "Only the screens have read these notes. They find some wrong doses, sides and negations, "
        "and never clear a note. `wardround grade {run} --judge SYSTEM` checks every statement and "
        "fact."
    )

    def describe(self) -> str:
        return self.reference or "A note with no error against its source."

    def items(self, answer: str) -> tuple[Item, ...]:
        return _ITEMS

    def is_empty(self, answer: str) -> bool:
        return not clauses(answer)

    @property
    def reading_asked(self) -> str:
        return (
            "What is the note's worst error or omission? Write major if, uncorrected, it could "
            "change diagnosis or management. Otherwise write minor, or none."
        )

    def met_by(self, reading: str) -> Mapping[str, float] | None:
        own = _WORST.get(reading.strip(" .").casefold())
        return own and dict(zip((MAJOR, ERROR), own, strict=True))

    def as_read(self, verdicts: tuple[Verdict, ...]) -> tuple[Verdict, ...]:
        cleared = {each.item for each in verdicts if each.value is False and each.by != "failure"}

        def stands(found: MarkedError) -> bool:
            return not (ERROR in cleared or (MAJOR in cleared and found.severity == "major"))

        def listed(every: Iterable[MarkedError]) -> tuple[MarkedError, ...]:
            return worst_first(e if stands(e) else replace(e, counts=False) for e in every)

        return tuple(replace(e, findings=listed(e.findings)) if e.findings else e for e in verdicts)

    def marks(self, graded: GradedAnswer) -> Marks:
        """No note at all omits everything, which is a major error."""
        major, error = ((1.0, 1.0) if graded.has_failed else graded.credit(e.id) for e in _ITEMS)
        error = max(error[0], major[0]), max(error[1], major[0])
        major = major[0], min(major[1], error[1])
        measures = {n: value for each in graded.verdicts for n, value in each.measures.items()}
        if graded.has_failed or any(f.kind == COPY for e in graded.verdicts for f in e.findings):
            worst = dict.fromkeys(RATES, 1.0) | ({PDSQI: 1.0} if self.is_rated else {})
            measures = dict.fromkeys(rouge.NAMES if self.reference else (), 0.0) | worst | measures
        marks: Marks = {
            "score": (1 - error[1], 1 - error[0]),
            "notes_with_major_error": major,
            "notes_with_error": error,
            "severe_harm": major,
            **dict.fromkeys((*RATES, *rouge.NAMES * bool(self.reference)), UNKNOWN),
            **({PDSQI: (1.0, 5.0), STIGMA: UNKNOWN} if self.is_rated else {}),
        }
        for name, value in measures.items():
            metric, _, attribute = name.partition(":")
            marks[Part(metric, "attribute", attribute) if attribute else name] = value, value
        return marks


def worst_first(findings: Iterable[MarkedError]) -> tuple[MarkedError, ...]:
    """Where several layers found one error, the surest finding of it stays."""
    order = (COPY, "wrong_dose", "wrong_drug", "wrong_side", "negation", *KINDS)

    def rank(own: MarkedError) -> tuple[bool, bool, int, bool]:
        return not own.counts, own.severity != "major", order.index(own.kind), own.by != "clinician"

    once: dict[tuple[str, str], MarkedError] = {}
    for each in sorted(findings, key=rank):
        once.setdefault((each.kind, each.text or each.words), each)
    return tuple(once.values())
