"""PubMedQA (Jin et al.): 1,000 labelled abstracts, of which 500 are the test set."""

from collections.abc import Iterator

from wardround.cases.columns import draft
from wardround.cases.importer import Draft, Importer, Source
from wardround.cases.releases import Release
from wardround.core import jobs
from wardround.core.case import Preset, Question
from wardround.core.errors import InputError
from wardround.core.files.opening import open_table
from wardround.core.files.row import Row
from wardround.core.files.table import Table
from wardround.grading.keys.key import ChoiceKey

_TEST_LABELS = "test_ground_truth.json"
_ADDRESS = (
    "https://raw.githubusercontent.com/pubmedqa/pubmedqa/"
    "1cbae8e92f72f20c8d3747cbb3bf5bc53554d997/data/"
)
RELEASE = Release(
    "PubMedQA's test set",
    (_ADDRESS + "ori_pqal.json", _ADDRESS + _TEST_LABELS),
    cases=500,
    sha256="8b3276be8942ebbd77f3ddcda12c1749bf0e490045a736fd8438ee40cf37a41d",
)
_OPTIONS = {"A": "yes", "B": "no", "C": "maybe"}
_LETTERS = {decision: letter for letter, decision in _OPTIONS.items()}


def _recognises(table: Table) -> bool:
    has_abstracts = table.has("contexts") or table.has("context")
    is_its_own = table.has("question", "final_decision") and not table.has("answer")
    return (has_abstracts and is_its_own) or table.path.name == _TEST_LABELS


def _read(source: Source) -> Iterator[Draft]:
    if source.table.path.name == _TEST_LABELS:
        raise InputError(f"{source.table.path} has labels only. Name ori_pqal.json beside it.")
    test_labels = _test_labels(source)
    for row in source.table.rows():
        pmid, decision = row.text("id") or row.text("pubid"), row.text("final_decision").lower()
        if decision not in _LETTERS:
            raise row.error("final_decision is not yes, no or maybe. Correct it.")
        if test_labels.get(pmid, decision) != decision:
            raise row.error(f"{_TEST_LABELS} has another label for {pmid}. Use one release.")
        split = ("test" if pmid in test_labels else "train") if test_labels else None
        if split == "test":
            source.default_split = split
        # LONG_ANSWER is the abstract's conclusion, which gives the answer away.
        question = Question(row.required("question"), "choice", _abstract(row), _OPTIONS)
        yield draft(row, question, ChoiceKey((_LETTERS[decision],), _OPTIONS), id=pmid, split=split)


def _abstract(row: Row) -> str:
    nested = row.values.get("context")
    if isinstance(nested, dict):
        row = row._replace(values=nested)
    if paragraphs := row.texts("contexts") or row.texts("context"):
        return "\n".join(paragraphs)
    raise row.error("the abstract (CONTEXTS) is absent. Fill it in.")


def _test_labels(source: Source) -> dict[str, str]:
    path = source.table.path.with_name(_TEST_LABELS)
    if not path.exists():
        source.caveats.append(
            f"Non-standard: without {_TEST_LABELS} beside it, the test set is not picked out."
        )
        return {}
    source.other_files.append(path)
    rows = open_table(path, is_header=lambda _: True).rows()
    return {row.text("id"): row.text("response").lower() for row in rows}


IMPORTER = Importer(
    Preset("PubMedQA", "MIT", macro_f1=True, subcategory=jobs.LITERATURE),
    _recognises,
    _read,
    "pubmedqa",
)
