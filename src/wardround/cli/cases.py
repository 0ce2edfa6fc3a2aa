from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import wardround
from wardround.cli import options as o, terminal
from wardround.cli.flags import App
from wardround.core.errors import counted, listing

if TYPE_CHECKING:
    from wardround.cases.read_options import ReadOptions
    from wardround.core.case import CaseSet

app = App("Import, show, audit and divide case sets.")
_CASES_SHOWN = 3


@app.command("import")
def import_(
    cases: o.Cases,
    name: Annotated[str | None, Option(help="The set's name. Default: the file's name.")] = None,
    kind: Annotated[
        Literal["development", "validation", "dynamic"] | None,
        Option(help="The set's purpose. Sets of different kinds are never pooled."),
    ] = None,
    parts: o.Parts = None,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
    *,
    reading: o.ReadingFlags,
) -> None:
    """Store a set, so that it can be run by name."""
    info = wardround.import_cases(
        cases, name=name, kind=kind, parts=parts, reading=reading, store=store
    )
    if as_json:
        terminal.print_json(info)
    else:
        _describe(info)


@app.command("list")
def list_(store: o.StoreFlag = None, as_json: o.AsJson = False) -> None:
    """List the imported sets, and the benchmarks that can be run by name."""
    from wardround.core import plugins

    sets, benchmarks = wardround.list_cases(store=store), plugins.names("benchmarks")
    if as_json:
        terminal.print_json({"sets": sets, "benchmarks": benchmarks})
        return
    rows = [[each.id, each.name, each.preset.title, f"{each.cases:,}"] for each in sets]
    if rows:
        terminal.print_table(["Set", "Name", "Layout", "Cases"], rows)
    lead = "\n" if rows else "Nothing is imported yet.\n"
    terminal.say(f"{lead}Benchmarks: {', '.join(benchmarks)}")


@app.command()
def show(
    cases: o.Cases,
    case: Annotated[str | None, Argument(help="Show only the case with this id.")] = None,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
    *,
    reading: o.ReadingFlags,
) -> None:
    """Show how a set is read: its prompts, answer keys and subgroups."""
    view = wardround.show_cases(cases, case, reading=reading, store=store)
    if as_json:
        terminal.print_json(view)
        return
    _describe(view.set)
    for name, counts in {"Answer types": view.answer_types, **view.strata}.items():
        values = (f"{value[:40]} ({count:,})" for value, count in counts.items())
        terminal.say(f"{name}: {listing(values, 8)}")
    for each in view.cases[:_CASES_SHOWN]:
        terminal.say(f"\n[{each.case.id}]", "cyan")
        terminal.say(each.prompt)
        terminal.say(f"Key: {each.expected}", "bold")
    if len(view.cases) > _CASES_SHOWN:
        terminal.say("\nName a case to see another, or pass --json for all.")


@app.command()
def export(
    cases: o.Cases,
    output: Annotated[Path, o.output_flag("The .csv, .tsv, .xlsx or .jsonl file to write.")],
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
    *,
    limit: int | None,
    seed: int,
    split: str | None,
    reading: Annotated[
        "ReadOptions", "columns encoding sheet decimal date_order text_only controls"
    ],
) -> None:
    """Write a sheet without answers, for a vendor to fill in."""
    count = wardround.export_cases(
        cases, output, limit=limit, seed=seed, split=split, reading=reading, store=store
    )
    same = ", with the same --limit, --seed and --split" if limit or split else ""
    same += ", and the same --controls" if reading.controls else ""
    wrote = f"Wrote {counted(count, 'case')} to {output}, without answers."
    next_step = f"Once its response column is filled in, run --model replay/{output}{same}."
    terminal.print_result(as_json, {"file": str(output), "cases": count}, wrote, next_step)


@app.command()
def amend(
    cases: o.Cases,
    amendments: Annotated[
        Path, Argument(help="A sheet with the columns case, criterion, points, reason and by.")
    ],
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
    *,
    reading: o.SheetFlags,
) -> None:
    """Apply experts' corrections to a rubric. Runs then show the original and amended scores."""
    layer = wardround.amend_cases(cases, amendments, reading=reading, store=store)
    criteria = counted(len(layer.entries), "criterion", "criteria")
    said = f"Amended {criteria}, as {layer.version}. Runs on this set now show both scores."
    terminal.print_result(as_json, layer, said)


def _describe(info: "CaseSet") -> None:
    terminal.say(f"{info.name} ({info.id}): {counted(info.cases, 'case')}, {info.preset.title}")
    if info.default_split:
        terminal.say(f"Runs take its {info.default_split} split, unless --split names another.")
    terminal.print_caveats(info.caveats)


@app.command()
def release(
    output: Annotated[Path, o.output_flag("The .jsonl file to create.")],
    cases: Annotated[
        int | None,
        Option(metavar="N", help="Number of cases to draw. Default: as many as possible."),
    ] = None,
    enrichment: Annotated[
        float, Option(metavar="X", help="Multiply the share of difficult cases by this factor.")
    ] = 1.0,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
    *,
    seed: int,
) -> None:
    """Draw a rubric set from the cases that were authored and accepted in the web app."""
    made = wardround.release_authored(
        output, cases=cases, enrichment=enrichment, seed=seed, store=store
    )
    kinds = (f"{count} of {made.accepted[name]} {name}" for name, count in made.drawn.items())
    wrote = f"Wrote {output}: {' and '.join(kinds)}, an enrichment of {made.enrichment:.2f}."
    answered = f"{made.with_answers} have a physician's answer, which is --model reference/answer."
    terminal.print_result(as_json, made, wrote, answered)
