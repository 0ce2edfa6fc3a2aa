"""Flags that are made from the declarations of options.

A command takes such a flag as a keyword-only parameter of the option's name. The parameter
`reading` collects the read options that its annotation lists, and `**options` takes all those of a
run, or of a report. They are looked up only when the command is used, so that the list of commands
loads no track.
"""

import inspect
from collections.abc import Callable
from functools import cached_property
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand

from wardround.cli import terminal

if TYPE_CHECKING:
    from wardround.core.options import Option

FlagGroups = dict[str, dict[str, "Option"]]
ALL, REPORT = "all", "report"
_Parameter = inspect.Parameter


class App(typer.Typer):
    """Plain help and plain tracebacks: the rich ones load slowly, and can print patient text."""

    def __init__(self, help: str = "") -> None:
        plain: dict[str, Any] = {"pretty_exceptions_enable": False, "rich_markup_mode": None}
        plain |= {"help": help} if help else {}
        super().__init__(**plain, no_args_is_help=True)

    def command(self, name: str | None = None, **_: Any) -> Callable[[Any], Any]:
        def register(function: Callable[..., None]) -> Callable[..., None]:
            every = inspect.signature(function).parameters.values()
            own = [each for each in every if each.kind < _Parameter.KEYWORD_ONLY]
            wanted = {"wanted": [each for each in every if each.kind >= _Parameter.KEYWORD_ONLY]}
            kind = type("Command", (_Command,), wanted) if wanted["wanted"] else TyperCommand

            def call(context: typer.Context, **given: Any) -> None:
                terminal.show_warnings()
                function(**given, **(context.obj or {}))

            context = _Parameter("context", _Parameter.POSITIONAL_ONLY, annotation=typer.Context)
            call.__name__, call.__doc__ = function.__name__, function.__doc__
            typer.Typer.command(self, name, cls=kind)(_with_parameters(call, [context, *own]))
            return function

        return register


class _Command(TyperCommand):
    wanted: list[_Parameter]

    @cached_property
    def _groups(self) -> FlagGroups:
        from wardround.cases.track import options_of_tracks
        from wardround.runner.request import option_groups

        if any(_listed(each) == [REPORT] for each in self.wanted):
            return {"For tracks' panels": options_of_tracks("report_options")}
        names = {name for each in self.wanted for name in self._names(each)}
        return {
            title: {n: each for n, each in own.items() if each.typed and names & {n, ALL}}
            for title, own in option_groups().items()
        }

    @cached_property
    def _declared(self) -> dict[str, "Option"]:
        return {name: each for own in self._groups.values() for name, each in own.items()}

    @cached_property
    def _flags(self) -> list[Any]:
        app = typer.Typer(add_completion=False)
        parameters = list(map(_parameter, self._declared.values()))
        app.command()(_with_parameters(lambda: None, parameters))
        return list(typer.main.get_command(app).params)

    @staticmethod
    def _names(parameter: _Parameter) -> list[str]:
        from wardround.cases.read_options import every_read_option

        if parameter.name == "reading":
            return [e for e in every_read_option() if {e, ALL} & set(_listed(parameter))]
        return _listed(parameter) or [parameter.name]

    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), *self._flags]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        own, flags = super().get_params(ctx), {each.name: each for each in self._flags}
        kinds = {"Arguments": "argument", "Options": "option"}
        groups = {title: [e for e in own if e.param_type_name == kinds[title]] for title in kinds}
        groups |= {title: [flags[name] for name in names] for title, names in self._groups.items()}
        for title, parameters in groups.items():
            if rows := [row for each in parameters if (row := each.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def invoke(self, ctx: Any) -> Any:
        from wardround.cases.read_options import ReadOptions

        ctx.obj = given = {n: _value(e, ctx.params.pop(n)) for n, e in self._declared.items()}
        for each in self.wanted:
            if each.name == "reading":
                given["reading"] = ReadOptions(**{n: given.pop(n) for n in self._names(each)})
        return super().invoke(ctx)


def _listed(parameter: _Parameter) -> list[str]:
    is_listed = get_origin(parameter.annotation) is Annotated
    return get_args(parameter.annotation)[1].split() if is_listed else []


def _with_parameters(function: Any, parameters: list[_Parameter]) -> Any:
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    return function


def _parameter(option: "Option") -> _Parameter:
    from wardround.core.options import PATH, SYSTEM

    kind = get_args(option.kind)[0] if get_origin(option.kind) is Annotated else option.kind
    kind = str if kind in (PATH, SYSTEM) or isinstance(kind, UnionType) else kind
    kind = list[str] if option.many or get_origin(kind) is dict else kind
    metavar = option.metavar or ("SYSTEM" if option.kind == SYSTEM else None)
    flag = typer.Option(option.typed, metavar=metavar, help=option.described)
    default = None if option.default in ((), {}) else option.default
    annotation = Annotated[kind | None, flag]  # type: ignore[valid-type]
    return _Parameter(option.name, _Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _value(option: "Option", typed: Any) -> Any:
    if typed in (None, ()):
        return option.default
    typed = list(typed) if isinstance(typed, tuple) else typed
    return option.parse(typed) if option.parse else typed
