"""Erasing one patient: their cases, all that was made from those, and what was said of them."""

import getpass
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import msgspec
import sqlalchemy as sql
from msgspec.structs import replace

from wardround.answer_key.key import AnswerKey, TextKey
from wardround.core.case import ERASED, Case, Lineage
from wardround.core.errors import InputError, counted
from wardround.core.records import canonical, digest, now
from wardround.core.run import Run
from wardround.custody import log
from wardround.custody.grants import unlock
from wardround.custody.mentions import without_mentions
from wardround.store import schema
from wardround.store.store import Store, StorePath
from wardround.store.vaults import Erasure, vaults_in

_OF_A_RUN = (
    *(schema.run_payloads, schema.replies, schema.episodes, schema.failures, schema.key_labels),
    *(schema.key_verdict_payloads, schema.key_verdicts, schema.key_judge_payloads),
    schema.key_judge_calls,
)
_DIGEST = re.compile(rb'"digest":"([0-9a-f]{64})"')
Doomed = dict[str, dict[int, str]]
"""By set, and then by position, each case's id."""


class Erased(msgspec.Struct, frozen=True):
    cases: int
    """In every version of every set, variants included."""
    events: int
    runs: list[str]
    """Their earlier reports are stale."""
    not_searched: list[str]
    """Hidden sets for which no owner's grant was given."""


def erase_patient(
    patient: str, *, dry_run: bool = False, grant: str | None = None, store: StorePath = None
) -> Erased:
    """It cannot be undone. The log records that it happened, and not to whom."""
    if not (patient := patient.strip().casefold()):
        raise InputError("Name the patient by their patient_id.")
    with Store(store) as opened, ExitStack() as held:
        opened.check_exists()
        said = "The web app holds cases in memory. Stop it, and erase again."
        held.enter_context(opened.database.lock("serve", 0, said))
        stores, shut = [opened], []
        for name in vaults_in(opened.journal):
            with suppress(InputError):
                place, by = unlock(opened, name, "own", grant)
                log.record(opened, by, "search", name, "for a patient to erase")
                stores.append(held.enter_context(Store(place)))
                continue
            shut.append(name)
        found = [_erased(each, patient, True) for each in stores]
        is_known = any(each.cases or each.events for each in found)
        if not (is_known or shut):
            raise InputError("No case or event here has that patient_id. Check it, and --store.")
        if not dry_run and is_known:
            try:
                found = [_erased(each, patient, False) for each in stores]
            except BaseException:
                log.record(opened, _user(), "refused", "a patient", "an erasure did not finish")
                raise
            cases = sum(each.cases for each in found)
            log.record(opened, _user(), "erase", "a patient", counted(cases, "case"))
            if not (found[0].cases or found[0].events):  # They were only in a hidden set.
                opened.journal.add(_erasure(patient, ()))
    cases, events = sum(each.cases for each in found), sum(each.events for each in found)
    return Erased(cases, events, [run for each in found for run in each.runs], shut)


def _user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return ""


def _erasure(patient: str, runs: tuple[str, ...]) -> Erasure:
    salt = secrets.token_hex(16)
    return Erasure(now(), salt, digest(f"{salt}{patient}".encode()), runs)


def _erased(store: Store, patient: str, is_dry: bool) -> Erased:
    doomed = _cases_of(store, patient)
    runs = [
        e
        for e in store.runs.all()
        if not doomed.get(e.plan.case_set, {}).keys().isdisjoint(e.plan.positions)
    ]
    mentions, events = without_mentions(store, patient, doomed, runs)
    done = Erased(sum(map(len, doomed.values())), events, [each.plan.id for each in runs], [])
    if is_dry or not (doomed or events):
        return done
    own = _erasure(patient, tuple(done.runs))
    noted = schema.journal.insert().values(
        kind="erasure", body=store.database.sealed(canonical(own))
    )
    with ExitStack() as claims:
        for run in runs:
            claims.enter_context(store.runs.claim(run.plan.id))
        media = _media_named(store)
        statements = [*_in_sets(store, doomed), *_in_runs(store, doomed, runs), *mentions, noted]
        try:
            store.database.rewrite(statements)
        finally:
            for name in media - _media_named(store):
                store.sets.media_path(name).unlink(missing_ok=True)
    return done


def _cases_of(store: Store, patient: str) -> Doomed:
    """Whatever is made from a case keeps its patient, or else is its child in the same set."""
    doomed: Doomed = {}
    for info in store.sets.all():
        bodies = store.sets.case_bytes(info.id, range(info.cases))
        cases = [msgspec.json.decode(each, type=Case) for each in bodies]
        own = {e.id for e in cases if (e.lineage.patient or "").casefold() == patient}
        own |= {e.id for e in cases if e.lineage.parent in own and not e.lineage.patient}
        if own:
            doomed[info.id] = {at: each.id for at, each in enumerate(cases) if each.id in own}
    return doomed


def _media_named(store: Store) -> set[str]:
    found = set[str]()
    for table in (schema.case_payloads, schema.run_payloads) * store.database.media.exists():
        for start in "0123456789abcdef":  # A sixteenth at a time.
            rows = store.database.read(
                sql.select(table.c.body).where(table.c.digest.startswith(start))
            )
            found.update(name.decode() for (body,) in rows for name in _DIGEST.findall(body))
    return found


def _in_sets(store: Store, doomed: Doomed) -> Iterator[sql.Executable]:
    """A case gives way to an empty one, so that the others keep their places."""
    cases, index, sealed = schema.cases, schema.key_index, store.database.sealed
    indexed = store.database.indexed
    for set_id, own in doomed.items():
        info, bodies = store.sets.get(set_id), store.sets.case_bytes(set_id, list(own))
        keys, newly = store.keys.key_bytes(set_id, list(own.values())), 0
        for (at, old), case, key in zip(own.items(), bodies, keys, strict=True):
            name, world = f"{ERASED}-{secrets.token_hex(6)}", {"text": "", "form": "text"}
            newly += not msgspec.json.decode(case, type=Case).lineage.aside
            blank = canonical(Case(name, "question", world, Lineage(transform=ERASED, aside=True)))
            no_key = canonical(AnswerKey(TextKey((name,))))
            yield schema.case_payloads.insert().values(digest=digest(blank), body=sealed(blank))
            yield schema.key_payloads.insert().values(digest=digest(no_key), body=sealed(no_key))
            here = (cases.c.case_set == set_id) & (cases.c.position == at)
            yield cases.update().where(here).values(id=indexed(name), payload=digest(blank))
            here = (index.c.case_set == set_id) & (index.c.id == indexed(old))
            yield index.update().where(here).values(id=indexed(name), payload=digest(no_key))
            for table, users, body in (
                (schema.case_payloads, cases, case),
                (schema.key_payloads, index, key),
            ):
                is_used = sql.exists().where(users.c.payload == digest(body))
                yield table.delete().where(table.c.digest == digest(body), ~is_used)
        body = sealed(canonical(replace(info, asides=info.asides + newly)))
        yield schema.case_sets.update().where(schema.case_sets.c.id == set_id).values(body=body)


def _in_runs(store: Store, doomed: Doomed, runs: list[Run]) -> Iterator[sql.Executable]:
    for plan in (each.plan for each in runs):
        gone = list(doomed[plan.case_set])
        for table in _OF_A_RUN:
            yield table.delete().where(table.c.run == plan.id, table.c.position.in_(gone))
        left = tuple(at for at in plan.positions if at not in gone)
        new = replace(plan, positions=left or plan.positions[:1], is_emptied=not left)
        body = store.database.sealed(canonical(new))
        yield schema.runs.update().where(schema.runs.c.id == plan.id).values(body=body)
        # Why a sitting stopped may quote the case that an endpoint refused.
        events = schema.run_events
        rows = store.database.read(
            sql.select(events.c.serial, events.c.body).where(events.c.run == plan.id)
        )
        halts = [serial for serial, body in rows if msgspec.json.decode(body)["type"] == "halt"]
        yield events.delete().where(events.c.serial.in_(halts))
