from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wardround.cli import options as o

app = typer.Typer(
    help="Evidence from real, assisted use.", no_args_is_help=True, rich_markup_mode=None
)
Name = Annotated[str, Argument(help="The pilot's name.")]


@app.command()
def register(
    file: Annotated[Path, Argument(help="Its plan, in YAML.")],
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Register a pilot and its stopping rules, before its first event."""
    from wardround.cli import terminal
    from wardround.evidence.pilots import register_pilot

    plan = register_pilot(file, store=store)
    if as_json:
        terminal.print_json(plan)
    else:
        terminal.say(f"Registered. Add events with `wardround pilot add {plan.name} FILE`.")


@app.command()
def add(
    name: Name,
    file: Annotated[Path, Argument(help="A sheet of events.")],
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Take in events. One with a known id is updated."""
    from wardround.cli import terminal
    from wardround.pilots.registry import add_pilot_events

    taken = add_pilot_events(name, file, store=store)
    if taken.ignored_columns:
        terminal.tell(f"Warning: not read: {', '.join(taken.ignored_columns)}.", "yellow")
    if as_json:
        terminal.print_json(taken)
    else:
        terminal.say(
            f"Events: {taken.new} new, {taken.changed} changed, {taken.unchanged} as before."
        )


@app.command()
def token(name: Name, store: o.Store = None, as_json: o.AsJson = False) -> None:
    """Make the token that sends events to the web app. It voids the one before."""
    from wardround.cli import terminal
    from wardround.pilots.registry import pilot_token

    secret = pilot_token(name, store=store)
    if as_json:
        terminal.print_json({"token": secret})
    else:
        terminal.say(secret)


@app.command()
def report(
    name: Name,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A page, or a sheet of events.")
    ] = None,
    store: o.Store = None,
    as_json: o.AsJson = False,
) -> None:
    """Compare the clinician alone and with AI. Exit status 1 if a rule says to stop."""
    from wardround.cli import terminal
    from wardround.pilots.measures import MEASURES
    from wardround.report.writing import pilot_report

    found = pilot_report(name, output, store=store)
    if as_json:
        terminal.print_json(found)
    else:
        terminal.say(f"{name}: {found.events:,} events, {found.level}", "bold")
        sides = found.alone, found.assisted, found.differences
        rows = [[m.title, *(str(e.get(n, "")) for e in sides)] for n, m in MEASURES.items()]
        headers = ["95% intervals", "Alone", "With AI", "Difference"]
        terminal.print_table(headers, [each for each in rows if any(each[1:])])
        for each in found.stopping:
            terminal.say(f"{each.verdict.upper()}: {each.rule}. {each.reason}")
        for caveat in found.caveats:
            terminal.say(f"Note: {caveat}", "yellow")
    is_unknown = any(each.verdict == "no data" for each in found.stopping)
    raise typer.Exit(1 if found.must_stop else 3 * is_unknown)
