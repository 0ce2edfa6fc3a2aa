"""How a judge agrees with published verdicts.

python benchmarks/real_judges.py healthbench DATA --judge SYSTEM [--limit N]

DATA is the folder of public data sets.
"""

import argparse
import ast
import json
import tempfile
from pathlib import Path

import numpy as np

import wardround


def written(path: Path, rows: list[dict[str, object]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def healthbench(data: Path, judge: str | None, limit: int | None, folder: Path) -> None:
    """Against the verdicts that M42 Health published, which are a model's and not physicians'."""
    file = data / "healthbench_graded/m42_judge_responses.jsonl"
    sheet = f"replay/{file}?columns.id=prompt_id&columns.response=prompt_response"
    (run,) = wardround.run(file, sheet, judge=judge, limit=limit, store=folder)
    chosen = {each.case for each in wardround.results(run.id, store=folder)}
    with file.open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["prompt_id"] in chosen]
    labels = [
        {"case": row["prompt_id"], "item": number, "met": each["response_dict"]["criteria_met"]}
        for row in rows
        for number, each in enumerate(ast.literal_eval(row["responses"]), start=1)
    ]
    given = [v.value for each in wardround.results(run.id, store=folder) for v in each.verdicts]
    agreed = sum(ours == label["met"] for ours, label in zip(given, labels, strict=True))
    checked = wardround.label(run.id, written(folder / "labels.jsonl", labels), store=folder)
    print(
        f"{run.judge.calls} calls, {checked.unjudged} of {len(labels)} criteria without a verdict"
    )
    print(f"Agreed on {agreed}. Said met on {given.count(True)}. Macro F1: {checked.macro_f1}")
    print(f"Score: {run.score}. By the stored verdicts: {np.mean([r['score'] for r in rows]):.1%}")
    print(checked.summary)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["healthbench"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--judge")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--keep", type=Path, help="a folder for the store")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        healthbench(given.data.resolve(), given.judge, given.limit, given.keep or Path(scratch))
