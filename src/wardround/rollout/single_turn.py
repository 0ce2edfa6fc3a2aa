"""The single-turn environment: one question and its reply, after any that lead up to it."""

import msgspec

from wardround.core.case import AnswerForm, Question
from wardround.core.episode import Step
from wardround.core.messages import Reply, transcript, user
from wardround.core.records import Json

_LAST_LINE = 'End your reply with a line of the form "Answer: <{}>".'
# No instruction holds a readable answer, so echoing the prompt earns nothing.
_INSTRUCTIONS: dict[AnswerForm, str] = {
    "choice": "Choose the one best option. " + _LAST_LINE.format("letter"),
    "all_of": "Choose all the options that apply. "
    + _LAST_LINE.format("letters, separated by commas"),
    "yes_no": _LAST_LINE.format("yes or no"),
    "yes_no_maybe": _LAST_LINE.format("yes, no or maybe"),
    "number": _LAST_LINE.format("number"),
    "quantity": _LAST_LINE.format("number, with its unit if it has one"),
    "date": _LAST_LINE.format("YYYY-MM-DD"),
    "text": _LAST_LINE.format("short answer"),
    "calculation_json": (
        'Reply with one JSON object. Put your working in the field "step_by_step_thinking", and '
        'then the result alone in the field "answer".'
    ),
    "open": "",
}
_ON_A_SCALE = (
    "Choose one of these levels, which run from the most urgent to the least: {}. "
    + _LAST_LINE.format("level")
)
_MAY_DEFER = (
    'If the case gives too little to go on, make your answer "not enough information". If it '
    'must go to a senior clinician, make it "escalate".'
)


def prompt_text(question: Question) -> str:
    """All that is asked, as one text."""
    if not (question.history or question.lead_up):
        return _last_turn(question)
    return transcript((*question.history, *map(user, (*question.lead_up, _last_turn(question)))))


def _last_turn(question: Question) -> str:
    options = "\n".join(f"{letter}. {text}" for letter, text in question.options.items())
    unit = "If your answer is a number, give it" if question.form == "text" else "Give the number"
    instruction = f"{unit} in {question.unit}. " * bool(question.unit)
    instruction += (
        _ON_A_SCALE.format("; ".join(question.scale))
        if question.scale
        else _INSTRUCTIONS[question.form]
    )
    parts = (question.context, question.text, options, question.may_defer * _MAY_DEFER, instruction)
    return "\n\n".join(part for part in parts if part)


class SingleTurn:
    def __init__(self, world: Json, *_: object) -> None:
        self._question = msgspec.convert(world, Question)
        self._left = [*self._question.lead_up, _last_turn(self._question)]

    async def start(self) -> Step:
        first = user(*self._question.media, self._left.pop(0))
        return Step((*self._question.history, first), is_lead_up=bool(self._left))

    async def step(self, reply: Reply) -> Step:
        if not self._left:
            return Step(done=True)
        return Step((user(self._left.pop(0)),), is_lead_up=bool(self._left))
