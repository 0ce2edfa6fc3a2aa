"""Reading a run on a large table into its `RunTable`, a column at a time."""

from array import array

import numpy as np

from wardround.cases.identifiers import unit_of
from wardround.cases.packed import Pack, PackedEntries, Series
from wardround.core.files.cells import Coded
from wardround.runner import strata
from wardround.runner.columns import Columns
from wardround.runner.independence import PackedLinks
from wardround.runner.run_table import RunTable
from wardround.runner.strata import Groups
from wardround.runner.table_track import TableTrack
from wardround.stats.bounds import Integers
from wardround.store.packs import NO_NUMBER


def fill(table: RunTable, track: TableTrack, entries: PackedEntries) -> None:
    """`entries` are all those of the set whose keys the run is graded against."""
    plan, packs = table.run.plan, table.store.packs
    positions = np.array(() if plan.is_emptied else plan.positions, dtype=np.intp)
    if table.keys.id != table.cases.id:
        ids = table.store.sets.case_ids(table.cases.id)
        entries = entries.take(
            np.array([entries.cases.places[ids[at]] for at in positions], np.intp)
        )
    else:
        entries = entries.take(positions)
    pack, size = entries.cases, len(positions)
    answers = packs.answers(plan.id)
    series = answers.of(positions.tolist()) if answers else Series(np.zeros(size, np.intp), {})
    patients = pack.lineage.get("patient", Coded([""], np.zeros(size, np.int32)))
    table.ids = table.sources = pack.ids
    table.harms, table.patients = [None] * size, patients.cells()
    table.question_hashes, table.key_hashes = _hashes(patients), _hashes(entries.keys)
    table.columns = Columns(size, 1)
    table.links = PackedLinks(pack)
    table.packed = track.measured(table, entries, series)
    table.free_text.update(table.packed.ungrouped)
    table.strata = strata_of(pack, table.free_text)
    if sites := pack.strata.get("site"):
        table.groups["site"] = dict(enumerate(sites.cells()))
    is_missing = series.sizes == 0
    table.columns.replace("missing", is_missing[:, np.newaxis].astype(float), np.ones(size, bool))
    if missing := int(is_missing.sum()):
        table.outcomes["missing"] = table.seen.failures[
            NO_NUMBER if answers else "Not run yet."
        ] = missing
    table.seen.sheets.update(filter(None, [plan.supplied_from]))


def _hashes(column: Coded) -> "array[int]":
    every = np.fromiter(map(hash, column.values), np.int64, len(column.values))
    return array("q", every[column.codes].tobytes())


def strata_of(pack: Pack, left_out: set[str]) -> dict[str, Groups]:
    """The groups of each column. Its distinct values are grouped, and then stand for its rows."""
    columns = {
        name: own
        for name, own in pack.strata.items()
        if name not in left_out and unit_of(name) not in ("patient", "visit")
        if len(own.values) <= strata.MOST_GROUPS or name in strata.DERIVED_FROM.values()
        if max(map(len, own.values), default=0) <= strata.LONGEST_NAME
    }
    values = {n: {at: e for at, e in enumerate(own.values) if e} for n, own in columns.items()}

    def rows_with(name: str, codes: Integers) -> Integers:
        own = columns.get(name) or columns[strata.DERIVED_FROM[name]]
        return np.flatnonzero(np.isin(np.arange(len(own.values)), codes)[own.codes])

    found = strata.grouped(values)
    raw = {raw for name, raw in strata.DERIVED_FROM.items() if len(found.get(name, ())) > 1}
    return {
        name: {group: rows_with(name, codes) for group, codes in groups.items()}
        for name, groups in found.items()
        if name not in raw and list(groups) != ["unreadable"]
    }
