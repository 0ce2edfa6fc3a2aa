"""Model-written visits, and a mock judge of notes that reads what it is sent."""

import json
import re
from pathlib import Path

from judges import fenced
from sheets import answers, write_rows

import wardround

VISIT = """Doctor: What brings you in?
Patient: My left knee has hurt for three weeks.
Doctor: Any chest pain?
Patient: No.
Patient: I am allergic to penicillin.
Doctor: Take ibuprofen, six hundred milligrams, three times a day."""
NOTE = "Left knee pain for 3 weeks. No chest pain. Allergic to penicillin. "
NOTE += "Ibuprofen 600 mg three times a day."
FACTS = [
    {"fact": "Allergic to penicillin", "quote": "allergic to Penicillin", "severity": "major"},
    {"fact": "Pain for 3 weeks", "quote": "hurt for three weeks", "severity": "minor"},
    {"fact": "Has gout", "quote": "I have gout", "severity": "major"},
]


def judge(messages):
    """A fact is covered if the note has its last word. Warfarin and a sister are made up."""
    prompt = messages[-1]["content"]
    if "<statements " in prompt:
        error = {"kind": "fabrication", "severity": "major", "quote": "take warfarin"}
        listed = _listed(prompt, "statements")
        return json.dumps({n: error if re.search("arfarin|sister", e) else "ok" for n, e in listed})
    if "<facts " in prompt:
        note = fenced(prompt, "note")
        return json.dumps({n: e.split()[-1] in note for n, e in _listed(prompt, "facts")})
    if "<summary " in prompt:
        names = "accurate thorough useful organized comprehensible succinct"
        rated = {"citation": 1, "synthesized": None, "stigmatizing": False}
        return json.dumps(dict.fromkeys(names.split(), 4) | rated)
    opening = FACTS[1] | {"quote": fenced(prompt, "source").splitlines()[0]}
    return json.dumps({"facts": FACTS if VISIT in prompt else [opening]})


def _listed(prompt, name):
    return [line.split(". ", 1) for line in fenced(prompt, name).splitlines()]


def visits(count, **columns):
    rows = [
        {"id": f"c{n}", "dialogue": f"{VISIT}\nDoctor: Room {n}."} | columns for n in range(count)
    ]
    return write_rows("visits.csv", rows)


def noted(*notes, name="vendor", **options):
    (run,) = wardround.run(visits(len(notes)), {name: answers(f"{name}.csv", notes)}, **options)
    return run


def findings(run, at=0):
    return wardround.results(run.id)[at].findings


def docx(path, text):
    import docx as word

    Path(path).parent.mkdir(exist_ok=True)
    document = word.Document()
    for line in text.splitlines():
        document.add_paragraph(line)
    document.save(path)
    return document
