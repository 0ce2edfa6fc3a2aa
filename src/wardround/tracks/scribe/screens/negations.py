"""Symptoms and signs that a note denies and its source affirms, or the other way round."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import resources
from typing import NamedTuple

from wardround.tracks.scribe.screens.source import Mismatch, Passage, SourceText, plain_words

_DENIES = re.compile(
    r"\b(?:no|not|never|none|nil|nor|nothing|without|den(?:y|ies|ied|ying)|negative|free of"
    r"|absence of|non|former)\b"
)
_TURNS = re.compile(
    r"\b(?:but|however|although|though|except|apart|aside|other than|besides|just|reports?|some"
    r"|endorses?|positive for|admits|little|slight|mild|moderate|ongoing|with|notes|and (?:has|is)"
    r"|(?:i|he|she|it|you|there|your|my)(?:'\w+)?(?! think| know| can see))\b|;"
)
_DENIED_AFTER = re.compile(
    r" (?:use |is |are |was )?(?:none|nil|negative|absent|denied|no$|not (?:pre|not|see))"
)
_IS_NO_CLAIM = re.compile(
    r"\b(?:if|should|unless|return|watch|monitor|risks?|prevent\w*|avoid|rule out|case|prn|wish"
    r"|needed|may|might|could|would|will|possibl\w+|concern\w*|advis\w+|resolved|longer|ago|aware"
    r"|previous\w*|past|family|mother|father|wife|used to|quit|stop\w*|side effects?|sure|trying"
    r"|help\w*|reduc\w+|check|other|further)\b"
)
_ASKS = re.compile(r"\b(?:any|(?:do|did|have|are|were) you|how about|what about|is there)\b")
_HAS = re.compile(
    r"\b(?:ha(?:ve|s|d|ving)|got|get\w*|feel\w*|felt|been|am|i'm|is|are|was|it's|there's|some|my"
    r"|little|bit|slight|mild|with|the|this|that|see|hear|notice\w*|appreciate|show\w*|of)\b"
)
_AFTER_A_CUE = re.compile(
    r"(?:\b(?:denies|reports|endorses|(?:nega|posi)tive for|no|has)) (?:any )?"
    r"((?:[a-z]+ ){0,3}?[a-z]{4,})(?= ,| or | and |$)"
)
_ASSERTS = re.compile(rf"{_HAS.pattern}|\b(?:reports|endorses|complains|positive)\b")
_TAKES_BACK = re.compile(r"\b(?:actually|wait|except|apart from|only|sorry|come to think)\b")
_I_HAVE = re.compile(r"(?i)I(?: have| am|'m|'ve got) (?:\w+ ?){1,4}\W*$")
_SAYS_NO = re.compile(r"[, ]*(?:no|nope|none|never|nothing|not (?:really|at all|that))\b")
_SAYS_YES = re.compile(
    r"[, ]*(?:oh[, ]+)?(?:yes|yeah|yep|i (?:do|have|am)\b(?! not)|a (?:little|bit))"
)
_REACH, _TIGHT, _BARE = 110, 30, 4
"""The characters that a cue reaches over, at most and surely, and the words of a bare answer."""


class _Mention(NamedTuple):
    symptom: int
    words: str
    is_there: bool | None
    """`None` if the text neither affirms it nor denies it."""
    quoted: str = ""
    is_plain: bool = False
    """Whether the speaker said so in their own words, or with a bare no."""
    is_asked: bool = False


@cache
def _symptoms() -> re.Pattern[str]:
    text = (resources.files(__package__) / "symptoms.txt").read_text(encoding="utf-8")
    lines = (line for line in text.splitlines() if not line.startswith("#"))
    groups = (f"({line.replace(', ', '|').replace('*', '[a-z]*')})" for line in lines)
    return re.compile(rf"\b(?:{'|'.join(groups)})\b")


def _before(text: str, found: re.Match[str], reach: int = _REACH) -> tuple[str, str]:
    """What leads up to a symptom, and the part of that which governs it."""
    lead = text[max(0, found.start() - reach) : found.start()]
    return lead, _TURNS.split(lead)[-1]


def _in_a_note(text: str, wanted: re.Pattern[str]) -> Iterator[_Mention]:
    for found in wanted.finditer(text):
        lead, scope = _before(text, found, 3 * _REACH)
        if not _IS_NO_CLAIM.search(lead + text[found.start() : found.end() + _TIGHT]):
            is_denied = _DENIES.search(scope) or _DENIED_AFTER.match(text, found.end())
            yield _Mention(found.lastindex or 0, found[0], not (is_denied or found[0] == "nkda"))


def _in_a_passage(
    passage: Passage, following: list[Passage], wanted: re.Pattern[str]
) -> Iterator[_Mention]:
    text = " ".join(passage.words)
    every = list(wanted.finditer(text))
    later = [each for each in following if each.turn == passage.turn]
    reply = next((each for each in following if each.turn != passage.turn), None)
    for found in every:
        own = _Mention(
            found.lastindex or 0, found[0], None, passage.around(text.count(" ", 0, found.start()))
        )
        lead, scope = _before(text, found)
        denial = [*_DENIES.finditer(scope)][-1:]
        is_asked = passage.speaker != "patient" and (
            text.endswith("?")
            or (passage.speaker and _ASKS.search(lead[-2 * _TIGHT :]) and not denial)
        )
        if (
            is_asked
            and reply
            and len(text) - found.end() + sum(len(e.text) for e in later) < _REACH
        ):
            yield _as_answered(own, reply, is_alone=len(every) == 1 and not denial)
        elif is_asked or "?" in text or _IS_NO_CLAIM.search(lead[-2 * _TIGHT :]):
            yield own._replace(is_asked=bool(is_asked))
        elif denial:
            between = _symptoms().sub("", scope[denial[0].end() :])
            is_tight = len(between) <= _TIGHT
            is_plain = len(between.split()) <= 2 and passage.speaker != "clinician"
            yield own._replace(is_there=False if is_tight else None, is_plain=is_plain)
        elif _DENIED_AFTER.match(text, found.end()):
            yield own._replace(is_there=False)
        else:
            is_said = not passage.speaker or _HAS.search(lead[-_TIGHT:])
            is_plain = passage.speaker != "clinician" and not _DENIES.search(text)
            yield own._replace(is_there=True if is_said else None, is_plain=is_plain)


def _as_answered(asked: _Mention, reply: Passage, is_alone: bool) -> _Mention:
    """A yes to a list does not say which, and a no that goes on may take some of it back."""
    said = " ".join(reply.words)
    is_no = _SAYS_NO.match(said) and not re.search(r"\b(?:but|just|some|only|apart|except)\b", said)
    is_yes = is_alone and _SAYS_YES.match(said) and not _DENIES.search(said)
    is_bare = all(_SAYS_NO.match(e) or e == "," for e in reply.words) and len(reply.words) <= _BARE
    return asked._replace(
        is_there=False if is_no else True if is_yes else None,
        quoted=f"{asked.quoted} … {reply.around(0)}",
        is_plain=is_bare,
        is_asked=not _SAYS_YES.match(said),
    )


@lru_cache(maxsize=1024)
def _mentions_in(source: SourceText, wanted: re.Pattern[str]) -> dict[int, list[_Mention]]:
    found = defaultdict(list)
    for at, passage in enumerate(source.passages):
        for each in _in_a_passage(passage, source.passages[at + 1 : at + 5], wanted):
            is_taken_back = each.is_there is False and _takes_back(source.passages[at : at + 4])
            found[each.symptom].append(each._replace(is_plain=False) if is_taken_back else each)
    return found


def _takes_back(passages: list[Passage]) -> bool:
    return bool(_TAKES_BACK.search(" ".join(word for each in passages for word in each.words)))


def in_a_clause(clause: str, source: SourceText) -> Iterator[Mismatch]:
    """Besides the listed symptoms, it takes whatever a clause plainly reports or denies."""
    text = " ".join(plain_words(clause))
    yield from _contrary(text, source, _symptoms())
    for found in (e for e in _AFTER_A_CUE.finditer(text) if not _symptoms().search(e[1])):
        wanted = re.compile(rf"\b{' '.join(found[1].split()[-2:])}")
        yield from (
            e._replace(is_contradicted=False, is_major=False)
            for e in _contrary(text, source, wanted)
        )


def _contrary(text: str, source: SourceText, wanted: re.Pattern[str]) -> Iterator[Mismatch]:
    for own in _in_a_note(text, wanted):
        every = _mentions_in(source, wanted).get(own.symptom, [])
        against = [each for each in every if each.is_there == (not own.is_there)]
        agreeing = sum(each.is_there == own.is_there for each in every)
        if len(against) > 2 * agreeing:
            plain = [each for each in against if each.is_plain and each.words[:5] == own.words[:5]]
            is_major = bool(plain) and not agreeing
            # A bare word may continue a list of denials from the clause before.
            is_asserted = own.is_there and _ASSERTS.search(text) and not _DENIES.search(text)
            is_bare = not own.is_there and len(text.split()) <= len(own.words.split()) + _BARE - 1
            is_sure = (
                is_major
                and bool(is_asserted or (is_bare and _I_HAVE.match(plain[0].quoted)))
                and len(against) == len(every)
            )
            reason = f"The source {'denies' if own.is_there else 'affirms'} it."
            yield Mismatch(
                "negation", own.words, (plain or against)[0].quoted, reason, is_sure, is_major
            )
        elif own.is_there and every and not agreeing and all(each.is_asked for each in every):
            reason = "The source only asks about it."
            yield Mismatch("negation", own.words, every[0].quoted, reason, is_major=False)
