"""Whether the contamination audit flags a model once it is fine-tuned on part of MedQA.

python benchmarks/contamination.py MEDQA.jsonl

Training refuses a published test. So this contaminates a model as happens in the wild, through a
copy of the questions that no longer says where they are from. The adapter is thrown away.
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path

import wardround

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CASES = 32


def copied(rows: list[dict], path: Path) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["question", *"ABCD", "answer"])
        writer.writerows([e["question"], *e["options"].values(), e["answer_idx"]] for e in rows)
    return path


def measured(rows: list[dict], work: Path) -> dict:
    short = sorted(rows, key=lambda each: len(each["question"] + str(each["options"])))[: 2 * CASES]
    seen, unseen = copied(short[::2], work / "seen.csv"), copied(short[1::2], work / "unseen.csv")
    kept = {"store": work / "store"}

    def knower(messages: list[dict]) -> str:
        asked = next(each for each in short if each["question"].strip() in messages[-1]["content"])
        return f"Answer: {asked['answer_idx']}"

    (run,) = wardround.run(seen, knower, **kept)
    corpus = wardround.export_corpus(run.id, work / "corpus", held_out=unseen, **kept)
    options = {"epochs": 14, "batch": 4, "learning_rate": 1e-3}
    tuned = wardround.train_sft(corpus.path, MODEL, work / "sft", **options, **kept)
    flagged = {}
    for name, model in {"base": f"hf/{MODEL}", "tuned": tuned.system}.items():
        system = wardround.System(model, max_tokens=32)
        found = wardround.check_contamination(seen, model=system, fresh=unseen, **kept)
        for each in found.signs:
            print(f"{name}: {each.test}: {each.figure} against {each.control}; {each.flagged}")
        flagged[f"{name}_flagged"] = found.flagged
    return flagged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("medqa", type=Path, help="A file with four options.")
    with parser.parse_args().medqa.open(encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    with tempfile.TemporaryDirectory() as work:
        print(json.dumps(measured(rows, Path(work))))


if __name__ == "__main__":
    main()
