"""The SQLite file: opening it, and transactions that are on disk when they end."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import filelock
import sqlalchemy as sql

from wardround.core.errors import StoreError
from wardround.core.records import digest
from wardround.store import schema
from wardround.store.vaults import MARK, Seal

T = TypeVar("T")
FILE_NAME = "store.sqlite"
_WAIT_SECONDS = 120
_ROWS_PER_INSERT = 64
PAGE = 500


class Batch:
    """Rows to be added together, or not at all. Adding a row that exists changes nothing."""

    def __init__(self) -> None:
        self.rows: dict[sql.Table, list[dict[str, Any]]] = {}

    def add(self, table: sql.Table, **row: Any) -> None:
        self.rows.setdefault(table, []).append(row)

    def add_payload(self, table: sql.Table, body: bytes, **filed_under: Any) -> str:
        name = digest(body)
        self.add(table, **filed_under, digest=name, body=body)
        return name


class Payloads:
    """Bodies by digest, each checked as it is taken."""

    def __init__(self, folder: Path, bodies: dict[str, bytes]) -> None:
        self._folder = folder
        self._bodies = bodies

    def __getitem__(self, name: str) -> bytes:
        if digest(body := self._bodies.get(name, b"")) != name:
            raise StoreError(
                f"The store {self._folder} is damaged: record {name[:12]} is absent or was "
                "altered. Restore the folder from a backup."
            )
        return body


class Database:
    def __init__(self, folder: Path, create: bool, seal: Seal | None = None) -> None:
        """Without `create`, a store that does not exist reads as an empty one."""
        self.folder, self.seal = folder, seal
        if seal is None and os.path.exists(folder / MARK):  # noqa: PTH110 - it never raises
            raise StoreError(f"{folder} holds a hidden set. Use `wardround hidden`, with a grant.")
        path = folder / FILE_NAME
        with self.reporting_faults():
            if create:
                # Only the owner may enter: the folder will hold patient data.
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path.exists() or create:
                self._engine = _engine(path)
                with filelock.FileLock(folder / "store.lock", timeout=_WAIT_SECONDS):
                    self._prepare()
            else:
                self._engine = _engine(":memory:")
                self._prepare()

    def close(self) -> None:
        self._engine.dispose()

    def read(self, query: sql.Executable, values: dict[str, Any] | None = None) -> Sequence[Any]:
        with self.reporting_faults(), self._engine.connect() as connection:
            rows = connection.execute(query, values).all()
        if (seal := self.seal) is None:
            return rows
        return [tuple(seal.opened(e) if isinstance(e, bytes) else e for e in row) for row in rows]

    def sealed(self, value: T) -> T | bytes:
        """Every column of bytes is a payload."""
        return self.seal.sealed(value) if self.seal and isinstance(value, bytes) else value

    def indexed(self, case_id: str) -> str:
        """An id can give a case away too."""
        return self.seal.alias(case_id) if self.seal else case_id

    def rewrite(self, statements: Iterable[sql.Executable]) -> None:
        """For erasure alone. Afterwards, no page of the file holds what was removed."""
        with self.reporting_faults(), self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA secure_delete=ON")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            for statement in statements:
                connection.execute(statement)
            connection.commit()
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError("Another command has the store open. Stop it, and erase again.")

    def check_pages(self) -> None:
        with self.reporting_faults():
            if (found := self.read(sql.text("PRAGMA quick_check(1)"))[0][0]) != "ok":
                raise sqlite3.DatabaseError(f"it is malformed ({found})")

    def read_payloads(self, table: sql.Table, digests: Iterable[str]) -> Payloads:
        query = sql.select(table.c.digest, table.c.body)
        found = (self.read(query.where(table.c.digest.in_(page))) for page in pages(set(digests)))
        return Payloads(self.folder, {name: body for rows in found for name, body in rows})

    def read_run_payloads(self, table: sql.Table, run: str, positions: Sequence[int]) -> Payloads:
        query = sql.select(table.c.digest, table.c.body).where(within(table, run, positions))
        return Payloads(self.folder, dict(self.read(query)))

    def write(self, batches: Iterable[Batch]) -> None:
        """One transaction, however many batches."""
        with self.reporting_faults(), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            for batch in batches:
                for table, rows in batch.rows.items():
                    # Many rows to a statement: SQLite hands back the interpreter's lock after
                    # each, and winning it again from the event loop costs more than the insert.
                    for page in pages(rows, _ROWS_PER_INSERT):
                        values = tuple(row[column] for row in page for column in rows[0])
                        values = tuple(map(self.sealed, values)) if self.seal else values
                        statement = _insert(table.name, tuple(rows[0]), len(page))
                        connection.exec_driver_sql(statement, values)

    @contextmanager
    def reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except (sql.exc.DBAPIError, sqlite3.Error, OSError) as error:
            # SQLAlchemy's own message would quote the rows, and so patient text.
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            fix = (
                "Restore the folder from a backup, or choose another with --store."
                if "malformed" in str(cause) or "not a database" in str(cause)
                else "Check that it is a folder you may write to, and that its disk has space. "
                "What was stored is intact."
            )
            raise StoreError(f"Cannot use the store {self.folder}: {cause}. {fix}") from None

    def _prepare(self) -> None:
        with self._engine.begin() as connection:
            if not sql.inspect(connection).has_table(schema.store_format.name):
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                schema.metadata.create_all(connection)
                connection.execute(schema.store_format.insert().values(version=schema.FORMAT))
            version = connection.scalar(sql.func.max(schema.store_format.c.version).select())
        if version != schema.FORMAT:
            raise StoreError(
                f"The store {self.folder} has format {version}, and this wardround reads format "
                f"{schema.FORMAT}. Upgrade wardround. The store was not changed."
            )


def within(table: sql.Table, run: str, positions: Sequence[int]) -> sql.ColumnElement[bool]:
    """The rows of a run from the first of some rising positions to the last."""
    return (table.c.run == run) & table.c.position.between(positions[0], positions[-1])


def pages(items: Iterable[T], size: int = PAGE) -> Iterator[list[T]]:
    remaining = iter(items)
    while page := list(islice(remaining, size)):
        yield page


@cache
def _insert(table: str, columns: tuple[str, ...], rows: int) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    marks = ", ".join([f"({', '.join('?' * len(columns))})"] * rows)
    return f"INSERT INTO {table} ({names}) VALUES {marks} ON CONFLICT DO NOTHING"


def _engine(path: Path | str) -> sql.Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        # With less, a power cut could undo replies that were already paid for.
        connection.execute("PRAGMA synchronous=FULL")
        return connection

    return sql.create_engine(
        "sqlite://", creator=connect, poolclass=sql.QueuePool, pool_use_lifo=True
    )
