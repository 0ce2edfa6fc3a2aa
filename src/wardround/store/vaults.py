"""A hidden set has a store of its own, in which every payload and every medium is encrypted."""

import os
from pathlib import Path

from msgspec import field

from wardround.core.case import Case
from wardround.core.records import Record, canonical, digest
from wardround.store.journal import Journal
from wardround.store.seal import Seal

MARK = "encrypted"
"""The name of the file that marks a store as encrypted."""


class Unlocked(os.PathLike[str]):
    """The folder of a hidden set's store, with its key."""

    def __init__(self, folder: Path, seal: Seal) -> None:
        self.folder, self.seal = folder, seal

    def __fspath__(self) -> str:
        return str(self.folder)


class Vault(Record, frozen=True, tag="vault"):
    name: str
    at: str
    cases: int
    endpoints: tuple[str, ...]
    budget: int
    """The number of runs allowed."""
    marks: tuple[str, ...] = ()
    """The marks of the set's cases, by which they are kept out of the open store."""


class Erasure(Record, frozen=True, tag="erasure"):
    at: str
    salt: str
    patient: str
    """The digest of the salt and the patient's id, which keeps the patient from coming back."""
    runs: tuple[str, ...]
    aliases: tuple[str, ...] = ()
    """Salted digests of the ids by which a health record knew the patient."""
    marks: tuple[str, ...] = ()
    """Salted digests of the patient's cases, as they would be with no id or a mangled one."""
    doubts: dict[str, str] = field(default_factory=dict)
    """What may be the patient's and remains, by place, with the reason. The latest counts."""
    kept: tuple[str, ...] = ()
    """The places that the user said are someone else's."""


def mark_of(case: Case) -> str:
    """A digest that is equal for one question, whatever its id, strata, key or option order."""
    world = case.world
    if "text" not in world:
        return digest(canonical(world.get("mark", world)))[:24]
    texts = (world.get("context", ""), world["text"], *sorted(world.get("options", {}).values()))
    media = [each["digest"] for each in world.get("media", ())]
    return digest(canonical([" ".join(texts).casefold().split(), media, world.get("history")]))[:24]


def vaults_in(journal: Journal) -> dict[str, Vault]:
    return {each.name: each for each in journal.all(Vault)}
