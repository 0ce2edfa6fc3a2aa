"""The commands that show stored runs and their episodes."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import wardround
from wardround.cli import options as o, summaries, terminal
from wardround.core.errors import InputError, counted, listing

if TYPE_CHECKING:
    from wardround.grading.verdict import Verdict
    from wardround.runner.results import EpisodeResult


def runs(
    run_ids: Annotated[
        list[str] | None, Argument(help="Runs to show in full, with their subgroups.")
    ] = None,
    cluster_by: o.ClusterByFlag = "patient",
    prevalence: o.Prevalence = None,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
) -> None:
    """List the runs in the store."""
    found = wardround.runs(
        *run_ids or (), cluster_by=cluster_by, prevalence=prevalence, store=store
    )
    if as_json:
        terminal.print_json({"runs": found})
    elif not found:
        terminal.say("This store has no runs yet. Try `wardround demo`.")
    elif run_ids:
        summaries.print_summaries(found)
        summaries.print_slices(found)
        summaries.print_notes(found, terminal.say)
    else:
        summaries.print_list(found)


def results(
    run_id: o.RunId,
    failed: Annotated[bool, Option("--failed", help="Only episodes short of full marks.")] = False,
    outcome: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="List only this outcome, such as wrong. Repeatable."),
    ] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    output: Annotated[
        Path | None, o.output_flag("Write to this .csv, .tsv, .xlsx, .jsonl or .parquet file.")
    ] = None,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
) -> None:
    """List a run's episodes (attempts at a case)."""
    from wardround.core.files.export import write_csv
    from wardround.runner import results as api

    if as_csv and as_json:
        raise InputError("Choose --csv or --json, not both.")
    episodes = api.results(run_id, failed=failed, outcomes=outcome or (), store=store)
    if output:
        api.export_results(episodes, output)
        terminal.tell(f"Wrote {counted(len(episodes), 'episode')} to {output}")
    if as_json:
        terminal.print_json({"episodes": episodes})
    elif as_csv and not output:
        write_csv(sys.stdout, *api.as_sheet(episodes))
    elif not output:
        rows = [
            [
                e.case,
                str(e.repeat),
                e.outcome + "\nby the original key" * bool(e.amendments),
                _score(e.score)
                + f"\namended: {_score(e.amended_score) or '?'}" * bool(e.amendments),
                (e.answer or "")[:40],
                " ".join(e.expected[:60].split()),
            ]
            for e in episodes
        ]
        terminal.print_table(["Case", "Repeat", "Outcome", "Score", "Answer", "Key"], rows)
        for case, changes in {e.case: e.amendments for e in episodes}.items():
            for change in changes:
                terminal.say(f"Case {case}: {change}", "yellow")


def _score(score: float | None) -> str:
    return "" if score is None else f"{score:.3g}"


def show(
    run_id: o.RunId,
    case: Annotated[str, Argument(help="The case's id.")],
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
) -> None:
    """Print one case's transcript, and how it was graded."""
    episodes = wardround.show(run_id, case, store=store)
    if as_json:
        terminal.print_json({"episodes": episodes})
        return
    for episode in episodes:
        has_score = episode.marks and episode.score is not None
        score = f", score {episode.score:.3f}" if has_score else ""
        if episode.amendments:
            amended = "no score" if (own := episode.amended_score) is None else f"score {own:.3g}"
            score += f" by the original key; {amended} by the amended key"
        heading = f"Case {episode.case}, repeat {episode.repeat}: {episode.outcome}{score}"
        terminal.say(heading, "bold")
        for title, text in _sections(episode):
            if text:
                terminal.say(f"\n[{title}]", "cyan")
                terminal.say(text)
        terminal.say()


def _sections(episode: "EpisodeResult") -> list[tuple[str, str]]:
    sections = []
    for turn in episode.messages:
        lines = [f"({part.media_type} {part.digest[:12]})" for part in turn.media]
        lines += [turn.content or "(no text)"]
        lines += [f"calls {call.name} {call.arguments}" for call in turn.tool_calls]
        sections += [("reasoning, not graded", turn.reasoning), (turn.role, "\n".join(lines))]
    sections += [("why it ended", episode.detail)]
    sections += [("amendment", str(change)) for change in episode.amendments]
    sections += [("original key" if episode.amendments else "key", episode.expected)]
    for verdict in episode.verdicts:
        read = f"Read {verdict.answer!r} by the rule {verdict.rule}. " if verdict.rule else ""
        sections.append(("verdict", _on_item(verdict) if verdict.about else read + verdict.reason))
    sections += [(f"finding, by {each.by}", str(each)) for each in episode.findings]
    sections += [("overruled", _on_item(verdict)) for verdict in episode.overruled]
    sections += [("note", json.dumps(note, ensure_ascii=False)) for note in episode.notes]
    return sections + [("call", json.dumps(call, ensure_ascii=False)) for call in episode.calls]


def _on_item(verdict: "Verdict") -> str:
    words: dict[float | None, str] = {None: "ungraded", 0: "no", 1: "yes"}
    said = words.get(verdict.earned) or f"{verdict.earned:.2f}"
    lines = [f"{verdict.item}. {verdict.about}", f"{said}, by {verdict.by}. {verdict.reason}"]
    return "\n".join([*lines, *[f"Evidence: {verdict.evidence}"] * bool(verdict.evidence)])


def failures(
    run_id: o.RunId,
    output: Annotated[Path | None, o.output_flag("Also write the failures to this sheet.")] = None,
    store: o.StoreFlag = None,
    as_json: o.AsJson = False,
) -> None:
    """Group a run's failures by likely cause, and by attribute."""
    found = wardround.failures(run_id, output, store=store)
    if as_json:
        terminal.print_json(found)
        return
    rows = [[name, str(each.share), listing(each.cases)] for name, each in found.causes.items()]
    terminal.print_table(["Likely cause", "Share of cases", "Cases"], rows)
    for name, own in found.attributes.items():
        rows = [[group, str(share)] for group, share in own.items()]
        terminal.print_table([f"By {name}", "Failed"], rows)
    if wanted := [f"{count} of {group}" for group, count in found.more_cases.items()]:
        terminal.say(f"More cases would help most: {listing(wanted)}.")
    for each in found.retests:
        counts = f"{len(each.fixed)} fixed, {len(each.still_failing)} still failing"
        terminal.say(f"Retested on {each.system}, in {each.run}: {counts}.")
    if found.causes and found.can_be_rerun and not found.retests:
        terminal.say(f"After a fix, `wardround rerun {found.run}` retests them.")
