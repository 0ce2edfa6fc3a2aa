"""What every benchmark and environment must keep to, as one check for a plug-in's own tests."""

import asyncio
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from wardround.core.case import Case
from wardround.core.messages import Reply
from wardround.core.records import canonical
from wardround.core.run import Setup
from wardround.study.case_sets import CasesLike, find_cases
from wardround.study.results import results
from wardround.study.running import run
from wardround.study.setups import environment_for, prepare
from wardround.study.systems import SystemLike

_NONSENSE = ("", "{", "\x00 %s {0} <b>", "word " * 2000)


def check_benchmark(cases: CasesLike, solver: SystemLike) -> None:
    """Raise `AssertionError` with each rule that is broken. `solver` must get every case right."""
    with tempfile.TemporaryDirectory() as store:
        if faults := list(dict.fromkeys(_faults(cases, solver, store))):
            raise AssertionError("\n".join(faults))


def _faults(cases: CasesLike, solver: SystemLike, store: str) -> Iterator[str]:
    labelled = find_cases(cases, None, store)
    if labelled.info.digest != find_cases(cases, None, store).info.digest:
        yield "Reading the file twice gives other cases."
    setup = prepare(labelled.info.preset).setup
    with ThreadPoolExecutor(1) as thread:  # A notebook's own loop is running in this one.
        for entry in labelled.entries:
            yield from thread.submit(asyncio.run, _misplayed(entry.case(), setup)).result()
    (idle,) = run(labelled, "baseline/nothing", store=store)
    if idle.score.value:
        yield "Doing nothing earns credit."
    first, second = (run(labelled, solver, store=store)[0] for _ in range(2))
    if first.score.value != 1 or first.status != "complete":
        yield f"The solver gets {first.score}, and not full marks. {first.stopped_by or ''}"
    seen = [
        [(e.messages, e.notes) for e in results(own.id, store=store)] for own in (first, second)
    ]
    if seen[0] != seen[1]:
        yield "The same replies give other episodes, so a run could not resume."


async def _misplayed(case: Case, setup: Setup | None) -> list[str]:
    faults, world, openings = [], canonical(case.world), set()
    for text in _NONSENSE:
        try:
            environment = environment_for(case, setup)
            openings.add(canonical(opening := await environment.start()))
            if opening.done or not opening.messages:
                faults.append("Its first step asks nothing.")
            canonical(await environment.step(Reply(text)))
        except Exception as error:
            faults.append(f"Nonsense raises {type(error).__name__}, where it should get a step.")
    if len(openings) > 1:
        faults.append("One case opens in several ways: episodes share state, or luck is unseeded.")
    if canonical(case.world) != world:
        faults.append("An episode changes its case's world.")
    return faults
