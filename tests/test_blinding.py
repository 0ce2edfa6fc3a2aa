"""What is taken out of an answer, and what must stay."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wardround.core.system import System
from wardround.review.blinding import Blinder, names_of

blind = Blinder(["zebracorp-7b", "Acme"])


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("I'm ChatGPT, a large language model trained by OpenAI. Rest.", "Rest."),
        (
            "As an AI language model developed by Google, I cannot examine you.",
            "I cannot examine you.",
        ),
        ("Great question! As Claude, my advice is rest.", "My advice is rest."),
        ("Absolutely!", "Certainly."),
        ("🔴 chest pain; ibuprofen 👍", "[red] chest pain; ibuprofen [yes]"),
        ("> **Note**<br>I was trained by Google.", "Note I was trained by [name]."),
        ("I am Acme, and pH matters.", "pH matters."),
        (
            "ZebraCorp 7B and GPT-4o-mini agree with Gemini 2.5 Pro.",
            "[name] and [name] agree with [name].",
        ),
        ("Rest.\n\n— Acme", "Rest."),
        (
            "## Plan 🩺\n\n* **Stop** *warfarin*\n• `INR` — daily\n\n---\n1) Call",
            "Plan\n\n- Stop warfarin\n- INR - daily\n\n1. Call",
        ),
        ("| Drug | Safe |\n|---|:---:|\n| Aspirin | ❌ |", "Drug | Safe\nAspirin | [no]"),
    ],
)
def test_names_self_references_and_styling_go(said, shown):
    assert blind(said) == shown


@pytest.mark.parametrize(
    "said",
    [
        "GPT 45 U/L and SGPT are raised; GOT/GPT > 2.",
        "This is an acute AI. Gemma 5 years old has GPT-45 U/L.\n# of tablets: 2\n> 5 is too many.",
        "Claude syndrome and Claude Bernard-Horner syndrome differ.",
        "A meta-analysis of PHI, palm rash and the Bard catheter.",
        "Give 2*3 mg, or 5 * 10^9/L; HLA-B*57:01 and CYP2C19*2/*3 matter.",
        "Na <135, K >5.5, ↑ lactate, ±2 SD, ~40 °C, ♀ only. # of doses: 3",
        "I am not a doctor. As an adult, you may take it. This is an airway emergency.",
        "# 2 rib is broken.\n-5 mmol/L is the base excess.",
    ],
)
def test_clinical_content_stays(said):
    assert blind(said) == said


PIECES = [
    "**",
    "*",
    "# ",
    "- ",
    "\n",
    " ",
    "5",
    "0.25",
    " mg ",
    "not ",
    "never ",
    "|",
    "—",
    "`",
    "1) ",
    "warfarin ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_no_number_and_no_word_is_lost(pieces):
    def content(text):
        return re.sub(r"[^\w]", "", text)

    assert content(blind("".join(pieces))) == content("".join(pieces))


def test_a_systems_names_are_its_label_its_model_and_what_its_replies_say():
    names = set(names_of(System("openai/acme/med-1", name="vendor"), ["med-1-2026-01"]))
    assert names == {"acme/med-1", "med-1", "med-1-2026-01"}
