"""What a run's results lead with. Accuracy must not hide an error that has a direction."""

from collections.abc import Iterator, Mapping, Sequence

from wardround.runner import catalogue
from wardround.runner.analysis import Measures
from wardround.runner.run_table import RunTable
from wardround.runner.track import track_of
from wardround.stats.figure import Figure, percent

_OF_YES_AND_NO = ("sensitivity", "specificity", "ppv")


def headline_of(runs: Sequence[Measures]) -> str:
    """The metric to lead with for runs on the same cases."""
    if own := track_of(runs[0].table.cases).headline(runs):
        return own
    return "sensitivity" if any(map(_by_doing_nothing, runs)) else "score"


def metrics_by_group(table: RunTable) -> Sequence[str]:
    """The metrics that are shown for each group."""
    return track_of(table.cases).by_group or (
        _OF_YES_AND_NO if _is_yes_or_no(table) else ("score",)
    )


def first_lines(measures: Measures, metrics: Mapping[str, Figure]) -> Iterator[str]:
    yield from (own := list(track_of(measures.table.cases).first_lines(measures, metrics)))
    if own or not _is_yes_or_no(measures.table):
        return
    yield " ".join(f"{catalogue.metric(n).title}: {metrics[n].estimate}." for n in _OF_YES_AND_NO)
    if floor := _by_doing_nothing(measures):
        yield (
            f"Always answering no would be right on {percent(floor)} of cases, so a score of "
            f"{metrics['score'].shown} says little."
        )


def _is_yes_or_no(table: RunTable) -> bool:
    yes, no = table.applies("sensitivity"), table.applies("specificity")
    return bool(yes.any() and no.any() and ((yes | no) == table.applies("score")).all())


def _by_doing_nothing(measures: Measures) -> float | None:
    """The score of a system that never says yes, if yes is rarer and this one does no better."""
    if not _is_yes_or_no(table := measures.table):
        return None
    floor = float(table.applies("specificity").sum() / table.applies("score").sum())
    score = measures.estimator("score").value()
    return floor if floor > 0.5 and score is not None and score <= floor + 1e-12 else None
