"""A run's failures, by their likely cause and by the cases' attributes."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from wardround.core.errors import InputError
from wardround.core.files.export import write_sheet
from wardround.runner.amendments import amendments_to
from wardround.runner.analysis import Analysis, Measures
from wardround.runner.results import EpisodeResult, as_sheet, result_of
from wardround.runner.run_table import RunTable
from wardround.runner.scored import ScoredEpisode, read_episodes
from wardround.runner.strata import SMALL_GROUP
from wardround.runner.tabulating import tabulate
from wardround.stats.figure import Figure
from wardround.stats.means import mean_of
from wardround.store.store import Store, StorePath

CAUSES = {
    "presentation": "No answer could be read, or it was cut off, declined or blocked.",
    "tool use": "A call was wrong, it ran out of turns, or the case is a health-record task.",
    "information gathering": "It never got a fact that decides the case.",
    "calibration": "It held back needlessly, failed to hold back, or was sure and wrong.",
    "use of context": "The case was too long, came with a context, or is a variant of one it knew.",
    "image reading": "The case has an image or a sound.",
    "knowledge": "None of the others.",
}
_OF_ALERTS = {"missed event": "sensitivity", "false alarm": "specificity"}
"""A table of scores has no transcript to show a cause, but each error has a direction."""
_SURE = 0.9


class Cause(msgspec.Struct, frozen=True):
    cases: list[str]
    share: Figure
    """The share of the graded cases that failed for this cause."""


class Retest(msgspec.Struct, frozen=True):
    run: str
    system: str
    fixed: list[str]
    still_failing: list[str]


class Failures(msgspec.Struct, frozen=True):
    run: str
    causes: dict[str, Cause]
    attributes: dict[str, dict[str, Figure]]
    """The share of each group's cases that failed."""
    more_cases: dict[str, int]
    """The further cases that each small group needs. The possibly worst groups come first."""
    retests: list[Retest]
    can_be_rerun: bool = True


def cause_of(scored: ScoredEpisode, is_a_variant_of_a_right_one: bool) -> str:
    """The first of `CAUSES` that fits. It suggests where to look, and is not a diagnosis."""
    outcome, world, notes = scored.outcome, scored.case.world, scored.episode.notes()
    is_a_wrong_call = any(each.facts.get("is_error") for each in notes)
    is_sure = max(scored.confidences.values(), default=0) >= _SURE
    fits = (
        outcome in ("no_answer", "truncated", "refused", "blocked"),
        outcome in ("invalid_action", "turn_limit")
        or is_a_wrong_call
        or scored.case.environment == "ehr",
        False,  # Only the run's table knows what was gathered.
        outcome in ("abstained", "escalated") or bool(scored.key.deferral) or is_sure,
        outcome == "context_overflow"
        or is_a_variant_of_a_right_one
        or bool(world.get("context") and not world.get("media")),
        bool(world.get("media")),
        True,
    )
    return next(name for name, is_so in zip(CAUSES, fits, strict=True) if is_so)


def failures(
    run_id: str, output: str | os.PathLike[str] | None = None, *, store: StorePath = None
) -> Failures:
    """A case fails if any attempt at it falls short. `output` gets a row for each such case."""
    if output and Path(output).exists():
        raise InputError(f"{output} exists. Remove it, or choose another name.")
    causes, worst, right = dict[str, str](), list[EpisodeResult](), set[str]()

    def visit(repeats: Sequence[ScoredEpisode]) -> None:
        case = repeats[0].case
        short = [each for each in repeats if each.score is not None and each.score < 1]
        is_of_a_right_one = case.lineage.parent in right and "@" in (case.lineage.transform or "")
        if short and (is_of_a_right_one or not case.lineage.aside):
            causes[case.id] = cause_of(short[0], is_of_a_right_one)
            worst.append(result_of(short[0], layer))
        elif not short and repeats[0].score is not None:
            right.add(case.id)

    with Store(store) as opened:
        layer = amendments_to(opened, opened.runs.get(run_id).grading.key_set)
        table = tabulate(opened, run := opened.runs.get(run_id), visit)
        later = [tabulate(opened, e) for e in opened.runs.all() if e.plan.rerun_of == run.plan.id]
        if table.packed:
            causes = _errors_of_alerts(table)
            places = [
                at for at, e in zip(run.plan.positions, table.ids, strict=True) if e in causes
            ]
            if output and places:
                worst = [result_of(each, layer) for each in read_episodes(opened, run, places)]
    for at in np.flatnonzero((table.values("decisive_gathered") == 0).any(axis=1)):
        if own := causes.get(table.ids[at]):
            causes[table.ids[at]] = min(own, "information gathering", key=list(CAUSES).index)
    measures = Measures(table, Analysis())
    graded = table.applies("score") & ~np.isnan(measures.scores).all(axis=1)

    def share(ids: set[str], rows: np.ndarray) -> Figure:
        own = rows[graded[rows]]
        return mean_of([table.ids[at] in ids for at in own], measures.clusters[own].tolist())

    names = (*CAUSES, *_OF_ALERTS)
    by_cause = {name: [case for case, own in causes.items() if own == name] for name in names}
    sources, every = dict(zip(table.ids, table.sources, strict=True)), np.arange(len(table.ids))
    asides = {table.ids[row] for row in table.asides}
    failed = set(causes)
    attributes = {
        name: {group: share(failed, rows) for group, rows in groups.items()}
        for name, groups in table.strata.items()
        if 1 < len(groups) <= SMALL_GROUP
    }
    small = [
        (f"{n}={g}", e)
        for n, own in attributes.items()
        for g, e in own.items()
        if e.clusters < SMALL_GROUP
    ]
    if output:
        columns, rows = as_sheet(worst)
        with_causes = ({**row, "cause": causes[str(row["case"])]} for row in rows)
        write_sheet(Path(output), ["cause", *columns], with_causes)
    return Failures(
        run.plan.id,
        {
            name: Cause(own, share({sources[e] if e in asides else e for e in own}, every))
            for name, own in sorted(by_cause.items(), key=lambda each: -len(each[1]))
            if own
        },
        attributes,
        {
            name: SMALL_GROUP - e.clusters
            for name, e in sorted(small, key=lambda e: -(e[1].high or 1))
        },
        list(map(_retest, later)),
        not table.packed,
    )


def _errors_of_alerts(table: RunTable) -> dict[str, str]:
    if np.isnan(table.values("score")).all():
        raise InputError("Without a threshold, no case has failed. Run it with --threshold.")
    is_wrong = table.values("score")[:, 0] == 0
    return {
        table.ids[at]: name
        for name, metric in _OF_ALERTS.items()
        for at in np.flatnonzero(is_wrong & table.applies(metric))
    }


def _retest(table: RunTable) -> Retest:
    scores = table.values("score")
    fixed = [table.ids[at] for at in np.flatnonzero((scores >= 1).all(1))]
    failing = [table.ids[at] for at in np.flatnonzero((scores < 1).any(1))]
    return Retest(table.run.plan.id, table.label, fixed, failing)
