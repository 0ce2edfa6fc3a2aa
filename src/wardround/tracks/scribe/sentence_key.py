"""The key in stored sets of notes that have a verdict on each sentence. No importer makes one."""

from collections.abc import Iterator

from msgspec.structs import replace

from wardround.grading import rouge
from wardround.grading.open.item import CLAIM, Item
from wardround.grading.open.key import OpenKey
from wardround.grading.open.marks import UNKNOWN, GradedAnswer, Marks, mean_range
from wardround.grading.sentences import Passages, sentences
from wardround.grading.verdict import Verdict

FACT = "fact-"


class SentenceKey(OpenKey, frozen=True, tag="note"):
    reference: str
    rule_marks = rouge.NAMES
    without_a_judge = (
        "Notes get no score without a judge. ROUGE counts shared words, and a pasted transcript or "
        "a wrong dose does well on it. `wardround grade {run} --judge SYSTEM` checks the facts."
    )

    def describe(self) -> str:
        return self.reference

    def items(self, answer: str) -> Iterator[Item]:
        for prefix, text, wording in (
            (FACT, self.reference, "The answer conveys this fact, in any words: "),
            (CLAIM, answer, "The conversation supports this part of the answer: "),
        ):
            for number, each in enumerate(sentences(text), start=1):
                yield Item(f"{prefix}{number}", each, wording + each, bears_on_safety=True)

    def is_empty(self, answer: str) -> bool:
        return not sentences(answer)

    def completed(self, verdicts: list[Verdict], answer: str, conversation: str) -> list[Verdict]:
        """Adds ROUGE, and for display only, the nearest passage where the judge quotes none."""
        note, source = Passages(answer), Passages(conversation)
        shown = [
            replace(e, evidence=(source if e.item.startswith(CLAIM) else note).nearest(e.about))
            if e.value is not None and not e.evidence
            else e
            for e in verdicts
        ]
        overlaps = rouge.rouge(self.reference, answer).items()
        return shown + [Verdict(n, value == 1, about=n, credit=value) for n, value in overlaps]

    def marks(self, graded: GradedAnswer) -> Marks:
        ranges = {each.item: graded.credit(each.item) for each in graded.verdicts}
        absent = (0.0, 0.0) if graded.has_failed else UNKNOWN
        recall, precision = (
            mean_range([r for item, r in ranges.items() if item.startswith(kind)] or [absent])
            for kind in (FACT, CLAIM)
        )
        low, high = (
            2 * p * r / (p + r) if p + r else 0.0 for p, r in zip(precision, recall, strict=True)
        )
        return {
            "score": (low, high),
            "omitted_facts": (1 - recall[1], 1 - recall[0]),
            "unsupported_facts": (1 - precision[1], 1 - precision[0]),
            **{name: ranges.get(name, absent) for name in rouge.NAMES},
        }
