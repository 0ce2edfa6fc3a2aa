"""From a doctor's words to the tests that they order."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from wardround.environments.consult.vocabulary import MARK, UNKNOWN, Term, vocabulary

EXAMINATION = "examination"
_REASON = re.compile(
    r"\b(?:(?<!like )(?<!want )(?<!need )(?<!going )(?<!wish )(?:in order |so as )?to (?:rule"
    r"|exclude|look (?:for|at)|assess|evaluate|check (?:for|on|if|whether)"
    r"|confirm|screen for|see (?:if|whether|how|what)|investigate|make sure|be sure|characteri[sz]e"
    r"|identify|detect|determine|stage|guide|help|find|clarify|establish|monitor|work ?up|gauge"
    r"|grade"
    r"|define|document|measure the|locali[sz]e|differentiate|distinguish|search)|r/o|rule out|query"
    r"|(?:looking|checking|assessing|evaluating|screening) (?:for|at)|because|given|since"
    r"|in view of"
    r"|in case|as (?:he|she|they|i|it|this|there|we|part)|before|prior to|due to|concern(?:ed|ing)?"
    r"|(?:this|that|which|it) (?:will|would|should|can|may)|helps? us"
    r"|suspect\w*|worried|so (?:that|we|i))\b[^.;\n]*|(?<=[ ,(])\?\w[^.;\n]*",
    re.IGNORECASE,
)
_DECLINED = re.compile(
    r"(?:\b(?:no|not|never|without|skip|omit|avoid|cancel|defer|hold(?: off)?|except|rather than"
    r"|instead of|forget|leave)\b|\w+n['’]t\b)(?! (?:iv )?(?:contrast|gadolinium))"
    r"(?:(?!\b(?:but|just|only|instead)\b)[^,.;\n()])*",
    re.IGNORECASE,
)
_NOT_WANTED = re.compile(
    r"[^,.;\n(]*\b(?:(?:is|are)n['’]t|not) (?:needed|necessary|required|indicated|safe)\b"
    r"|[^,.;\n(]*\b(?:can wait|unnecessary|contraindicated|avoided|deferred)\b"
    r"|(?:^|(?<=[.;\n(]))\s*(?:(?:if|once)\b(?! (?:possible|you|available))|later"
    r"|depending)[^.;\n)]*",
    re.IGNORECASE,
)
_JOINS = frozenset({"and", "or", "plus", "also", "with", "including", "along", "as", "but", "incl"})
_ASIDES = frozenset({"for", "to", "especially", "specifically", "particularly"})
_SPECIMEN_OF = {
    "urinalysis": "urine",
    "lumbar puncture": "csf",
    "arthrocentesis": "synovial",
    "thoracentesis": "pleural fluid",
    "paracentesis": "ascitic fluid",
}
# They name how a test is done, and so add nothing to a test that is named.
_TECHNIQUES = frozenset({"antibody", "ab", "serology", "pcr", "elisa", "naat", "antigen", "anti"})
_OF_SPECIMENS = ("culture", "aspiration")
_SHORT = frozenset(
    {"mri", "ecg", "eeg", "emg", "esr", "alt", "ast", "alp", "hiv", "ana", "inr", "psa"}
)
MOST_CHARACTERS = 2000


class Order(NamedTuple):
    kind: str
    """`test`, `panel`, `method`, `specimen`, `word` for one that is not known, or `broad`."""
    name: str
    specimen: str = ""
    sites: tuple[str, ...] = ()
    side: str = ""
    words: tuple[str, ...] = ()
    manners: tuple[str, ...] = ()
    contrast: str = ""
    """`with contrast` or `without contrast`, where that is said."""

    def __str__(self) -> str:
        """The same for every way of asking for it."""
        own = self.specimen in ("blood", _SPECIMEN_OF.get(self.name)) and self.kind != "method"
        parts = (self.side, "" if own else self.specimen, " and ".join(self.sites), self.name)
        return " ".join(filter(None, parts))

    @property
    def title(self) -> str:
        short = (
            w.upper() if w in _SHORT or not re.search("[aeiouy]", w) else w
            for w in str(self).split()
        )
        text = " ".join(short).replace("xray", "X-ray")
        return text[:1].upper() + text[1:]

    @property
    def is_an_examination(self) -> bool:
        return self.name == EXAMINATION or self.name in vocabulary("tests").reach("vital signs")


@dataclass
class Phrase:
    """The terms of one stretch of words, by kind."""

    tests: list[Term] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    sites: list[str] = field(default_factory=list)
    sides: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    manners: list[str] = field(default_factory=list)
    """Of examining: by eye, hand or ear."""
    specimen: str = ""
    contrast: str = ""
    is_broad: bool = False
    narrows: bool = False
    """It follows `for` or `with`, so it may only say more about the one before."""

    @classmethod
    def of(cls, terms: Iterable[Term], narrows: bool = False) -> "Phrase":
        made = cls(narrows=narrows)
        lists = {
            "method": made.methods,
            "site": made.sites,
            "side": made.sides,
            UNKNOWN: made.words,
        }
        for term in terms:
            if term.kind in ("test", "panel"):
                made.tests.append(term)
            elif term.kind in lists and term.name not in (*lists[term.kind], *_JOINS, *_ASIDES):
                lists[term.kind].append(term.name)
            if term.kind == "manner":
                made.manners.append(term.name)
            made.contrast = term.name if term.kind == "contrast" else made.contrast
            made.is_broad |= term.kind == "broad"
            named = term.name if term.kind == "specimen" else _SPECIMEN_OF.get(term.name, "")
            made.specimen = named if made.specimen in ("", "blood") and named else made.specimen
        return made

    @property
    def side(self) -> str:
        return self.sides[0] if self.sides in (["left"], ["right"]) else ""

    @property
    def names_a_test(self) -> bool:
        return bool(self.tests or self.methods or self.manners)


@lru_cache(maxsize=4096)
def orders_in(request: str) -> tuple[Order, ...]:
    """Reasons, and tests that are declined, are left out."""
    text = _DECLINED.sub(" ", _NOT_WANTED.sub(" ", _REASON.sub(" ", request[:MOST_CHARACTERS])))
    phrases = _joined(list(_phrases(text)))
    found = [order for phrase in phrases for order in _orders(phrase)]
    if not found and text.strip(" .,;") and text == request[:MOST_CHARACTERS]:
        found = [Order("broad", "all results")]
    return tuple(dict.fromkeys(found))


def orders_a_test(action: str) -> bool:
    """As `Obtain an ECG` does, and `Give potassium` does not."""
    verbs = r"(?i)\W*(?:order|obtain|get|send|check|perform|repeat|request|arrange|draw|book)\b"
    known = (each for each in orders_in(action) if each.kind in ("test", "panel", "method"))
    return bool(re.match(verbs, action)) and any(not each.is_an_examination for each in known)


def _phrases(text: str) -> Iterator[Phrase]:
    terms: list[Term] = []
    narrows = False
    for term in (*vocabulary("tests").terms_in(text), Term(MARK, ".")):
        if term.kind != MARK and not (term.kind == UNKNOWN and term.name in (*_JOINS, *_ASIDES)):
            terms.append(term)
            continue
        if any(each.kind != "filler" for each in terms):
            yield Phrase.of(terms, narrows)
            narrows = narrows and term.name in (",", "and", "or", "/")
        narrows |= term.name in (*_ASIDES, "with", "including", "(", ":")
        terms = []


def _joined(phrases: list[Phrase]) -> list[Phrase]:
    """`CT of the chest and abdomen` is one order, and so is `hip and knee X-rays`."""
    joined: list[Phrase] = []
    for at, phrase in enumerate(phrases):
        before = joined[-1] if joined else None
        after = next((each for each in phrases[at + 1 :] if each.names_a_test), None)
        is_a_place = not phrase.names_a_test and bool(phrase.sites or phrase.sides)
        takes_places = before and (before.methods or before.manners)
        if before and phrase.contrast and not phrase.names_a_test:
            before.contrast = phrase.contrast
            if not (is_a_place or phrase.words):
                continue
        if before and takes_places and is_a_place and not (phrase.narrows and before.sites):
            before.sites += phrase.sites
            before.words += phrase.words
            before.sides += phrase.sides
        elif (
            before
            and before.tests
            and is_a_place
            and not (phrase.words or (after and after.methods))
            and phrase.sides
        ):
            before.sides += phrase.sides  # As in `tonometry, both eyes`.
        elif after and after.methods and not phrase.narrows and (is_a_place or _is_bare(phrase)):
            after.sites += phrase.sites
            after.sides += phrase.sides
            if phrase.specimen:
                joined.append(Phrase(methods=after.methods, specimen=phrase.specimen))
        elif before and phrase.narrows and not phrase.names_a_test and before.names_a_test:
            before.words += phrase.words
        else:
            _inherit(phrase, before)
            if (
                before
                and phrase.narrows
                and phrase.names_a_test
                and not (before.tests or before.methods)
                and not (before.manners and not phrase.tests)
            ):
                phrase.sites += joined.pop().sites  # As in `swab the throat for culture`.
            joined.append(phrase)
    for phrase, after in pairwise(joined):
        is_alike = (phrase.methods and after.methods) or (phrase.manners and after.manners)
        if is_alike and not (phrase.sites or phrase.specimen):
            phrase.sites, phrase.sides = after.sites, after.sides
    return joined


def _is_bare(phrase: Phrase) -> bool:
    return bool(phrase.specimen) and not (phrase.names_a_test or phrase.words)


def _inherit(phrase: Phrase, before: Phrase | None) -> None:
    """In `urine sodium and osmolality` both are of urine. After `urinalysis and`, a test is not."""
    if before is None or phrase.specimen or phrase.sites:
        return
    is_of_a_joint = any("musculoskeletal" in vocabulary("tests").reach(s) for s in before.sites)
    if "aspiration" in before.methods and is_of_a_joint:
        before.specimen = before.specimen or "synovial"
        phrase.specimen = before.specimen
        return
    is_a_whole = any(each.name in _SPECIMEN_OF for each in before.tests)
    is_its_own = any(each.kind == "panel" for each in phrase.tests)
    if not is_its_own and (phrase.narrows or not is_a_whole or phrase.methods == ["culture"]):
        phrase.specimen = before.specimen if not before.methods or phrase.narrows else ""
    if phrase.methods and phrase.narrows:
        phrase.sites, phrase.sides = list(before.sites), list(before.sides)


def _orders(phrase: Phrase) -> Iterator[Order]:
    sites, words = tuple(dict.fromkeys(phrase.sites)), tuple(phrase.words)
    sites = tuple(each for each in sites if each != "musculoskeletal") or sites
    is_of_a_joint = any("musculoskeletal" in vocabulary("tests").reach(each) for each in sites)
    if is_of_a_joint and phrase.methods == ["aspiration"]:
        phrase.specimen = phrase.specimen or "synovial"
    methods = [each for each in phrase.methods if each != "imaging" or len(phrase.methods) == 1]
    methods = methods or [EXAMINATION] * bool(phrase.manners)
    if phrase.tests or len(methods) > 1 or phrase.specimen:
        methods = [each for each in methods if each not in (EXAMINATION, "imaging")]
    for term in phrase.tests:
        place = (sites, phrase.side) if term.name == "arthrocentesis" else ((), "")
        yield Order(term.kind, term.name, phrase.specimen, *place, words)
    for method in methods:
        if method == "imaging" and not sites:
            yield Order("broad", "all imaging")
        else:
            specimen = phrase.specimen if method in _OF_SPECIMENS else ""
            how = tuple(phrase.manners), phrase.contrast
            yield Order("method", method, specimen, sites, phrase.side, words, *how)
    if phrase.tests or methods:
        return
    if named := tuple(each for each in words if each not in _TECHNIQUES and len(each) > 1):
        yield Order(UNKNOWN, " ".join(words), phrase.specimen, sites, phrase.side, named)
    elif sites:
        yield Order("method", EXAMINATION, "", sites, phrase.side)
    elif phrase.specimen not in ("", "blood"):
        whole = next((name for name, of in _SPECIMEN_OF.items() if of == phrase.specimen), None)
        yield (
            Order("panel", whole, phrase.specimen)
            if whole
            else Order("specimen", "tests", phrase.specimen)
        )
    elif not phrase.narrows:
        yield Order("broad", "all results")
