"""The first format. This file never changes, whatever becomes of the schema."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Float, Integer, LargeBinary, String

revision, down_revision = "1", None
_SLOT = "run position repeat"
_REPLY = "payload input_tokens? output_tokens? cost_usd? guessed_cost_usd? model? fingerprint?"
# The columns of each table's key, and then the others. Those with a ? may be null.
_TABLES = {
    "store_format": ("version", ""),
    "case_payloads": ("digest", "body"),
    "case_sets": ("id", "body"),
    "imports": ("serial", "name case_set at"),
    "cases": ("case_set position", "id payload"),
    "runs": ("serial", "id body"),
    "run_events": ("serial", "run body"),
    "run_payloads": ("run position digest", "body"),
    "replies": (f"{_SLOT} request", _REPLY),
    "episodes": (_SLOT, "payload"),
    "failures": ("serial", f"{_SLOT} payload"),
    "journal": ("serial", "kind body"),
    "key_payloads": ("digest", "body"),
    "key_index": ("case_set id", "payload"),
    "key_verdict_payloads": ("run position digest", "body"),
    "key_verdicts": ("run position episode key grader pending", "payload"),
    "key_judge_payloads": ("run position digest", "body"),
    "key_judge_calls": (f"{_SLOT} request attempt", f"judge {_REPLY}"),
    "key_labels": ("serial", "run position episode payload"),
}
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("version", "serial", "position", "repeat", "pending", "attempt"), Integer),
    **dict.fromkeys(
        ("input_tokens", "output_tokens"), BigInteger().with_variant(Integer, "sqlite")
    ),
    **dict.fromkeys(("cost_usd", "guessed_cost_usd"), Float),
    "body": LargeBinary,
}


def upgrade() -> None:
    for table, (key, others) in _TABLES.items():
        columns: list[Column[Any]] = [
            Column(
                name := each.rstrip("?"),
                _TYPES.get(name, String),
                primary_key=name in key.split(),
                nullable=each != name,
                unique=(table, name) == ("runs", "id"),
                index=(key, name) == ("serial", "run"),
            )
            for each in f"{key} {others}".split()
        ]
        is_index = " " in key and others != "body"
        op.create_table(table, *columns, sqlite_with_rowid=not is_index)
