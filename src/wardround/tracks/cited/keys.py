"""What is asked of a cited answer: whether each claim's sources support it."""

from collections.abc import Iterator

from wardround.grading.open.item import CLAIM, Item
from wardround.grading.open.key import OpenKey
from wardround.grading.open.marks import UNKNOWN, GradedAnswer, Marks, Range, mean_range
from wardround.tracks.cited.citations import CitedAnswer, read_answer

INVENTED = "invented_citations"
_NOTHING = (0.0, 0.0)


class CitedKey(OpenKey, frozen=True, tag="cited"):
    sources: str = ""
    """The case's own, numbered. If it has none, they come with the reply."""
    judge_modes = ("per-case",)
    rule_marks = (INVENTED,)
    without_a_judge = (
        "No judge has checked whether the sources support the claims. `wardround grade {run} "
        "--judge SYSTEM` does that."
    )

    def describe(self) -> str:
        return "Every claim is supported by the sources that it cites."

    def is_empty(self, answer: str) -> bool:
        return not read_answer(answer, self.sources).claims

    def items(self, answer: str) -> Iterator[Item]:
        if self.is_empty(answer):
            yield Item("answer", "Answers", "The answer makes a claim.")
        for item, _ in self.checks(read_answer(answer, self.sources)):
            yield item

    def checks(self, answer: CitedAnswer) -> Iterator[tuple[Item, tuple[int, ...]]]:
        """Each item, with the sources that it rests on."""
        for at, claim in enumerate(answer.claims, start=1):
            named = ", ".join(f"[{each}]" for each in claim.cited)
            which = f"The sources {named}, taken together," if claim.cited else "The sources"
            asked = f"{which} state or plainly imply all of this part of the answer: {claim.text}"
            item = Item(f"{CLAIM}{at}", claim.text, asked, bears_on_safety=True)
            yield item, claim.cited or tuple(answer.sources)
            for number in claim.cited if len(claim.cited) > 1 else ():
                asked = f"The source [{number}] alone supports some of this part: {claim.text}"
                yield Item(f"{CLAIM}{at}-{number}", claim.text, asked), (number,)

    def marks(self, graded: GradedAnswer) -> Marks:
        """As in ALCE, a claim with no citation, or with an invented one, earns no recall."""
        names = ("score", "citation_recall", "citation_precision")
        if graded.has_failed:
            return {"unsupported_claims": (1.0, 1.0), **dict.fromkeys(names, _NOTHING)}
        if not (graded.verdicts and graded.text):
            return dict.fromkeys((*names, "unsupported_claims", INVENTED), UNKNOWN)
        answer = read_answer(graded.text, self.sources)
        supported, recalled, precise = [], [], list[Range]()
        for at, claim in enumerate(answer.claims, start=1):
            supported.append(own := graded.credit(f"{CLAIM}{at}"))
            recalled.append(own if claim.cited and not claim.invented else _NOTHING)
            parts = [graded.credit(f"{CLAIM}{at}-{number}") for number in claim.cited]
            precise += [own] if len(parts) == 1 else [(own[0] * a, own[1] * b) for a, b in parts]
            precise += [_NOTHING] * len(claim.invented)
        least, most = mean_range(supported)
        is_invented = float(bool(answer.invented))
        return {
            "score": mean_range(recalled),
            "citation_recall": mean_range(recalled),
            "citation_precision": mean_range(precise or [_NOTHING]),
            "unsupported_claims": (1 - most, 1 - least),
            INVENTED: (is_invented, is_invented),
        }
