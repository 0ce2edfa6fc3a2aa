"""Knowing a case again, in a corpus or a checkpoint, without keeping it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from wardround.answer_key.labelled import LabelledSet
from wardround.cases import duplicates
from wardround.cases.material import Material, media_of, without_boilerplate
from wardround.core.case import Case
from wardround.core.contracts import ReadMedia
from wardround.core.learning import Learnt, Origin, Print
from wardround.core.records import canonical, digest

_BITS, _BAND_BYTES = 1024, 16
_MOST_UNLIKE = _BITS * math.acos(duplicates.SAME_PICTURE) / math.pi
"""Two vectors fall on different sides of a random plane as often as their angle says."""


def _short(*parts: object) -> str:
    return digest(canonical(parts))[:24]


def id_of(case: Case) -> str:
    return _short(case.world)


@cache
def _planes(size: int) -> np.ndarray:
    return np.random.RandomState(0).standard_normal((_BITS, size))  # This stream never changes.


def learnt_from(
    labelled: LabelledSet, positions: Sequence[int], read_media: ReadMedia | None = None
) -> Learnt:
    """A control or a variant is known by the case that it comes from."""
    chosen = [labelled.entries[at].case() for at in positions]
    ids = {each.lineage.parent if each.lineage.aside else each.id for each in chosen}
    entries = [each for each in labelled.entries if each.id in ids]
    own, info = Material(labelled._replace(entries=entries), read_media), labelled.info
    if not own.cases:
        return Learnt()
    signatures = duplicates.signatures_of(without_boilerplate(own.texts)).astype("<u4")
    sides = {n: np.packbits(_planes(len(e)) @ e > 0).tobytes() for n, e in own.structures.items()}
    prints = []
    for case, text, signature in zip(own.cases, own.texts, signatures, strict=True):
        owners = {"patient": case.lineage.patient, "visit": case.lineage.visit}
        media = media_of(case)
        prints.append(
            Print(
                id_of(case),
                tuple(_short(kind, name.casefold()) for kind, name in owners.items() if name),
                media,
                _short(media, case.world.get("patient"), duplicates.tokens(text)),
                _short(media, case.world.get("patient")),
                b"" if media else signature.tobytes(),
                tuple(sides[name] for name in media if name in sides),
            )
        )
    return Learnt((Origin(info.name, info.digest, info.preset.licence, len(prints)),), (*prints,))


def _bands(own: Print) -> Iterator[tuple[str, int, bytes]]:
    starts = range(0, len(own.signature), _BAND_BYTES)
    return ((own.scope, at, own.signature[at : at + _BAND_BYTES]) for at in starts)


def shared(ours: Sequence[Print], theirs: Sequence[Print]) -> list[str]:
    """For each of ours that is among theirs, or tied to one of them: how."""
    wordings = {each.wording for each in theirs}
    owners = {name for each in theirs for name in (*each.owners, *each.media)}
    bands = defaultdict[object, set[bytes]](set)
    for each in theirs:
        for band in _bands(each):
            bands[band].add(each.signature)
    known = b"".join({picture for each in theirs for picture in each.pictures})
    pictures = np.frombuffer(known, np.uint8).reshape(-1, _BITS // 8)

    def has_a_twin(own: Print) -> bool:
        met = {other for band in _bands(own) for other in bands.get(band, ())}
        signature = np.frombuffer(own.signature, "<u4")
        if any((np.frombuffer(e, "<u4") == signature).mean() >= duplicates.ALIKE for e in met):
            return True
        # With its greys inverted, a picture differs in nearly every bit.
        apart = (np.bitwise_count(pictures ^ np.frombuffer(e, np.uint8)) for e in own.pictures)
        counts = (each.sum(axis=1, dtype=int) for each in apart)
        return any((np.minimum(e, _BITS - e) <= _MOST_UNLIKE).any() for e in counts)

    def how(own: Print) -> str | None:
        if own.wording in wordings:
            return "the same case"
        if not owners.isdisjoint((*own.owners, *own.media)):
            return "the same patient"
        return "a near-duplicate" if has_a_twin(own) else None

    return list(filter(None, map(how, ours)))


def told(ways: Sequence[str]) -> str:
    return ", ".join(f"{way} in {ways.count(way):,}" for way in dict.fromkeys(ways))
