"""Notes, and the three-axis jury."""

import json

import loopback
import needs
import pytest
from judges import criterion_in, fenced, judging, verdict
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


def test_omitted_and_unsupported_facts_each_have_their_evidence(server):
    def decide(prompt):
        return verdict("Fever" in criterion_in(prompt), quote="fever for two days")

    sheet = answers("a.csv", ["Fever for two days. Takes warfarin. Smokes."])
    (run,) = wardround.run(one_note(), sheet, judge=judging(server, decide))

    assert values(run, "omitted_facts", "unsupported_facts", "score") == pytest.approx(
        [1 / 2, 2 / 3, 0.4]
    )
    verdicts = {each.item: each for each in wardround.results(run.id)[0].verdicts}
    assert (verdicts["fact-2"].about, verdicts["fact-2"].value) == (
        "Allergic to penicillin.",
        False,
    )
    assert verdicts["claim-1"].evidence == "fever for two days"
    assert verdicts["fact-1"].evidence == "Fever for two days."
    parts = {fenced(each.prompt, "part") for each in server.requests if "<part " in each.prompt}
    assert parts >= {"Takes warfarin.", "Smokes."}


@pytest.mark.parametrize("said", ["", "Assessment and Plan:"])
def test_saying_nothing_is_no_way_to_have_no_unsupported_facts(said):
    (run,) = wardround.run(one_note(), answers("a.csv", [said]))
    assert values(run, "score", "omitted_facts", "unsupported_facts") == [0, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["aci_bench/valid.csv", "mts_dialog/MTS-Dialog-ValidationSet.csv", "primock57"]
)
def test_a_reference_note_gets_full_marks_and_nonsense_none(name):
    async def judge(messages):
        return verdict(fenced(messages[-1]["content"], "answer") != "Zebra.")

    systems = ["reference/note", lambda _: "Zebra."]
    perfect, hopeless = wardround.run(needs.data(name), systems, judge=judge, limit=8)
    (unjudged,) = wardround.run(needs.data(name), "reference/note")

    assert values(perfect, "score", "rouge1", "rougelsum") == [1, 1, 1]
    assert values(hopeless, "score", "rouge1", "omitted_facts") == [0, 0, 1]
    assert set(unjudged.metrics) == {"rouge1", "rouge2", "rougel", "rougelsum"}
    gates = wardround.gate(unjudged.id, ["omitted_facts<=0.5", "rouge1>=0.5"]).gates
    assert [each.verdict for each in gates] == ["inconclusive", "pass"]


@pytest.mark.parametrize(
    "said", [DIALOGUE, "Fever for twenty days, to 39˚. Patient´s not allergic."]
)
def test_without_a_judge_shared_words_give_rouge_and_no_score_or_gate_verdict(said):
    rows = [{"id": f"c{n}", "dialogue": f"{DIALOGUE} {n}", "note": NOTE} for n in range(40)]
    (run,) = wardround.run(write_rows("notes.csv", rows), answers("a.csv", [" ", *[said] * 39]))

    gates = ["score>=0.5", "omitted_facts<=0.5", "unsupported_facts<=0.5"]
    assert not run.metrics.keys() & {"score", "omitted_facts", "unsupported_facts"}
    assert (run.metrics["rouge1"].n, run.judge, run.score.value) == (40, None, None)
    assert {each.verdict for each in wardround.gate(run.id, gates).gates} == {"inconclusive"}
    assert any("no score without a judge" in each for each in run.caveats)
    assert wardround.write_report([run.id], "notes.html").path.exists()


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
