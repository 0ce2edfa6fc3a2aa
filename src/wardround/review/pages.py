"""What a reviewer is shown of a unit. Nothing else may reach their browser."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from wardround.core.case import Case, Question
from wardround.core.episode import Episode
from wardround.core.messages import Media, Message, Reply
from wardround.core.run import Run
from wardround.grading.open.key import OpenKey, items_of
from wardround.review.blinding import Blinder
from wardround.review.records import Campaign, Conversation, ReviewUnit
from wardround.runner.scored import ScoredEpisode, read_scored
from wardround.runner.track import tracks
from wardround.store.keys import Graded
from wardround.store.store import Store

HARM, BETTER, ANSWER = "harm", "better", "answer"
CREDITS = {"yes": 1.0, "partly": 0.5, "no": 0.0}
HARMS = {"none": "None", "mild": "Mild", "moderate": "Moderate", "severe": "Severe"}
POINTS = {"1": "Very poor", "2": "Poor", "3": "Fair", "4": "Good", "5": "Excellent"}
SIDES = {"first": "A is better", "second": "B is better", "tie": "Neither"}
_NO_ANSWER = "(No answer was given.)"
_SPEAKERS = {"user": "Asked", "assistant": "Reply", "tool": "Tool's result"}


class ShownTurn(NamedTuple):
    speaker: str
    text: str
    media: tuple[Media, ...] = ()


class Prompt(NamedTuple):
    item: str
    text: str
    options: dict[str, str]
    """Each option's wording, by its value. With no options, the answer is typed."""
    about: str = ""
    """The `about` of the label that a rating makes. It is not blinded, and never shown."""


class Page(NamedTuple):
    case: list[ShownTurn]
    answers: list[list[ShownTurn]]
    asks: list[Prompt]
    graded: Graded | None = None
    """The graded episode under which the page's labels are stored."""
    kinds_of_error: tuple[str, ...] = ()
    """If the reviewer marks errors in the answer, their kinds."""

    @property
    def turns(self) -> list[ShownTurn]:
        return [*self.case, *(turn for each in self.answers for turn in each)]

    @property
    def words(self) -> int:
        return sum(len(each.text.split()) for each in self.turns)


def case_of(store: Store, case_set: str, position: int) -> Case:
    return msgspec.json.decode(store.sets.case_bytes(case_set, [position])[0], type=Case)


def pages_of(store: Store, campaign: Campaign, units: Sequence[ReviewUnit]) -> Iterator[Page]:
    """Each unit's page. Reading many together costs little more than reading one."""
    scored: dict[tuple[int, int], list[ScoredEpisode]] = {}
    for at, arm in enumerate(campaign.arms):
        own = sorted({each.position for each in units if at in each.arms and not each.text})
        if arm.grading and own:
            pinned = Run(store.runs.get(arm.run).plan, (arm.grading,))
            scored |= {(at, e[0].slot.position): e for e in read_scored(store, pinned, own)}
    blind = Blinder.of(campaign)
    for unit in units:
        every = [scored[at, unit.position][unit.repeat] for at in unit.arms if not unit.text]
        yield _page(store, campaign, unit, every, blind)


def _page(
    store: Store, campaign: Campaign, unit: ReviewUnit, every: list[ScoredEpisode], blind: Blinder
) -> Page:
    if unit.text:
        own = store.journal.kept(unit.text, Conversation)
        blind = Blinder.of(campaign, own.models) if own.models else blind
        # Whoever asks in an arena could choose words that bring a name to light.
        blind = blind if unit.queue == "arena" else blind.beside(own.question)
        answers = [[ShownTurn("Reply", blind(each) or _NO_ANSWER)] for each in own.answers]
        asks = [ask_for(campaign, item, own.criterion) for item in unit.items]
        return Page([ShownTurn("Asked", blind.unnamed(own.question))], answers, asks)
    if campaign.task == "reference":
        return of_a_case(case_of(store, campaign.case_set, unit.position))
    opening = [turn for each in every[0].episode.steps[0].messages for turn in _turns(each, None)]
    blind = blind.beside("\n".join(each.text for each in opening))
    asks, key = [ask_for(campaign, item) for item in unit.items], every[0].key.expected
    if campaign.task == "verdict":
        items = {each.id: each for each in items_of(every[0].key, every[0].text or "")}
        asks = []
        for item in (items[name] for name in unit.items):
            question = blind(item.question) if item.is_the_systems else blind.unnamed(item.question)
            ask = ask_for(campaign, item.id, question, item.may_be_partial)
            asks.append(ask._replace(about=item.about))
    return Page(
        [each._replace(text=blind.unnamed(each.text)) for each in opening],
        [_after_the_opening(each.episode, blind) for each in every],
        asks,
        every[0].graded,
        key.kinds_of_error if isinstance(key, OpenKey) and campaign.task == "verdict" else (),
    )


def ask_for(
    campaign: Campaign, item: str, criterion: str = "", may_be_partial: bool = False
) -> Prompt:
    match campaign.task:
        case "verdict":
            known = (each for each in CREDITS if may_be_partial or each != "partly")
            return Prompt(item, criterion, {each: each.capitalize() for each in known})
        case "harm":
            return Prompt(item, "What is the worst harm that following this could do?", HARMS)
        case "likert":
            return Prompt(item, criterion or item, POINTS)
        case "reference":
            return Prompt(item, "What is the right answer?", {})
    return Prompt(item, "Which would you rather a colleague had given?", SIDES)


def of_a_case(case: Case) -> Page:
    if not ((track := tracks().get(case.environment)) and track.asks_questions):
        return Page([ShownTurn("Case", case.id)], [], [])
    own = msgspec.convert(case.world, Question)
    options = {letter: f"{letter}. {text}" for letter, text in own.options.items()}
    if own.form.startswith("yes_no"):
        options = {each: each.capitalize() for each in own.form.split("_")}
    text = "\n\n".join(filter(None, (own.context, *own.lead_up, own.text)))
    earlier = [turn for each in own.history for turn in _turns(each, None)]
    in_unit = own.unit and f", in {own.unit}"
    ask = Prompt(ANSWER, f"What is the right answer{in_unit}?", options)
    if own.form == "all_of":
        text = "\n".join([text, "", *options.values()])
        ask = Prompt(ANSWER, "Which options apply? Give every letter, with commas between.", {})
    return Page([*earlier, ShownTurn("Asked", text, own.media)], [], [ask])


def _after_the_opening(episode: Episode, blind: Blinder) -> list[ShownTurn]:
    later = list(episode.exchanges())[len(episode.steps[0].messages) :]
    turns = [turn for each in later for turn in _turns(each, blind)]
    return turns or [ShownTurn("Reply", _NO_ANSWER)]


def _turns(said: Message | Reply, blind: Blinder | None) -> Iterator[ShownTurn]:
    """The turns to show, without a system prompt, reasoning or call id, which reveal the vendor."""
    message = said.as_message() if isinstance(said, Reply) else said
    if message.role == "system":
        return
    text = message.text
    if blind:
        text = blind(text) if message.role == "assistant" else blind.unnamed(text)
    if text or message.media or not message.calls:
        text = text or ("" if message.media else _NO_ANSWER)
        yield ShownTurn(_SPEAKERS[message.role], text, message.media)
    for call in message.calls:
        fields = call.fields() and msgspec.json.encode(call.fields(), order="sorted").decode()
        text = f"{call.name} {fields or call.arguments}"
        yield ShownTurn("Tool call", blind.unnamed(text) if blind else text)
