"""A sensor's trace in a CSV file, which a case shows as a strip."""

import re

import numpy as np

from wardround.cases import media
from wardround.cases.importer import Source
from wardround.core.errors import InputError, suggestion
from wardround.core.files.opening import open_table
from wardround.core.files.row import Row, column_name
from wardround.core.files.table import Table
from wardround.core.messages import Media

COLUMNS = ("trace_file", "trace_hz", "trace_unit", "trace_channels")
_TIME = re.compile(r"(?:time|t|elapsed_time|seconds)(?:_?[(\[]?(s|sec|ms)[)\]]?)?")
_COUNTERS = ("sample", "sample_#", "index", "n", "")
_MOST_SECONDS, _MOST_CHANNELS = 30, 12


def strips_in(row: Row, source: Source) -> tuple[Media, ...]:
    if not (name := row.text("trace_file")):
        return ()
    if source.options.text_only:
        return (Media("", "image/png"),)  # Left out and counted, like any other image.
    from wardround.core.files import pictures
    from wardround.core.media.strip import strip

    unit = row.required("trace_unit")
    table = open_table(media.located(row, name), is_header=_is_a_header)
    hertz, wanted = number_in(row, "trace_hz"), media.names_in(row, "trace_channels")
    seconds, channels = _read(table, hertz, wanted)
    found, path = media.made(pictures.png(strip(seconds, channels, unit)), "image/png")
    source.media[found.digest] = path
    return (found,)


def number_in(row: Row, column: str) -> float | None:
    if not (text := row.text(column)):
        return None
    if not re.fullmatch(r"[+-]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][+-]?\d\d?)?", text):
        raise row.error(f"{column} is not a plain number. Correct it.")
    return float(text.replace(",", "."))


def _is_a_header(table: Table) -> bool:
    cells = [str(each) for each in table.first().values() if each not in (None, "")]
    has_names = all(re.search(r"[^\W\d]|^$", each) for each in table.headers)
    are_numbers = all(re.fullmatch(r"[-+.\d]+(?:,\d+)?(?:[eE].*)?", e.strip()) for e in cells)
    return has_names and bool(cells) and are_numbers


def _read(
    table: Table, hertz: float | None, wanted: list[str]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """An empty cell is a gap in the trace, and never a zero."""
    names = {column_name(each): each.strip("' ") for each in table.headers}
    if not _is_a_header(table):
        raise InputError(f"{table.path} needs a row of channels' names, and then numbers.")
    rows = [[number_in(row, column) for column in names] for row in table.rows()]
    values = dict(zip(names, np.array(rows, dtype=float).T, strict=True))
    clock = next(filter(None, map(_TIME.fullmatch, names)), None)
    times = values.pop(clock[0]) if clock else None
    if clock and times is not None and (clock[1] or clock[0] == "seconds" or not hertz):
        seconds = (times - times[0]) / (1000 if clock[1] == "ms" else 1)
    elif hertz and hertz > 0:
        seconds = np.arange(len(rows)) / hertz
    else:
        raise InputError(f"{table.path} has no time column, so its case needs trace_hz. Give it.")
    channels = {
        names[c]: v for c, v in values.items() if c not in _COUNTERS and np.isfinite(v).any()
    }
    for name in set(wanted) - set(channels):
        raise InputError(f"{table.path} has no channel {name!r}. {suggestion(name, channels)}")
    channels = {name: channels[name] for name in wanted or channels}
    if len(seconds) < 2 or not (np.diff(seconds) > 0).all() or not channels:
        raise InputError(f"{table.path} needs a channel, and times that rise from row to row.")
    if seconds[-1] > _MOST_SECONDS or len(channels) > _MOST_CHANNELS:
        raise InputError(
            f"{table.path} is over {_MOST_SECONDS} seconds or {_MOST_CHANNELS} channels. Cut it, "
            "or head a column of milliseconds time_ms."
        )
    return seconds, channels
