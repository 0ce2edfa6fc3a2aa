"""How the time of `cases audit` grows with the number of cases.

python benchmarks/audit.py MEDQA.jsonl

Each case is five sentences drawn from MedQA, so cases share many phrases, as real ones do. One in
a hundred has a copy with a word changed.
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (25_000, 50_000, 100_000)


def write_cases(path: Path, real: list[dict], size: int) -> set[tuple[str, ...]]:
    lots, rows = random.Random(size), []
    sentences = sorted({e for each in real for e in each["question"].split(". ") if len(e) < 200})
    for n in range(size - size // 100):
        options = lots.choice(real)["options"].values()
        rows.append([f"c{n}", ". ".join(lots.sample(sentences, 5)), *options, lots.choice("ABCD")])
    copies = [[f"{n}x", text.replace(" ", " very ", 1), *e] for n, text, *e in rows[: size // 100]]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "question", *"ABCD", "answer"], *rows, *copies])
    return {(each[0][:-1], each[0]) for each in copies}


def main() -> None:
    real = [json.loads(each) for each in Path(sys.argv[1]).read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            planted = write_cases(Path(folder, "cases.csv"), real, size)
            line = [sys.executable, "-m", "wardround", "cases", "audit", "cases.csv", "--json"]
            started = time.perf_counter()
            said = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, check=False).stdout
            seconds, findings = time.perf_counter() - started, json.loads(said)["findings"]
            found = {tuple(e["cases"]) for e in findings if e["kind"] == "near_duplicate"}
            print(
                f"{size:,} cases: {seconds:.1f} s; {len(found & planted):,} of {len(planted):,} "
                f"copies found, and {len(found - planted)} others"
            )


if __name__ == "__main__":
    main()
