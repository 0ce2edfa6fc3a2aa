"""Document tasks that rules grade: finding an error, and filling in fields."""

import re

from msgspec.structs import replace

from wardround.core.episode import Episode
from wardround.core.files.row import cell_text
from wardround.core.judging import Panel
from wardround.grading.keys.key import AnswerKey, Closed, NumberKey, TextKey, YesNoKey
from wardround.grading.keys.wording import finding_in, words
from wardround.grading.open.judging import AskJudges, judged
from wardround.grading.open.key import items_of
from wardround.grading.open.prompts import Brief
from wardround.grading.open.replies import objects_in
from wardround.grading.open.votes import by_vote
from wardround.grading.reader import IN_THE_FORM_ASKED, read_by_judges
from wardround.grading.reading.declining import declines
from wardround.grading.reading.statements import Unread
from wardround.grading.rouge import rouge_n
from wardround.grading.rules import Rules
from wardround.grading.verdict import Verdict
from wardround.tracks.document.keys import CORRECTION, FLAG, SENTENCE, CorrectionKey, FieldsKey

_LEAD = r"^[\W_]*(?:(?:final )?answer\W*)?"
_NO_ERROR = re.compile(_LEAD + r"(?:correct|no errors?)[\W_]*$", re.IGNORECASE)
_ERROR = re.compile(
    _LEAD + r"(?:sentence(?: id)?\W*)?(\d{1,4})"
    r"(?:[\s:.)*|-]+(?![\s:.)*|-]|(?:or |and )?\d+\W*$|(?:or|and) \d)(.*)|$)",
    re.IGNORECASE,
)
_A_HEDGE = re.compile(_LEAD + r"\d+ or \d+[\W_]*$", re.IGNORECASE)
_MAY_MEAN_ABSENT = re.compile(
    r"(?:not?|none|nil|unknown|unspecified|unavailable|missing)\b|\W*$", re.IGNORECASE
)


class Documents:
    """What rules cannot read or decide goes to the judges, if there are any."""

    version = "2"
    caveat: str | None = None
    takes_judges = True
    any_text_flags = False

    def __init__(self, panel: Panel | None = None, ask: AskJudges | None = None) -> None:
        self._panel = panel or Panel()
        self._ask = ask

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        verdicts = self._on_text(episode.finished_text or "", key)
        if self._ask and any(each.is_unread for each in verdicts):
            verdicts = await self._with_a_reader(self._ask, episode, key, verdicts)
        latest = {each.item: each for each in verdicts}
        items = [each for each in items_of(key, "") if latest[each.id].is_undecided]
        if self._ask and items:
            verdicts += await judged(self._ask, self._panel, Brief(self._panel, episode), items)
        return verdicts

    def _on_text(self, text: str, key: AnswerKey) -> list[Verdict]:
        if isinstance(key.expected, CorrectionKey):
            return self._correction(text, key.expected)
        if isinstance(key.expected, FieldsKey):
            return _fields(text, key.expected, key.language)
        return []

    async def _with_a_reader(
        self, ask: AskJudges, episode: Episode, key: AnswerKey, unread: list[Verdict]
    ) -> list[Verdict]:
        """The readers put the answer in the form that was asked for, and rules grade that."""
        rewrites = await read_by_judges(ask, self._panel, episode, IN_THE_FORM_ASKED)
        readings = [None if isinstance(e, str) else self._on_text(e.answer, key) for e in rewrites]
        verdicts = [replace(each, value=None, by="rule", is_unread=False) for each in unread]
        for at, item in enumerate(items_of(key, "")):
            own = [each[at] for each in readings if each]
            if any(each.is_undecided for each in own):
                verdicts[at] = next(each for each in own if each.is_undecided)
                continue
            vote = by_vote(item, [each[at].earned if each else None for each in readings], "judge")
            said = next((each for each in own if each.value == vote.value), None)
            failure = next((each for each in rewrites if isinstance(each, str)), "")
            read = replace(vote, answer=said.answer, evidence=said.evidence) if said else vote
            verdicts.append(replace(read, rule="reader", reason=failure))
        return verdicts

    def _correction(self, text: str, key: CorrectionKey) -> list[Verdict]:
        said = _last_finding(text)
        if self.any_text_flags and text.strip() not in ("", "CORRECT"):
            said = said if said and said.sentence is not None else CorrectionKey(-1)
        if said is None:
            return _unread((FLAG, SENTENCE, CORRECTION), text)
        flagged, is_wrong = said.sentence is not None, key.sentence is not None
        alike = float(flagged == is_wrong)
        overlap = rouge_n(key.corrected, said.corrected, 1) if flagged and is_wrong else alike
        number = str(said.sentence) if flagged else None
        flag, correction = "error" if flagged else "no error", said.corrected
        return [
            Verdict(FLAG, bool(alike), flag, about="Is there an error?"),
            Verdict(SENTENCE, said.sentence == key.sentence, number, about="Which sentence?"),
            Verdict(CORRECTION, overlap == 1, correction, about="Its correction", credit=overlap),
        ]


class PublishedDocuments(Documents):
    caveat = (
        "As in HELM, any reply but CORRECT counts as flagging an error, even an unreadable one."
    )
    takes_judges = False
    any_text_flags = True


def _last_finding(text: str) -> CorrectionKey | None:
    """Reads the line labelled as the answer, else a closing CORRECT, else the only such finding."""
    lines = text.splitlines()
    labelled = [line for line in lines if re.match(r"\W*(?:final )?answer\b", line, re.IGNORECASE)]
    closing = list(filter(_NO_ERROR.match, text.strip().splitlines()[-1:]))
    found = set()
    for line in labelled[-1:] or closing or lines:
        if _NO_ERROR.match(line):
            found.add(CorrectionKey(None))
        elif error := _ERROR.match(line):
            is_none = line[: error.start(1)].endswith("-") and error[1] == "1"
            corrected = (error[2] or "").strip(" *")
            found.add(CorrectionKey(None) if is_none else CorrectionKey(int(error[1]), corrected))
    return found.pop() if len(found) == 1 else None


def _fields(text: str, key: FieldsKey, language: str | None) -> list[Verdict]:
    names = set(map(_plain, key.fields))
    objects = ({_plain(name): value for name, value in e.items()} for e, _ in objects_in(text))
    given = [each for each in objects if names & each.keys()]
    if not given:
        return _unread(tuple(key.fields), text)
    verdicts = []
    for name, expected in key.fields.items():
        value = given[-1].get(_plain(name))
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        said = "" if value is None else cell_text(value).encode(errors="replace").decode()
        if key.is_checklist:
            right, said = _checked(said, is_missing=bool(expected))
        else:
            said = "" if finding_in(said) == "absent" else said
            right = _extracted(name, value, said, expected, language)
        silent = "present" if key.is_checklist else "absent"
        reason = "Rules cannot tell whether it matches the key." if right is None else ""
        verdicts.append(Verdict(name, right, said or silent, "json", said, reason, about=name))
    return verdicts


def _checked(said: str, is_missing: bool) -> tuple[bool | None, str]:
    """Returns the verdict and what was reported. A part that is present is not reported."""
    plain = _plain(said)
    if plain in ("present", "missing"):
        return (plain == "missing") == is_missing, "missing" if plain == "missing" else ""
    return False if plain in ("", "unclear", "unknown") else None, "unclear"


def _extracted(
    name: str, value: object, said: str, expected: Closed | None, language: str | None
) -> bool | None:
    if not said:
        return expected is None
    if expected is None:  # "Negative" is a finding, but "none given" may only mean absent.
        return None if _MAY_MEAN_ABSENT.match(said) and not finding_in(said) else False
    if isinstance(value, list | dict):  # Several numbers are a hedge; several words may be a list.
        return None if isinstance(value, dict) or isinstance(expected, TextKey) else False
    if isinstance(expected, YesNoKey):
        return _is_the_finding(name, said, expected)
    read = Rules().judge(f"Answer: {said}", AnswerKey(expected, language=language))
    has_none = isinstance(expected, NumberKey) and not any(map(str.isdecimal, said))
    return None if read.reason == Unread.NOTHING.value and not has_none else read.value


def _is_the_finding(name: str, said: str, expected: YesNoKey) -> bool | None:
    """The finding may be stated as in "ER negative" or "Positive (90%)"."""
    bare = re.sub(rf"(?i)^{re.escape(name.replace('_', ' '))}\b[ :-]*|[ ,(]+\d[^a-z]*$", "", said)
    if finding := finding_in(bare):
        return finding in expected.accepted
    offered = {finding_in(each) for each in re.split(r" \(?or ", bare.rstrip(")"))}
    return False if offered == {"yes", "no"} else None


def _plain(name: str) -> str:
    return " ".join(words(name.replace("_", " ")))


def _unread(items: tuple[str, ...], text: str) -> list[Verdict]:
    """Prose may hold an answer that rules could not find. A refusal or a hedge holds none."""
    is_unread = bool(text.strip()) and not (declines(text) or _A_HEDGE.match(text))
    failure = Verdict("", False, reason="No answer could be read.", by="failure")
    return [replace(failure, item=item, about=item, is_unread=is_unread) for item in items]
