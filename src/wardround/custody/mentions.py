"""The journal's records, as they are without one patient's cases and events."""

from collections.abc import Mapping, Sequence
from typing import get_args

import msgspec
import sqlalchemy as sql
from msgspec.structs import replace

from wardround.core.records import canonical, digest
from wardround.core.run import Run
from wardround.pilots.registry import Delivery, Events
from wardround.review.keys import Flag, Ruling
from wardround.review.records import Campaign, Closed, Rating, Ticket
from wardround.store.schema import journal, key_payloads
from wardround.store.store import Store
from wardround.study.amendments import Amendments
from wardround.study.open_tally import Sample

Mention = Campaign | Ticket | Rating | Closed | Flag | Ruling | Amendments | Sample | Delivery


def without_mentions(
    store: Store, patient: str, doomed: Mapping[str, Mapping[int, str]], runs: Sequence[Run]
) -> tuple[list[sql.Executable], int]:
    """What rewrites them, and how many of the pilots' events that takes away."""
    tags = [each.__struct_config__.tag for each in get_args(Mention)]
    records = {
        at: msgspec.json.decode(body, type=Mention)
        for at, body in store.journal.since(0, tags)
        if body
    }
    kept = {
        e.events: store.journal.kept(e.events, Events).events
        for e in records.values()
        if isinstance(e, Delivery)
    }
    events = {
        (each.pilot, event.id)
        for each in records.values()
        if isinstance(each, Delivery)
        for event in kept[each.events]
        if (event.patient_id or "").casefold() == patient
    }
    ids = {name: set(own.values()) for name, own in doomed.items()}
    ids |= {store.sets.get(name).digest: own for name, own in ids.items()}
    places = {each.plan.id: doomed[each.plan.case_set] for each in runs}
    gone, statements, sealed = set[object](), list[sql.Executable](), store.database.sealed
    for serial, old in records.items():
        new: Mention | None = old
        match old:
            case Campaign(case_set=name):
                theirs = [each for each in old.units if each.case in ids.get(name, ())]
                gone.update((old.id, part) for each in theirs for part in (each.id, (each.case,)))
                sampled = tuple(at for at in old.sampled if at not in {e.position for e in theirs})
                new = replace(
                    old, units=tuple(e for e in old.units if e not in theirs), sampled=sampled
                )
            case Closed():
                own = (
                    [c for c in each if (old.campaign, (c,)) not in gone]
                    for each in (old.amended, old.flagged)
                )
                new = Closed(old.campaign, old.at, *map(tuple, own))
            case Ticket() if (old.campaign, old.unit) in gone:
                new = None
                gone.add(old.id)
            case Flag() if old.case in ids.get(old.case_set, ()):
                new = None
                gone.add(old.id)
            case Rating(ticket=name) | Ruling(flag=name) if name in gone:
                new = None
            case Amendments():
                entries = tuple(e for e in old.entries if e.case not in ids.get(old.case_set, ()))
                new = replace(old, entries=entries) if entries else None
            case Sample():
                new = replace(
                    old,
                    positions=tuple(e for e in old.positions if e not in places.get(old.run, ())),
                )
            case Delivery() if any((old.pilot, each.id) in events for each in kept[old.events]):
                body = canonical(
                    Events(tuple(e for e in kept[old.events] if (old.pilot, e.id) not in events))
                )
                stale = key_payloads.c.digest.in_([old.events, digest(body)])
                statements += [key_payloads.delete().where(stale)]
                statements += [key_payloads.insert().values(digest=digest(body), body=sealed(body))]
                new = replace(old, events=digest(body))
        here = journal.c.serial == serial
        if new is None:
            statements.append(journal.delete().where(here))
        elif new != old:
            statements.append(journal.update().where(here).values(body=sealed(canonical(new))))
    return statements, len(events)
