"""Clinicians' labels, as verdicts."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from wardround.grading.keys.key import LABELLED, AnswerKey
from wardround.grading.open.key import items_of
from wardround.grading.open.votes import by_vote
from wardround.grading.verdict import Label, Verdict

_DISPUTED = "It waits for an arbiter, and no judge can settle it."


def labels_on(key: AnswerKey, answer: str, added: Sequence[Label]) -> list[Label]:
    """Each rater's last label on each item, from the case set and from sheets."""
    came_with_it = key.references.get(LABELLED) == answer
    if not (added or came_with_it):
        return []
    items = items_of(key, answer)
    own = [
        Label(item.id, item.about, rater, float(met))
        for item in items
        for rater, met in (item.criterion.labels.items() if item.criterion and came_with_it else ())
    ]
    wordings = {(item.id, item.about) for item in items}
    fitting = (each for each in (*own, *added) if (each.item, each.about) in wordings)
    return standing(fitting)


def standing(labels: Iterable[Label]) -> list[Label]:
    """Each rater's last label. Later verdicts replace disputes; an arbiter replaces all."""
    last: dict[tuple[str, str], tuple[int, Label]] = {}
    for at, label in enumerate(labels):
        # A label from a sheet that is imported again is not new, and keeps its position.
        if last.get(key := (label.item, label.rater), (0, None))[1] != label:
            last[key] = at, label
    by_item: dict[str, list[Label]] = {}
    for _, label in sorted(last.values(), key=lambda each: each[0]):
        if not label.is_withdrawn:
            by_item[label.item] = _joined(by_item.get(label.item, []), label)
    stand = {(each.item, each.rater): each for own in by_item.values() for each in own}
    return [stand[key] for key in last if key in stand]


def _joined(earlier: list[Label], label: Label) -> list[Label]:
    if label.is_disputed:
        return [*earlier, label]
    gone = [each for each in earlier if each.is_disputed or label.overrules]
    if label.is_aside and label.credit in (0, 1) and not all(each.is_aside for each in gone):
        # It replaces a randomly sampled label, and hard items must not drop out of the sample.
        label = replace(label, is_aside=False)
    return [*(each for each in earlier if each not in gone), label]


def verdicts_from(key: AnswerKey, answer: str, labels: Sequence[Label]) -> list[Verdict]:
    verdicts = []
    for item in items_of(key, answer):
        if own := [each for each in labels if each.item == item.id]:
            verdict = by_vote(item, [each.credit for each in own], "clinician")
            if any(each.is_disputed for each in own):
                verdict = Verdict(item.id, None, by="clinician", about=item.about, reason=_DISPUTED)
            reason = verdict.reason or f"Labelled by {', '.join(e.rater for e in own)}."
            findings = tuple(each for label in own for each in label.findings)
            verdicts.append(replace(verdict, reason=reason, findings=findings))
    return verdicts
