"""Keys of open answers, which are graded item by item."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from msgspec.structs import replace

from wardround.core.judging import Panel
from wardround.grading.keys.key import AnswerKey, Closed, Criterion, Key
from wardround.grading.open import harm
from wardround.grading.open.item import ANSWER, Item
from wardround.grading.open.marks import UNKNOWN, GradedAnswer, Marks, Part, mean_range
from wardround.grading.verdict import Verdict

AXES = ("accuracy", "completeness", "clarity")


class OpenKey(Key, frozen=True):
    """A subclass says what is asked of an answer, and how the verdicts add up to marks."""

    is_open = True
    has_one_answer = False
    without_a_judge: ClassVar[str | None] = None
    """If such cases may run with no judge, the caveat that says what `{run}` then lacks."""
    rule_marks: ClassVar[tuple[str, ...]] = ()
    """The marks that need no judge."""
    judge_marks: ClassVar[tuple[str, ...]] = ()
    """The marks that only a judge gives. A run with no judge does not show them."""
    kinds_of_error: ClassVar[tuple[str, ...]] = ()
    """If reviewers mark errors in an answer, their kinds. Its items are `MAJOR` and `ERROR`."""

    @property
    def reading_asked(self) -> str | None:
        """If one reading of a reply settles all its items, what a sheet asks clinicians for."""
        return None

    def met_by(self, reading: str) -> Mapping[str, float] | None:
        """Each item's credit under such a reading, or `None` if the text is no reading."""
        return None

    def as_read(self, verdicts: tuple[Verdict, ...]) -> tuple[Verdict, ...]:
        """The verdicts that stand, with the answer that they add up to."""
        return verdicts

    def items(self, answer: str) -> Iterable[Item]:
        """The questions that a rule, a judge or a clinician settles about this answer."""
        raise NotImplementedError

    def marks(self, graded: GradedAnswer) -> Marks:
        """The least and the most of `score`, and of any other metric of the track.

        It is also called with no verdicts, and must then give every mark at its widest.
        """
        raise NotImplementedError

    def is_empty(self, answer: str) -> bool:
        """Whether a reply holds nothing to grade, although it has text."""
        return False

    def completed(self, verdicts: list[Verdict], answer: str, conversation: str) -> list[Verdict]:
        """The verdicts on its items, with any evidence or measure that the key adds."""
        return verdicts


class CriteriaKey(OpenKey, frozen=True):
    """Criteria with points, which experts can amend."""

    criteria: tuple[Criterion, ...]

    def describe(self) -> str:
        return "\n".join(f"[{each.points:+g}] {each.text}" for each in self.criteria)

    def items(self, answer: str) -> list[Item]:
        return [
            Item(str(number), each.text, each.text, each.points > 0, each.harm, each)
            for number, each in enumerate(self.criteria, start=1)
        ]


class RatedKey(OpenKey, frozen=True, tag="rated"):
    """An answer is rated from 1 to 5 on three axes."""

    reference: str = ""
    judge_modes = ("three-axis",)

    def describe(self) -> str:
        return self.reference

    def items(self, answer: str) -> list[Item]:
        return [Item(axis, axis, axis) for axis in AXES]

    def marks(self, graded: GradedAnswer) -> Marks:
        axes: Marks = {Part("score", "axis", axis): graded.credit(axis) for axis in AXES}
        return {"score": mean_range(axes.values()), **axes}


def as_graded(key: AnswerKey, panel: Panel | None) -> AnswerKey:
    """A three-axis jury reads a key for its reference answer alone."""
    if not (panel and panel.mode == "three-axis"):
        return key
    reference = getattr(key.expected, "reference", next(iter(key.references.values()), ""))
    return replace(key, expected=RatedKey(reference))


def items_of(key: AnswerKey, answer: str) -> list[Item]:
    """A short answer has one item, for when rules leave it undecided."""
    if isinstance(key.expected, OpenKey):
        return list(key.expected.items(answer))
    if not isinstance(key.expected, Closed):
        return []
    expected = key.describe().replace(" | ", ", or ")
    question = f"The reply settles on one answer, and it is clinically the same as: {expected}"
    return [Item(ANSWER, f"Answers {expected}", question, harm=key.harm)]


def marks_of(key: AnswerKey, verdicts: Sequence[Verdict] = (), answer: str | None = None) -> Marks:
    """An open answer's marks. With no verdicts, every possible mark at its widest range."""
    if not isinstance(own := key.expected, OpenKey):
        return {}
    earned = {each.item: value for each in verdicts if (value := each.earned) is not None}
    has_failed = any(each.by == "failure" for each in verdicts)
    marks = own.marks(GradedAnswer(answer, verdicts, earned, has_failed))
    if not has_failed or isinstance(own, CriteriaKey):  # Criteria settle this one by one.
        return marks
    # What a failed episode would have gone on to do is unknown, so it is no clean case.
    return marks | {name: UNKNOWN for name in harm.NAMES if marks.get(name) == (0, 0)}


def caveat_without_a_judge(key: AnswerKey) -> str | None:
    """Only a case with such a caveat may be run with no judge for its items."""
    return key.expected.without_a_judge if isinstance(key.expected, OpenKey) else None
