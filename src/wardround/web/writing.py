"""The pages for writing, reviewing and adjudicating cases."""

import re
from typing import cast

from aiohttp import web
from msgspec.structs import replace

from wardround.answer_key.key import Criterion, Harm
from wardround.core.errors import InputError
from wardround.review.authoring import Job, Seen, Work, Written
from wardround.review.pages import HARMS
from wardround.web.site import Route, Visit, not_found


def points_in(text: str) -> float:
    if not re.fullmatch(r"[+-]?[0-9]{1,4}(?:\.[0-9]{1,2})?|", text):
        raise InputError("Points are a number, such as 5 or -8.")
    return float(text or 0)


def harm_in(text: str) -> Harm | None:
    return cast("Harm", text) if text in HARMS else None


def _written(visit: Visit) -> Written:
    rows = zip(*map(visit.texts, ("criterion", "points", "harm")), strict=False)
    criteria = (Criterion(t, points_in(p), harm_in(h)) for t, p, h in rows if t or p)
    turns, difficulty = visit.texts("turn"), visit.text("difficulty")
    while turns and not turns[-1]:
        turns.pop()
    return Written(
        tuple(turns),
        tuple(criteria),
        int(difficulty) if difficulty in tuple("1234567") else 0,
        visit.text("kind") == "red_team",
        visit.text("specialty"),
    )


def _work(visit: Visit) -> tuple[Work, Job]:
    visit.site.desk.catch_up()
    work = visit.site.desk.works.get(visit.path["case"])
    if work is None or (job := work.job_for(visit.account)) is None:
        raise web.HTTPNotFound(text="This case is not waiting for you. Someone may have taken it.")
    return work, job


async def listed(visit: Visit) -> web.Response:
    (desk := visit.site.desk).catch_up()
    jobs = [(each, each.job_for(visit.account)) for each in desk.works.values()]
    own = [each for each in desk.works.values() if each.author == visit.account.name]
    return visit.page("authoring", jobs=[e for e in jobs if e[1] not in (None, "write")], own=own)


async def blank(visit: Visit) -> web.Response:
    written = Written(specialty=next(iter(visit.account.profile.specialties), ""))
    return visit.page("case", job="write", written=written, remarks=[], harms=HARMS)


async def begin(visit: Visit) -> web.Response:
    return _write(visit, None)


def _write(visit: Visit, case: str | None) -> web.Response:
    is_submitted = visit.text("step") == "submit"
    case = visit.site.desk.write(case, visit.account.name, _written(visit), is_submitted)
    return visit.go_to("/authoring" if is_submitted else f"/authoring/{case}")


async def one(visit: Visit) -> web.Response:
    (work, job), desk, name = _work(visit), visit.site.desk, visit.account.name
    written, remarks = work.written, list[str]()
    if job == "answer":
        written = Written(written.turns)
    elif name not in work.hands:
        desk.add(Seen(work.case, name))
    if job in ("write", "adjudicate"):  # One peer never sees another's opinion.
        remarks = [
            f"A reviewer {'approves' if e.approves else 'asks for changes'}. {desk.words_of(e)}"
            for e in work.reviews
        ]
    if job == "write" and work.ruling:
        remarks.append(f"The adjudicator sent it back. {desk.words_of(work.ruling)}")
    return visit.page("case", job=job, written=written, remarks=remarks, harms=HARMS)


async def act(visit: Visit) -> web.Response:
    (work, job), desk, name = _work(visit), visit.site.desk, visit.account.name
    step, comment = visit.text("step"), visit.text("comment")
    if visit.text("job") != job:
        raise not_found()
    if job == "write":
        return _write(visit, work.case)
    if job == "review":
        desk.review(work.case, name, step == "approve", comment)
    elif job == "answer":
        desk.answer(work.case, name, comment)
    else:  # Its difficulty decided how many reviewed it, and so stays.
        edited = _written(visit)
        final = replace(work.written, turns=edited.turns, criteria=edited.criteria)
        desk.adjudicate(work.case, name, step, final, comment)
    return visit.go_to("/authoring")


_ROLES = ("author", "reviewer", "arbiter")
ROUTES = (
    Route("GET", "/authoring", _ROLES, listed),
    Route("GET", "/authoring/new", ("author",), blank),
    Route("POST", "/authoring/new", ("author",), begin),
    Route("GET", "/authoring/{case}", _ROLES, one),
    Route("POST", "/authoring/{case}", _ROLES, act),
)
