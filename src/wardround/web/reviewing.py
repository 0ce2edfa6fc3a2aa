"""The pages of reviewers and arbiters. None is given a name of ours, or another's rating."""

import math
import time

from aiohttp import web

from wardround.core.errors import InputError
from wardround.review import arena, handing, rating
from wardround.review.accounts import RATERS
from wardround.review.blinding import Blinder
from wardround.review.board import Standing
from wardround.review.keys import Flag
from wardround.review.records import NO_SINGLE, NOT_ENOUGH, Exchange, Rating, Ticket
from wardround.web.site import Route, Visit, not_found

_LONGEST_TEXT = 20_000


def _campaign(visit: Visit) -> Standing:
    standing = visit.site.board.campaigns.get(visit.path["campaign"])
    if standing is None or not handing.takes_part(standing, visit.account):
        raise not_found()
    return standing


def _ticket(visit: Visit) -> tuple[Standing, Ticket]:
    ticket = visit.site.board.tickets.get(visit.path["ticket"])
    if ticket is None or ticket.to != visit.account.name:
        raise not_found()
    return visit.site.board.campaigns[ticket.campaign], ticket


def _undo(standing: Standing, name: str) -> str | None:
    recent = standing.by_account[name][-2:]
    return next((each.id for each in recent if rating.is_last(standing, each)), None)


async def next_item(visit: Visit) -> web.Response:
    standing, name = _campaign(visit), visit.account.name
    done, own = handing.sitting_of(standing, name), standing.by_account[name]
    is_due = 0 < done < standing.design.cap and done % standing.design.break_every == 0
    found: Ticket | str = "break"
    if not is_due or "rested" in visit.request.query or own[-1].id not in standing.ratings:
        found = visit.site.hander.next_for(standing, visit.account)
    if isinstance(found, Ticket):
        return _shown(visit, standing, found)
    campaign, undo = standing.campaign, _undo(standing, name)
    return visit.page("pause", why=found, done=done, id=campaign.id, task=campaign.task, undo=undo)


async def reopened(visit: Visit) -> web.Response:
    standing, ticket = _ticket(visit)
    is_done = ticket.id in standing.ratings
    if is_done and ticket.stage != "training" and not rating.is_last(standing, ticket):
        # An earlier one would give away the answer to its hidden repeat.
        return visit.go_to(f"/review/{ticket.campaign}")
    return _shown(visit, standing, ticket)


def _shown(visit: Visit, standing: Standing, ticket: Ticket) -> web.Response:
    page, campaign = visit.site.page_of(ticket), standing.campaign
    own, lesson = standing.ratings.get(ticket.id), None
    if own and ticket.stage == "training":
        lesson = visit.site.store.journal.kept(standing.units[ticket.unit].text, Exchange)
    is_rated = ticket.stage in ("first", "repeat")
    return visit.page(
        "item",
        id=campaign.id,
        task=campaign.task,
        instructions=standing.design.instructions,
        ticket=ticket.id,
        stage="first" if is_rated else ticket.stage,
        page=page,
        media=list(dict.fromkeys(each for turn in page.turns for each in turn.media)),
        asks=[each for each in page.asks if each.item in ticket.items],
        others=(NOT_ENOUGH, NO_SINGLE),
        guesses=rating.guesses_in(campaign) if is_rated and not own else [],
        may_flag=campaign.task not in ("reference", "arena"),
        given=rating.as_shown(own.values, ticket) if own else {},
        objection=own.objection if own else "",
        lesson=lesson,
        done=handing.sitting_of(standing, ticket.to),
        undo=None if own else _undo(standing, ticket.to),
    )


async def rate(visit: Visit) -> web.Response:
    standing, ticket = _ticket(visit)
    page, campaign = visit.site.page_of(ticket), standing.campaign
    asks = [each for each in page.asks if each.item in ticket.items] * (not visit.text("pass"))
    values = {
        ask.item: (visit.text(f"q{n}") or visit.text(f"typed{n}"))[:_LONGEST_TEXT]
        for n, ask in enumerate(asks)
    }
    objection, flags = visit.text("objection")[:_LONGEST_TEXT], []
    visit.site.flags.catch_up()
    if visit.text("flag") and campaign.case_set and ticket.id not in visit.site.flags.raised:
        if not objection:
            raise InputError("Say what is wrong with the key.")
        case, reason = standing.units[ticket.unit].case, Blinder(campaign.hidden).unnamed(objection)
        flags = [Flag(ticket.id, campaign.case_set, case, ticket.to, reason)] * (
            ticket.stage != "training"
        )
    given = Rating(
        ticket.id, time.time(), values, _seconds(visit), 0, visit.text("guess"), objection
    )
    rating.rate(visit.site.board, ticket, page, given, *flags)
    is_a_lesson = ticket.stage == "training"
    return visit.go_to(f"/item/{ticket.id}" if is_a_lesson else f"/review/{campaign.id}")


def _seconds(visit: Visit) -> float:
    """For which the page was in view. Without that, the time since it was handed out stands."""
    try:
        seconds = float(visit.text("seconds"))
    except ValueError:
        return math.inf
    return math.inf if math.isnan(seconds) else seconds


async def media(visit: Visit) -> web.Response:
    turns = visit.site.page_of(_ticket(visit)[1]).turns
    for number, own in enumerate(dict.fromkeys(each for turn in turns for each in turn.media)):
        if str(number) == visit.path["number"]:
            return ranged(visit, visit.site.store.sets.sendable_media(own.digest), own.media_type)
    raise not_found()


def ranged(visit: Visit, content: bytes, media_type: str) -> web.Response:
    """A player cannot seek without ranges, and a tablet's may not play at all."""
    headers = {"Accept-Ranges": "bytes", "Content-Type": media_type}
    try:
        part = range(len(content))[visit.request.http_range]
    except ValueError:
        part = range(0)
    if "Range" not in visit.request.headers or not part:
        return web.Response(body=content, headers=headers)
    headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{len(content)}"
    return web.Response(body=content[part.start : part.stop], status=206, headers=headers)


async def ask(visit: Visit) -> web.Response:
    standing, site, account = _campaign(visit), visit.site, visit.account
    if standing.campaign.task != "arena":
        raise not_found()
    if site.hander.next_for(standing, account) == "finished":
        site.limits.count("arena", account.name)
        question = visit.text("question")[:_LONGEST_TEXT]
        unit = await arena.ask(site.board, standing, account.name, question)
        site.hander.hand(standing, account, unit, "first")
    return visit.go_to(f"/review/{standing.campaign.id}")


_ROLES = tuple(sorted(RATERS))
ROUTES = (
    Route("GET", "/review/{campaign}", _ROLES, next_item),
    Route("POST", "/review/{campaign}/ask", _ROLES, ask),
    Route("GET", "/item/{ticket}", _ROLES, reopened),
    Route("POST", "/item/{ticket}", _ROLES, rate),
    Route("GET", "/item/{ticket}/{number}", _ROLES, media),
)
