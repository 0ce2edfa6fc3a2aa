"""A cohort: a table of encounters with their scores, and with outcomes in it or beside it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from wardround.cases.identifiers import is_named_as_an_id
from wardround.cases.importer import Importer, Source
from wardround.cases.packed import Pack, PackedEntries, Series
from wardround.cases.read_options import ReadOptions
from wardround.core.case import Preset
from wardround.core.errors import InputError, counted
from wardround.core.files import limits
from wardround.core.files.cells import Coded
from wardround.core.files.table import Table
from wardround.core.records import canonical
from wardround.grading.keys.key import AnswerKey
from wardround.stats.bounds import Floats, Integers
from wardround.tracks.risk import events, sheets
from wardround.tracks.risk.events import Encounters, Outcomes
from wardround.tracks.risk.joining import TOLERANCE
from wardround.tracks.risk.keys import AT, OutcomeKey
from wardround.tracks.risk.options import OutcomeOptions
from wardround.tracks.risk.sheets import EVENT_TIME, SCORE_TIME, NotANumber, Sheet, Times

TRACK = "risk-scores"
_NAME_THE_ID = "--map id=HEADER names that column."
_ALWAYS_GROUPS = ("age", "date", "site", "split")


class _Rows(NamedTuple):
    """A sheet's rows, by encounter and then by time."""

    order: Integers
    series: Series
    times: Times | None

    @property
    def firsts(self) -> Integers:
        return self.order[self.series.starts]

    def changes(self, values: np.ndarray) -> np.ndarray:
        """Whether each row, in order, differs from the first of its encounter."""
        return np.asarray(values[self.order] != np.repeat(values[self.firsts], self.series.sizes))


def _claims(table: Table, options: ReadOptions) -> bool:
    own = options.of(OutcomeOptions)
    if table.has("question") and "outcome" not in options.columns:
        return False
    has_ids = table.has("id") or sheets.encounter_column(sorted(table.columns))
    has_ids = has_ids or sheets.patient_column(sorted(table.columns))
    is_timed = own.events or own.event_time or any(map(EVENT_TIME.fullmatch, table.columns))
    return len(table.headers) > 1 and bool(table.has("outcome") or (has_ids and is_timed))


def _read(source: Source) -> PackedEntries:
    options, sheet = source.options.of(OutcomeOptions), Sheet(source.table, source.options)
    patient, timed = sheets.patient_column(sheet.names), _time_column(sheet, options)
    column = _encounter_column(source, sheet, patient, timed)
    ids = sheet.ids(column) if column else None
    rows = _in_order(source, sheet, ids, timed)
    patients = _patients(sheet, patient, rows) if patient else None
    names = ids.values if ids else [f"row-{at + 1}" for at in range(sheet.size)]
    read = {column, patient, timed, "question"}
    if options.events and "outcome" in sheet.names:
        raise InputError(f"{sheet.path} has an outcome column. Remove that, or leave --events out.")
    if options.events:
        encounters = Encounters(names, column, patients, rows.series)
        found, labels = events.read_events(source, encounters), None
    else:
        read |= {"outcome", event_timed := events.time_column(sheet, options)}
        found, labels = _own_outcomes(source, sheet, rows, event_timed)
    strata, series, faults = _other_columns(sheet, rows, [e for e in sheet.names if e not in read])
    strata = {n: e for n, e in (found.groups | strata).items() if n != patient and any(e.values)}
    lineage = {
        n: _folded(e) for n, e in (("patient", patients), ("split", strata.get("split"))) if e
    }
    lineage |= {"site": strata["site"]} if "site" in strata else {}
    if not patient:
        source.caveats.append("No column names the patient, so no two encounters share one.")
    pack = Pack(TRACK, names, lineage, strata, series, faults, id_column=column or "")
    pack = _with_the_unscored(pack, found.unscored) if found.unscored else pack
    return PackedEntries(pack, _keys(source, rows._replace(series=pack.series), found, labels))


def _time_column(sheet: Sheet, options: OutcomeOptions) -> str | None:
    if "time" in sheet.names:
        return "time"
    return sheet.time_column(SCORE_TIME, bool(options.events), "Name one with --map time=HEADER.")


def _with_the_unscored(pack: Pack, patients: Mapping[str, str]) -> Pack:
    """Each further encounter gets one blank row."""
    more = len(patients)

    def longer(column: Coded, cells: Iterable[str] = [""] * more) -> Coded:
        return Coded.of([*column.cells(), *cells])

    lineage = {name: longer(each) for name, each in pack.lineage.items()}
    if "patient" in lineage:
        lineage["patient"] = longer(pack.lineage["patient"], map(str.casefold, patients.values()))
    columns = {n: np.append(e, np.full(more, np.nan)) for n, e in pack.series.columns.items()}
    return replace(
        pack,
        ids=[*pack.ids, *patients],
        lineage=lineage,
        strata={name: longer(each) for name, each in pack.strata.items()},
        series=Series(np.append(pack.series.sizes, np.ones(more, np.intp)), columns),
    )


def _encounter_column(
    source: Source, sheet: Sheet, patient: str | None, timed: str | None
) -> str | None:
    """Beside an encounter's column, `id` may only number the rows."""
    visit, is_mapped = sheets.encounter_column(sheet.names), "id" in source.options.columns
    has_other_rows = timed or source.options.of(OutcomeOptions).events
    if "id" in sheet.names and (is_mapped or not (visit and has_other_rows)):
        return "id"
    if not visit:
        taken = "each patient's rows are one" if patient and timed else "each row is one"
        source.caveats.append(f"No column names the encounter, so {taken}. {_NAME_THE_ID}")
    return visit or (patient if timed else None)


def _in_order(source: Source, sheet: Sheet, ids: Coded | None, timed: str | None) -> _Rows:
    cases, times = (
        ids.codes if ids else np.arange(sheet.size),
        sheet.times(timed) if timed else None,
    )
    for row in np.flatnonzero(np.isnan(times.hours))[:1] if times else ():
        raise sheet.error(row, f"{timed} is empty. Give the score's time, or remove the row.")
    order = np.lexsort((times.hours, cases)) if times else np.argsort(cases, kind="stable")
    if (copies := _copies(sheet, order, cases[order], times)).size:
        order = np.delete(order, copies)
        source.caveats.append(
            f"Left out: {counted(len(copies), 'exact copy', 'exact copies')} of a row."
        )
    sizes = np.bincount(cases[order])
    return _Rows(order, Series(sizes, {AT: times.hours[order]} if times else {}), times)


def _copies(sheet: Sheet, order: Integers, cases: np.ndarray, times: Times | None) -> Integers:
    """The places in `order` of rows that repeat the one before, as a join in SQL leaves them."""
    is_alike = np.diff(cases) == 0
    places = np.flatnonzero(is_alike & (np.diff(times.hours[order]) == 0) if times else is_alike)
    for name in sheet.names:
        if places.size:
            codes = sheet.texts(name).codes
            places = places[codes[order[places]] == codes[order[places + 1]]]
    return places + 1


def _patients(sheet: Sheet, column: str, rows: _Rows) -> Coded:
    own = _folded(sheet.texts(column))
    for row in rows.order[rows.changes(own.codes)][:1]:
        raise sheet.error(row, f"{column} is not that of the encounter's other rows. Correct it.")
    return own.take(rows.firsts)


def _folded(column: Coded) -> Coded:
    folded = list(map(str.casefold, column.values))
    return column if folded == column.values else column.mapped(folded)


def _own_outcomes(
    source: Source, sheet: Sheet, rows: _Rows, timed: str | None
) -> tuple[Outcomes, np.ndarray | None]:
    """The outcomes in the table itself, and each row's own if the table is to be read so."""
    size, cases = len(rows.series.sizes), rows.series.cases
    times = sheet.times(timed) if timed else Times(np.full(sheet.size, np.nan), "")
    hours, options = np.full(size, np.nan), source.options.of(OutcomeOptions)
    np.fmin.at(hours, cases, times.hours[rows.order])
    every = np.arange(size)
    times = events.placed_in_their_days(
        Times(hours, times.kind), options, rows.series, every, every
    )
    hours = times.hours.copy()
    if "outcome" not in sheet.names:
        return Outcomes(~np.isnan(hours), times._replace(hours=hours), {}), None
    outcomes = sheet.outcomes("outcome")
    happened = np.bincount(cases, outcomes[rows.order], size) > 0
    for row in rows.firsts[~happened & ~np.isnan(hours)][:1]:
        raise sheet.error(row, f"outcome is no, yet {timed} has a time. Correct one of the two.")
    per, found = (
        source.options.of(OutcomeOptions).per,
        Outcomes(happened, times._replace(hours=hours), {}),
    )
    if timed or not rows.changes(outcomes).any():
        return found, None
    if per == "encounter" and rows.times:
        np.fmin.at(hours, cases, np.where(outcomes, rows.times.hours, np.nan)[rows.order])
        return found._replace(times=Times(hours, rows.times.kind)), None
    if per == "prediction":
        return found, outcomes[rows.order]
    raise sheet.error(
        rows.order[rows.changes(outcomes)][0],
        "outcome changes within the encounter. With --per prediction, each score is held against "
        "its own row's outcome. With --per encounter and a time column, the first yes is the time "
        "of the event, and scores from then on are left out.",
    )


def _other_columns(
    sheet: Sheet, rows: _Rows, names: list[str]
) -> tuple[dict[str, Coded], Series, dict[str, str]]:
    """Fractions, and numbers that change within an encounter, are a series. The rest are groups."""
    strata, numbers, faults = {}, dict(rows.series.columns), dict[str, str]()
    has_repeats = len(rows.order) > len(rows.series.sizes)
    for name in names:
        changes = has_repeats and bool(rows.changes(sheet.texts(name).codes).any())
        try:
            is_a_group = name in (*_ALWAYS_GROUPS, AT) or is_named_as_an_id(name)
            found = None if is_a_group else sheet.numbers(name)
        except NotANumber as fault:
            found = None
            faults |= {name: f"in {sheet.place(fault.place)} it {fault.cause}"} if changes else {}
        if found is not None and (changes or (found % 1 > 0).any()):
            numbers[name] = found[rows.order]
        else:
            strata[name] = sheet.texts(name).take(rows.firsts)
        if len(numbers) * sheet.size > limits.SCORE_NUMBERS:
            raise InputError(
                f"{sheet.path} has more than the limit of {limits.SCORE_NUMBERS:,} numbers. Remove "
                "the columns that are neither scores nor groups."
            )
    return strata, rows.series._replace(columns=numbers), faults


def _keys(source: Source, rows: _Rows, found: Outcomes, labels: np.ndarray | None) -> Coded:
    options, kind = source.options.of(OutcomeOptions), rows.times.kind if rows.times else ""
    sheets.check_alike(kind, found.times.kind)
    happened, hours, window = found.happened, found.times.hours, options.window_hours
    if window and not found.times.kind:
        raise InputError("--window needs the time of each event. Add an event_time column.")
    # A stay that is scored again and again has missed its event if the scores stop short of it.
    is_watched = np.median(rows.series.sizes) > 1 and not found.by_patient
    if (
        window
        and rows.times
        and not is_watched
        and (late := _too_late(rows.series, hours, window)).any()
    ):
        happened, hours = happened & ~late, np.where(late, np.nan, hours)
        said = counted(int(late.sum()), "event comes", "events come")
        source.caveats.append(f"{said} later than the window after every score, and count as none.")
    if not happened.any() or (happened.all() and labels is None):
        which = "Every encounter has" if happened.any() else "No encounter has"
        source.caveats.append(f"{which} the event, so most figures are undefined.")
    marks = "" if labels is None else (labels + ord("0")).astype(np.uint8).tobytes().decode()
    ends = zip(rows.series.starts.tolist(), np.cumsum(rows.series.sizes).tolist(), strict=True)
    texts = [marks[start:end] for start, end in ends] if marks else [""] * len(happened)
    moments = np.where(np.isnan(hours), None, hours).tolist()  # type: ignore[call-overload]
    distinct = Coded.of(list(zip(happened.tolist(), moments, texts, strict=True)))
    how = kind or found.times.kind, window, options.per == "prediction"
    keys = (AnswerKey(OutcomeKey(yes, at, *how, own)) for yes, at, own in distinct.values)
    return distinct._replace(values=[canonical(each).decode() for each in keys])


def _too_late(series: Series, events_at: Floats, window: float) -> np.ndarray:
    last = series.columns[AT][np.cumsum(series.sizes) - 1]
    return np.asarray(events_at - last > window + TOLERANCE)


IMPORTER = Importer(
    Preset("Own cohort", grader=TRACK, environment=TRACK),
    lambda _: False,
    _read,
    claims=_claims,
    is_large=True,
)
