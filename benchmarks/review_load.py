"""Fifty reviewers at once, and a server that is killed under them.

python benchmarks/review_load.py [--reviewers 50] [--think SECONDS]

The next item's time runs from sending a rating to having the whole of the next page.
"""

import argparse
import asyncio
import csv
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

import aiohttp
import numpy as np

import wardround
from wardround.review.accounts import Account, Accounts, Profile
from wardround.review.board import Board
from wardround.store.store import Store

CASES, CRITERIA, SECONDS, KILLS = 5000, 8, 15, 3
ANSWER = "**Plan:** rest, drink fluids, and come back if the fever lasts. " * 40


def prepared(reviewers: int) -> tuple[str, list[str]]:
    with Path("rubric.csv").open("w", newline="") as file:
        rows = ((f"Case {n}?", f"Says {k}", 5) for n in range(CASES) for k in range(CRITERIA))
        csv.writer(file).writerows([("question", "criterion", "points"), *rows])
    (run,) = wardround.run("rubric.csv", lambda _: ANSWER, judge="none")
    design = {"cases": CASES, "twice": 0.5, "cap": 10_000, "break_every": 10_000}
    campaign = wardround.open_campaign("load", "verdict", run.id, **design)
    with Store() as store:
        own = [Account(f"Reviewer {n}", ("reviewer",), "", Profile()) for n in range(reviewers)]
        (accounts := Accounts(store)).add(*own)
        return campaign.id, list(map(accounts.sign_in, own))


async def review(url: str, path: str, secret: str, think: float, taken: dict[str, float]) -> None:
    headers = {"Cookie": f"wardround={secret}"}
    async with aiohttp.ClientSession(url, headers=headers, raise_for_status=True) as session:
        with suppress(aiohttp.ClientConnectionError, aiohttp.ClientPayloadError):
            await asyncio.sleep(random.uniform(0, 2 * think))
            page = await (await session.get(path)).text()
            while found := re.search(r'(?s)action="/item/([\w-]+)".*?"csrf" value="(\w+)"', page):
                await asyncio.sleep(random.uniform(0, 2 * think))
                form = {f"q{n}": "yes" for n in range(CRITERIA)} | {"csrf": found[2]}
                started = time.perf_counter()
                await session.post(f"/item/{found[1]}", data=form, allow_redirects=False)
                taken[found[1]] = np.nan  # It has been acknowledged.
                page = await (await session.get(path)).text()
                taken[found[1]] = time.perf_counter() - started


async def sitting(campaign: str, secrets: list[str], think: float, taken: dict[str, float]) -> None:
    line = [sys.executable, "-m", "wardround", "serve", "--port", "0"]
    server = await asyncio.create_subprocess_exec(*line, stdout=subprocess.PIPE)
    url = (await server.stdout.readline()).decode().split()[1].rstrip(",")
    asyncio.get_running_loop().call_later(SECONDS, server.kill)
    await asyncio.gather(*(review(url, f"/review/{campaign}", e, think, taken) for e in secrets))
    await server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviewers", type=int, default=50)
    parser.add_argument("--think", type=float, default=1.0, help="The mean pause on an item.")
    given, taken = parser.parse_args(), dict[str, float]()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        campaign, secrets = prepared(given.reviewers)
        for _ in range(KILLS):
            asyncio.run(sitting(campaign, secrets, given.think, taken))
        with Store() as store:
            lost = taken.keys() - Board(store).campaigns[campaign].ratings.keys()
    median, slow = 1000 * np.nanquantile(list(taken.values()), [0.5, 0.95])
    print(f"{len(taken):,} ratings acknowledged, {len(lost)} lost over {KILLS} kills")
    print(f"The next item: median {median:.0f} ms, 95th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main()
