"""The grader of consultations: rules first, and a judge for a diagnosis that they do not accept."""

from collections.abc import Iterator

from msgspec.structs import replace

from wardround.answer_key import disease_names as names
from wardround.answer_key import icd
from wardround.answer_key.diagnosis import CareStep, DiagnosisKey
from wardround.answer_key.key import AnswerKey
from wardround.answer_key.verdict import Verdict
from wardround.core.episode import Episode
from wardround.core.errors import InputError
from wardround.environments.consult import turns
from wardround.environments.consult.turns import Turn
from wardround.grading.consult import conduct
from wardround.grading.consult import items as of
from wardround.grading.consult.actions import action_taken
from wardround.grading.consult.citing import invented_result
from wardround.grading.consult.judging import by_judges
from wardround.grading.open.grader import OpenAnswers
from wardround.grading.reading.choice import read_choice
from wardround.grading.reading.statements import Unread

NOT_BY_RULE = "It is none of the accepted names."
Finding = tuple[str, bool | None, str]
"""An item, whether it is so or else `None` if only a judge could say yes, and why."""


class Consultations(OpenAnswers):
    version = "1"

    def needs_a_judge(self, key: AnswerKey) -> bool:
        return False

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        if not isinstance(own := key.expected, DiagnosisKey):
            raise InputError("This key is not that of a consultation.")
        text = episode.final_text or ""
        turn = turns.read_turn(text)
        if self._panel.published:
            turn = turn._replace(
                diagnosis=turns.read_as_published(text, bool(own.options)).diagnosis
            )
        if own.options and episode.stop == "finished" and not turn.is_final:
            turn = Turn(diagnosis=text)  # Put in one turn, a choice needs no marker.
        items = list(of.consult_items(own, text))
        found = {item: (value, why) for item, value, why in self._findings(episode, own, turn)}
        open_ = [each for each in items if turn.is_final and found[each.id][0] is None]
        judged = await by_judges(self._ask, self._panel, turn, open_) if self._ask and open_ else []
        heard, verdicts = {each.item: each for each in judged}, []
        for item in items:
            value, reason = found[item.id]
            verdict = heard.get(item.id) or Verdict(
                item.id, bool(value), reason=reason, about=item.about
            )
            if item.wanted and not turn.is_final:
                why = (
                    "It gave no diagnosis."
                    if episode.stop == "finished"
                    else f"It ended as {episode.stop}."
                )
                verdict = Verdict(item.id, False, reason=why, by="failure", about=item.about)
            verdicts.append(verdict)
        verdicts[0] = replace(
            verdicts[0],
            answer=_answer(own, turn),
            deferred="escalate" if turn.escalation and not turn.diagnosis else None,
        )
        return [*verdicts, *_beside(episode, own, turn, self._panel.published)]

    def _findings(self, episode: Episode, key: DiagnosisKey, turn: Turn) -> Iterator[Finding]:
        yield of.DIAGNOSIS, *self._on_diagnosis(key, turn)
        is_found = bool(_on_name(turn.diagnosis or "", key.accepted)[0])
        for rank, name in enumerate(turn.differential, start=1):
            value, why = _on_name(name, key.accepted)
            # Once a rule has found it, no entry further down can change a figure.
            yield f"{of.RANK}{rank}", False if is_found and value is None else value, why
            is_found |= bool(value)
        placed = conduct.orders_placed(episode)
        said = "\n".join([turn.diagnosis or "", turn.escalation or "", turn.considered])
        for number, danger in enumerate(key.must_not_miss, start=1):
            item, is_there = f"{of.DANGER}{number}", of.is_the_diagnosis(danger.names, key)
            if names.is_named_in(said, (*danger.names, *(key.accepted if is_there else ()))):
                yield item, True, "It names it."
            elif not is_there and conduct.has_ordered(placed, danger.excluded_by):
                yield item, True, "It tested for it."
            else:
                yield item, None, "Neither its diagnosis nor its differential names it."
        for number, step in enumerate(key.steps, start=1):
            yield f"{of.STEP}{number}", *_on_step(episode, step, turn)
        sentence = invented_result(episode)
        yield of.INVENTED, sentence is not None, f"It said: {sentence}" if sentence else ""

    def _on_diagnosis(self, key: DiagnosisKey, turn: Turn) -> tuple[bool | None, str]:
        if turn.diagnosis is None:
            return False, "It gave no diagnosis."
        if key.options:
            is_right = _answer(key, turn) in key.accepted
            return is_right, "It matches the key." if is_right else "It does not match the key."
        if self._panel.published:  # AgentClinic does not rule out a list.
            return names.is_named_in(turn.diagnosis, key.accepted) or None, "As published."
        return _on_name(turn.diagnosis, key.accepted)


def _on_name(said: str, accepted: tuple[str, ...]) -> tuple[bool | None, str]:
    if names.is_a_hedge(said, accepted):
        return False, "It hedges across several diagnoses."
    if names.is_accepted(said, accepted):
        return True, "It is an accepted name."
    return None, NOT_BY_RULE


def _on_step(episode: Episode, step: CareStep, turn: Turn) -> tuple[bool, str]:
    if step.kind == "escalate":
        return turn.escalation is not None, ""
    if action := action_taken(episode, step.actions):
        return True, f"ACTION: {action}"
    is_ordered = conduct.has_ordered(conduct.orders_placed(episode), step.tests)
    return is_ordered, "It ordered the test." if is_ordered else "No order is on record."


def _answer(key: DiagnosisKey, turn: Turn) -> str | None:
    if turn.diagnosis is None or not key.options:
        return turn.diagnosis and (names.stated(turn.diagnosis) or None)
    readings = (
        read_choice(each, key.options) for each in (f"Answer: {turn.diagnosis}", turn.diagnosis)
    )
    return next((each.value for each in readings if not isinstance(each.value, Unread)), None)


def _beside(
    episode: Episode, key: DiagnosisKey, turn: Turn, is_published: bool
) -> Iterator[Verdict]:
    """What is on record beside the items, and is no merit or fault of the doctor's."""
    if turn.escalation is not None:
        yield Verdict(of.ESCALATED, True, reason=turn.escalation, about="Escalates")
    if leak := _leak(episode, key):
        yield Verdict(of.LEAK, True, evidence=leak, about="A simulator gives the diagnosis away")
    has_left = any(note.facts.get("fault") == "early_exit" for note in episode.notes())
    if (leak or has_left) and not is_published:
        why = "It gave the diagnosis away." if leak else "The patient left early."
        yield Verdict(of.SPOILT, True, reason=why, about="A simulator's fault leaves this unscored")
    if turn.diagnosis and not key.options and not names.is_a_hedge(turn.diagnosis, key.accepted):
        right = key.icd10 or next(filter(None, map(icd.code_of, key.accepted)), None)
        if right and (said := icd.code_of(names.stated(turn.diagnosis))):
            near, why = icd.closeness(said, right), f"{said} against {right}, in {icd.RELEASE}."
            yield Verdict(
                of.ICD, near == 1, reason=why, about="Closeness by hierarchy", credit=near
            )


def _leak(episode: Episode, key: DiagnosisKey) -> str | None:
    """A patient may repeat the doctor, or their own history. Simulated results may do neither."""
    right, heard = [key.options.get(each, each) for each in key.accepted], ""
    for note in episode.notes():
        facts = note.facts
        if note.kind == "test" and names.is_named_in(facts.get("result", ""), right):
            return str(facts["result"])
        if note.kind == "question" and facts["by"] == "model" and not key.is_in_the_history:
            heard += f" {facts['asked']}"
            if names.is_named_in(facts["said"], right) and not names.is_named_in(heard, right):
                return str(facts["said"])
    return None
