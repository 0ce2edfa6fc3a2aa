from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import wardround
from wardround.cli import options as o, summaries, terminal, verdicts
from wardround.cli.flags import App

if TYPE_CHECKING:
    from wardround.report.writing import Report

app = App("Write, register and run a study.")
File = Annotated[Path, Argument(help="The study's file.")]
_DEFAULT = Path("study.yaml")


@app.command()
def init(
    file: File = _DEFAULT,
    template: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The template: vendor-selection, version-regression, first-task, or a track's "
            "own, such as triage-levels or risk-scores.",
        ),
    ] = "vendor-selection",
    cases: Annotated[str | None, Option(metavar="CASES", help="Cases to put in the file.")] = None,
    model: Annotated[list[str] | None, o.model_flag("A system to study. Repeatable.")] = None,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
) -> None:
    """Write a commented study file, and its JSON Schema."""
    path = wardround.init_study(file, template, cases=cases, models=model or ())
    said = f"Wrote {path}. Fill in each TODO, then run `wardround study lock {path}`."
    terminal.print_result(as_json, {"study": str(path)}, said)


@app.command()
def lock(file: File = _DEFAULT, store: o.StoreFlag = None, as_json: o.AsJson = False) -> None:
    """Register the study and its cases by their digest, so that later changes show."""
    locked = wardround.lock_study(file, store=store)
    said = f"Locked {locked.study.name} at {locked.at} as {locked.digest}"
    advice = "Give that digest to someone else to keep, so that they can check it later."
    terminal.print_result(as_json, locked, said, advice)
    if locked.earlier_runs:
        terminal.tell("Warning: this study already has results, so it is post hoc.", "yellow")


@app.command()
def run(
    file: File = _DEFAULT,
    output: o.ReportFile = Path("wardround-report.html"),
    again: Annotated[
        bool, Option("--again", help="Make every call again. This counts as another look.")
    ] = False,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
    **options: o.PacingFlags,
) -> None:
    """Run whatever the study still lacks, and write its report (the evidence map).

    Exit status: 0 if some system passes every gate, 1 if all fail or a pilot has reached a Stop,
    and otherwise 3.
    """
    with terminal.showing_progress() as on_progress:
        done = wardround.run_study(
            file, output, again=again, store=store, on_progress=on_progress, **options
        )
    print_study(done, as_json)
    is_whole = all(each.status == "complete" for each in done.evidence.runs)
    verdicts.exit_with(done.evidence.verdict or ("pass" if is_whole else "inconclusive"))


def print_study(done: "Report", as_json: bool) -> None:
    evidence, write = done.evidence, terminal.tell if as_json else terminal.say
    if as_json:
        terminal.print_json({"runs": evidence.runs, "report": str(done.path), "evidence": evidence})
    for section in evidence.sections:
        if not as_json:
            summaries.print_summaries(section.runs)
        summaries.print_notes(section.runs, write)
    if not as_json:
        verdicts.print_findings(evidence)
    for stop in evidence.stops:
        write(f"STOP  {stop}", "red")
    write(f"\nReport {evidence.digest[:12]}: {Path(done.path or '').resolve()}", "bold")


@app.command()
def status(
    name: Annotated[str | None, Argument(help="The study. Default: the one locked last.")] = None,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
) -> None:
    """Show what each phase of a study still lacks. Exit status 1 if a pilot reached a Stop."""
    from wardround.evidence.pilots.summary import study_stops

    phases, stops = wardround.study_status(name, store=store), study_stops(name, store=store)
    if as_json:
        terminal.print_json({"phases": phases, "stops": stops})
    for each in () if as_json else phases:
        count = f"{len(each.done)} of {len(each.done) + len(each.missing)} on record"
        terminal.say(f"Phase {each.phase}, {each.name.lower()}: {count}", "bold")
        for lack, supply in each.missing.items():
            terminal.say(f"  Missing: {lack.lower()} ({supply})")
    for stop in () if as_json else stops:
        terminal.say(f"STOP  {stop}", "red")
    raise typer.Exit(1 if stops else 0)
