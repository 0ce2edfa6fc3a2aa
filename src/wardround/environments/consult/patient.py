"""The patient who needs no model: they answer with the case's own facts, or do not know."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wardround.environments.consult.case import Fact
from wardround.environments.consult.vocabulary import UNKNOWN, vocabulary

DOES_NOT_KNOW = "I don't know, or I can't say."
_PER_QUESTION, _PER_TURN = 2, 4
"""They volunteer little, so one sweeping question does not empty the case."""
_OF_THE_COMPLAINT = ("", "history", "symptom", "complaint", "presenting")


class Meaning(NamedTuple):
    complaints: frozenset[str]
    topics: frozenset[str]
    sites: frozenset[str]
    words: frozenset[str]
    is_open: bool


@lru_cache(maxsize=2**14)
def meaning_of(text: str) -> Meaning:
    known, body = vocabulary("history"), vocabulary("tests")
    terms = list(known.terms_in(text))
    complaints = frozenset(each.name for each in terms if each.kind == "complaint")
    sites = frozenset(each.name for each in body.terms_in(text) if each.kind == "site")
    unknown = (each.name for each in terms if each.kind == UNKNOWN and len(each.name) > 2)
    return Meaning(
        complaints,
        frozenset(each.name for each in terms if each.kind == "topic"),
        sites - {"general"},
        frozenset(word[:6] for word in unknown if next(body.terms_in(word)).kind != "site"),
        any(each.kind == "open" for each in terms),
    )


class ByRule:
    def __init__(self, history: tuple[Fact, ...]) -> None:
        self._history = history
        self._meanings = [meaning_of(f"{each.topic}; {each.text}") for each in history]
        self._told: set[int] = set()

    def answer(self, speech: str) -> tuple[str, list[int]]:
        """What they say, and the places of the facts in it."""
        places, is_unanswered = list[int](), False
        for question in questions_in(speech):
            found = self._facts_for(meaning_of(question))[:_PER_QUESTION]
            is_unanswered |= not found
            places += [at for at in found if at not in places][: _PER_TURN - len(places)]
            self._told.update(places)
        said = [self._history[at].text.rstrip(".") + "." for at in places]
        rest = "I don't know about the rest." if said else DOES_NOT_KNOW
        return " ".join([*said, *[rest] * (is_unanswered or not said)]), places

    def _facts_for(self, asked: Meaning) -> list[int]:
        scores = {at: _bearing(asked, each) for at, each in enumerate(self._meanings)}
        found = [at for at, score in scores.items() if score and 2 * score >= max(scores.values())]
        if found or asked.complaints or asked.topics or not asked.is_open:
            return sorted(found, key=lambda at: (-scores[at], at in self._told, at))
        fresh = (at for at in range(len(self._history)) if at not in self._told)
        return [at for at in fresh if _is_of_the_complaint(self._history[at].topic)]


def questions_in(speech: str) -> list[str]:
    """Without a question mark, all that was said."""
    sentences = re.split(r"(?<=[.?!])\s+", speech)
    return [each for each in sentences if each.endswith("?")] or [speech]


def facts_behind(said: str, history: tuple[Fact, ...]) -> Iterator[int]:
    """Those of which a model's own words give at least half."""
    ours = meaning_of(said)
    for at, fact in enumerate(history):
        parts = list(zip(meaning_of(fact.text)[:4], ours[:4], strict=True))
        shared = sum(len(own & theirs) for own, theirs in parts)
        if shared and 2 * shared >= sum(len(own) for own, _ in parts):
            yield at


def _bearing(asked: Meaning, fact: Meaning) -> int:
    """Pain in the knee is no answer to a question about pain in the chest."""
    known, body = vocabulary("history"), vocabulary("tests")
    kinds = frozenset().union(*map(known.reach, fact.complaints))
    sites = asked.sites & frozenset().union(*map(body.reach, fact.sites))
    complaints = asked.complaints & kinds
    if asked.sites and not sites:
        complaints -= {"pain", "swelling", "lump", "weakness", "numbness", "rash"}
    topics = asked.topics & (fact.topics | kinds)
    if (asked.complaints and not complaints) or asked.topics > {"onset"}:
        topics -= {"onset"}
    if "family" in asked.topics - fact.topics:
        return 0
    if asked.complaints and not complaints:
        topics, sites = topics - {"course"}, frozenset()
    return 3 * len(complaints) + 2 * (len(topics) + len(sites) + len(asked.words & fact.words))


def _is_of_the_complaint(topic: str) -> bool:
    return (topic.lower().split() or [""])[0].rstrip("s,") in _OF_THE_COMPLAINT
