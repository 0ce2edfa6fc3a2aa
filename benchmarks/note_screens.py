"""What the screens find in real notes: planted errors, false alarms, and people's labels.

python benchmarks/note_screens.py DATA [--part tuning] [--show KIND]

The screens were written from ACI-Bench's train and valid visits, and days 1 and 2 of PriMock57.
ACI-Bench's test1 and PriMock57's days 3 to 5 were held out. The notes are the clinicians' own.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from wardround.cases.loading import load_file
from wardround.cases.read_options import ReadOptions
from wardround.tracks.scribe.planting import HARMLESS, candidates
from wardround.tracks.scribe.screens.screening import screened

MOST_OF_A_KIND = 3
"""In one note."""


def visits(data: Path, is_tuning: bool) -> Iterator[tuple[str, str, str]]:
    """Each visit's id, source and note."""
    for name in ("train", "valid") if is_tuning else ("clinicalnlp_taskB_test1",):
        with (data / "aci_bench" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
            yield from ((e["encounter_id"], e["dialogue"], e["note"]) for e in csv.DictReader(file))
    for entry in load_file(data / "primock57", ReadOptions()).entries:
        if (entry.id[:4] in ("day1", "day2")) == is_tuning:
            yield entry.id, entry.key().expected.source, entry.key().expected.reference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--show", default="", help="kinds whose misses to print, or `untouched`")
    asked = parser.parse_args()
    planted, found, grave, counted, notes = (Counter() for _ in range(5))
    for name, source, note in visits(asked.data, asked.part == "tuning"):
        before, random = list(screened(note, source)), Random(name)
        major = [each for each in before if each.severity == "major"]
        notes.update(
            all=1,
            major=bool(major),
            minor=len(before) - len(major),
            error=any(each.counts for each in before),
        )
        for each in major if "untouched" in asked.show else ():
            print(name, each.words, "|", each)
        every, seen = list(candidates(note, source, random)), {(e.kind, e.words) for e in before}
        for kind in ("wrong_dose", "wrong_side", "negation", "wrong_drug", "wrong_time", HARMLESS):
            own = [each for each in every if each.kind == kind]
            for change in random.sample(own, min(len(own), MOST_OF_A_KIND)):
                new = [e for e in screened(change.new, source) if (e.kind, e.words) not in seen]
                new = [each for each in new if kind in (each.kind, HARMLESS)]
                planted[kind] += 1
                found[kind] += bool(new)
                grave[kind] += any(each.severity == "major" for each in new)
                counted[kind] += any(each.counts for each in new)
                if kind in asked.show and bool(new) == (kind == HARMLESS):
                    print(name, kind, "|", change.new)
    print("| Planted | How many | Found | As major | Counted |\n|---|--:|--:|--:|--:|")
    for kind, count in planted.items():
        shares = (f"{each[kind] / count:.1%}" for each in (found, grave, counted))
        print(f"| {kind} | {count} | {' | '.join(shares)} |")
    print(f"Of {notes['all']} untouched notes, {notes['major']} have a major finding, ", end="")
    print(f"and {notes['error']} an error. They have {notes['minor']} minor findings.")


if __name__ == "__main__":
    main()
