"""A test of a run's judge that needs no clinician: does it find errors that were put there?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import msgspec
from msgspec.structs import replace

from wardround.cases.derived import derived
from wardround.cases.labelled import Entry
from wardround.core.errors import InputError, Unfinished
from wardround.core.records import canonical
from wardround.grading.sentences import clauses, terms
from wardround.grading.verdict import MarkedError
from wardround.runner.reusing import run_once
from wardround.runner.scored import ScoredEpisode, read_episodes
from wardround.runner.selection import draw
from wardround.runner.systems import Systems
from wardround.stats.figure import Figure
from wardround.stats.means import mean_of
from wardround.store.store import Store, StorePath
from wardround.tracks.scribe.keys import KINDS, NoteKey
from wardround.tracks.scribe.planting import HARMLESS, Planted, candidates

_PLANTED = "planted"
CAVEAT = (
    "Planted errors are easier to find than real ones, so this can show that a judge is unfit, and "
    "never that it is fit. It does not count as the judge's check."
)


class PlantedCheck(msgspec.Struct, frozen=True):
    run: str
    """The run that holds the changed notes."""
    found: dict[str, Figure]
    """By kind, and for `all`, the share of planted errors that the judge found."""
    imagined: Figure
    """The share of harmlessly reworded clauses in which it saw an error."""
    caveat: str = CAVEAT


def check_judge_on_planted_errors(
    run_id: str,
    judge: Systems,
    *,
    limit: int | None = None,
    store: StorePath = None,
    **options: Any,
) -> PlantedCheck:
    """Judge up to `limit` of a run's notes twice more: with an error of each kind, and reworded.

    Only clauses in which the run has no finding are changed. The default `limit` is 20.
    """
    with Store(store) as opened:
        run = opened.runs.get(run_id)
        whole = opened.read_set(opened.sets.get(run.grading.key_set))
        notes = [
            each
            for each in read_episodes(opened, run)
            if isinstance(each.key.expected, NoteKey) and each.text and not each.slot.repeat
        ]
    chosen = draw(range(len(notes)), limit or 20, lambda at: (_PLANTED, notes[at].case.id))
    changed = {
        f"{notes[at].case.id}~{n}": (notes[at], e) for at in chosen for n, e in _versions(notes[at])
    }
    if not changed:
        raise InputError(
            f"{run.plan.id} has no note with a clause that could be changed and has no finding yet."
        )
    entries = [_entry(name, *each) for name, each in changed.items()]
    labelled = derived(whole, entries, name=f"{whole.info.name}-{_PLANTED}", kind="probe")
    done = run_once(
        labelled, f"reference/{_PLANTED}", is_aside=True, judge=judge, store=store, **options
    )
    if done.stopped_by:
        raise Unfinished(f"Stopped: {done.stopped_by} The same command asks only for the rest.")
    marks = defaultdict[str, list[tuple[float, int]]](list)
    with Store(store) as opened:
        for each in read_episodes(opened, opened.runs.get(done.id)):
            original, changes = changed[each.case.id]
            seen = [found for e in each.heard if e.by == "judge" for found in e.findings]
            for change in changes:
                mark = float(any(_is_on(e, change) for e in seen)), original.slot.position
                for name in (change.kind, *["all"] * (change.kind != HARMLESS)):
                    marks[name].append(mark)

    def share(name: str) -> Figure:
        return mean_of([value for value, _ in marks[name]], [case for _, case in marks[name]])

    return PlantedCheck(
        done.id, {n: share(n) for n in ("all", *KINDS) if marks[n]}, share(HARMLESS)
    )


def _versions(scored: ScoredEpisode) -> Iterator[tuple[str, list[Planted]]]:
    key, random = scored.key.expected, Random(scored.case.id)
    taken = {each.text for each in scored.findings}
    every = (
        list(candidates(scored.text or "", key.source, random)) if isinstance(key, NoteKey) else []
    )
    every = [each for each in every if each.old not in taken]
    if harmless := [each for each in every if each.kind == HARMLESS]:
        yield "reworded", harmless
    errors = []
    for kind in (*(each for each in KINDS if each != "fabrication"), "fabrication"):
        if own := [each for each in every if each.kind == kind and each.old not in taken]:
            errors.append(random.choice(own))
            taken.add(errors[-1].old)
    if errors:
        yield _PLANTED, errors


def _entry(name: str, scored: ScoredEpisode, changes: Sequence[Planted]) -> Entry:
    note, case = scored.text or "", scored.case
    for each in changes:
        note = note.replace(each.old, each.new, 1)
    lineage = replace(case.lineage, parent=case.id, transform=_PLANTED)
    key = replace(scored.key, references={_PLANTED: note})
    return Entry(name, canonical(replace(case, id=name, lineage=lineage)), canonical(key))


def _is_on(found: MarkedError, change: Planted) -> bool:
    if change.kind != "omission":
        return found.text in {*clauses(change.new)} - {change.old}
    fact = terms(found.words)
    return found.kind == "omission" and 2 * len(fact & terms(change.old)) > len(fact)
