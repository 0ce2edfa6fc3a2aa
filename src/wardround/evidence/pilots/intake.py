"""Taking in a pilot's events, correcting them and withdrawing them. Nothing is overwritten."""

import getpass
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from wardround.cases.identifiers import plain_id
from wardround.core.errors import InputError, counted, listing, suggestion
from wardround.core.files.opening import table_with
from wardround.core.files.row import Row, column_name
from wardround.core.records import digest, now
from wardround.evidence.pilots import events
from wardround.evidence.pilots.events import COLUMNS, PilotEvent, Revision
from wardround.evidence.pilots.history import EventChange, Version, changes_in
from wardround.evidence.pilots.registry import Delivery, Events, plans_of, versions_of
from wardround.evidence.pilots.stops import rows_of_stops
from wardround.store.database import Batch
from wardround.store.erasures import event_mark, is_marked, is_of, long_id_mark
from wardround.store.store import Store, StorePath
from wardround.store.vaults import Erasure

_log = logging.getLogger("wardround")
_WAIT_SECONDS = 30
_LONGEST_REASON = 1000


class Intake(msgspec.Struct, frozen=True):
    new: int
    changed: int
    unchanged: int
    ignored_columns: list[str]
    out_of_date: list[str]
    """The ids of unchanged events that were sent as they were before a correction or withdrawal."""
    erased: int = 0
    """The number of rows that were left out because their patient was erased."""


class _Request(Row):
    """Values that come from no file."""

    @property
    def place(self) -> str:
        return "The correction"


def add_pilot_events(name: str, file: str | os.PathLike[str], *, store: StorePath = None) -> Intake:
    """Add a sheet's events. A row with a known id may only fill blanks or worsen an outcome."""
    with Store(store) as opened:
        return take_events(opened, name, table_with(Path(file), "id").rows())


def correct_pilot_event(
    name: str,
    event: str | int,
    values: Mapping[str, object],
    *,
    reason: str,
    by: str | None = None,
    store: StorePath = None,
) -> EventChange:
    """Set any fields of an event. `None` or "" makes one unknown. It reinstates a withdrawn one."""
    with Store(store) as opened:
        return correct(opened, name, event, values, reason, by or _user())


def withdraw_pilot_event(
    name: str, event: str | int, *, reason: str, by: str | None = None, store: StorePath = None
) -> EventChange:
    """Take an event out of every figure. It stays in the history, and any Stop stays too."""
    with Store(store) as opened:
        return withdraw(opened, name, event, reason, by or _user())


def take_events(store: Store, name: str, rows: Iterable[Row]) -> Intake:
    """Store the events of all the rows, or of none if any row is refused."""
    with _locked(store, name) as versions:
        known = {each.event.id: each.event for each in versions}
        past = defaultdict[str, list[PilotEvent]](list)
        for each in versions:
            past[each.sent_as].append(each.event)
        spelt = {plain_id(each): each for each in known}
        erasures, erased = store.journal.all(Erasure), 0
        sent: dict[str, PilotEvent] = {}
        ignored, out_of_date = set[str](), set[str]()
        for row in rows:
            own, values = events.id_in(row), events.values_in(row)
            own = own if own in known else spelt.setdefault(plain_id(own), own)
            ids = events.patient_ids(row)
            ignored.update(row.values.keys() - {*COLUMNS, *events.patient_columns(row)})
            current = sent.get(own) or known.get(own) or PilotEvent(own)
            mark = event_mark(name, own, values.get("patient_id") or values.get("at", ""))
            if _names_the_erased(erasures, ids.values()) or (
                not current.at and is_marked(erasures, mark)
            ):
                erased += 1
                continue
            if _says_the_same(current, values) and current.at and not current.is_withdrawn:
                event = _with_ids(current, ids)
            elif any(_is_resent(each, values) for each in past[own]):
                event = current
                out_of_date.add(own)
            elif own in sent:
                raise row.error("an earlier one here has this id, and differs. Give each its own.")
            else:
                event = _with_ids(_followed_up(name, row, current, values, past[own]), ids)
            sent[own] = event
        news = [sent[own] for own in sorted(sent) if sent[own] != known.get(own)]
        _deliver(store, name, versions, news)
    if erased:
        _log.warning("Left out %s of patients who were erased here.", counted(erased, "row"))
    new, unchanged = len(sent.keys() - known), len(sent) - len(news)
    return Intake(new, len(news) - new, unchanged, sorted(ignored), sorted(out_of_date), erased)


def correct(
    store: Store, name: str, event: str | int, values: Mapping[str, object], reason: str, by: str
) -> EventChange:
    row = _Request(Path(), "", 0, {column_name(n): value for n, value in values.items()})
    for field in row.values.keys() - COLUMNS[1:]:
        hint = suggestion(field, COLUMNS[1:])
        raise InputError(f"An event has no field {field[:60]!r} that can be corrected. {hint}")
    with _locked(store, name) as versions:
        old = _latest(versions, name, event)
        new = events.with_values(row, old, dict.fromkeys(row.values) | events.values_in(row))
        if new.patient_id != old.patient_id:
            if _names_the_erased(store.journal.all(Erasure), filter(None, [new.patient_id])):
                raise InputError("That patient was erased here. Withdraw the event instead.")
            new = replace(new, other_ids={})
        if not (events.differing(old, new) or old.is_withdrawn):
            raise InputError(f"That changes nothing in the event {old.id}. Give a new value.")
        return _revise(store, name, versions, new, Revision(reason.strip(), by))


def withdraw(store: Store, name: str, event: str | int, reason: str, by: str) -> EventChange:
    with _locked(store, name) as versions:
        if (old := _latest(versions, name, event)).is_withdrawn:
            raise InputError(f"The event {old.id} is withdrawn already.")
        return _revise(store, name, versions, old, Revision(reason.strip(), by, withdraws=True))


@contextmanager
def _locked(store: Store, name: str) -> Iterator[list[Version]]:
    """The pilot's events, under a lock so that nobody else can add to them."""
    plans_of(store, name)
    busy = f"Other events are being added to {name}. Send these again. Nothing was stored."
    with store.database.lock(f"pilot-{digest(name.encode())[:16]}", _WAIT_SECONDS, busy):
        yield versions_of(store, name)


def _names_the_erased(erasures: Sequence[Erasure], ids: Iterable[str]) -> bool:
    return bool(erasures) and any(
        any(is_of(each, name) for each in erasures) or is_marked(erasures, long_id_mark(name))
        for name in ids
    )


def _with_ids(event: PilotEvent, ids: Mapping[str, str]) -> PilotEvent:
    had = {plain_id(each) for each in (event.patient_id or "", *event.other_ids.values())}
    more = {column: each for column, each in ids.items() if plain_id(each) not in had}
    if (every := more | event.other_ids) == event.other_ids:
        return event
    return replace(event, other_ids=every, revision=None)


def _says_the_same(event: PilotEvent, values: Mapping[str, Any]) -> bool:
    return all(events.is_same(event, name, value) for name, value in values.items())


def _is_resent(version: PilotEvent, values: Mapping[str, Any]) -> bool:
    """Whether a row repeats a whole version. A partial row may be news with an old value."""
    filled = {name for name in COLUMNS[1:] if getattr(version, name) is not None}
    return filled <= values.keys() and _says_the_same(version, values)


def _undone(event: PilotEvent, values: Mapping[str, Any], past: Sequence[PilotEvent]) -> list[str]:
    """The fields to which `values` would bring back what a correction replaced."""
    return [
        name
        for name, value in values.items()
        if not events.is_same(event, name, value)
        and any(
            new.revision and events.is_same(old, name, value) and name in events.differing(old, new)
            for old, new in pairwise(past)
        )
    ]


def _followed_up(
    pilot: str, row: Row, event: PilotEvent, values: Mapping[str, Any], past: Sequence[PilotEvent]
) -> PilotEvent:
    how = f"`wardround pilot correct {pilot} ID FIELD=VALUE --reason TEXT`. Nothing was stored."
    if fields := events.contradicted(event, values):
        raise row.error(
            f"the pilot already has an event with this id, and with another {listing(fields)}. "
            "If this is a new event, give it an id that no earlier sheet used, as by putting its "
            f"date in front. If the stored one is wrong, correct it with {how}"
        )
    if event.is_withdrawn:
        raise row.error(
            "the event with this id was withdrawn. If this is a new event, give it another id. "
            f"Otherwise reinstate it with {how}"
        )
    if fields := _undone(event, values, past):
        raise row.error(
            f"this would undo a correction of the event's {listing(fields)}. If the row is out of "
            f"date, mend or remove it. If it is right, correct the event again with {how}"
        )
    news = {name: each for name, each in values.items() if not events.is_same(event, name, each)}
    return events.with_values(row, event, news)


def _latest(versions: Sequence[Version], pilot: str, event: str | int) -> PilotEvent:
    for spelt in (str, plain_id):
        for each in reversed(versions):
            if spelt(each.event.id) == spelt(str(event).strip()):
                return each.event
    raise InputError(
        f"{pilot} has no event {str(event)[:60]!r}. `wardround pilot report {pilot} -o "
        "events.csv` lists its events."
    )


def _revise(
    store: Store, name: str, versions: Sequence[Version], event: PilotEvent, revision: Revision
) -> EventChange:
    if not 0 < len(revision.reason) <= _LONGEST_REASON:
        raise InputError(
            f"Give a reason, of at most {_LONGEST_REASON:,} characters. It is kept with the event."
        )
    after = _deliver(store, name, versions, [replace(event, revision=revision)])
    return [*changes_in(each for each in after if each.event.id == event.id)][-1]


def _deliver(
    store: Store, name: str, versions: Sequence[Version], news: Sequence[PilotEvent]
) -> list[Version]:
    """Store the events, and any Stops that they cause, in one transaction."""
    if earlier := rows_of_stops(store, name, versions):
        store.database.write(earlier)
    at, number = now(), versions[-1].delivery + 1 if versions else 0
    after = [*versions, *(Version(number, at, True, each) for each in news)]
    if news:
        kept = store.journal.keep(batch := Batch(), Events(tuple(news)))
        delivery = store.journal.rows_of(Delivery(name, at, kept, is_checked=True))
        store.database.write([batch, delivery, *rows_of_stops(store, name, after)])
    return after


def _user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"
