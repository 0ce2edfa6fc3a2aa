"""Checklist facts taken from the records. A fact that they cannot vouch for is left out."""

from collections.abc import Callable, Iterable, Sequence

from wardround.core.errors import counted
from wardround.evidence.records import Registration, Section
from wardround.evidence.study_file import Study
from wardround.review.findings import Findings
from wardround.runner import catalogue, wording
from wardround.runner.summary import RunSummary
from wardround.runner.track import track_of

_MISSING_RULE = (
    "A figure covers the graded episodes, and a gate counts the rest against the system."
)
_NONE_WORSE = "Of the groups in the data, none does clearly worse than the rest."


def facts_of(
    sections: Sequence[Section],
    study: Study | None,
    registration: Registration | None,
    reviews: Sequence[Findings] = (),
) -> dict[str, str]:
    runs = [run for section in sections for run in section.runs]
    found = _of_cases(sections) | _of_systems(runs) | _of_results(sections, runs)
    told = [(e, track_of(e.provenance.case_set).methods(e.of_track)) for e in runs if e.of_track]
    for name in {name for _, own in told for name in own}:
        said = {own[name] for _, own in told if name in own}
        by_system = (f"{run.system}: {own[name]}" for run, own in told if name in own)
        found[name] = _sentences(said if len(said) == 1 else by_system)
    for review in (each for each in reviews if each.panel.size):
        alphas = [e.krippendorff_alpha for e in review.agreement.values()]
        own = {"raters": _sentences([f"Blinded review: {review.panel}"])}
        own["agreement"] = _sentences(f"Clinicians' alpha: {e.estimate}" for e in alphas if e.value)
        found |= {n: " ".join(filter(None, [found.get(n), text])) for n, text in own.items()}
    if study and registration:
        found |= _of_study(study, registration)
        for name, stated in study.reporting.items():
            found[name] = " ".join(filter(None, [found.get(name), _sentences([stated])]))
    return {name: text for name, text in found.items() if text}


def _sentences(texts: Iterable[str | None]) -> str | None:
    """Join the distinct texts as sentences, or return `None` if any of them is unknown."""
    each = list(dict.fromkeys(texts))
    if None in each:
        return None
    return " ".join(text.strip().rstrip(".") + "." for text in each if text) or None


def groups_in(run: RunSummary, stratum: str) -> list[str]:
    every = (run.slices, *run.metric_slices.values())
    return max((list(each.get(stratum, ())) for each in every), key=len)


def _of_cases(sections: Sequence[Section]) -> dict[str, str | None]:
    def each(describe: Callable[[Section, RunSummary], str | None]) -> str | None:
        texts = ((section.name, describe(section, section.runs[0])) for section in sections)
        return _sentences(text and f"{name}: {text}" for name, text in texts)

    def groups(stratum: str, least: int) -> Callable[[Section, RunSummary], str | None]:
        def describe(_: Section, run: RunSummary) -> str | None:
            count = len(groups_in(run, stratum))
            return f"scores by {stratum}, in {counted(count, 'group')}" if count >= least else None

        return describe

    def source(_: Section, run: RunSummary) -> str:
        cases = run.provenance.case_set
        return f"{cases.preset.title}, SHA-256 {cases.files[0].sha256[:16]}"

    def split(_: Section, run: RunSummary) -> str | None:
        names = groups_in(run, "split")
        return f"the {names[0]} split" if len(names) == 1 else None

    def dates(_: Section, run: RunSummary) -> str | None:
        periods = [name for name in groups_in(run, "period") if name[0].isdecimal()]
        return f"{periods[0]} to {periods[-1]}" if periods else None

    is_whole = all(run.status == "complete" for section in sections for run in section.runs)
    return {
        "sources": each(source),
        "cases": each(lambda _, run: run.overall.size) if is_whole else None,
        "distribution": each(
            lambda s, run: f"{run.overall.size}, by {', '.join(s.strata) or 'no stratum'}"
        ),
        "splits": each(split),
        "dates": each(dates),
        "sites": each(groups("site", 2)),
        "subgroups": each(lambda s, _: f"scores by {', '.join(s.strata)}" if s.strata else None),
    }


def _of_systems(runs: Sequence[RunSummary]) -> dict[str, str | None]:
    tested = [run for run in runs if run.provenance.system.provider != "baseline"] or runs

    def each(describe: Callable[[RunSummary], str | None]) -> str | None:
        return _sentences((text := describe(run)) and f"{run.system}: {text}" for run in tested)

    def price(run: RunSummary) -> str | None:
        given = run.provenance.system.price
        return given.source if given else "free of charge" if run.cost_usd == 0 else None

    def sampling(run: RunSummary) -> str | None:
        system = run.provenance.system
        is_known = system.temperature is not None or system.reasoning_effort is not None
        effort = f", effort {system.reasoning_effort}" if system.reasoning_effort else ""
        return wording.attempts(run) + effort if is_known else None

    # For answers from a sheet, the prompt, the tools and the number of tries are unknown.
    observed = not any(run.supplied for run in runs)
    days = sorted(session.at[:10] for run in runs for session in run.provenance.sittings)
    repeats = each(lambda run: counted(run.provenance.repeats, "attempt"))
    return {
        "snapshots": each(lambda e: None if e.stale else ", ".join(e.provenance.models) or None),
        "prompts": "Every prompt is stored with its episode." if observed else None,
        "sampling": each(sampling),
        "repeats": repeats if observed else None,
        "price_source": each(price),
        "inference_dates": f"Run from {days[0]} to {days[-1]}." if observed and days else None,
        "comparators": ", ".join(dict.fromkeys(run.system for run in runs)) + ".",
        "compute": each(lambda e: f"tokens {wording.tokens(e)}" if e.usage.input_tokens else None),
        "code": _sentences(s.software for run in runs for s in run.provenance.sittings),
        "output": "Raw replies are stored, each with the answer read from it and the rule used.",
    }


def _of_results(sections: Sequence[Section], runs: Sequence[RunSummary]) -> dict[str, str | None]:
    metrics = map(catalogue.metric, dict.fromkeys(name for run in runs for name in run.metrics))
    missing = sum(run.missing + run.ungraded for run in runs)
    harms = [(run.system, run.metrics.get("severe_harm")) for run in runs]
    is_measured = all(run.overall.value is not None for run in runs)
    return {
        "raters": _sentences(f"Judge: {e.judge.description}" if e.judge else None for e in runs),
        "agreement": _sentences(
            f"The judge: {run.judge.standing}" if run.judge and run.judge.macro_f1 else None
            for run in runs
        ),
        "metrics": _sentences(f"{each.title}: {each.meaning}" for each in metrics),
        "intervals": f"{wording.intervals(list(runs))}." if is_measured else None,
        "missing": f"{counted(missing, 'episode')} missing or ungraded. {_MISSING_RULE}",
        "performance": _sentences(
            f"{run.system} on {section.name}: {' '.join(run.first_lines) or run.score.estimate}"
            for section in sections
            for run in section.runs
        ),
        "fairness": _sentences(
            f"{run.system}: {' '.join(map(str, run.worse_groups)) or _NONE_WORSE}"
            for run in runs
            if run.by_group and any(run.metric_slices.values())
        ),
        "errors": _sentences(f"Severe harm, {name}: {e}" if e else None for name, e in harms),
    }


def _of_study(study: Study, registration: Registration) -> dict[str, str | None]:
    purpose, locked = study.purpose, f"{registration.at[:10]} as {registration.digest[:16]}"
    endpoints = ", ".join((f"{study.endpoints.primary} (primary)", *study.endpoints.secondary))
    context = [f"User: {purpose.user}", f"Effect on care: {purpose.effect_on_care}"]
    prospectively = f"Locked on {locked}, before any result."
    return {
        "title": _sentences([f"Evaluation of AI systems for this job: {purpose.job}"]),
        "objectives": f"Endpoints: {endpoints}.",
        "context": _sentences(context),
        "population": _sentences([purpose.patients]),
        "intended_use": _sentences([purpose.role]),
        "inputs": _sentences([purpose.inputs]),
        "tools": _sentences([purpose.tools]),
        "oversight": _sentences([purpose.reviewer]),
        "sample_size": _sentences([study.sample_size_reason]),
        "protocol": f"The study {study.name}, locked on {locked}.",
        "registration": prospectively if registration.prospective else None,
        "changes": _sentences(registration.post_hoc) or "None since the lock.",
    }
