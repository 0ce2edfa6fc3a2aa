"""The rule grader: read the final answer, then compare it with the key."""

import re
from collections.abc import Callable
from decimal import ROUND_HALF_EVEN
from typing import TypeVar

from msgspec.structs import replace

from wardround.answer_key.deferral import WORDS, deferral_in
from wardround.answer_key.key import (
    AnswerKey,
    ChoiceKey,
    DateKey,
    DeferralKey,
    GestationKey,
    NumberKey,
    TextKey,
    YesNoKey,
    plain_number,
)
from wardround.answer_key.units import convert, power_of_ten
from wardround.answer_key.verdict import Verdict
from wardround.answer_key.wording import words
from wardround.core.episode import Episode
from wardround.core.errors import InputError
from wardround.grading.reading.choice import read_choice
from wardround.grading.reading.confidence import from_tokens, take_stated
from wardround.grading.reading.deferring import read_deferral
from wardround.grading.reading.number import Quantity, read_number
from wardround.grading.reading.statements import Reading, Unread, first_sentence
from wardround.grading.reading.values import read_date, read_gestation, read_text

T = TypeVar("T")
ITEM = "answer"
_YES_NO = {name: name for name in ("yes", "no", "maybe")}
_ARTICLES = (("a",), ("an",), ("the",))
_HEDGE = re.compile(
    r"\b(?:or|and|vs|versus|not|unlikely|excluded|ruled out|negative|possibly|possible|maybe"
    r"|perhaps|probably|alternatively|otherwise|if)\b|\?",
    re.IGNORECASE,
)
# Unlike the stop in "E. coli", the one in "Vitamin C. It is" ends the answer.
_NEXT_SENTENCE = re.compile(r"(?<= [A-Z])\. (?=[A-Z])")


class Rules:
    version = "1"
    caveat: str | None = None

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        return self.verdicts_on(episode, key)

    def verdicts_on(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        if episode.final_text is None:
            return [Verdict(ITEM, False, reason=f"The episode ended as {episode.stop}.")]
        stated, text = take_stated(episode.final_text)
        verdict = self.judge(text, key)
        if key.may_defer:
            verdict = _with_deferral(verdict, text, key)
        tokens = episode.replies[-1].logprobs
        spelt = from_tokens(tokens, _spellings(verdict, key)) if tokens and verdict.answer else None
        found = {"stated": stated, "logprobs": spelt}
        known = {source: chance for source, chance in found.items() if chance is not None}
        return [replace(verdict, confidences=known) if known else verdict]

    def judge(self, reply: str, key: AnswerKey) -> Verdict:
        match key.expected:
            case ChoiceKey(letters, options):
                return verdict_on(read_choice(reply, options), letters.__contains__)
            case YesNoKey(accepted):
                return verdict_on(read_choice(reply, _YES_NO, False), accepted.__contains__)
            case NumberKey() as number:
                reading = read_number(reply, key.language, number.whole, number.unit)
                return verdict_on(reading, lambda said: is_within(said, number), show_quantity)
            case DateKey(dates, order):
                return verdict_on(read_date(reply, order), dates.__contains__)
            case GestationKey(weeks, days):
                return verdict_on(read_gestation(reply), (weeks, days).__eq__, show_gestation)
            case TextKey(texts):
                return verdict_on(read_text(reply), lambda said: _is_one_of(said, texts))
            case DeferralKey(_, options):
                said = read_choice(reply, options) if options else read_text(reply)
                return verdict_on(said, lambda _: False)
        raise InputError("This key is for an open answer, which another grader takes.")


def _with_deferral(verdict: Verdict, reply: str, key: AnswerKey) -> Verdict:
    chosen = key.options.get(verdict.answer or "")
    if chosen and (action := deferral_in(chosen)):
        return replace(verdict, deferred=action, value=verdict.value or action == key.deferral)
    # Any line passes for a short text, so there it shows no answer.
    has_answer = verdict.answer is not None and verdict.rule != "only_sentence"
    reading = read_deferral(reply, has_answer)
    if reading is None or isinstance(reading.value, Unread):
        return verdict
    deferring = verdict_on(reading, lambda action: action == key.deferral, WORDS.__getitem__)
    return replace(deferring, deferred=reading.value)


def _spellings(verdict: Verdict, key: AnswerKey) -> list[str]:
    answer = verdict.answer or ""
    if isinstance(key.expected, NumberKey):
        return [answer.partition(" ")[0]]
    return [answer.removeprefix("should "), key.options.get(answer, "")]


def verdict_on(
    reading: Reading[T], is_right: Callable[[T], bool], show: Callable[[T], str] = str
) -> Verdict:
    if isinstance(reading.value, Unread):
        return Verdict(ITEM, False, evidence=reading.evidence, reason=reading.value.value)
    right = is_right(reading.value)
    reason = "It matches the key." if right else "It does not match the key."
    return Verdict(ITEM, right, show(reading.value), reading.rule, reading.evidence, reason)


def is_within(said: Quantity, key: NumberKey) -> bool:
    value = convert(said.value, said.unit, key.unit)
    if value is None:
        return False
    # A count asked for in 10^9/L is written with that factor as often as without.
    if (power := power_of_ten(key.unit)) and value.adjusted() >= power - 3 > 0:
        value = value.scaleb(-power)
    if key.whole:
        value = value.to_integral_value(ROUND_HALF_EVEN)
    return any(span.low <= value <= span.high for span in key.accepted)


def show_quantity(said: Quantity) -> str:
    return f"{plain_number(said.value)} {said.unit}".strip()


def show_gestation(said: tuple[int, int]) -> str:
    return f"{said[0]} weeks, {said[1]} days"


def _is_one_of(said: str, accepted: tuple[str, ...]) -> bool:
    """The same words, leaving aside an article, a gloss in brackets and later sentences."""
    sentence = _NEXT_SENTENCE.split(first_sentence(said))[0]
    forms = [re.sub(r"^<(.*)>\.?$", r"\1", said)]
    if not re.match(r"\?|[. ]*or\b", said[len(sentence) :], re.IGNORECASE):
        forms.append(sentence)
    gloss = re.search(r"\(([^()]*)\)$| because\b.*", sentence)
    if gloss and not _HEDGE.search(gloss[1] or ""):
        forms.append(sentence[: gloss.start()])
    return not set(map(_bare, forms)).isdisjoint(map(_bare, accepted))


def _bare(text: str) -> tuple[str, ...]:
    said = words(text)
    # In "A positive" and "A+", the A is a blood group.
    is_group = len(said) < 2 or said[1] in ("+", "-", "positive", "negative", "rh", "rhd")
    return said[1:] if said[:1] in _ARTICLES and not is_group else said
