"""Which cases of a set a run takes."""

import logging
from collections.abc import Callable, Iterable
from typing import NamedTuple

from wardround.cases.labelled import LabelledSet
from wardround.cases.packed import PackedEntries, ids_of
from wardround.core.errors import InputError, counted, listing
from wardround.core.records import canonical, digest

_log = logging.getLogger("wardround")


class Selection(NamedTuple):
    positions: tuple[int, ...]
    caveats: tuple[str, ...]


def select(labelled: LabelledSet, limit: int | None, seed: int, split: str | None) -> Selection:
    """A sample depends on the ids and the seed alone, and a larger one contains a smaller."""
    positions, caveats = _in_split(labelled, split)
    check_limit(limit)
    if not labelled.info.asides:
        return _limited(labelled, positions, caveats, limit, seed)
    if isinstance(labelled.entries, PackedEntries):  # Its only asides are the erased cases.
        kept = [at for at in positions if at not in labelled.entries.cases.erased]
        return _limited(labelled, kept, caveats, limit, seed)
    # A case's other forms are selected with it, and do not count towards the limit.
    lineages = {at: labelled.entries[at].case().lineage for at in positions}
    main = [at for at in positions if not lineages[at].aside]
    own = _limited(labelled, main, caveats, limit, seed)
    ids = {labelled.entries[at].id for at in own.positions}
    asides = [at for at in positions if lineages[at].aside and lineages[at].parent in ids]
    return own._replace(positions=tuple(sorted([*own.positions, *asides])))


def _limited(
    labelled: LabelledSet, positions: list[int], caveats: list[str], limit: int | None, seed: int
) -> Selection:
    if limit is not None and limit > len(positions):
        available = counted(len(positions), "case")
        _log.warning("--limit is %d, but there are only %s.", limit, available)
    if limit is not None and limit < len(positions):
        caveats.append(f"Subset: a random {limit:,} of {len(positions):,} cases (seed {seed}).")
        ids = ids_of(labelled.entries)
        positions = draw(positions, limit, lambda at: (seed, ids[at]))
    return Selection(tuple(positions), tuple(caveats))


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise InputError("--limit is a number of cases, from 1 up.")


def draw(
    positions: Iterable[int], count: int | None, sort_key: Callable[[int], object]
) -> list[int]:
    """The `count` positions whose keys have the lowest digests, sorted. `None` takes them all."""
    return sorted(sorted(positions, key=lambda at: digest(canonical(sort_key(at))))[:count])


def _in_split(labelled: LabelledSet, split: str | None) -> tuple[list[int], list[str]]:
    everything, standard = list(range(len(labelled.entries))), labelled.info.default_split
    wanted = (split or standard or "all").casefold()
    if wanted == "all" and standard is None:
        return everything, []
    splits = [entry.case().lineage.split for entry in labelled.entries]
    positions = [at for at in everything if wanted in ("all", splits[at])]
    if not positions:
        known = listing(sorted({"all", *filter(None, splits)}))
        raise InputError(f"No case is in the split {split!r}. Choose one of: {known}.")
    size = f"{len(positions):,} of the file's {len(everything):,} cases"
    if standard is not None and wanted != standard:
        return positions, [f"Non-standard: split {wanted!r} ({size}), not {standard!r}."]
    return positions, [f"Split {wanted!r}: {size}."]
