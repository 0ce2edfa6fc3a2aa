"""A run as an Inspect log."""

import os
from pathlib import Path

from wardround.core.errors import InputError
from wardround.core.extras import needed
from wardround.files.export import writing
from wardround.store.store import Store, StorePath
from wardround.study.scored import read_episodes
from wardround.study.summary import summarise


def export_run(run_id: str, output: str | os.PathLike[str], *, store: StorePath = None) -> int:
    """Write a .eval or .json log, and return how many samples it has.

    Controls and variants are left out, since Inspect would count them as cases.
    """
    if (path := Path(output)).suffix not in (".eval", ".json"):
        raise InputError(f"Cannot write {path}: end its name in .eval or .json.")
    if path.exists():
        raise InputError(f"{path} exists. Remove it, or choose another name.")
    needed("inspect_ai", "inspect")
    from wardround.interop import inspect_writing

    with Store(store) as opened:
        summary = summarise(opened, run := opened.runs.get(run_id))
        counted = (each for each in read_episodes(opened, run) if not each.case.lineage.aside)
        samples = [inspect_writing.sample_of(each, opened.sets.sendable_media) for each in counted]
    with writing(path) as scratch:
        inspect_writing.write(summary, samples, scratch, path.suffix == ".json")
    return len(samples)
