"""A table of events, joined to the encounters that were scored."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wardround.cases.identifiers import is_named_as_an_id, plain_id
from wardround.cases.importer import Source
from wardround.cases.packed import Series
from wardround.core.errors import InputError, counted, listing, suggestion
from wardround.core.files.cells import Coded
from wardround.core.files.opening import open_table
from wardround.core.files.row import column_name
from wardround.core.files.table import Table
from wardround.stats.bounds import Integers
from wardround.tracks.risk import sheets
from wardround.tracks.risk.keys import AT
from wardround.tracks.risk.options import OutcomeOptions
from wardround.tracks.risk.sheets import EVENT_TIME, SCORE_TIME, Sheet, Times, places_among

_TYPE = re.compile(
    r"(?:\w*_)?event(?:_?(?:type|name|desc(?:ription)?|code|cd|category|title|disp(?:lay)?))*"
    r"|type|description"
)
_EVENT_OR_ANY_TIME = re.compile(f"{SCORE_TIME.pattern}|date")
_YES_OR_NO = {*"01yn", "yes", "no", "true", "false"}
_MORE_THAN_CHANCE = 0.12
"""Of events that are charted on the hour, a third of this share is at midnight."""
_EVERY_TYPE = "all"
_NAME_IT = "Name one with --event-time."
_VALUE = re.compile(r"(?:event_?)?value|outcome")


class Encounters(NamedTuple):
    ids: list[str]
    column: str | None
    """The column that the ids are from, if there is one."""
    patients: Coded | None
    series: Series
    """Their rows, with the times of those if they have any."""


class Outcomes(NamedTuple):
    happened: np.ndarray
    times: Times
    groups: dict[str, Coded]
    """The other columns of a table that has one row for each encounter."""
    by_patient: bool = False
    unscored: Mapping[str, str] = {}
    """The patient, if known, of each further encounter. Their outcomes follow the others'."""


def read_events(source: Source, encounters: Encounters) -> Outcomes:
    options, size = source.options.of(OutcomeOptions), len(encounters.ids)
    sheet = Sheet(
        _opened(Path(options.events or "").expanduser(), source, encounters), source.options
    )
    source.other_files.append(sheet.path)
    by_encounter, by_patient = _id_columns(sheet.names, encounters)
    ids = sheet.ids(by_encounter or by_patient or "")
    cases = places_among(ids.values, encounters.ids)[ids.codes] if by_encounter else None
    is_a_list_of_all = cases is not None and len(np.unique(cases[cases >= 0])) == size
    timed = time_column(sheet, options) or sheet.time_column(
        _EVENT_OR_ANY_TIME, not is_a_list_of_all, _NAME_IT
    )
    times = sheet.times(timed) if timed else Times(np.full(sheet.size, np.nan), "")
    rows, read = _rows_of_events(options, sheet, times, timed, is_a_list_of_all)
    if cases is not None:
        own, of_rows, strangers = cases[rows], rows, rows[cases[rows] < 0]
        own, of_rows = own[own >= 0], of_rows[own >= 0]
    else:
        own, of_rows, strangers = _by_patient(sheet, ids, rows, times, encounters)
        if options.window is None:
            raise InputError(
                f"{sheet.path} names patients and not encounters, so an event years later would "
                "count. Say how soon it must follow a score, as in --window 30d."
            )
        source.caveats.append("Events were joined by patient: each encounter has the next one.")
    if len(strangers) == len(rows):
        raise InputError(
            f"No event in {sheet.path} is of an encounter in {source.table.path}. Check that "
            f"{by_encounter or by_patient} has the same ids in both."
        )
    times = placed_in_their_days(times, options, encounters.series, own, of_rows)
    if cases is None:
        first_hours = encounters.series.columns[AT][encounters.series.starts]
        is_later = times.hours[of_rows] > first_hours[own]
        own, of_rows = own[is_later], of_rows[is_later]
    groups, unscored = {}, {}
    if cases is not None and is_a_list_of_all and (cases >= 0).sum() == size:
        in_order = np.argsort(cases)[(cases < 0).sum() :]
        others = (each for each in sheet.names if each not in (*read, timed, by_encounter))
        groups = {name: sheet.texts(name).take(in_order) for name in others}
    if _are_counted(source, sheet, strangers, len(rows)):
        further, patient = ids.take(strangers), sheets.patient_column(sheet.names)
        patients = sheet.texts(patient).take(strangers) if patient else further
        known = dict(zip(further.cells(), patients.cells(), strict=True))
        unscored = {each: known[each] for each in further.values}
        own, of_rows = np.append(own, size + further.codes), np.append(of_rows, strangers)
    hours = np.full(size + len(unscored), np.nan)
    np.fmin.at(hours, own, times.hours[of_rows])
    happened = np.bincount(own, minlength=len(hours)) > 0
    return Outcomes(happened, times._replace(hours=hours), groups, cases is None, unscored)


def _are_counted(source: Source, sheet: Sheet, strangers: Integers, events: int) -> bool:
    """Events that no row of scores is for may be the very ones that the system misses."""
    choice = source.options.of(OutcomeOptions).unscored
    if strangers.size and not choice:
        raise sheet.error(
            int(strangers[0]),
            f"{source.table.path} has no row for this event, nor for {len(strangers):,} of the "
            f"{events:,} in all. If the system should have scored those patients, pass --unscored "
            "count. If they are outside its cohort, pass --unscored ignore.",
        )
    if strangers.size and choice == "ignore":
        said = counted(len(strangers), "event")
        source.caveats.append(f"Left out, as outside the cohort: {said} with no row of scores.")
    return bool(strangers.size) and choice == "count"


def placed_in_their_days(
    times: Times, options: OutcomeOptions, series: Series, cases: Integers, rows: Integers
) -> Times:
    """With a date alone on either side, that day's scores may precede an event or follow it.

    `rows` are the places in `times` of the events of `cases`.
    """
    if times.kind != "dates" or AT not in series.columns:
        return times
    days, is_a_day = times.hours // 24 * 24, times.hours % 24 == 0
    midnights, known = is_a_day[rows].sum(), (~np.isnan(times.hours[rows])).sum()
    is_a_day &= midnights == known or midnights >= max(3, _MORE_THAN_CHANCE * known)
    is_vague = is_a_day | Times(series.columns[AT], "dates").are_days
    if options.same_day == "after":
        return times._replace(hours=np.where(is_vague, days, times.hours))
    if options.same_day == "before":
        return times._replace(hours=np.where(is_a_day, days + 24 - 1 / 3600, times.hours))
    own = series.take(cases)
    if (
        same := own.columns[AT] // 24 * 24 == np.where(is_vague, days, np.nan)[rows][own.cases]
    ).any():
        raise InputError(
            f"Some times are dates alone, so {counted(int(same.sum()), 'score')} on an event's own "
            "day could have come before it or after. Give the times. Or else pass --same-day "
            "after to leave such scores out, or --same-day before, which may flatter."
        )
    return times


def time_column(sheet: Sheet, options: OutcomeOptions) -> str | None:
    if not options.event_time:
        return sheet.time_column(EVENT_TIME, False, _NAME_IT)
    if (name := column_name(options.event_time)) not in sheet.names:
        raise InputError(f"{sheet.path} has no column {name!r}. {suggestion(name, sheet.names)}")
    return name


def _opened(path: Path, source: Source, encounters: Encounters) -> Table:
    """The ids may have the header that they have beside the scores, whatever it was mapped to."""
    mapped = {column_name(theirs): ours for ours, theirs in source.options.columns.items()}
    mapped = {theirs: ours for theirs, ours in mapped.items() if ours in ("id", "patient_id")}

    def has_ids(table: Table) -> bool:
        return any(_id_columns([mapped.get(each, each) for each in table.columns], encounters))

    table = open_table(path, is_header=has_ids, is_large=has_ids)
    if not has_ids(table):
        raise InputError(
            f"{path} shares no column of encounter or patient ids with {source.table.path} (it "
            f"has: {listing(table.headers, 12)}). Give both an id column."
        )
    if not (rename := {ours: theirs for theirs, ours in mapped.items() if theirs in table.columns}):
        return table
    return open_table(path, is_header=has_ids, rename=rename, is_large=has_ids)


def _id_columns(names: list[str], encounters: Encounters) -> tuple[str | None, str | None]:
    """The columns by which events could be joined: of encounters, and of patients."""
    own = encounters.column
    by_encounter = own if own in names else sheets.encounter_column(sorted(names))
    if not by_encounter and "id" in names and not sheets.patient_column(names):
        by_encounter = "id"
    by_patient = sheets.patient_column(sorted(names)) if encounters.patients else None
    return by_encounter if own else None, by_patient


def _rows_of_events(
    options: OutcomeOptions, sheet: Sheet, times: Times, timed: str | None, is_a_list_of_all: bool
) -> tuple[Integers, list[str | None]]:
    """The rows that record the event, and the columns that say so."""
    named, valued = options.event, sheet.named(_VALUE.fullmatch)
    kinds = [each for each in sheet.names if _TYPE.fullmatch(each)]
    typed = max(kinds, key=lambda each: len(sheet.texts(each).values), default=None)
    is_wanted = np.ones(sheet.size, dtype=bool)
    if not (typed or valued or is_a_list_of_all):
        others = (e for e in sheet.names if e != timed and _may_be_a_type(e, sheet))
        typed = next(others, None)
    if typed and not valued and {e.casefold() for e in sheet.texts(typed).values} <= _YES_OR_NO:
        valued = typed
    elif named != _EVERY_TYPE and (named or (typed and len(sheet.texts(typed).values) > 1)):
        typed, is_wanted = _of_the_type(sheet, named or "", typed)
    if valued:
        is_wanted &= sheet.outcomes(valued, is_wanted)
    elif timed and is_a_list_of_all:
        is_wanted &= ~np.isnan(times.hours)
    for row in np.flatnonzero(is_wanted & np.isnan(times.hours))[: bool(timed)]:
        raise sheet.error(
            row, f"{timed} is empty. Give the event's time, or a value column with 0."
        )
    if not is_wanted.any():
        raise InputError(f"{sheet.path} records no event. Check the file.")
    return np.flatnonzero(is_wanted), [typed, valued]


def _of_the_type(sheet: Sheet, named: str, likeliest: str | None) -> tuple[str, np.ndarray]:
    """The column that has the named types, whatever its header, and the rows with one of them."""
    for wanted in ({named.casefold()}, {each.strip().casefold() for each in named.split(",")}):
        for column in filter(None, [likeliest, *sheet.names] if named else ()):
            own = sheet.texts(column)
            if wanted <= {*(folded := [each.casefold() for each in own.values])}:
                return column, np.array([each in wanted for each in folded])[own.codes]
    if not likeliest:
        raise InputError(f"No column of {sheet.path} has the type {named!r}. Correct --event.")
    known = listing(sorted(filter(None, sheet.texts(likeliest).values)), 12)
    raise InputError(
        f"{sheet.path} has in {likeliest} these types of event: {known}. Name one with --event, or "
        f"pass --event {_EVERY_TYPE} if every row is the event."
    )


def _may_be_a_type(name: str, sheet: Sheet) -> bool:
    """Whether a column has a few different words, which may say what happened."""
    values = sheet.texts(name).values
    is_in_words = all(re.match(r"[^\W\d]{2}|$", each) for each in values[:50])
    return (
        1 < len(values) <= max(2, sheet.size // 2) and is_in_words and not is_named_as_an_id(name)
    )


def _by_patient(
    sheet: Sheet, ids: Coded, rows: Integers, times: Times, encounters: Encounters
) -> tuple[Integers, Integers, Integers]:
    """Each encounter beside each row of its patient's events, and the rows that are no one's."""
    if not (times.kind and encounters.patients and AT in encounters.series.columns):
        raise InputError(
            f"{sheet.path} names patients and not encounters, so both tables need a time. Add "
            "them, or name the encounter's column in both with --map id=HEADER."
        )
    of_patient: dict[str, list[int]] = {}
    for case, patient in enumerate(encounters.patients.cells()):
        of_patient.setdefault(plain_id(patient), []).append(case)
    found = [of_patient.get(plain_id(each), []) for each in ids.take(rows).cells()]
    cases = np.array([case for own in found for case in own], dtype=np.intp)
    sizes = np.array(list(map(len, found)))
    return cases, np.repeat(rows, sizes), rows[sizes == 0]
