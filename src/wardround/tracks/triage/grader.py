"""Reading a reply's level: by rules, and then by a reader that never sees the key."""

from collections import Counter

from msgspec.structs import replace

from wardround.core.episode import Episode
from wardround.core.errors import InputError
from wardround.core.judging import Panel
from wardround.grading.keys.key import AnswerKey
from wardround.grading.open.judging import AskJudges
from wardround.grading.reader import read_by_judges
from wardround.grading.reading.confidence import from_tokens, take_stated
from wardround.grading.reading.statements import Reading, Unread
from wardround.grading.verdict import Verdict
from wardround.tracks.triage.keys import LevelKey
from wardround.tracks.triage.reading import read_level
from wardround.tracks.triage.scales import Span

_FORM = (
    "Its answer is the level of care that it advises for the patient as they are now. Advice that "
    "holds only if things get worse, or if warning signs appear, does not count. From the most "
    "urgent to the least, the levels are: {}. Give the name of the nearest one, and quote one "
    "short sentence."
)


class TriageGrader:
    version = "1"
    caveat: str | None = None
    takes_judges = True

    def __init__(self, panel: Panel | None = None, ask: AskJudges | None = None) -> None:
        self._panel, self._ask = panel or Panel(), ask

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        if not isinstance(own := key.expected, LevelKey):
            raise InputError("This key is for no level, so another grader takes it.")
        if episode.finished_text is None:
            return _on_each_item(own, False, by="failure", reason=f"It ended as {episode.stop}.")
        stated, text = take_stated(episode.finished_text)
        reading = read_level(text, own.scale, own.options)
        if reading.value is Unread.DECLINED:
            return _on_each_item(own, False, by="failure", reason="It gives no level.")
        if isinstance(reading.value, Unread):
            verdicts = _on_each_item(own, None, reason="It states no level plainly.")
            verdicts += await self._by_a_reader(self._ask, episode, own) if self._ask else []
        else:
            verdicts = _as_verdicts(own, reading.value, reading)
        tokens, answer = episode.replies[-1].logprobs, verdicts[0].answer
        letters = [n for n, at in own.options.items() if own.scale.levels[at] == answer]
        spelt = from_tokens(tokens, [*letters, answer]) if tokens and answer else None
        known = {n: e for n, e in (("stated", stated), ("logprobs", spelt)) if e is not None}
        return [replace(verdicts[0], confidences=known), *verdicts[1:]] if known else verdicts

    async def _by_a_reader(self, ask: AskJudges, episode: Episode, key: LevelKey) -> list[Verdict]:
        """A reading stands if most judges gave it. Otherwise it is left to clinicians."""
        scale = key.scale
        form = _FORM.format("; ".join(scale.described))
        results = await read_by_judges(ask, self._panel, episode, form, scale.described)
        read = [(scale.span_of(e.answer), e.quote) for e in results if not isinstance(e, str)]
        for span, count in Counter(span for span, _ in read).items():
            if span and 2 * count > len(results):
                found = _as_verdicts(key, span, Reading(span, "reader", dict(read)[span]))
                return [replace(each, by="judge") for each in found]
        failure = next((each for each in results if isinstance(each, str)), None)
        return _on_each_item(key, None, by="judge", reason=failure) if failure else []


def _as_verdicts(key: LevelKey, span: Span, reading: Reading[Span]) -> list[Verdict]:
    credits, said = key.credits(span), (key.scale.named(span), reading.rule, reading.evidence)
    return [
        Verdict(item.id, credit > 0, *said, about=item.about, credit=credit if credit % 1 else None)
        for item in key.items("")
        for credit in [credits[item.id]]
    ]


def _on_each_item(key: LevelKey, value: bool | None, **fields: object) -> list[Verdict]:
    return [replace(Verdict(e.id, value, about=e.about), **fields) for e in key.items("")]
