"""A run's episodes, with their transcripts."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec

from wardround.core.credentials import without_keys
from wardround.core.errors import InputError, listing, suggestion
from wardround.core.files.export import Cells, as_frame, write_sheet
from wardround.core.files.opening import open_table
from wardround.core.messages import Media, Message, MessageRole, Reply, ToolCall
from wardround.core.records import Json
from wardround.grading.verdict import MarkedError, Verdict
from wardround.runner.amendments import Amendments, KeyChange, amendments_to
from wardround.runner.scored import OUTCOMES, ScoredEpisode, read_episodes, read_scored
from wardround.store.store import Store, StorePath


class Turn(msgspec.Struct, frozen=True, omit_defaults=True):
    role: MessageRole
    content: str
    reasoning: str = ""
    media: tuple[Media, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None


class EpisodeResult(msgspec.Struct, frozen=True):
    case: str
    repeat: int
    outcome: str
    answer: str | None
    """As read from the reply: the letter for a choice, and `None` if unreadable."""
    expected: str
    score: float | None
    """`None` if missing or ungraded."""
    detail: str
    patient: str | None
    strata: dict[str, str]
    messages: list[Turn]
    notes: list[Json]
    verdicts: tuple[Verdict, ...]
    calls: list[Json]
    """For each reply: what was sent, and the model, fingerprint, usage and time that came back."""
    marks: dict[str, float]
    """An open answer's marks, as far as its verdicts settle them."""
    overruled: list[Verdict]
    """Verdicts that a source with higher precedence overruled."""
    worker: str | None = None
    """The cluster worker that played the episode."""
    amendments: list[KeyChange] = msgspec.field(default_factory=list)
    """Changes to its key. `outcome`, `expected`, `score` and `verdicts` use the original key."""
    amended_score: float | None = None
    """The score under the amended key, if there is one."""
    findings: list[MarkedError] = msgspec.field(default_factory=list)
    """The errors in a note, worst first."""


def results(
    run_id: str, *, failed: bool = False, outcomes: Collection[str] = (), store: StorePath = None
) -> list[EpisodeResult]:
    """Every episode, in the order of the case file. `failed` keeps those short of full marks."""
    outcomes = [outcomes] if isinstance(outcomes, str) else outcomes
    for name in set(outcomes).difference(OUTCOMES):
        raise InputError(f"There is no outcome {name!r}. {suggestion(name, OUTCOMES)}")
    with Store(store) as opened:
        run = opened.runs.get(run_id)
        layer = amendments_to(opened, run.grading.key_set)
        return [
            result_of(scored, layer)
            for scored in read_episodes(opened, run)
            if not (failed and scored.score == 1 and amendment_of(scored, layer)[1] in (None, 1))
            and (not outcomes or scored.outcome in outcomes)
        ]


def show(run_id: str, case: str, *, store: StorePath = None) -> list[EpisodeResult]:
    """One case's episodes, one for each repeat."""
    with Store(store) as opened:
        run = opened.runs.get(run_id)
        ids = opened.sets.case_ids(run.plan.case_set)
        chosen = {ids[position]: position for position in run.plan.positions}
        if case not in chosen:
            raise InputError(f"{run.plan.id} has no case {case!r}. Its cases: {listing(chosen)}.")
        layer = amendments_to(opened, run.grading.key_set)
        return [result_of(each, layer) for each in next(read_scored(opened, run, [chosen[case]]))]


def export_results(episodes: list[EpisodeResult], output: str | os.PathLike[str]) -> None:
    """Write a row for each episode, as .csv, .tsv, .xlsx, .jsonl or .parquet."""
    path = Path(output)
    if path.is_file() and path.stat().st_size and not _holds_results(path):
        raise InputError(f"{path} exists, and is no earlier export. Remove it, or choose another.")
    write_sheet(path, *as_sheet(episodes))


def results_frame(episodes: list[EpisodeResult]) -> Any:
    """The same rows, as a pandas data frame."""
    return as_frame(*as_sheet(episodes))


def _holds_results(path: Path) -> bool:
    try:
        return open_table(path, is_header=lambda _: True).has("case", "outcome", "rule")
    except InputError:
        return False


def amendment_of(
    scored: ScoredEpisode, layer: Amendments | None
) -> tuple[list[KeyChange], float | None]:
    """The amendments to an episode's key, and its score under the amended key."""
    if not (changes := layer.changes_to(scored.case.id, scored.key) if layer else []):
        return [], None
    return changes, scored.mark("amended_score") if scored.key.is_open else scored.amended_score


def result_of(scored: ScoredEpisode, layer: Amendments | None = None) -> EpisodeResult:
    episode, (changes, amended_score) = scored.episode, amendment_of(scored, layer)
    return EpisodeResult(
        case=scored.case.id,
        repeat=scored.slot.repeat,
        outcome=scored.outcome,
        answer=scored.answer,
        expected=scored.key.describe(),
        score=scored.score,
        detail=episode.detail,
        patient=scored.case.lineage.patient,
        strata=scored.case.strata,
        messages=[turn_of(each) for each in episode.exchanges()],
        notes=[{**note.facts, "kind": note.kind} for note in episode.notes()],
        verdicts=scored.verdicts,
        calls=[call_of(reply) for reply in episode.replies],
        marks={str(name): low for name, (low, high) in scored.marks.items() if low == high},
        overruled=[e for e in scored.heard if e.value is not None and _is_overruled(e, scored)],
        worker=episode.worker,
        amendments=changes,
        amended_score=amended_score,
        findings=scored.findings,
    )


def _is_overruled(verdict: Verdict, scored: ScoredEpisode) -> bool:
    return (verdict.item, verdict.by) not in ((each.item, each.by) for each in scored.verdicts)


def as_sheet(episodes: list[EpisodeResult]) -> tuple[list[str], Iterator[Cells]]:
    """Columns and rows, one row for each episode."""
    strata = sorted({name for episode in episodes for name in episode.strata})
    columns = ["case", "repeat", "outcome", "answer", "expected", "score", "rule", "detail"]
    if any(episode.amendments for episode in episodes):
        columns[6:6] = ["amended_score", "amendment"]
    columns += ["findings"] * any(episode.findings for episode in episodes)
    columns += ["patient_id", "input_tokens", "output_tokens", "cost_usd", "latency_seconds"]
    columns += ["prompt", "response", "reasoning"]
    headers = {name: f"stratum_{name}" if name in columns else name for name in strata}
    rows = (
        _row(episode) | {headers[name]: value for name, value in episode.strata.items()}
        for episode in episodes
    )
    return [*columns, *headers.values()], rows


def _row(episode: EpisodeResult) -> dict[str, str | float | None]:
    def total(values: list[float | None]) -> float | None:
        return sum(filter(None, values)) if values and None not in values else None

    replies = [turn for turn in episode.messages if turn.role == "assistant"]
    usages = [call.get("usage", {}) for call in episode.calls]
    plain = ("case", "repeat", "outcome", "answer", "expected", "score", "detail")
    amendment = "\n".join(map(str, episode.amendments))
    amended = {"amended_score": episode.amended_score, "amendment": amendment}
    return {
        **{name: getattr(episode, name) for name in plain},
        **(amended if amendment else {}),
        **({"findings": "\n".join(map(str, episode.findings))} if episode.findings else {}),
        **{n: total([usage.get(n) for usage in usages]) for n in ("input_tokens", "output_tokens")},
        **{
            n: total([call.get(n) for call in episode.calls])
            for n in ("cost_usd", "latency_seconds")
        },
        "rule": episode.verdicts[0].rule if episode.verdicts else None,
        "patient_id": episode.patient,
        "prompt": next((turn.content for turn in episode.messages if turn.role == "user"), None),
        "response": replies[-1].content if replies else None,
        "reasoning": replies[-1].reasoning if replies else None,
    }


def turn_of(said: Message | Reply) -> Turn:
    if isinstance(said, Reply):
        return Turn("assistant", said.text, said.reasoning, tool_calls=said.calls)
    return Turn(said.role, said.text, "", said.media, said.calls, said.call_id)


def call_of(reply: Reply) -> Json:
    fields: Json = msgspec.to_builtins(reply)
    shown_elsewhere = ("text", "reasoning", "calls", "raw", "logprobs")
    shown = {name: value for name, value in fields.items() if name not in shown_elsewhere}
    return shown | ({"sent": without_keys(shown["sent"])} if "sent" in shown else {})
