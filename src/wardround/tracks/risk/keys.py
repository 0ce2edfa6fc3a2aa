"""What happened in an encounter, and when."""

import datetime

from wardround.grading.keys.key import Key

AT = "at"
"""The column of a series that holds each row's time, in hours."""
SCORE = "score"
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class OutcomeKey(Key, frozen=True, tag="outcome"):
    happened: bool
    at: float | None = None
    """The time of the event, in hours, if that is known."""
    times: str = ""
    """How the set gives its times: as `hours`, or as dates, whose hours count from 1970."""
    window: float | None = None
    """A score foretells only an event that follows within this many hours."""
    per_prediction: bool = False
    labels: str = ""
    """Where the table gives each score its own outcome, a 0 or a 1 for each, in order of time."""

    def describe(self) -> str:
        if not self.happened:
            return "no event"
        return "event" if self.at is None else f"event at {self.moment(self.at)}"

    def moment(self, hours: float) -> str:
        if "dates" not in self.times:
            return f"hour {hours:g}"
        return f"{_EPOCH + datetime.timedelta(hours=hours, microseconds=500):%Y-%m-%d %H:%M}"

    @property
    def truth(self) -> str:
        return "yes" if self.happened else "no"
