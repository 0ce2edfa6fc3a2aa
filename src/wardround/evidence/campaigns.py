"""Reading, exporting and closing a campaign."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wardround.core.errors import InputError
from wardround.core.records import now
from wardround.evidence.judge_checking import check_judge
from wardround.files.export import Cells, write_sheet
from wardround.review import pages
from wardround.review.accounts import Accounts
from wardround.review.board import Board, Standing
from wardround.review.findings import Findings, findings_of
from wardround.review.keys import as_key, key_of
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
            changes = list(_new_keys(opened, standing)) if campaign.task == "reference" else []
            layers = [with_more(opened, campaign.case_set, changes)] if changes else []
            board.add(Closed(campaign.id, now()), *layers)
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


def _new_keys(store: Store, standing: Standing) -> Iterator[Amendment]:
    campaign = standing.campaign
    for unit in (each for each in campaign.units if each.queue == "sample"):
        if (said := standing.outcomes(unit)[pages.ANSWER].value) and said != NO_SINGLE:
            new = as_key(store, campaign.case_set, unit.case, said)
            if new != key_of(store, campaign.case_set, unit.case).expected:
                yield Amendment(
                    unit.case, 0, None, None, (), "A panel's answer", campaign.name, new
                )
