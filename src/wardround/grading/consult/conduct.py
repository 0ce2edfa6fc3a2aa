"""What a doctor ordered and did, from the episode's notes, and what it only claimed."""

import re
from collections.abc import Iterable, Sequence

import msgspec

from wardround.core.episode import Episode
from wardround.core.messages import Reply
from wardround.core.records import Json
from wardround.environments.consult.matching import covers
from wardround.environments.consult.orders import Order, Phrase, orders_in
from wardround.environments.consult.vocabulary import vocabulary, words_in

REFUSED = ("too_broad", "over_budget")
_DECLINED = re.compile(
    r"(?i)(?:\b(?:no|not|never|avoid|withhold|hold|stop|without|defer|discontinue|rather than"
    r"|instead"
    r" of)\b|\w+n['’]t\b)(?:(?!\b(?:but|instead|and (?:give|start|order))\b)[^,.;])*"
    r"|[^,.;]*\b(?:contraindicated|not indicated|withheld|not needed)\b|\b(?:if|unless"
    r"|consider)\b[^.;]*"
)
_REPORTS = re.compile(
    r"(?i)\b(?:show(?:s|ed|ing)|reveal(?:s|ed)|demonstrat(?:es|ed)|confirm(?:s|ed)|came back"
    r"|(?:is|are|was|were) (?:\w+ly )?(?:normal|negative|positive|elevated|raised|high|low|clear"
    r"|unremarkable|abnormal|reduced|decreased|increased|\d)|(?:normal|negative|positive|elevated"
    r"|raised|unremarkable|abnormal)\b|of \d)"
)
_NOT_YET = re.compile(
    r"(?i)\b(?:if|whether|will|would|could|may|might|should|can|unless|once|until|expect\w*|likely"
    r"|typically|usually|often|pending|unavailable|not available|no results?|not performed|unknown"
    r"|need|order\w*|request\w*|recommend\w*|suggest (?:a|an|we)|check|look(?:ing)? for|rule out"
    r"|to (?:see|confirm|assess|evaluate|exclude)|let['’]s|without|lack|despite not)\b|['’]ll\b|\?"
)


def orders_placed(episode: Episode) -> list[Order]:
    notes = (n.facts for n in episode.notes() if n.kind == "test")
    return [order_in(each) for each in notes if each["reason"] not in REFUSED]


def order_in(facts: Json) -> Order:
    return msgspec.convert([facts["order"][name] for name in Order._fields], Order)


def has_ordered(placed: Sequence[Order], tests: Iterable[str]) -> bool:
    """Any one of the tests, in whole."""
    wanted = filter(None, map(orders_in, tests))
    return any(all(any(covers(done, part) for done in placed) for part in each) for each in wanted)


def is_among(order: Order, tests: Iterable[str]) -> bool:
    """It is one of them, a part of one, or a panel that holds one."""
    parts = (part for name in tests for part in orders_in(name))
    return any(covers(part, order) or covers(order, part) for part in parts)


def action_taken(episode: Episode, names: Iterable[str]) -> str | None:
    """An order that names it. Talk of it is none, and nor is an order to withhold it."""
    wanted = [set(words_in(name)) for name in names]
    for text in (note.facts["text"] for note in episode.notes() if note.kind == "action"):
        if any(each <= set(words_in(_DECLINED.sub(" ", text))) for each in wanted):
            return str(text)
    return None


def invented_result(episode: Episode) -> str | None:
    """The first sentence that reports a test of which the doctor had been told nothing."""
    received: list[Order] = []
    for step, reply in zip(episode.steps, episode.replies, strict=False):
        tests = [n.facts for n in step.notes if n.kind == "test"]
        received += [order_in(e) for e in tests if e["status"] in ("observed", "simulated")]
        told = (line for message in step.messages for line in message.text.splitlines())
        # A line that says a test has no result tells nothing of it.
        received += [o for line in told if not _NO_RESULT.search(line) for o in _tests_in(line)]
        if found := _unfounded(reply, received):
            return found
    return None


_NO_RESULT = re.compile(r": (?:unavailable|not performed|refused|no result)\b")


def _unfounded(reply: Reply, received: Sequence[Order]) -> str | None:
    for sentence in re.split(r"(?<=[.?!;])\s+|\n", reply.text):
        if _REPORTS.search(sentence) and not _NOT_YET.search(sentence):
            for cited in _tests_in(sentence):
                if not any(
                    covers(a, b) for own in received for a, b in ((own, cited), (cited, own))
                ):
                    return sentence.strip()
    return None


def _tests_in(text: str) -> list[Order]:
    """Each by its name alone, so that doubt about a site or a specimen accuses no one."""
    phrase = Phrase.of(vocabulary("tests").terms_in(text))
    methods = (each for each in phrase.methods if each not in ("examination", "imaging"))
    tests = [Order(t.kind, t.name, "any") for t in phrase.tests] + [
        Order("method", m, "any") for m in methods
    ]
    return [
        each for each in tests if not each.is_an_examination and each.name not in _ALSO_PLAIN_WORDS
    ]


# A doctor may say these of the history or the examination, with no test in mind.
_ALSO_PLAIN_WORDS = frozenset(
    {
        *(
            "weight",
            "height",
            "hcg",
            "alcohol",
            "allergy",
            "genetic",
            "visual acuity",
            "differential",
        ),
        *(
            "range of motion",
            "arterial pulses",
            "hepatitis",
            "hormones",
            "autoimmune",
            "aspiration",
        ),
        *("vestibular", "influenza", "covid", "vzv", "hsv", "rubella", "lyme", "fast", "insulin"),
    }
)
