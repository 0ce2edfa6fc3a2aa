"""Sensitivity and precision of the screens, and of a judge, against people's labels.

python benchmarks/note_labels.py DATA [--judge SYSTEM --sample 12 --store FOLDER]

PriMock57's checklists label clauses, FaithBench marks spans in summaries of news, and MTS-Dialog
scores whole summaries. None was used to write the screens' rules, though PriMock57's visits of days
1 and 2 were. A judge gets seeded samples of K-QA's answers, of PriMock57's notes, and of
MTS-Dialog's short dialogues, half of them with an invention.
"""

import argparse
import asyncio
import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import wardround
from wardround.cases.loading import load_file
from wardround.cases.read_options import ReadOptions
from wardround.core.contracts import Attempt
from wardround.core.messages import Message, without_inline_reasoning
from wardround.runner.systems import providers_for
from wardround.tracks.scribe.judging import omitted_among, untrue_among
from wardround.tracks.scribe.screens.screening import screened

ANSWERS, NOTES = 6, 3
SHORT = 500
"""Characters. A model of three billion weights on two cores takes a minute for such a dialogue."""


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def primock_sources(data: Path) -> dict[str, str]:
    entries = load_file(data / "primock57", ReadOptions()).entries
    return {each.id: each.key().expected.source for each in entries}


def primock(data: Path) -> Iterator[tuple[str, str, bool]]:
    """Each source, text, and whether people found an error in it."""
    sources = primock_sources(data)
    for row in rows_of(data / "grounding/primock57_checklists/clauses.csv"):
        if row["label"]:
            yield sources[row["consultation"]], row["clause"].lstrip("↳ "), row["label"] == "i"


def faithbench(data: Path) -> Iterator[tuple[str, str, bool]]:
    for file in sorted(data.glob("grounding/faithbench/*.json")):
        for each in json.loads(file.read_text(encoding="utf-8"))["samples"]:
            labels = (label for mark in each["annotations"] for label in mark["label"])
            yield each["source"], each["summary"], any("Unwanted" in e for e in labels)


def mts(data: Path) -> list[dict[str, str]]:
    """The two files align by row."""
    names = "Automatic-Summaries-ValidationSet", "Manual-Scores4CorrelationStudy"
    both = (rows_of(data / f"mts_dialog/MTS-Dialog-{each}.csv") for each in names)
    return [a | b for a, b in zip(*both, strict=True)]


def row(name: str, pairs: Iterable[tuple[bool, bool]]) -> None:
    """Each pair says whether it was flagged, and whether people found an error."""
    every = list(pairs)
    right, flagged, true = (sum(map(e, every)) for e in (all, lambda e: e[0], lambda e: e[1]))
    print(f"| {name} | {len(every)} | {right} of {true} | {right} of {flagged} |", flush=True)


def by_a_judge(rows: list[dict[str, str]], judge: str, size: int, folder: Path) -> None:
    short = [each for each in rows if len(each["Dialogue"]) <= SHORT]
    halves = ([e for e in short if (float(e["HallucinationRate"]) > 0) == so] for so in (1, 0))
    chosen = [each for half in halves for each in Random(0).sample(half, size // 2)]
    folder.mkdir(exist_ok=True)
    for name, column, theirs in (
        ("cases", "dialogue", "Dialogue"),
        ("notes", "response", "Automatic Summary"),
    ):
        lines = (json.dumps({"id": at, column: each[theirs]}) for at, each in enumerate(chosen))
        (folder / f"{name}.jsonl").write_text("\n".join(lines))
    (run,) = wardround.run(
        folder / "cases.jsonl", f"replay/{folder}/notes.jsonl", judge=judge, retries=0, store=folder
    )
    judged = [(e, chosen[int(e.case)]) for e in wardround.results(run.id, store=folder)]
    judged = [pair for pair in judged if "omitted_facts" in pair[0].marks]
    for mark, theirs in (
        ("unsupported_facts", "HallucinationRate"),
        ("omitted_facts", "OmissionRate"),
    ):
        row(
            f"The judge, {theirs}",
            ((e.marks[mark] > 0, float(own[theirs]) > 0) for e, own in judged),
        )
    print(f"It gave a verdict on {len(judged)} of {len(chosen)}, in {run.judge.calls} calls.")


async def call_by_call(data: Path, judge: str) -> None:
    """The check of statements on PriMock57's notes, and that of omissions on K-QA's answers."""
    (provider,) = providers_for(judge, None, {"temperature": 0.0})
    await provider.open(bytes)
    model, prompt = provider.model_for(Attempt("", 0, {})), provider.system.system_prompt

    async def ask(about: str, messages: list[Message], read: Callable[[str], Any]) -> list[Any]:
        first = [Message("system", (prompt,))] if prompt else []
        reply = without_inline_reasoning(await model.reply([*first, *messages], (), seed=0))
        return [read(reply.text) or "Its reply is unreadable."]

    answers, pairs = defaultdict(list), []
    for each in rows_of(data / "grounding/kqa/NLI_medical_annotator.csv"):
        answers[each["answer"]].append(each)
    for answer, own in Random(0).sample(list(answers.items()), ANSWERS):
        absent = await omitted_among(ask, [each["claim"] for each in own], answer)
        pairs += [(at in absent, e["majority_label"] == "Neutral") for at, e in enumerate(own)]
    row("The judge, K-QA's omissions", pairs)
    sources, notes, pairs = primock_sources(data), defaultdict(list), []
    for each in rows_of(data / "grounding/primock57_checklists/clauses.csv"):
        if each["label"]:
            notes[each["consultation"], each["note"]].append(each)
    for (visit, _), own in Random(0).sample(list(notes.items()), NOTES):
        texts = [each["clause"].lstrip("↳ ") for each in own]
        found = await untrue_among(ask, texts, " ".join(texts), sources[visit])
        wrong = {each.text for each in found}
        pairs += [(text in wrong, e["label"] == "i") for text, e in zip(texts, own, strict=True)]
    row("The judge, PriMock57's clauses", pairs)
    await provider.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--judge")
    parser.add_argument("--sample", type=int, default=12)
    parser.add_argument("--store", type=Path, help="a folder in which to keep the judge's run")
    asked = parser.parse_args()
    rows = mts(asked.data)
    invented = [
        (e["Dialogue"], e["Automatic Summary"], float(e["HallucinationRate"]) > 0) for e in rows
    ]
    print("| Data | Texts | Errors found | Findings that are right |\n|---|--:|--:|--:|")
    for name, texts in (
        ("PriMock57", primock(asked.data)),
        ("MTS-Dialog", invented),
        ("FaithBench", faithbench(asked.data)),
    ):
        found = [(list(screened(text, source)), is_wrong) for source, text, is_wrong in texts]
        row(f"{name}, any finding", ((bool(own), so) for own, so in found))
        row(f"{name}, counted errors", ((any(e.counts for e in own), so) for own, so in found))
    if asked.judge:
        asyncio.run(call_by_call(asked.data, asked.judge))
    if asked.judge and asked.sample:
        with TemporaryDirectory() as scratch:
            by_a_judge(rows, asked.judge, asked.sample, asked.store or Path(scratch))


if __name__ == "__main__":
    main()
