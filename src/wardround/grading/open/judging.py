"""Putting an answer's items to the judges, and making their votes into verdicts."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from wardround.core.judging import Panel
from wardround.core.messages import Message
from wardround.grading.open import replies
from wardround.grading.open.item import Item
from wardround.grading.open.prompts import Brief
from wardround.grading.open.replies import Vote, Votes
from wardround.grading.open.votes import by_vote
from wardround.grading.verdict import Verdict

SHARED = "shared"
"""The `about` of a request that holds no answer, so that every system's run can use its reply."""


class AskJudges(Protocol):
    async def __call__(
        self, about: str, messages: Sequence[Message], read: Callable[[str], Votes | None]
    ) -> Sequence[Votes | str]:
        """For each judge, its votes or else why it gave none."""


async def judged(
    ask: AskJudges, panel: Panel, brief: Brief, items: Sequence[Item]
) -> list[Verdict]:
    if panel.mode not in ("per-criterion", "five-point"):
        in_order = items[::-1] if panel.probe == "position" else items
        return await _in_one_call(ask, panel, brief, in_order)
    # A provider caches a prompt's start only once it has answered, so the first call goes alone.
    first = await _in_one_call(ask, panel, brief, items[:1])
    others = await asyncio.gather(*(_in_one_call(ask, panel, brief, [i]) for i in items[1:]))
    return first + [verdict for each in others for verdict in each]


async def _in_one_call(
    ask: AskJudges, panel: Panel, brief: Brief, items: Sequence[Item]
) -> list[Verdict]:
    partly = [item.may_be_partial for item in items]
    layout = {
        "per-criterion": partial(replies.one_vote, may_be_partial=partly[0]),
        "per-case": partial(replies.all_votes, may_be_partial=partly),
        "three-axis": partial(replies.ratings),
        "five-point": partial(replies.four_of_five),
    }[panel.mode]
    read = partial(replies.read_votes, answer=brief.answer, read=layout)
    results = await ask(items[0].id, brief.asking(items), read)
    return [
        _verdict(panel, brief, item, [own if isinstance(own, str) else own[at] for own in results])
        for at, item in enumerate(items)
    ]


def _verdict(panel: Panel, brief: Brief, item: Item, results: Sequence[Vote | str]) -> Verdict:
    votes = [None if isinstance(each, str) else each.credit for each in results]
    verdict = by_vote(item, votes, "judge")
    if panel.mode == "three-axis":
        given = [vote for vote in votes if vote is not None]
        mean = sum(given) / len(given) if len(given) == len(votes) else None
        verdict = replace(verdict, value=None if mean is None else mean == 1, credit=mean)
    reasons = [each if isinstance(each, str) else each.explanation for each in results]
    if len(results) > 1:
        reasons = [f"{j.system.label}: {r}" for j, r in zip(panel.judges, reasons, strict=True)]
    source = brief.conversation if item.is_the_systems else brief.answer
    # A judge can invent a quotation too.
    quotes = (e.quote for e in results if not isinstance(e, str) and e.quote and e.quote in source)
    return replace(verdict, reason="\n".join(reasons), evidence=next(quotes, ""))
