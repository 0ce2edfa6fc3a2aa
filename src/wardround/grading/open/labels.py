"""Clinicians' labels, as verdicts."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from wardround.answer_key.key import LABELLED, AnswerKey
from wardround.answer_key.verdict import Label, Verdict
from wardround.grading.open.items import by_vote, items_of

_DISPUTED = "It waits for an arbiter, and no judge can settle it."


def labels_on(key: AnswerKey, answer: str, added: Sequence[Label]) -> list[Label]:
    """Each rater's last on each item, from the case set and from sheets."""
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
    last = {(each.item, each.rater): each for each in labels}
    return [each for each in last.values() if not each.is_withdrawn]


def verdicts_from(key: AnswerKey, answer: str, labels: Sequence[Label]) -> list[Verdict]:
    verdicts = []
    for item in items_of(key, answer):
        if own := [each for each in labels if each.item == item.id]:
            verdict = by_vote(item, [each.credit for each in own], "clinician")
            if any(each.is_disputed for each in own):
                verdict = Verdict(item.id, None, by="clinician", about=item.about, reason=_DISPUTED)
            verdicts.append(
                replace(
                    verdict,
                    reason=verdict.reason or f"Labelled by {', '.join(e.rater for e in own)}.",
                )
            )
    return verdicts
