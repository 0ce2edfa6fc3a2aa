"""Time and memory from a table of scores to a whole evidence map, beside Epic's seismometer.

python benchmarks/risk_scores.py DATA [--peers VENV] [--only WORD]

DATA holds `risk_scores`. VENV has seismometer and dcurves. Each time is the best of three, for
`wardround run` and then `wardround report`, with a new store. A wrong AUROC stops the script.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

PEERS = Path(__file__).resolve().parent / "peers"
OURS = [sys.executable, "-m", "wardround"]
TRIES = 3


def timed(commands: list[list[object]], folder: str) -> tuple[float, float]:
    """Seconds in all, and the most megabytes that any of them held."""
    start, megabytes = time.perf_counter(), 0.0
    for line in commands:
        child = subprocess.Popen(list(map(str, line)), cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{line} failed.")
        megabytes = max(megabytes, usage.ru_maxrss / 1024)
    return time.perf_counter() - start, megabytes


def latest(store: Path | str) -> Any:
    """It is read by another process, since a child's peak memory starts from its parent's."""
    line = [*OURS, "runs", "latest", "--json", "--store", str(store)]
    return json.loads(subprocess.check_output(line))["runs"][0]


def mapped(arguments: list[object], auroc: float) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        store = Path(folder) / "store"
        lines = [[*OURS, "run", *arguments], [*OURS, "report", "-o", "map.html"]]
        cost = timed([[*each, "--store", store] for each in lines], folder)
        if abs((found := latest(store)["metrics"]["auroc"]["value"]) - auroc) > 1e-6:
            sys.exit(f"AUROC is {found}, and should be {auroc}.")
    return cost


def tenfold(source: Path, target: Path) -> Path:
    """Each stay ten times, under new ids. The id is the first column."""
    with (gzip.open if source.suffix == ".gz" else open)(source, "rt") as file:
        header, *rows = file
    with target.open("w") as file:
        file.write(header)
        for copy in range(10):
            file.writelines(f"c{copy}{row}" for row in rows)
    return target


def check_net_benefit(peers: Path, tables: Path, arguments: list[object]) -> None:
    with TemporaryDirectory() as store:
        timed([[*OURS, "run", *arguments, "--store", store]], store)
        rows = latest(store)["details"]["thresholds"]
    line = [peers / "bin/python", PEERS / "dcurves_readmission.py", tables]
    theirs = json.loads(subprocess.check_output([*line, *(str(e["threshold"]) for e in rows)]))
    errors = [
        abs(a["figures"]["net_benefit"]["value"] - b) for a, b in zip(rows, theirs, strict=True)
    ]
    print(f"At {len(rows)} thresholds, net benefit is within {max(errors):.1e} of dcurves'.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--only", default="", help="a word in the names of the workloads to run")
    asked = parser.parse_args()
    sepsis, tables = (asked.data.resolve() / "risk_scores" / e for e in ("sepsis", "readmission"))
    hourly, stays = sepsis / "hourly.csv.gz", sepsis / "stays.csv"
    alerts = ["-m", "column/PredictedProbability", "--threshold", 0.5]
    by_hour = ["--map", "outcome=SepsisLabel", "--per", "prediction"]
    readmission = [tables / "predictions.parquet", "--events", tables / "events.parquet"]
    readmission += ["-m", "column/LGBM_score", "--threshold", 0.2]

    def row(name: str, costs: list[tuple[float, float]]) -> None:
        print("| {} | {:.1f} | {:.0f} |".format(name, *min(costs)), flush=True)

    print("| Workload | Seconds | Memory (MB) |\n|---|--:|--:|")
    with TemporaryDirectory() as scratch:
        more, others = (tenfold(e, Path(scratch) / f"{e.name[:5]}.csv") for e in (hourly, stays))
        for name, arguments, auroc in (
            ("Sepsis, by encounter", [hourly, "--events", stays, *alerts], 0.703202),
            ("Sepsis, by hour", [hourly, *by_hour, *alerts], 0.751394),
            ("Sepsis, by encounter, ten times", [more, "--events", others, *alerts], 0.703202),
            ("Readmission", readmission, 0.758966),
        ):
            if asked.only in name:
                row(name, [mapped(arguments, auroc) for _ in range(TRIES)])
        if asked.peers:
            python = asked.peers.resolve() / "bin/python"
            line = [python, PEERS / "seismometer_readmission.py", tables]
            costs = []
            for _ in range(TRIES):
                with TemporaryDirectory() as folder:  # It would reuse a cache of its plots.
                    costs.append(timed([line], folder))
            row("Readmission, in seismometer", costs)
            check_net_benefit(asked.peers.resolve(), tables, readmission)


if __name__ == "__main__":
    main()
