"""Files made from a record: its index, a copy of it, tasks on it, and synthetic charts."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args
from urllib.parse import quote

import msgspec

from wardround.core.errors import InputError, listing, suggestion
from wardround.core.files.export import writing
from wardround.core.files.opening import open_table
from wardround.core.places import Place, Places, is_address, listed
from wardround.core.records import Json
from wardround.runner.checks import check_seed
from wardround.tracks.ehr.env.fhir import index_cache
from wardround.tracks.ehr.env.fhir.layout import IndexInfo
from wardround.tracks.ehr.env.fhir.search import find
from wardround.tracks.ehr.env.fhir.view import RecordView
from wardround.tracks.ehr.generation.generating import generate
from wardround.tracks.ehr.generation.templates import templates_from
from wardround.tracks.ehr.generation.variations import Variation
from wardround.tracks.ehr.importers.medagentbench import charts, tasks

_MOST_TASKS = 100_000


class WrittenFile(msgspec.Struct, frozen=True):
    file: str
    counts: dict[str, int]
    """Of tasks by template, or of resources by type."""


def index_ehr(ehr: Places) -> IndexInfo:
    """Index a record ahead of its first use, and say what it holds."""
    return index_cache.open_record(ehr).about


def ehr_tasks(
    ehr: Places,
    output: Place,
    *,
    count: int = 300,
    seed: int = 0,
    templates: Sequence[Place] = (),
    only: Sequence[str] = (),
    vary: Sequence[str] = (),
) -> WrittenFile:
    """Write `count` tasks, and beside them each variation in `vary` that applies."""
    check_seed(seed)
    if not 1 <= count <= _MOST_TASKS:
        raise InputError(f"--count is a number of tasks, from 1 to {_MOST_TASKS:,}.")
    known = get_args(Variation)
    for name in (name for name in _names(vary) if name not in ("all", *known)):
        raise InputError(f"There is no variation {name!r}. {suggestion(name, ['all', *known])}")
    path, chosen = Path(output), templates_from(listed(templates), _names(only))
    _check_free(path, ".jsonl", b'"card":{"allowed"')
    wanted = known if "all" in _names(vary) else _names(vary)
    made = generate(index_cache.open_record(ehr), chosen, count, seed, wanted)
    _write(path, made)
    return WrittenFile(str(path), dict(Counter(each.strata["template"] for each in made)))


def snapshot_ehr(
    ehr: Places,
    output: Place,
    *,
    patients: Sequence[str] = (),
    export: bool = False,
    group: str | None = None,
    accept_gaps: Sequence[str] = (),
) -> WrittenFile:
    """Copy a server, or the charts of some patients by their FHIR ids, to one NDJSON file.

    `export` takes a Bulk Data export of all patients, and `group` one of that Group's.
    `accept_gaps` names the resource types of which the server may withhold some.
    """
    named = listed(ehr)
    is_server = any(map(is_address, named))
    if patients and not is_server:
        raise InputError("--patient picks charts from a server. Files are copied whole.")
    if (export or group or accept_gaps) and not is_server:
        raise InputError("--export, --group and --accept-gaps go with a server's address.")
    if patients and (export or group):
        raise InputError("An export covers a Group or all patients, so leave --patient out.")
    if group is not None and not group.removeprefix("Group/").strip(". "):
        raise InputError("--group is the FHIR id of a Group.")
    _check_free(path := Path(output), ".ndjson")
    start = "Patient/$export" if export else None
    if group:
        start = f"Group/{quote(group.removeprefix('Group/'), safe='')}/$export"
    if is_server:
        record = index_cache.copy_of(named, _names(patients) or None, start, _names(accept_gaps))
    else:
        record = index_cache.open_record(named)
    view = RecordView(record)
    if absent := [each for each in _names(patients) if not view.get(f"Patient/{each}")]:
        raise InputError(f"The server has no Patient with the id {listing(absent)}. Check it.")
    _write(path, (each for kind in record.about.counts for each in find(view, kind, [])))
    return WrittenFile(str(path), record.about.counts)


def synthetic_charts(
    cases: Place, output: Place, *, patients: Places | None = None, seed: int = 0
) -> WrittenFile:
    """Write charts that fit a MedAgentBench task file. `patients` gives their Patient resources."""
    check_seed(seed)
    _check_free(path := Path(output), ".ndjson")
    if not tasks.recognises(table := open_table(Path(cases), is_header=tasks.recognises)):
        raise InputError(f"{cases} is no MedAgentBench task file. Give test_data_v2.json.")
    real = find(RecordView(index_cache.open_record(patients)), "Patient", []) if patients else ()
    counts = Counter[str]()

    def counted() -> Iterator[Json]:
        for each in charts.charts_for(tasks.tasks_in(table), seed, {p["id"]: p for p in real}):
            counts[each["resourceType"]] += 1
            yield each

    _write(path, counted())
    return WrittenFile(str(path), dict(counts))


def _names(given: Sequence[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    parts = (name.strip() for each in texts for name in each.split(","))
    return list(filter(None, parts))


def _check_free(path: Path, suffix: str, our_mark: bytes | None = None) -> None:
    """Only a file that holds `our_mark` is written over."""
    if path.suffix.lower() != suffix:
        raise InputError(f"Cannot write {path}: end its name in {suffix}.")
    if os.path.isfile(path) and path.stat().st_size:  # noqa: PTH113 - never raises, on any name
        with path.open("rb") as file:
            if not (our_mark and our_mark in file.readline()):
                raise InputError(f"{path} exists. Remove it, or choose another name.")


def _write(path: Path, records: Iterable[object]) -> None:
    with writing(path) as scratch, scratch.open("wb") as file:
        file.writelines(msgspec.json.encode(each) + b"\n" for each in records)
