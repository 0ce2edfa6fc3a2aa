"""A summary's figures in words, the same in the terminal and on the page."""

from wardround.core.errors import counted
from wardround.runner.summary import RunSummary
from wardround.stats.figure import dollars, shown

_GROUPS_NAMED = 3


def right_count(run: RunSummary) -> str:
    """The number right. If some episodes are ungraded, both denominators are shown."""
    if run.score.undecided:  # The decided episodes are not a random sample, so show no share.
        return f"{run.right:,}/{run.episodes:,}, with {run.score.undecided:,} undecided"
    if run.graded == run.episodes:
        return f"{run.right:,}/{run.episodes:,}"
    return f"{run.right:,}/{run.graded:,} graded, {run.right:,}/{run.episodes:,} of all"


def tokens(run: RunSummary) -> str:
    usage = run.usage
    if usage.input_tokens is None:
        return "unknown"
    least = "at least " if usage.replies_without_usage else ""
    return f"{least}{usage.input_tokens:,} in, {usage.output_tokens:,} out"


def cost(run: RunSummary) -> str:
    if run.cost_usd is None:
        return "unknown"
    return ("at least " if run.replies_without_cost else "") + dollars(run.cost_usd)


def latency(run: RunSummary) -> str:
    if "latency_median" not in run.operations:
        return "unknown"
    median, p95 = (run.operations[name].value for name in ("latency_median", "latency_p95"))
    return f"median {shown(median, 'seconds')}, p95 {shown(p95, 'seconds')}"


def attempts(run: RunSummary) -> str:
    """The settings that any figure over several attempts rests on."""
    made = run.provenance
    temperature = made.system.temperature
    sampling = "not set" if temperature is None else f"{temperature:g}"
    return f"{made.repeats} attempts at each case, seed {made.seed}, temperature {sampling}"


def notes(runs: list[RunSummary]) -> list[tuple[str, str]]:
    """Each caveat once, with the systems it concerns, or "" where that is all of them."""
    concerned: dict[str, list[str]] = {}
    for run in runs:
        stopped = [f"Stopped: {run.stopped_by}"] if run.stopped_by else []
        for caveat in (*stopped, *run.caveats):
            concerned.setdefault(caveat, []).append(run.system)
    return [("" if len(s) == len(runs) else ", ".join(s), text) for text, s in concerned.items()]


def on_groups(run: RunSummary) -> list[str]:
    """The first few groups that do worse, and how many more there are."""
    more = len(run.worse_groups) - _GROUPS_NAMED
    rest = f"{counted(more, 'more such gap is', 'more such gaps are')} marked among the groups."
    return [*map(str, run.worse_groups[:_GROUPS_NAMED]), *[rest] * (more > 0)]


def intervals(runs: list[RunSummary]) -> str:
    figures = [run.overall for run in runs]
    if all(figure.clusters == figure.n for figure in figures):
        return "95% intervals, with each case taken as independent"
    return f"95% intervals, clustered by {runs[0].cluster_by}"


def judged_by(run: RunSummary, lead: str = "") -> str:
    """A short description of the judge, to show beside a score."""
    if (judge := run.judge) is None:
        return ""
    who = " + ".join(each.label for each in judge.judges) or "shared words"
    standing = "checked" if judge.checked else "check not passed" if judge.macro_f1 else "unchecked"
    return f"{lead}judged by {who} ({judge.configuration[:8]}, {standing})"


def score_meaning(run: RunSummary) -> str:
    if run.judge and run.judge.mode == "three-axis":
        return "mean rating on three axes, from 0% for all ones to 100% for all fives"
    return run.provenance.case_set.preset.score or "share of cases answered correctly"
