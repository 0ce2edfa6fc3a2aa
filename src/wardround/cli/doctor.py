import typer

from wardround.cli import options as o


def doctor(store: o.Store = None, as_json: o.AsJson = False) -> None:
    """Check this installation. Exit status 1 if it has a fault."""
    from wardround.cli import terminal
    from wardround.starter import doctor as checks

    found = checks.doctor(store=store)
    if as_json:
        terminal.print_json({"findings": found})
    for each in () if as_json else found:
        terminal.say(
            f"{each.status:6}  {each.what}: {each.detail}", "red" * (each.status == "fault")
        )
    raise typer.Exit(any(each.status == "fault" for each in found))
