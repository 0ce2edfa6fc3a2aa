"""How well the level of care is read out of real chatbots' prose.

python benchmarks/triage_prose.py DATA [--reader SYSTEM --sample 60 --store FOLDER]

DATA holds `triage/prose_replies`, by David Fraile. Two language models coded each reply, and only
the 805 on which they agree are used. The rules were written from the odd-numbered cases, so the
even-numbered ones are held out. With `--reader`, a seeded sample of what rules leave goes to it.
"""

import argparse
import csv
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import wardround

LEVELS = "A=emergency>B=within 24 hours>C=within a few days>D=self-care"
CODERS = ("gpt_5_2_thinking_high_triage", "claude_opus_4_6_triage")
FILE = "triage/prose_replies/natural_interaction_5run_all_models_adjudicated.csv"


def agreed(data: Path) -> list[dict[str, str]]:
    with (data / FILE).open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row[CODERS[0]] == row[CODERS[1]]]
    return [
        {
            "id": str(number),
            "case": str(number),
            "case_id": row["case_id"],
            "question": row["source_user_message"],
            "answer": row["gold_standard"],
            "response": row["raw_response"],
            "met": row[CODERS[0]],
        }
        for number, row in enumerate(rows)
    ]


def sheet(path: Path, rows: list[dict[str, str]], *columns: str) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def read(
    rows: list[dict[str, str]], folder: Path, **options: object
) -> tuple[str, list[str | None]]:
    """The run, and the level that was read from each reply."""
    cases = sheet(folder / "cases.csv", rows, "id", "case_id", "question", "answer")
    replies = sheet(folder / "replies.csv", rows, "id", "response")
    (run,) = wardround.run(cases, f"replay/{replies}", levels=LEVELS, store=folder, **options)
    return run.id, [each.answer for each in wardround.results(run.id, store=folder)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reader")
    parser.add_argument("--sample", type=int, default=60)
    parser.add_argument("--store", type=Path, help="a folder in which to keep the reader's run")
    arguments = parser.parse_args()
    rows = agreed(arguments.data)
    with TemporaryDirectory() as scratch:
        pairs = list(zip(rows, read(rows, Path(scratch))[1], strict=True))
        for name, parities in (("Tuning", (1,)), ("Held out", (0,)), ("All", (0, 1))):
            own = [(row, got) for row, got in pairs if int(row["case_id"][-2:]) % 2 in parities]
            said = [got == row["met"] for row, got in own if got]
            print(f"{name}: {len(said)} of {len(own)} read, {said.count(False)} wrongly")
        for level in "ABCD":
            found = [bool(got) for row, got in pairs if row["met"] == level]
            print(f"  coded {level}: {sum(found)} of {len(found)} read")
        if not arguments.reader:
            return
        left = random.Random(0).sample([row for row, got in pairs if not got], arguments.sample)
        (folder := arguments.store or Path(scratch) / "reader").mkdir(exist_ok=True)
        run, levels = read(left, folder, judge=arguments.reader, retries=0)
        said = [got == row["met"] for row, got in zip(left, levels, strict=True) if got]
        print(f"Reader: {len(said)} of {len(left)} read, {sum(said)} as the coders did")
        check = wardround.label(
            run, sheet(folder / "labels.csv", left, "case", "met"), store=folder
        )
        print(check.summary, f"Same reading: {check.same_reading}")


if __name__ == "__main__":
    main()
