"""Why one encounter counted as it did."""

from collections.abc import Iterator

import msgspec
import numpy as np

from wardround.cases.packed import Series
from wardround.core.episode import Episode
from wardround.core.errors import InputError, counted
from wardround.grading.keys.key import AnswerKey
from wardround.grading.verdict import UNRATED, Verdict
from wardround.tracks.risk.joining import Joined
from wardround.tracks.risk.keys import AT, SCORE, OutcomeKey
from wardround.tracks.risk.options import WHICH, Scoring

_COUNTED_AS = {
    (True, True): "a true positive",
    (True, False): "a false positive",
    (False, True): "a false negative",
    (False, False): "a true negative",
}


class AlertGrader:
    version = "1"
    caveat: str | None = None

    async def grade(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        return self.verdicts_on(episode, key)

    def verdicts_on(self, episode: Episode, key: AnswerKey) -> list[Verdict]:
        if not isinstance(own := key.expected, OutcomeKey):
            raise InputError("This key is no outcome, so another grader takes it.")
        scoring = msgspec.convert(episode.notes()[0].facts, Scoring)
        given = msgspec.json.decode(episode.final_text or "{}")
        columns = {name: np.array(each, dtype=float) for name, each in given.items()}
        sizes = np.array([max(map(len, columns.values()))])
        joined = Joined(Series(sizes, columns), [own], np.zeros(1, np.intp), scoring)
        score, said = float(joined.by_encounter[0]), list(_on_the_scores(joined, own))
        answer = f"{score * scoring.sign:.6g}" if np.isfinite(score) else "no score in time"
        if scoring.threshold is None or np.isnan(score):
            return [Verdict(UNRATED, True, answer, reason=" ".join(said))]
        alerts = score >= scoring.threshold * scoring.sign
        said.append(
            f"At the threshold {scoring.threshold:g} it {'alerts' if alerts else 'is silent'}, "
            f"and so is {_COUNTED_AS[alerts, own.happened]}."
        )
        if not np.isnan(lead := joined.lead_times(scoring.threshold * scoring.sign)[0]):
            said.append(f"Its first alert came {lead:,.1f} hours before the event.")
        if own.per_prediction:
            every = joined.predictions
            flagged = every.scores >= scoring.threshold * scoring.sign
            said.append(
                f"The figures count each score by itself: {flagged.sum()} alert, of which "
                f"{(flagged & every.outcomes).sum()} rightly, "
                f"and {(~flagged & every.outcomes).sum()} miss."
            )
        return [Verdict("alert", alerts == own.happened, answer, reason=" ".join(said))]

    def in_words(self, episode: Episode, key: AnswerKey) -> str:
        given = msgspec.json.decode(episode.final_text or "{}")
        scores = ["no score" if each is None else f"{each:.6g}" for each in given[SCORE]]
        if not (isinstance(own := key.expected, OutcomeKey) and AT in given):
            return "\n".join(scores)
        moments = ("no time" if each is None else own.moment(each) for each in given[AT])
        return "\n".join(map(": ".join, zip(moments, scores, strict=True)))


def _on_the_scores(joined: Joined, key: OutcomeKey) -> Iterator[str]:
    scores = counted(int(joined.is_known.sum()), "score")
    yield f"It has {scores}, and the outcome is: {key.describe()}."
    if late := int((joined.is_late & joined.is_known).sum()):
        yield f"Left out: {late:,} from the event onward."
    if early := int((joined.is_early & joined.is_known).sum()):
        yield f"Left out: {early:,} from more than {key.window:g} hours before the event."
    if not joined.counted.size:
        yield "No score is left, so it ranks below every other encounter."
    elif joined.is_known.sum() > 1:
        row = joined.counted[np.argmax(joined.scores[joined.counted])]
        when = "" if np.isnan(joined.hours[row]) else f", at {key.moment(joined.hours[row])}"
        score = joined.scores[row] * joined.scoring.sign
        yield f"The {WHICH[joined.scoring.repeated]} that counts is {score:.6g}{when}."
