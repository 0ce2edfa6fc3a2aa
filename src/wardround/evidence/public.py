"""The public edition: the same evidence, without any case's text, id or rare attribute."""

import re

from msgspec.structs import replace

from wardround.core.errors import counted
from wardround.core.system import System
from wardround.evidence.differences import Differing, with_cast
from wardround.evidence.gates import Gate
from wardround.evidence.records import EvidenceMap, Section
from wardround.files.row import column_name
from wardround.stats.figure import Figure
from wardround.study import catalogue
from wardround.study.summary import RunSummary

_PLAIN_STRATA = {"site", "sex", "age_band", "period", "language", "harm", "split", "axis", "field"}
_PRIVATE_SETTINGS = ("base_url", "headers", "extra_body", "options", "system_prompt")
_ON_A_FAULT = re.compile("`wardround (?:resume|grade) run-")
WITHHELD = "withheld"


def public_edition(evidence: EvidenceMap) -> EvidenceMap:
    study, registration = evidence.study, evidence.registration
    declared = set(map(column_name, study.strata)) if study else set()
    if study and registration:
        sets = {
            n: replace(s, cases=WITHHELD, settings={}, ehr=(), consultation=None, segmenter=None)
            for n, s in study.case_sets.items()
        }
        study = replace(study, systems=dict.fromkeys(study.systems, WITHHELD), case_sets=sets)
        study = replace(
            study, judge=study.judge and replace(study.judge, models=(WITHHELD,), prompt=None)
        )
    return replace(
        evidence,
        edition="public",
        study=study,
        verdicts=[replace(each, failures=[]) for each in evidence.verdicts],
        sections=[_section(each, declared) for each in evidence.sections],
        pilots=[replace(each, subgroups={}) for each in evidence.pilots],
    )


def _section(section: Section, declared: set[str]) -> Section:
    """Any other column of a user's sheet could be case text. A benchmark's strata are known."""
    is_published = section.runs[0].provenance.case_set.preset.subcategory is not None
    strata = [n for n in section.strata if is_published or n in declared | _PLAIN_STRATA]
    strata *= section.runs[0].provenance.case_set.kind != "hidden"
    ranking = section.ranking and replace(
        section.ranking,
        comparisons=[
            replace(each, unmatched=[[], []], differences=_differences(each.differences))
            for each in section.ranking.comparisons
        ],
    )
    regressions = {
        run_id: replace(
            each,
            newly_failing=[replace(failure, case=WITHHELD) for failure in each.newly_failing],
            differences=_differences(each.differences),
        )
        for run_id, each in section.regressions.items()
    }
    return replace(
        section,
        strata=strata,
        runs=[_run(run, strata, section.name) for run in section.runs],
        ranking=ranking,
        gates={run: [_gate(each, strata) for each in own] for run, own in section.gates.items()},
        regressions=regressions,
    )


def _gate(gate: Gate, strata: list[str]) -> Gate:
    """One on a group that is not shown keeps its verdict alone."""
    if not gate.figure.small and gate.where.keys() <= set(strata):
        return gate
    title = f"{catalogue.measure(gate.metric).title} in a group that is not shown"
    hidden = ("This edition leaves out its figures.", Figure(None, None, None, 0, 0), None, None)
    return Gate(
        WITHHELD, title, gate.verdict, *hidden, gate.threshold, gate.alpha, post_hoc=gate.post_hoc
    )


def _differences(found: list[Differing]) -> list[Differing]:
    return [
        Differing(d.what, WITHHELD, WITHHELD) if d.what in (*_PRIVATE_SETTINGS, "case set") else d
        for d in found
    ]


def as_totals(run: RunSummary) -> RunSummary:
    """All that may be told of a hidden set."""
    stopped_by = run.stopped_by and "It stopped early. A grant to read shows why."
    return replace(_run(run, [], run.provenance.case_set.name), stopped_by=stopped_by)


def _run(run: RunSummary, strata: list[str], name: str) -> RunSummary:
    made = run.provenance
    files = tuple(replace(each, name=WITHHELD) for each in made.case_set.files)
    made = replace(made, case_set=replace(made.case_set, name=name, files=files))
    if judge := run.judge:
        prompt = WITHHELD if judge.own_prompt else judge.prompt
        judge = replace(judge, judges=list(map(_system, judge.judges)), prompt=prompt)
    sittings = [replace(sitting, base_url=None) for sitting in made.sittings]
    # An endpoint's error can quote the case that it refused.
    caveats = [caveat for caveat in run.caveats if not _ON_A_FAULT.search(caveat)]
    if run.missing or run.ungraded:
        caveats.insert(0, f"{counted(run.missing + run.ungraded, 'episode')} missing or ungraded.")
    return replace(
        with_cast(run, _system),
        stopped_by=None,
        solved_without_media=None,
        caveats=caveats,
        slices={
            name: {value: figure for value, figure in run.slices[name].items() if not figure.small}
            for name in strata
            if name in run.slices
        },
        slice_means={name: run.slice_means[name] for name in strata if name in run.slice_means},
        provenance=replace(made, system=_system(made.system), sittings=sittings),
        judge=judge,
    )


def _system(system: System) -> System:
    return replace(system, **dict.fromkeys(_PRIVATE_SETTINGS) | {"options": {}})
