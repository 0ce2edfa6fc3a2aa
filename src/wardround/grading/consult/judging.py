"""What a judge is asked about a diagnosis. It sees the doctor's conclusion, and no dialogue."""

from collections.abc import Sequence

from msgspec.structs import replace

from wardround.answer_key.verdict import Verdict
from wardround.core.episode import Episode, Step
from wardround.core.judging import Panel
from wardround.core.messages import Reply
from wardround.environments.consult.turns import Turn
from wardround.grading.consult.items import DANGER
from wardround.grading.open.item import Item
from wardround.grading.open.judging import Ask, judged
from wardround.grading.open.prompts import Brief


async def by_judges(ask: Ask, panel: Panel, turn: Turn, items: Sequence[Item]) -> list[Verdict]:
    lines = [f"Final diagnosis: {turn.diagnosis or 'none'}"]
    lines += [
        f"Differential, entry {n}: {name}" for n, name in enumerate(turn.differential, start=1)
    ]
    lines += [f"Differential, as written: {turn.considered}"] * bool(turn.considered)
    lines += [f"Passed to a senior, because: {turn.escalation}"] * bool(turn.escalation)
    conclusion = Episode((Step(),), "finished", (Reply("\n".join(lines)),))
    rated = [e for e in items if panel.mode == "five-point" and not e.id.startswith(DANGER)]
    plain = panel if panel.mode != "five-point" else replace(panel, mode="per-criterion")
    found = []
    for own, some in ((panel, rated), (plain, [each for each in items if each not in rated])):
        found += await judged(ask, own, Brief(own, conclusion), some) if some else []
    return found
