"""Importing, listing, showing and exporting case sets."""

import logging
import mimetypes
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from wardround.cases.derived import derived
from wardround.cases.labelled import LabelledSet
from wardround.cases.loading import how_to_get, load_file, load_release
from wardround.cases.read_options import ReadOptions
from wardround.core import plugins
from wardround.core.case import ERASED, Case, CaseSet, Kind, Question
from wardround.core.errors import InputError, listing, suggestion
from wardround.core.files.export import Cells, unguarded, write_sheet, writing
from wardround.core.files.hub import data_file
from wardround.core.files.opening import table_with
from wardround.core.files.sendable import sendable
from wardround.core.messages import Media
from wardround.grading.keys.wording import words
from wardround.rollout.single_turn import prompt_text
from wardround.runner.request import CasesLike
from wardround.runner.selection import select
from wardround.runner.setups import openings, usual_setup
from wardround.runner.track import track_of
from wardround.store.store import Store, StorePath
from wardround.store.vaults import vaults_in

_log = logging.getLogger("wardround")


class CaseView(msgspec.Struct, frozen=True):
    case: Case
    prompt: str
    expected: str


class CaseSetView(msgspec.Struct, frozen=True):
    set: CaseSet
    answer_types: dict[str, int]
    strata: dict[str, dict[str, int]]
    cases: list[CaseView]


def import_cases(
    cases: CasesLike,
    *,
    name: str | None = None,
    kind: Kind | None = None,
    parts: str | os.PathLike[str] | None = None,
    reading: ReadOptions | None = None,
    store: StorePath = None,
) -> CaseSet:
    """Store a set, so that it can be run by name. A bad file imports nothing."""
    if name in plugins.names("benchmarks"):
        raise InputError(f"{name!r} is a benchmark's name. Choose another.")
    if kind not in (None, "development", "validation", "dynamic") or (parts and not kind):
        raise InputError("--kind is development, validation or dynamic. See `wardround hidden`.")
    labelled = find_cases(cases, reading, store, name)
    labelled = of_kind(labelled, kind, parts) if kind else labelled
    with Store(store, create=True) as opened:
        opened.add_set(labelled)
    return labelled.info


def of_kind(labelled: LabelledSet, kind: Kind, parts: str | os.PathLike[str] | None) -> LabelledSet:
    """`parts` is a sheet from `cases split`, which says which cases are of that kind."""
    entries = labelled.entries
    if parts:
        rows = table_with(Path(parts), "id", "split").rows()
        ids, known, others = set[str](), {each.id for each in entries}, Counter[str]()
        for row in rows:
            if (name := unguarded(row.text("id"))) not in known:
                raise row.error(
                    "its id is no case's, or is given twice. Correct it, or split the cases again."
                )
            known.remove(name)
            if (split := " ".join(words(row.text("split")))) == kind:
                ids.add(name)
            else:
                others[split or "no split"] += 1
        if others := others + Counter({"not in the sheet": len(known)}):
            _log.warning("Left out: %s.", ", ".join(f"{n:,} {why}" for why, n in others.items()))
        if not (entries := [each for each in entries if each.id in ids]):
            raise InputError(f"{parts} puts none of these cases in {kind}. Check its split column.")
        return derived(labelled, entries, kind=kind, default_split=None)
    return derived(labelled, entries, kind=kind)


def list_cases(*, store: StorePath = None) -> list[CaseSet]:
    """Every version of every imported set, oldest first."""
    with Store(store) as opened:
        return opened.sets.all()


def show_cases(
    cases: CasesLike,
    case: str | None = None,
    *,
    reading: ReadOptions | None = None,
    store: StorePath = None,
) -> CaseSetView:
    """Show how a set was read, with every case or just one. Nothing is stored."""
    labelled = find_cases(cases, reading, store)
    views, strata = [], dict[str, Counter[str]]()
    kept = [each for each in labelled.entries if each.case().lineage.transform != ERASED]
    labelled = labelled._replace(entries=kept)
    every = [entry.case() for entry in labelled.entries]
    prompts = openings(every, usual_setup(labelled.info))
    for entry, read, prompt in zip(labelled.entries, every, prompts, strict=True):
        views.append(CaseView(read, prompt, entry.key().describe()))
        for name, value in read.strata.items():
            strata.setdefault(name, Counter())[value] += 1
    types = Counter(entry.key().kind for entry in labelled.entries)
    if case is not None and not (views := [view for view in views if view.case.id == case]):
        ids = listing(entry.id for entry in labelled.entries)
        raise InputError(f"{labelled.info.name} has no case {case!r}. Its ids are {ids}.")
    return CaseSetView(labelled.info, dict(types), {k: dict(v) for k, v in strata.items()}, views)


def export_cases(
    cases: CasesLike,
    output: str | os.PathLike[str],
    *,
    limit: int | None = None,
    seed: int = 0,
    split: str | None = None,
    reading: ReadOptions | None = None,
    store: StorePath = None,
) -> int:
    """Write a sheet for a vendor to fill in, and return how many cases it has.

    It holds only what a system would be shown: no answer, stratum, patient or file name.
    """
    path = Path(output)
    if path.exists():
        raise InputError(f"{path} exists, and may hold answers. Remove it, or choose another name.")
    labelled = find_cases(cases, reading, store)
    if labelled.info.is_packed:
        raise InputError(
            "A vendor scores a cohort from your own records. Send those without the outcomes, ask "
            "for a sheet with id and probability, and run it as replay/FILE."
        )
    if "form" not in labelled.entries[0].case().world:
        raise InputError(
            "These cases take several turns, so they cannot be answered in a sheet. For "
            "health-record tasks, there is `wardround ehr serve --tasks`."
        )
    folder = path.with_name(f"{path.stem}-media")
    chosen = [labelled.entries[at] for at in select(labelled, limit, seed, split).positions]
    questions = {entry.id: _question(entry.case()) for entry in chosen}
    rows = [_row(case_id, question, folder) for case_id, question in questions.items()]
    order = ("id", "context", "question", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ", "media", "prompt")
    columns = [column for column in order if any(row.get(column) for row in rows)]
    columns += ["response", "confidence"]
    filled = ({column: row.get(column, "") for column in columns} for row in rows)
    write_sheet(path, columns, filled)
    for media in {media for question in questions.values() for media in question.media}:
        with writing(folder / _file_name(media)) as scratch:
            scratch.write_bytes(sendable(labelled.media[media.digest].read_bytes()))
    return len(rows)


def find_cases(
    cases: CasesLike,
    reading: ReadOptions | None,
    store: StorePath,
    name: str | None = None,
    track: str | None = None,
) -> LabelledSet:
    """Resolve a name to cases: try a file first, then a benchmark, then an imported set.

    `track` is preferred, where a file can be read for two tracks.
    """
    if isinstance(cases, LabelledSet):
        return cases
    text, options = os.fspath(cases), reading or ReadOptions()
    if text.startswith("hf://"):
        path, pinned = data_file(text)
        return load_file(path, options, name, {path: pinned}, track)
    path = Path(text).expanduser()
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 - never raises, on any name
        return load_file(path, options, name, track=track)
    if text.lower() in plugins.names("benchmarks"):
        return load_release(text.lower(), options, name)
    with Store(store) as opened:
        if info := opened.sets.find(text):
            labelled = opened.read_set(info)
            if info.asides == info.cases:
                raise InputError(f"All the cases of {text} were erased. Name another set.")
            confirmed: dict[str, Any] = dict.fromkeys(
                track_of(info).confirmed(labelled, options.of_tracks)
            )
            if replace(options, independent=False, **confirmed) != ReadOptions() or name:
                raise InputError(
                    f"{text} is imported already. To read it anew, or with other --controls or "
                    "forms, name its file."
                )
            if options.independent and not info.independent:
                return derived(labelled, labelled.entries, independent=True, digest=info.digest)
            return labelled
        if text in vaults_in(opened.journal):
            raise InputError(f"{text} is hidden. `wardround hidden run {text}` runs it.")
        known = {*plugins.names("benchmarks"), *(each.name for each in opened.sets.all())}
    if os.path.isdir(path):  # noqa: PTH112
        return load_file(path, options, name)
    hint = "Check the path." if path.suffix or os.sep in text else suggestion(text, known)
    hint = how_to_get(path) or hint
    raise InputError(f"There is no file, benchmark or imported set named {text!r}. {hint}")


def _question(case: Case) -> Question:
    return msgspec.convert(case.world, Question)


def _row(case_id: str, question: Question, folder: Path) -> Cells:
    return {
        "id": case_id,
        "context": question.context,
        "question": question.text,
        **question.options,
        "media": " | ".join(f"{folder.name}/{_file_name(media)}" for media in question.media),
        "prompt": prompt_text(question),
    }


def _file_name(media: Media) -> str:
    extension = mimetypes.guess_extension(media.media_type)
    return media.digest[:16] + (extension or "." + media.media_type.partition("/")[2])
