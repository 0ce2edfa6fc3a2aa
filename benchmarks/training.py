"""Base, SFT and GRPO with SmolLM2-135M, which reads what the tools say of real chest films.

python benchmarks/training.py [--on validation] [--work FOLDER] [--films FOLDER]

The Wingspan films have no views or ages, so those are ASSIGNED here, by a digest of each name. Keys
come from the reference masks, and the tools use the shipped segmenter. Each film is taken for one
patient. The held-out ones are those that the segmenter never saw either.
"""

import argparse
import csv
import hashlib
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import wardround

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPLITS = ["test"] * 42 + ["validation"] * 40
VIEWS = ["PA"] * 6 + ["AP"] * 3 + ["unknown"]
SAMPLES = 480
SFT = {"batch": 4, "learning_rate": 1e-3}
GRPO = {"steps": 12, "batch": 4, "group": 4, "learning_rate": 5e-5, "max_tokens": 64}
GRPO["micro_batch"] = 4
FIGURES = ("score", "reward", "gate_off_cites_rejected", "tool_calls")
STARTED = time.monotonic()


def say(text: object) -> None:
    print(f"[{time.monotonic() - STARTED:5.0f} s] {text}", flush=True)


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def width(film: Path, *structures: str) -> int:
    masks = (Image.open(film.parent.parent / "mask" / e / film.name) for e in structures)
    columns = np.any([(np.asarray(e.convert("L")) >= 128).any(axis=0) for e in masks], axis=0)
    return int(np.ptp(np.flatnonzero(columns))) + 1


def write(path: Path, rows: list[dict]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def questions(films: Path, work: Path) -> Path:
    """One on each film's heart, and for a third of them one that needs no tool."""
    if (sheet := work / "questions.csv").exists():
        return sheet
    every = sorted(films.resolve().glob("png/*.png"), key=lambda each: digest(each.name))
    labels = [
        {
            "xray": film,
            "ctr": width(film, "heart") / width(film, "left_lung", "right_lung"),
            "view": VIEWS[digest(f"view {film.name}")[0] % len(VIEWS)],
            "age": 20 + digest(f"age {film.name}")[0] % 60,
            "patient_id": f"w{at}",
            "split": SPLITS[at] if at < len(SPLITS) else "train",
        }
        for at, film in enumerate(every)
    ]
    wardround.xray_questions(write(work / "labels.csv", labels), work / "all.csv", views=True)
    with (work / "all.csv").open(encoding="utf-8-sig") as file:
        rows = [each | {"view_and_age": "assigned"} for each in csv.DictReader(file)]
    return write(
        sheet, [e for e in rows if e["category"] != "view" or int(e["patient_id"][1:]) % 3 == 0]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = Path(__file__).resolve().parents[2] / "shared/data/cxr_wingspan"
    parser.add_argument("--films", type=Path, default=usual)
    parser.add_argument("--on", choices=("validation", "test"), default="test")
    parser.add_argument("--work", type=Path, help="Keeps everything, and resumes.")
    asked = parser.parse_args()
    if not (asked.films / "png").is_dir():
        parser.error(f"{asked.films} has no folder png. --films names the Wingspan films.")
    with tempfile.TemporaryDirectory() as spare:
        (work := asked.work or Path(spare)).mkdir(exist_ok=True)
        print(json.dumps(measured(questions(asked.films, work), work, asked.on)))


def measured(sheet: Path, work: Path, split: str) -> dict:
    kept = {"store": work / "store"}
    cases = {"controls": "gate-off", **kept}
    watched = {"on_step": lambda point, _: say({n: round(e, 4) for n, e in point.items()})}
    say("The views and ages are assigned, and are not those of the patients.")
    if not (corpus := work / "corpus").exists():
        say(wardround.build_corpus(sheet, corpus, split="train", samples=SAMPLES, **cases))
    sft = wardround.train_sft(
        corpus, MODEL, work / "sft", omit_images=True, **SFT, **kept, **watched
    )
    # With the gate off as well, so small a model learns to answer "cannot tell" to everything.
    grpo = wardround.train_grpo(
        sheet, sft.system, work / "grpo", split="train", **GRPO, **kept, **watched
    )
    systems = {"base": f"hf/{MODEL}?omit_images=true", "sft": sft.system, "grpo": grpo.system}
    runs = wardround.run(sheet, systems, split=split, max_tokens=GRPO["max_tokens"], **cases)
    for each in runs:
        if each.status != "complete" or any("Trained on" in e for e in each.caveats):
            raise SystemExit(f"{each.system}: {each.stopped_by or each.caveats}")
        say(f"{each.system}: " + "; ".join(f"{n} {each.metrics.get(n)}" for n in FIGURES))
    gains = {}
    for new, old in ((runs[1], runs[0]), (runs[2], runs[1])):
        for name in (e for e in FIGURES if e in new.metrics and e in old.metrics):
            gains[new.system, name] = wardround.compare(
                new.id, old.id, metric=name, **kept
            ).difference
            say(f"{new.system} - {old.system}, {name}: {gains[new.system, name]}")
    chief = {
        "sft_accuracy_gain": gains["sft", "score"],
        "grpo_reward_gain": gains["grpo", "reward"],
    }
    return {
        **{name: each.value for name, each in chief.items()},
        "intervals": {name: [each.low, each.high] for name, each in chief.items()},
        "split": split,
        "cases": runs[0].cases,
        "systems": {
            e.system: {n: e.metrics[n].value for n in FIGURES if n in e.metrics} for e in runs
        },
        "seconds": round(time.monotonic() - STARTED),
    }


if __name__ == "__main__":
    main()
