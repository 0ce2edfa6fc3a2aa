"""A pilot's plan, as it was registered, and the events that have come in."""

import hmac
import os
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from wardround.core.errors import InputError, suggestion
from wardround.core.records import Record, digest, now
from wardround.files.row import Row
from wardround.files.table import table_with
from wardround.pilots.events import COLUMNS, Event, event_in
from wardround.store.database import Batch
from wardround.store.store import Store, StorePath

_Text = Annotated[str, Meta(min_length=1)]


class Plan(Record, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(pattern=r"^\w[\w.-]{0,79}$")]
    job: _Text
    system: _Text
    """With its version."""
    study: str | None = None
    subcategory: str | None = None
    is_randomised: bool = field(default=False, name="randomised")
    cluster_by: Literal["patient", "clinician"] = "patient"
    stop_if: tuple[str, ...] = ()
    reporting: dict[str, str] = field(default_factory=dict)


class Registered(Record, frozen=True, tag="pilot"):
    plan: Plan
    at: str


class Token(Record, frozen=True, tag="pilot_token"):
    pilot: str
    digest: str


class Delivery(Record, frozen=True, tag="pilot_events"):
    pilot: str
    at: str
    events: str
    """The digest of its `Events`."""


class Events(Record, frozen=True):
    events: tuple[Event, ...]


class Taken(msgspec.Struct, frozen=True):
    new: int
    changed: int
    unchanged: int
    ignored_columns: list[str]


def pilots_in(store: Store) -> dict[str, list[Registered]]:
    found: dict[str, list[Registered]] = {}
    for each in store.journal.all(Registered):
        found.setdefault(each.plan.name, []).append(each)
    return found


def plans_of(store: Store, name: str) -> list[Registered]:
    if name not in (known := pilots_in(store)):
        hint = suggestion(name, known) or "`wardround pilot register` starts one."
        raise InputError(f"There is no pilot {name!r}. {hint}")
    return known[name]


def pilot_token(name: str, *, store: StorePath = None) -> str:
    """It can send this pilot's events, and nothing else. It voids the one before."""
    with Store(store) as opened:
        plans_of(opened, name)
        opened.journal.add(Token(name, digest((secret := secrets.token_urlsafe(32)).encode())))
    return secret


def is_token(store: Store, name: str, secret: str) -> bool:
    own = [each.digest for each in store.journal.all(Token) if each.pilot == name]
    return bool(own) and hmac.compare_digest(own[-1], digest(secret.encode(errors="replace")))


def events_of(store: Store, name: str) -> dict[str, Event]:
    deliveries = [each.events for each in store.journal.all(Delivery) if each.pilot == name]
    return {e.id: e for own in store.journal.all_kept(deliveries, Events) for e in own.events}


def take_events(store: Store, name: str, rows: Iterable[Row]) -> Taken:
    """All of them or none."""
    plans_of(store, name)
    known = events_of(store, name)
    merged, columns, named = dict(known), set[str](), set[str]()
    for row in rows:
        event = event_in(row, merged)
        if event.id in named and event != merged[event.id]:
            raise row.error("an earlier one here has this id, and differs. Give each its own.")
        merged[event.id] = event
        columns.update(row.values)
        named.add(event.id)
    if news := tuple(merged[each] for each in sorted(named) if merged[each] != known.get(each)):
        kept = store.journal.keep(batch := Batch(), Events(news))
        store.database.write([batch, store.journal.rows_of(Delivery(name, now(), kept))])
    new = len(merged) - len(known)
    return Taken(new, len(news) - new, len(named) - len(news), sorted(columns - set(COLUMNS)))


def add_pilot_events(name: str, file: str | os.PathLike[str], *, store: StorePath = None) -> Taken:
    with Store(store) as opened:
        return take_events(opened, name, table_with(Path(file), "id").rows())
