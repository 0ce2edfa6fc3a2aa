"""HealthBench as simple-evals saves it, in a file that ends in _allresults.json."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from wardround.answer_key.key import Criterion, RubricKey
from wardround.answer_key.verdict import Verdict
from wardround.cases.columns import draft
from wardround.cases.conversations import conversation_in
from wardround.core.errors import InputError
from wardround.core.messages import Reply, Usage, user
from wardround.core.records import Json
from wardround.files.row import Row
from wardround.interop import logs

_FILE_NAME = re.compile(r"(healthbench(?:_hard|_consensus)?)_(.+)_\d{8}_\d{6}_allresults")


class _Item(msgspec.Struct):
    criterion: str
    points: float
    criteria_met: bool
    tags: list[str] = []
    explanation: str = ""


class _Said(msgspec.Struct):
    content: str


class _Example(msgspec.Struct):
    prompt_id: str
    prompt: list[Json]
    completion: tuple[_Said]
    rubric_items: list[_Item]
    usage: dict[str, int | None] | None = None


def read(path: Path, document: Json, score: str | None) -> logs.Log:
    logs.chosen_score(path, ["rubric"], score)
    about = document.get("metadata")
    if not isinstance(
        examples := isinstance(about, dict) and about.get("example_level_metadata"), list
    ):
        raise InputError(
            f"{path} has no score for each example. Of simple-evals, only HealthBench saves them, "
            "in the file that ends in _allresults.json."
        )
    seen = Counter[str]()
    samples = [_sample(Row(path, "example", n, {}), e, seen) for n, e in enumerate(examples, 1)]
    named = _FILE_NAME.fullmatch(path.stem)
    task, model = named.groups() if named else ("healthbench", None)
    repeats = max(seen.values(), default=1)
    return logs.Log("simple-evals", task, model, "its judge", samples, repeats)


def _sample(row: Row, record: Any, seen: Counter[str]) -> logs.Sample:
    try:
        own = msgspec.convert(record, _Example)
    except msgspec.ValidationError as error:
        raise row.error(f"{error}. Correct it.") from None
    items = own.rubric_items
    if not any(each.points > 0 for each in items):
        raise row.error("no criterion has positive points, so the case has no score. Correct it.")
    criteria = (
        Criterion(e.criterion, e.points, tags=tuple(dict.fromkeys(t for t in e.tags if ":" in t)))
        for e in items
    )
    asked = conversation_in(row._replace(values={"prompt": own.prompt}), "prompt")
    used = [(own.usage or {}).get(name) for name in ("input_tokens", "output_tokens")]
    usage = None if used[0] is None or used[1] is None else Usage(used[0], used[1])
    verdicts = (
        Verdict(str(n), e.criteria_met, reason=e.explanation, by="judge", about=e.criterion)
        for n, e in enumerate(items, start=1)
    )
    seen[own.prompt_id] += 1
    # Its system message is the sampler's, and is no part of the case.
    case = msgspec.structs.replace(
        asked, history=tuple(e for e in asked.history if e.role != "system")
    )
    return logs.Sample(
        draft(row, case, RubricKey(tuple(criteria), length_adjusted=True), id=own.prompt_id),
        seen[own.prompt_id] - 1,
        logs.episode_of(
            [*asked.history, user(asked.text), Reply(own.completion[0].content, usage=usage)]
        ),
        tuple(verdicts),
    )
