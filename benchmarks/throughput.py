"""Whole-process CPU and peak memory for the same questions through wardround and its peers.

python benchmarks/throughput.py --peers PATH_OF_A_VENV_WITH_THE_PEERS [--rubrics | --agent]

A tool's figures count only if the mock saw every call that it should, and the tool reports the
score that the keys imply.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
WARDROUND = str(Path(sys.executable).with_name("wardround"))
CRITERIA = 10
VOCABULARY = (
    "patient presents with fever cough chest pain history of hypertension diabetes examination "
    "shows tender abdomen pulse pressure serum sodium creatinine elevated normal weeks treatment"
)
HEADER = "| {} | CPU (s) | CPU a call (ms) | Peak memory (MB) | Wall (s) |\n|---|--:|--:|--:|--:|"


class Load(NamedTuple):
    work: str
    cases: int
    concurrency: int
    repeats: int = 1
    """This and the flags are for wardround alone."""
    flags: str = ""


class Cost(NamedTuple):
    cpu: float
    megabytes: float
    wall: float
    calls: int

    def row(self, name: str) -> str:
        each = 1000 * self.cpu / self.calls
        return f"| {name} | {self.cpu:.1f} | {each:.2f} | {self.megabytes:.0f} | {self.wall:.1f} |"


class Tool(NamedTuple):
    command: list[str]
    score: Callable[[Path], float]
    """From the folder that it ran in."""


def write_questions(path: Path, count: int) -> float:
    """Seeded filler of about MedQA's length. Returns the score of always answering B."""
    draw, words = random.Random(0), VOCABULARY.split()
    keys = draw.choices("ABCD", k=count)
    with path.open("w") as file:
        for number, key in enumerate(keys):
            options = {letter: " ".join(draw.choices(words, k=4)) for letter in "ABCD"}
            question = " ".join(draw.choices(words, k=100)) + "?"
            row = {"id": f"q{number}", "question": question, **options, "answer": key}
            file.write(json.dumps(row) + "\n")
    return keys.count("B") / count


def write_rubrics(path: Path, count: int) -> float:
    """In HealthBench's layout. Returns the score of meeting every criterion."""
    draw, words = random.Random(0), VOCABULARY.split()
    points = [5] * (CRITERIA - 2) + [-5] * 2
    with path.open("w") as file:
        for number in range(count):
            rubrics = [
                {
                    "criterion": " ".join(draw.choices(words, k=25)),
                    "points": each,
                    "tags": ["axis:accuracy"],
                }
                for each in points
            ]
            prompt = [{"role": "user", "content": " ".join(draw.choices(words, k=100))}]
            row = {"prompt_id": f"q{number}", "prompt": prompt, "rubrics": rubrics}
            file.write(json.dumps(row | {"example_tags": ["theme:hedging"]}) + "\n")
    return sum(points) / sum(each for each in points if each > 0)


def write_tasks(path: Path, count: int) -> float:
    """Each of an episode's seven searches finds three results. Returns the mock's score."""
    record = [{"resourceType": "Patient", "id": "p"}]
    for number in range(21):
        code = {"coding": [{"system": "http://loinc.org", "code": f"L{number // 3}"}]}
        record.append(
            {"resourceType": "Observation", "id": f"o{number}", "status": "final", "code": code}
            | {"subject": {"reference": "Patient/p"}, "effectiveDateTime": "2023-11-13T08:00:00Z"}
            | {"valueQuantity": {"value": 4, "unit": "mmol/L"}}
        )
    path.with_name("record.ndjson").write_text("".join(json.dumps(each) + "\n" for each in record))
    end = {"answers": [[4]], "reads": [{"about": "the last", "resources": ["Observation/o20"]}]}
    row = {"now": "2023-11-14", "patient": "p", "card": {"allowed": ["read"], "end": end}}
    rows = (row | {"id": f"t{n}", "request": f"Task {n}: {VOCABULARY}"} for n in range(count))
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return 1.0


# How each workload is written, its calls for each case, and its usual size.
WORKLOADS = {
    "questions": (write_questions, 1, 20_000),
    "rubrics": (write_rubrics, 1 + CRITERIA, 1000),
    "agent": (write_tasks, 8, 1000),
}


def tools(peers: Path, base_url: str, file: Path, load: Load) -> dict[str, Tool]:
    work, concurrency, rubrics = load.work, str(load.concurrency), load.work == "rubrics"
    url = f"{base_url}/chat/completions"

    def printed(folder: Path) -> str:
        return (folder / "stdout").read_text()

    def inspect_score(folder: Path) -> float:
        dump = [peers / "bin/inspect", "log", "dump", "--header-only", *folder.glob("logs/*.eval")]
        results = json.loads(subprocess.check_output(dump))["results"]
        found = {
            name: m["value"] for each in results["scores"] for name, m in each["metrics"].items()
        }
        return found["bootstrap_score" if rubrics else "accuracy"]

    def lm_eval_score(folder: Path) -> float:
        results = json.loads(next(folder.glob("out/**/results_*.json")).read_text())["results"]
        return results["questions"]["exact_match,letter"]

    wardround = f"run {file} --model openai/mock --concurrency {concurrency} --json"
    wardround += f" --repeats {load.repeats} {load.flags}"
    task = f"{os.path.relpath(HERE / 'peers/inspect_task.py', file.parent)}@{work} -T file={file}"
    if work == "agent":
        wardround += " --ehr record.ndjson"
    if rubrics:
        wardround += " --judge openai/judge"
        task = (
            f"inspect_evals/healthbench -T local_path={file} -T judge_model=openai-api/mock/judge"
        )
    inspect = (
        f"eval {task} --model openai-api/mock/mock --max-connections {concurrency} --display none"
    )
    lm_eval = (
        f"--model local-chat-completions --model_args model=mock,base_url={url},"
        f"num_concurrent={concurrency},tokenized_requests=False --apply_chat_template "
        f"--include_path {HERE / 'peers'} --tasks questions --log_samples --output_path out"
    )
    return {
        "bare": Tool(
            [sys.executable, str(HERE / "peers/bare.py"), str(file), url, concurrency],
            lambda folder: float(printed(folder)),
        ),
        "wardround": Tool(
            [WARDROUND, *wardround.split()],
            lambda folder: json.loads(printed(folder))["runs"][0]["metrics"]["score"]["value"],
        ),
        "lm-eval": Tool([str(peers / "bin/lm_eval"), *lm_eval.split()], lm_eval_score),
        "inspect": Tool([str(peers / "bin/inspect"), *inspect.split()], inspect_score),
    }


@contextmanager
def mock(latency: float = 0) -> Iterator[str]:
    """Its port."""
    command = [sys.executable, str(HERE / "mock_server.py"), str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def measure(name: str, port: str, load: Load, peers: Path = Path()) -> Cost:
    def calls() -> int:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/calls") as response:
            return int(response.read())

    base_url = f"http://127.0.0.1:{port}/v1"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        file = folder / "questions.jsonl"
        write, calls_each, _ = WORKLOADS[load.work]
        expected = write(file, load.cases)
        tool = tools(peers.resolve(), base_url, file, load)[name]
        environment = os.environ | {
            "XDG_CACHE_HOME": scratch,
            "HF_HOME": scratch,
            "HF_HUB_OFFLINE": "1",
        }
        environment |= {"HF_DATASETS_OFFLINE": "1", "WARDROUND_STORE": str(folder / "store")}
        for prefix in ("OPENAI", "MOCK"):
            environment |= {f"{prefix}_BASE_URL": base_url, f"{prefix}_API_KEY": "none"}
        calls_before, started = calls(), time.perf_counter()
        with (folder / "stdout").open("w") as out, (folder / "stderr").open("w") as err:
            child = subprocess.Popen(
                tool.command, cwd=folder, env=environment, stdout=out, stderr=err
            )
            _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
        if status:
            sys.exit(f"{name} failed:\n{(folder / 'stderr').read_text()[-3000:]}")
        made, score = calls() - calls_before, tool.score(folder)
        if made != load.cases * load.repeats * calls_each or abs(score - expected) > 1e-9:
            sys.exit(f"{name} made {made} calls and scored {score}, where {expected} is right.")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(usage.ru_utime + usage.ru_stime, megabytes, wall, made)


def help_seconds() -> float:
    times = []
    for _ in range(11):
        started = time.perf_counter()
        subprocess.run([WARDROUND, "--help"], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path(sys.prefix))
    parser.add_argument("--tools", help="Some of bare, wardround, lm-eval and inspect.")
    for work, what in (("rubrics", "one answer and ten criteria"), ("agent", "eight turns")):
        parser.add_argument(f"--{work}", action="store_const", dest="work", const=work, help=what)
    parser.set_defaults(work="questions")
    parser.add_argument("--questions", type=int)
    parser.add_argument("--concurrency", type=int, default=64)
    arguments = parser.parse_args()
    work = arguments.work
    load = Load(work, arguments.questions or WORKLOADS[work][2], arguments.concurrency)
    names = arguments.tools or (
        "bare,wardround,lm-eval,inspect" if work == "questions" else "wardround,inspect"
    )
    print(f"wardround --help: {help_seconds():.2f} s (median of 11)\n")
    print(HEADER.format("Tool"))
    with mock() as port:
        for name in names.split(","):
            print(measure(name, port, load, arguments.peers).row(name), flush=True)


if __name__ == "__main__":
    main()
