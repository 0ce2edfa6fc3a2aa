"""Notes, and the three-axis jury."""

import json

import loopback
import needs
import pytest
from judges import fenced
from sheets import answers, write_rows

import wardround
from wardround.grading.rouge import rouge
from wardround.grading.sentences import sentences

DIALOGUE = "Doctor: Any fever?\nPatient: Yes, fever for two days. I am allergic to penicillin."
NOTE = "Fever for two days. Allergic to penicillin."


def values(run, *names):
    return [run.metrics[name].value for name in names]


def one_note():
    return write_rows("notes.csv", [{"id": "c0", "dialogue": DIALOGUE, "note": NOTE}])


def test_statements_are_split_at_sentences_and_not_at_doses_or_titles():
    note = "**Plan:**\n1. Dr. Low gave 2.5 mg b.i.d. for E. coli. No rash.\n- NKDA\nCHIEF COMPLAINT"
    assert sentences(note) == [
        "Dr. Low gave 2.5 mg b.i.d. for E. coli.",
        "Plan: No rash.",
        "Plan: NKDA",
    ]
    note = (
        "Smoking:\nNone.\nAlcohol:\nNone.\nEyes\n- Clear\nCancer was confirmed today, so we start:"
    )
    assert sentences(note) == [
        "Smoking: None.",
        "Alcohol: None.",
        "Eyes: Clear",
        note.splitlines()[-1],
    ]


def test_rouge_as_the_rouge_score_package_gives_it():
    found = rouge(
        "The cat sat on the mat.\nIt was a warm day.",
        "It was warm.\nA cat was on the red mat, the cat.",
    )
    assert list(found.values()) == pytest.approx([0.7826087, 0.2857143, 0.3478261, 0.6086957])


@pytest.mark.parametrize("said", ["", "Assessment and Plan:"])
def test_saying_nothing_is_no_way_to_have_no_unsupported_facts(said):
    (run,) = wardround.run(one_note(), answers("a.csv", [said]))
    assert values(run, "score", "omitted_facts", "unsupported_facts") == [0, 1, 1]


def test_primocks_speakers_are_merged_by_time_without_their_tags():
    prompt = wardround.show_cases(needs.data("primock57")).cases[0].prompt
    speakers = [line.split()[0] for line in prompt.splitlines()[:12]]
    assert {"[doctor]", "[patient]"} == set(speakers)
    assert "<UN" not in prompt


@pytest.mark.parametrize("third", [(3, 3, 3), (3, 6, 3)])
def test_the_three_axis_jury_averages_every_rating_and_drops_no_judge(server, third):
    def respond(request):
        scores = {"a": (5, 4, 5), "b": (4, 2, 5), "c": third}[request.body["model"]]
        axes = zip(("accuracy", "completeness", "clarity"), scores, strict=True)
        return loopback.chat(json.dumps({axis: {"score": score} for axis, score in axes}))

    server.respond = respond
    jury = [f"openai/{name}" for name in "abc"]
    (run,) = wardround.run(
        one_note(), answers("a.csv", ["Fever."]), judge=jury, judge_mode="three-axis"
    )

    assert fenced(server.requests[0].prompt, "reference") == NOTE
    if 6 in third:
        assert run.outcomes == {"ungraded": 1}
    else:
        assert (run.score.value, run.slices["axis"]["accuracy"].value) == pytest.approx(
            ((34 / 9 - 1) / 4, 0.75)
        )


def test_a_note_that_no_judge_saw_is_neither_missing_nor_a_failure():
    rows = [{"id": f"c{n}", "dialogue": f"{DIALOGUE} {n}", "note": NOTE} for n in range(4)]
    (run,) = wardround.run(write_rows("notes.csv", rows), answers("said.csv", [NOTE] * 3 + [" "]))

    assert [run.operations[name].value for name in ("missing", "failure")] == [0, 0.25]
