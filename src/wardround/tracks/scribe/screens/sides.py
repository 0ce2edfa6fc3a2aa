"""Left and right."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import log2

from wardround.grading.keys.wording import singular
from wardround.tracks.scribe.screens.source import Mismatch, SourceText, plain_words


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SIDES = {"left": "left", "lt": "left", "l": "left", "right": "right", "rt": "right", "r": "right"}
_PARTS = _words("""
    side sided head temple eye eyelid ear nostril sinus cheek jaw face neck tonsil shoulder arm
    armpit axilla elbow forearm wrist hand thumb finger chest breast rib lung lobe base flank
    kidney ureter quadrant abdomen groin ovary testicle testis hip buttock leg thigh knee calf
    shin ankle foot feet heel toe extremity back humerus radius ulna femur tibia fibula patella
    clavicle scapula biceps achilles ventricle ventricular atrium atrial carotid one
""")
_LOOSE = ("side", "sided", "1", "back")
_BETWEEN = _words("""
    upper lower middle index ring little long small pinky big great trigger distal proximal lateral
    medial anterior posterior inner outer total hand 1 2 3 4 5 st nd rd th , first second third
""")
_OF_THE_BODY = re.compile(
    r"(?!actual|typical|several|normal|usual)\w{3,}(?:al|ar|ary|ian|ior|tor|omy|oid|ic)"
)
"""The endings of anatomy's adjectives, as in inguinal and lumbar."""
_MOST_BETWEEN = 3
_AROUND = 12
_CLEAR = 1.0
"""Where a source has both sides of one part, the note's side must fit better by this much."""


def _mentions(words: tuple[str, ...]) -> Iterator[tuple[int, str, str]]:
    """Each side that comes before a part of the body, with that part."""
    for at, word in enumerate(words):
        if word not in _SIDES or words[at - 1 : at] in (("all",), ("that's",)):
            continue
        for following in words[at + 1 : at + 2 + _MOST_BETWEEN]:
            if (part := singular(following)) in _PARTS or following in _PARTS:
                if not (word == "right" and part == "back"):
                    yield at, _SIDES[word], part.replace("sided", "side")
                break
            if following not in _BETWEEN or following == ",":
                if _OF_THE_BODY.fullmatch(following):
                    yield at, _SIDES[word], following
                break


@lru_cache(maxsize=64)
def _mentions_in(source: SourceText) -> list[tuple[int, str, str]]:
    """`On the left` and `the right one` count as a side of no part."""
    words = source.words
    loose = [
        (at, side, "side")
        for side in ("left", "right")
        for at in source.places.get(side, ())
        if words[max(0, at - 1) : at] in (("the",), ("my",), ("your",), ("his",), ("her",))
    ]
    named = list(_mentions(words))
    return named + [each for each in loose if all(each[0] != at for at, *_ in named)]


def in_a_clause(clause: str, source: SourceText) -> Iterator[Mismatch]:
    words, stated = plain_words(clause), _mentions_in(source)
    for at, side, part in _mentions(words):
        same = [each for each, own, of in stated if (own, of) == (side, part)]
        other = [each for each, own, of in stated if own != side and of == part]
        said, count = f"{words[at]} {part}", sum(own == side for _, own, _ in stated)
        if stated and not count:
            quoted = source.quoted((other or [stated[0][0]])[0])
            is_sure = bool(other) and part not in _LOOSE and not _has_both(source, other)
            is_sure &= not {"left", "right"} <= {*words}
            reason = "The source has only the other side."
            yield Mismatch("wrong_side", said, quoted, reason, is_sure, bool(other))
        elif other and _fit(other, words, source) + _CLEAR > _fit(same, words, source):
            quoted = source.quoted(max(other, key=lambda each: _fit([each], words, source)))
            is_major = not same and part not in _LOOSE
            yield Mismatch(
                "wrong_side", said, quoted, "The source has the other side.", False, is_major
            )


def _fit(places: list[int], words: tuple[str, ...], source: SourceText) -> float:
    """How well these mentions fit a clause: by the words around the best, and by their number."""
    around = ({*source.words[max(0, at - _AROUND) : at + _AROUND]} for at in places)
    shared = max(
        (sum(len(e) > 3 for e in own & {*words} - {*_SIDES}) for own in around), default=-1
    )
    return shared + log2(1 + len(places))


def _has_both(source: SourceText, places: list[int]) -> bool:
    """Whether it speaks of the other side without naming it."""
    near = {word for at in places for word in source.words[max(0, at - _AROUND) : at + 2 * _AROUND]}
    unnamed = re.search(r"\b(?:other|this) (?:side|1)\b|\bbilateral", " ".join(source.words))
    return bool(unnamed or "both" in near or re.search(r"\bthe other\b", " ".join(source.words)))
