"""A table of events, joined to the encounters that were scored."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wardround.cases.identifiers import plain_id
from wardround.cases.importer import Source
from wardround.core.errors import InputError, counted, listing, suggestion
from wardround.core.files.cells import Coded
from wardround.core.files.opening import open_table
from wardround.core.files.row import column_name
from wardround.core.files.table import Table
from wardround.stats.bounds import Floats, Integers
from wardround.tracks.risk import sheets
from wardround.tracks.risk.options import OutcomeOptions
from wardround.tracks.risk.sheets import EVENT_TIME, SCORE_TIME, Sheet, Times, places_among

_TYPE = re.compile(r"type|event(?:_?(?:type|name))?")
_VALUE = re.compile(r"(?:event_?)?value|outcome")


class Encounters(NamedTuple):
    ids: list[str]
    column: str | None
    """The column that the ids are from, if there is one."""
    patients: Coded | None
    first_hours: Floats | None
    """The time of each encounter's first score."""


class Outcomes(NamedTuple):
    happened: np.ndarray
    times: Times
    groups: dict[str, Coded]
    """The other columns of a table that has one row for each encounter."""


def read_events(source: Source, encounters: Encounters) -> Outcomes:
    options = source.options.of(OutcomeOptions)
    sheet = Sheet(
        _opened(Path(options.events or "").expanduser(), source, encounters), source.options
    )
    source.other_files.append(sheet.path)
    timed = time_column(sheet, options) or sheet.named(
        lambda e: SCORE_TIME.fullmatch(e) or e == "date"
    )
    times = sheet.times(timed) if timed else Times(np.full(sheet.size, np.nan), "")
    by_encounter, by_patient = _id_columns(sheet.names, encounters)
    cases = _cases_of(sheet.ids(by_encounter), encounters.ids) if by_encounter else None
    is_a_list_of_all = cases is not None and len(np.unique(cases[cases >= 0])) == len(
        encounters.ids
    )
    rows, read = _rows_of_events(sheet, options, times, timed, is_a_list_of_all)
    if cases is not None:
        pairs = cases[rows], rows
        strangers = int((cases[rows] < 0).sum())
    else:
        pairs, strangers = _by_patient(sheet, by_patient or "", rows, times, encounters)
        source.caveats.append("Events were joined by patient: each encounter has the next one.")
    if strangers == len(rows):
        raise InputError(
            f"No event in {sheet.path} is of an encounter in {source.table.path}. Check that "
            f"{by_encounter or by_patient} has the same ids in both."
        )
    if strangers:
        source.caveats.append(
            f"Left out: {counted(strangers, 'event')} of no encounter with a row."
        )
    own, of_rows = (each[pairs[0] >= 0] for each in pairs)
    happened, hours = np.zeros(len(encounters.ids), bool), np.full(len(encounters.ids), np.nan)
    happened[own] = True
    np.fmin.at(hours, own, times.hours[of_rows])
    groups = {}
    if cases is not None and is_a_list_of_all and (cases >= 0).sum() == len(encounters.ids):
        in_order = np.argsort(cases)[(cases < 0).sum() :]
        others = (each for each in sheet.names if each not in (*read, timed, by_encounter))
        groups = {name: sheet.texts(name).take(in_order) for name in others}
    return Outcomes(happened, times._replace(hours=hours), groups)


def time_column(sheet: Sheet, options: OutcomeOptions) -> str | None:
    if not options.event_time:
        return sheet.named(EVENT_TIME.fullmatch)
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


def _cases_of(ids: Coded, known: list[str]) -> Integers:
    return places_among(ids.values, known)[ids.codes]


def _rows_of_events(
    sheet: Sheet, options: OutcomeOptions, times: Times, timed: str | None, is_a_list_of_all: bool
) -> tuple[Integers, list[str | None]]:
    """The rows that record the event, and the columns that say so."""
    typed, valued = sheet.named(_TYPE.fullmatch), sheet.named(_VALUE.fullmatch)
    is_wanted = np.ones(sheet.size, dtype=bool)
    kinds = sheet.texts(typed) if typed else Coded([""], np.zeros(sheet.size, np.int32))
    if (
        not valued
        and typed
        and {e.casefold() for e in kinds.values} <= {*"01yn", "yes", "no", "true", "false"}
    ):
        valued = typed
    elif options.event or len(kinds.values) > 1:
        wanted = [e.casefold() == (options.event or "").casefold() for e in kinds.values]
        if not (options.event and any(wanted)):
            known = (
                listing(sorted(filter(None, kinds.values)), 12) or "none, for it has no type column"
            )
            raise InputError(
                f"{sheet.path} has these types of event: {known}. Name one with --event."
            )
        is_wanted = np.array(wanted)[kinds.codes]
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


def _by_patient(
    sheet: Sheet, column: str, rows: Integers, times: Times, encounters: Encounters
) -> tuple[tuple[Integers, Integers], int]:
    """Each encounter with each later event of its patient, and how many events are of no one."""
    if not (times.kind and encounters.patients and encounters.first_hours is not None):
        raise InputError(
            f"{sheet.path} names patients and not encounters, so both tables need a time. Add "
            "them, or add the encounter's id."
        )
    of_patient: dict[str, list[int]] = {}
    for case, patient in enumerate(encounters.patients.cells()):
        of_patient.setdefault(plain_id(patient), []).append(case)
    found = [of_patient.get(plain_id(each), []) for each in sheet.ids(column).take(rows).cells()]
    cases = np.array([case for own in found for case in own], dtype=np.intp)
    of_rows = np.repeat(rows, list(map(len, found)))
    is_later = times.hours[of_rows] > encounters.first_hours[cases]
    return (cases[is_later], of_rows[is_later]), found.count([])
