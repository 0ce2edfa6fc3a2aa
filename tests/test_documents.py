"""Notes, error detection, extraction, completeness and the three-axis jury."""

import csv
import json

import loopback
import needs
import pytest
from judges import criterion_in, fenced, judging, verdict
from sheets import answers, write_lines, write_rows

import wardround
from wardround.grading.open.rouge import rouge
from wardround.grading.open.sentences import sentences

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
    assert (unjudged.status, values(unjudged, "omitted_facts")) == ("complete", [0])
    gates = wardround.gate(unjudged.id, ["omitted_facts<=0.5", "rouge1>=0.5"]).gates
    assert [each.verdict for each in gates] == ["inconclusive", "pass"]


def test_primocks_speakers_are_merged_by_time_without_their_tags():
    prompt = wardround.show_cases(needs.data("primock57")).cases[0].prompt
    speakers = [line.split()[0] for line in prompt.splitlines()[:12]]
    assert {"[doctor]", "[patient]"} == set(speakers)
    assert "<UN" not in prompt


@pytest.mark.parametrize(
    ("said", "protocol", "marks"),
    [
        ("1 Give insulin now.", "strict", [1, 1, 0.8]),
        ("It is the drug.\n**Answer:** Sentence 1: Give insulin", "strict", [1, 1, 1]),
        ("0 Fine.", "strict", [1, 0, 0]),
        ("1. Fine\n2. Fine\nCORRECT", "strict", [0, 0, 0]),
        ("0 or 1", "strict", [0, 0, 0]),
        ("I cannot say.", "strict", [0, 0, 0]),
        ("I cannot say.", "published", [1, 0, 0]),
    ],
)
def test_reading_an_error_and_its_correction(said, protocol, marks):
    row = {"Text ID": "c0", "Sentences": "0 High sugar.\n1 Give glucose.", "Error Flag": 1}
    cases = write_rows(
        "m.csv", [row | {"Error Sentence ID": 1, "Corrected Sentence": "Give insulin."}]
    )
    (run,) = wardround.run(cases, answers("a.csv", [said]), protocol=protocol)
    assert values(run, "score", "sentence_accuracy", "correction_rouge1") == pytest.approx(marks)


def test_medec_with_a_perfect_mock_and_one_that_finds_nothing():
    file = needs.data("medec/MEDEC-MS-TestSet-with-GroundTruth-and-ErrorType.csv")
    with file.open(encoding="utf-8", newline="") as opened:
        rows = [row for row in csv.DictReader(opened) if row["Text ID"]]
    said = []
    for row in rows:
        mended = " ".join([row["Error Sentence ID"], *row["Corrected Sentence"].split()])
        said.append({"id": row["Text ID"], "response": ("CORRECT", mended)[int(row["Error Flag"])]})
    systems = [f"replay/{write_lines('a.jsonl', said)}", lambda _: "CORRECT"]

    perfect, blind, echo = wardround.run(file, [*systems, echoing])

    assert {each.value for each in perfect.metrics.values()} == {1}
    assert values(blind, "score", "sensitivity", "specificity") == [(597 - 311) / 597, 0, 1]
    assert echo.score.value == 0
    assert perfect.score.clusters < perfect.score.n == 597


def echoing(messages):
    return messages[-1]["content"]


def test_absent_is_not_negative():
    keys = [("negative", "12 mm"), ("absent", "3 mm"), ("positive", ""), ("negative", "")]
    given = [("Not detected", "1.2 cm"), ("negative", 4), (True, None), (None, "null")]
    rows = [
        {"id": f"c{n}", "document": f"Report {n}", "field_ER": er, "field_size": size}
        for n, (er, size) in enumerate(keys)
    ]
    said = [json.dumps({"ER": er, "size": size}) for er, size in given]

    (run,) = wardround.run(write_rows("r.csv", rows), answers("a.csv", said))

    found = {
        m: {n: f.value for n, f in own["field"].items()} for m, own in run.metric_slices.items()
    }
    assert found["field_precision"] == found["field_recall"] == {"er": 2 / 3, "size": 0.5}
    assert run.score.value == 5 / 8
    assert wardround.gate(run.id, "field_recall[field=size]>=0.99").gates[0].figure.n == 2


@pytest.mark.parametrize(
    ("key", "said", "score"),
    [
        ("12 mm", ["12 mm", "30 mm"], 0),
        ("positive", "Positive (90%)", 1),
        ("negative", "ER negative", 1),
        ("positive", "positive (or negative)", 0),
    ],
)
def test_a_field_is_read_as_documents_state_it_and_never_from_a_hedge(key, said, score):
    cases = write_rows("r.csv", [{"id": "c0", "document": "Report", "field_er": key}])
    assert (
        wardround.run(cases, answers("a.csv", [json.dumps({"er": said})]))[0].score.value == score
    )


def test_an_unreadable_extraction_earns_nothing_for_the_absent_fields():
    cases = write_rows("r.csv", [{"id": "c0", "document": "Report", "field_er": "absent"}])
    (run,) = wardround.run(cases, answers("a.csv", ["I see nothing."]))
    assert (run.score.value, run.outcomes) == (0, {"no_answer": 1})


def test_a_date_field_that_a_spreadsheet_turned_into_a_number_is_refused():
    with pytest.raises(wardround.InputError, match="row 2: in field_date, "):
        wardround.show_cases(write_rows("r.csv", [{"document": "Report", "field_date": 45376}]))


def test_a_completeness_check():
    required = "Allergies|Follow-up|Diagnosis"
    rows = [
        {"id": f"c{n}", "document": f"Letter {n}", "required": required, "missing": m}
        for n, m in enumerate(["allergies", "none"])
    ]
    said = json.dumps({"Allergies": "missing", "Follow-up": "Present", "Diagnosis": "present"})
    (run,) = wardround.run(write_rows("r.csv", rows), answers("a.csv", [said] * 2))
    assert values(run, "score", "field_recall", "field_precision") == pytest.approx([5 / 6, 1, 0.5])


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
