"""Flagging a key, and an arbiter's ruling on it."""

import secrets
from collections.abc import Iterator

from aiohttp import web

from wardround.answer_key.key import AnswerKey, RubricKey
from wardround.core.errors import InputError
from wardround.review import pages
from wardround.review.handing import takes_part
from wardround.review.keys import Flag, as_key, key_of
from wardround.study.amendments import Amendment
from wardround.web.reviewing import ranged
from wardround.web.site import Route, Visit, not_found
from wardround.web.writing import harm_in, points_in


def _waiting(visit: Visit) -> dict[str, Flag]:
    """For this arbiter: not their own flag or case, nor one that they may yet have to rate."""
    site, account = visit.site, visit.account
    site.flags.catch_up()
    site.desk.catch_up()
    own = (e for e in site.board.campaigns.values() if not e.closed and takes_part(e, account))
    unsettled = {each.units[name].case for each in own for name in each.needs}
    return {
        name: flag
        for name, flag in site.flags.raised.items()
        if name not in site.flags.rulings and flag.case not in unsettled
        if account.may("arbiter") and account.name not in (flag.by, *site.desk.hands_in(flag.case))
    }


def _flag(visit: Visit) -> tuple[Flag, pages.Page]:
    if (flag := _waiting(visit).get(visit.path["flag"])) is None:
        raise not_found()
    position = visit.site.store.sets.case_ids(flag.case_set).index(flag.case)
    return flag, pages.of_a_case(pages.case_of(visit.site.store, flag.case_set, position))


async def listed(visit: Visit) -> web.Response:
    waiting, site = _waiting(visit), visit.site
    if not visit.account.may("administrator"):
        return visit.page("keys", flags=waiting.values(), rulings={}, sets=[])
    every = site.flags.raised.values()
    return visit.page("keys", flags=every, rulings=site.flags.rulings, sets=site.store.sets.all())


async def raise_flag(visit: Visit) -> web.Response:
    case_set, case, reason = map(visit.text, ("set", "case", "reason"))
    if case not in visit.site.store.sets.case_ids(case_set) or not reason:
        raise InputError("Give the id of one of that set's cases, and a reason.")
    visit.site.flags.add(Flag(secrets.token_hex(8), case_set, case, visit.account.name, reason))
    return visit.go_to("/keys")


async def one(visit: Visit) -> web.Response:
    flag, page = _flag(visit)
    key = key_of(visit.site.store, flag.case_set, flag.case)
    criteria = key.expected.criteria if isinstance(key.expected, RubricKey) else ()
    media = [each for turn in page.turns for each in turn.media]
    return visit.page(
        "key", flag=flag, page=page, media=media, key=key, criteria=criteria, harms=pages.HARMS
    )


async def media(visit: Visit) -> web.Response:
    for number, own in enumerate(each for turn in _flag(visit)[1].turns for each in turn.media):
        if str(number) == visit.path["number"]:
            return ranged(visit, visit.site.store.sets.sendable_media(own.digest), own.media_type)
    raise not_found()


async def rule(visit: Visit) -> web.Response:
    flag, _ = _flag(visit)
    key, is_upheld = (
        key_of(visit.site.store, flag.case_set, flag.case),
        visit.text("step") == "amend",
    )
    changes = list(_changes(visit, flag, key)) if is_upheld else []
    if is_upheld and not changes:
        raise InputError("Nothing is changed. Change the key, or let it stand.")
    visit.site.flags.rule(flag, visit.account.name, visit.text("reason"), changes)
    return visit.go_to("/keys")


def _changes(visit: Visit, flag: Flag, key: AnswerKey) -> Iterator[Amendment]:
    why = visit.text("reason"), visit.account.name
    if isinstance(key.expected, RubricKey):
        rows = zip(key.expected.criteria, visit.texts("points"), visit.texts("harm"), strict=False)
        for number, (old, points, harm) in enumerate(rows, start=1):
            if (new := (points_in(points), harm_in(harm) or old.harm)) != (old.points, old.harm):
                yield Amendment(flag.case, number, *new, (), *why)
    elif not key.is_open and (said := visit.text("answer")):
        expected = as_key(visit.site.store, flag.case_set, flag.case, said)
        if expected != key.expected:
            yield Amendment(flag.case, 0, None, None, (), *why, expected)


ROUTES = (
    Route("GET", "/keys", ("administrator", "arbiter"), listed),
    Route("POST", "/keys", ("administrator",), raise_flag),
    Route("GET", "/keys/{flag}", ("arbiter",), one),
    Route("POST", "/keys/{flag}", ("arbiter",), rule),
    Route("GET", "/keys/{flag}/{number}", ("arbiter",), media),
)
