"""`study init`: a commented study file to fill in, and its JSON Schema."""

import json
import os
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template

import msgspec

from wardround.core.errors import InputError, suggestion
from wardround.core.files.export import writing
from wardround.core.study_template import StudyTemplate
from wardround.evidence.study_file import Study
from wardround.runner.track import tracks

_KINDS = {
    "vendor-selection": StudyTemplate(
        "Which vendor is safe and good enough for this job?",
        ("vendor-a", "vendor-b"),
        ("severe_harm<=0.01", "score>=0.8"),
    ),
    "version-regression": StudyTemplate(
        "Is the new version no worse than the one in use?",
        ("new-version",),
        ("severe_harm<=0.01",),
        case_set="""
    regression:
      against: TODO the id of the old version's run, from `wardround runs`
      margin: 0.02  # How much worse the score may be.
      allow_severe: 0  # New severe harms that do not stop a pass.""",
    ),
    "first-task": StudyTemplate(
        "A low-risk first task, in which a person checks every output.",
        ("candidate",),
        ("score>=0.9", "failure<=0.05"),
        role="Suggests an answer, which a person checks before it is used",
        effect="None until a person has accepted the output",
        maturity="L1",
        category="Administration and Workflow",
        subcategory="Organizing Workflow Processes",
        evidence="retrospective",
        secondary="failure",
    ),
}


def init_study(
    file: str | os.PathLike[str] = "study.yaml",
    template: str = "vendor-selection",
    *,
    cases: str | None = None,
    models: Sequence[str] = (),
) -> Path:
    """Write the file, and `study.schema.json` beside it. An existing study is never overwritten."""
    path = Path(file)
    kinds = _KINDS | {name: e for name, own in tracks().items() if (e := own.study_template)}
    if template not in kinds:
        raise InputError(f"There is no template {template!r}. {suggestion(template, kinds)}")
    if path.exists():
        raise InputError(f"{path} exists. Choose another name.")
    kind = kinds[template]
    systems = dict.fromkeys(kind.systems, f"TODO such as {kind.example}")
    if models:
        last_parts = (each.split("?")[0].split("/")[-1] for each in models)
        names = [re.sub(r"\.(csv|tsv|xlsx|jsonl?)$", "", each) for each in last_parts]
        names = [n if names.count(n) == 1 else f"{n}-{at}" for at, n in enumerate(names, start=1)]
        systems = dict(zip(names, models, strict=True))
    source = resources.files("wardround.evidence") / "study.yaml.template"
    text = Template(source.read_text(encoding="utf-8")).substitute(
        kind._asdict(),
        file=path.name,
        name=_quoted(re.sub(r"[^\w.-]+", "-", path.stem).strip("-.") or "study"),
        cases=_quoted(cases) if cases else "TODO such as cases.xlsx",
        systems="\n".join(f"  {_quoted(name)}: {_quoted(each)}" for name, each in systems.items()),
        gates="\n".join(f"  - {gate}" for gate in kind.gates),
    )
    schema = json.dumps(msgspec.json.schema(Study), indent=2) + "\n"
    for target, content in ((path.with_name("study.schema.json"), schema), (path, text)):
        with writing(target, shared=True) as scratch:
            scratch.write_text(content, encoding="utf-8")
    return path


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w./ -]*\w", text) and text not in ("true", "false", "null")
    return text if is_plain else json.dumps(text, ensure_ascii=False)
