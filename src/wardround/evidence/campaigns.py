"""Reading, exporting and closing a campaign."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wardround.answer_key.key import TextKey
from wardround.core.errors import InputError
from wardround.core.records import now
from wardround.evidence.judge_checking import check_judge
from wardround.files.export import Cells, write_sheet
from wardround.grading.rules import Rules
from wardround.review import pages
from wardround.review.accounts import Accounts
from wardround.review.board import Board, Standing
from wardround.review.findings import Findings, findings_of
from wardround.review.keys import Flag, as_key, key_of
from wardround.review.records import NO_SINGLE, Closed
from wardround.store.store import Store, StorePath
from wardround.study.amendments import Amendment, with_more

COLUMNS = (
    *("item", "rater", "value", "stage", "outcome", "queue", "case", "cluster", "systems"),
    *("repeat", "criterion", "seconds", "guess", "objection"),
)


def campaigns(*names: str, store: StorePath = None) -> list[Findings]:
    """The named ones, or else all."""
    with Store(store) as opened:
        board, accounts = Board(opened), Accounts(opened)
        chosen = list(map(board.named, names)) or board.campaigns.values()
        return [findings_of(board, each, accounts) for each in chosen]


def close_campaign(name: str, *, store: StorePath = None) -> Findings:
    """Reference answers then amend their keys, and verdicts check each run's judge."""
    with Store(store) as opened:
        standing = (board := Board(opened)).named(name)
        campaign = standing.campaign
        if not standing.closed:
            news = list(_new_keys(opened, standing)) if campaign.task == "reference" else []
            changes = [each for each in news if isinstance(each, Amendment)]
            flags = [each for each in news if isinstance(each, Flag)]
            layers = [with_more(opened, campaign.case_set, changes)] if changes else []
            cases = (tuple(each.case for each in own) for own in (changes, flags))
            board.add(Closed(campaign.id, now(), *cases), *layers, *flags)
    for arm in campaign.arms if campaign.task == "verdict" else ():
        with suppress(InputError):  # It has no judge, or nothing was settled.
            check_judge(arm.run, store=store)
    return campaigns(campaign.id, store=store)[0]


def export_ratings(
    name: str, output: str | os.PathLike[str], *, first: bool = False, store: StorePath = None
) -> int:
    """A row for each rating of each item. `first` keeps the independent ones, for `agreement`."""
    if (path := Path(output)).exists():
        raise InputError(f"{path} exists. Remove it, or choose another name.")
    with Store(store) as opened:
        rows = list(rows_of(Board(opened).named(name)))
    rows = [e for e in rows if not first or (e["stage"], e["queue"]) == ("first", "sample")]
    write_sheet(path, COLUMNS, rows)
    return len(rows)


def rows_of(standing: Standing) -> Iterator[Cells]:
    for unit in standing.units.values():
        systems, outcomes = (
            [standing.campaign.arms[at].label for at in unit.arms],
            standing.outcomes(unit),
        )
        for ticket, rating in standing.rated(standing.by_unit[unit.id]):
            for item, value in rating.values.items():
                cells = (f"{unit.id}/{item}", ticket.to, value, ticket.stage, outcomes[item].value)
                about = (
                    unit.queue,
                    unit.case,
                    unit.cluster,
                    " | ".join(systems),
                    unit.repeat,
                    item,
                )
                how = (round(rating.seconds, 1), rating.guess, rating.objection)
                yield dict(zip(COLUMNS, (*cells, *about, *how), strict=True))


def _new_keys(store: Store, standing: Standing) -> Iterator[Amendment | Flag]:
    """Other words may be the same answer, which takes a person to tell."""
    campaign = standing.campaign
    for unit in (each for each in campaign.units if each.queue == "sample"):
        said, old = (
            standing.outcomes(unit)[pages.ANSWER].value,
            key_of(store, campaign.case_set, unit.case),
        )
        if not said or said == NO_SINGLE or Rules().judge(f"Answer: {said}", old).value:
            continue
        if isinstance(new := as_key(store, campaign.case_set, unit.case, said), TextKey):
            reason = f"A panel's answer is: {said}"
            yield Flag(f"{campaign.id}-{unit.id}", campaign.case_set, unit.case, "", reason)
        elif new != old.expected:
            yield Amendment(unit.case, 0, None, None, (), "A panel's answer", campaign.name, new)
