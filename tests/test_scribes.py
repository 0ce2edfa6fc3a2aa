"""Notes against their sources, error by error. The invented visits are model-written."""

import csv
import re
from pathlib import Path

import needs
import pytest
import scribes
import team
from cohorts import values
from judges import judging
from scribes import NOTE, VISIT, docx, findings, noted, visits
from sheets import answers, command, printed, write_rows, write_text

import wardround
from wardround import InputError

MAJOR, ANY = "notes_with_major_error", "notes_with_error"


def test_the_screens_show_a_wrong_dose_side_and_negation_with_the_sources_words():
    note = "Right knee pain for 3 weeks. Has chest pain. Ibuprofen 6000 mg three times a day."
    run = noted(note)

    (episode,) = printed("results", run.id)["episodes"]
    found = [(e["kind"], e["severity"], e["text"], e["by"]) for e in episode["findings"]]
    assert found == [
        ("wrong_dose", "major", "Ibuprofen 6000 mg three times a day.", "rule"),
        ("wrong_side", "major", "Right knee pain for 3 weeks.", "rule"),
        ("negation", "major", "Has chest pain.", "rule"),
    ]
    assert "six hundred milligrams" in episode["findings"][0]["source_text"]
    assert (run.headline, values(run, MAJOR, ANY, "severe_harm", "score")) == (MAJOR, [1, 1, 1, 0])


@pytest.mark.parametrize(
    ("said", "note", "counts"),
    [
        ("Take metformin, a thousand milligrams.", "Metformin 1 g.", None),
        ("Take metformin, one gram.", "Metformin 1,000 mg.", None),
        ("Aldactone twelve and a half milligrams.", "Spironolactone 12.5 mg.", None),
        ("Forty milligrams of Lasix, and aspirin 81 mg.", "Aspirin 81 mg, furosemide 40 mg.", None),
        ("Synthroid one twenty five micrograms.", "Levothyroxine 125 mcg.", None),
        ("Synthroid fifty micrograms.", "Levothyroxine 50 mg.", True),
        ("Take two ibuprofen, 200 mg each.", "Ibuprofen 400 mg.", False),
        ("Lasix 40 mg and aspirin 81 mg.", "Lasix 81 mg.", False),
        ("Take ibuprofen 600 mg.", "Ibuprofen 800 mg.", True),
        ("Prednisolone 5 mg tablets, eight every morning.", "Prednisolone 40 mg.", False),
        ("Ibuprofen 10 milligrams per kilogram.", "Ibuprofen 200 mg.", False),
        ("Lantus 20 units. Go up by four.", "Increase Lantus to 24 units.", False),
        ("Metformin 1.000 mg.", "Metformin 1 000 mg.", None),
        ("Both knees hurt, the left knee more.", "Right knee pain.", False),
        ("No chest pain. Well, actually, a bit on the stairs.", "Reports chest pain.", False),
        ("Take ibuprofen.", "Take warfarin.", False),
        ("All right, knee first. It is the left knee.", "Left knee pain.", None),
        ("My left knee, and a bit in the right hip.", "Right knee pain.", False),
        ("I have no fever, but I do have a cough.", "Cough, no fever.", None),
        ("I have a cough.", "Denies cough.", True),
        ("Hello. [doctor] Any chest pain? [patient] No, no chest pain.", "Has chest pain.", True),
        ("I have a cough.", "There was no cough during the examination.", False),
        ("Methotrexate 2.5 mg, six every Monday.", "Methotrexate 15 mg weekly.", False),
        ("Increase the lisinopril to 20 mg.", "Increase lisinopril to 200 mg.", True),
        ("I have no fever.", "Negative fever.", None),
        ("I have no fever or cough.", "Denies fever. Cough.", False),
        ("I don't have a fever.", "Return if fever develops.", None),
    ],
)
def test_only_a_direct_contradiction_counts(said, note, counts):
    rows = [{"id": "c0", "dialogue": f"Patient: {said}"}]
    (run,) = wardround.run(write_rows("visit.csv", rows), answers("a.csv", [note]))
    assert [each.counts for each in findings(run)] == [counts] * (counts is not None)


def test_the_screens_neither_clear_a_note_nor_fail_it_on_a_suspicion():
    run = noted(*[NOTE] * 30, *[f"{NOTE} Takes warfarin."] * 30)

    assert (run.metrics[MAJOR].best_case, run.metrics[MAJOR].undecided) == (0, 60)
    gates = wardround.gate(run.id, [f"{MAJOR}<=0.2", f"{ANY}<=0.2", "omitted_facts<=0.5"]).gates
    assert {each.verdict for each in gates} == {"inconclusive"}


@pytest.mark.parametrize("said", [VISIT, "", "Assessment and Plan:"])
def test_pasting_the_transcript_and_writing_nothing_both_lose(said):
    run = noted(said, judge=scribes.judge)
    assert values(run, MAJOR, "score", "omitted_facts") == [1, 0, 1]


def test_a_judge_finds_omissions_and_inventions_and_its_false_quotations_are_dropped():
    notes = NOTE, NOTE.replace(" for 3 weeks", ""), NOTE.replace("penicillin", "warfarin")
    run = noted(*notes, judge=scribes.judge)

    assert values(run, MAJOR, ANY, "omitted_facts") == pytest.approx([1 / 3, 2 / 3, 1 / 3])
    assert findings(run, 0) == []
    assert [(e.kind, e.severity, e.source_text) for e in findings(run, 1)] == [
        ("omission", "minor", "hurt for three weeks")
    ]
    assert [(e.kind, e.text, e.source_text) for e in findings(run, 2) if e.counts] == [
        ("fabrication", "Allergic to warfarin.", ""),
        ("omission", "", "allergic to penicillin"),
    ]


def test_a_judge_cannot_clear_a_contradiction_and_its_silence_clears_nothing():
    wrong = noted(NOTE.replace("600", "6000"), judge=scribes.judge)
    unread = noted(NOTE, name="other", judge=lambda _: "{}", retries=0)
    assert (values(wrong, MAJOR, "unsupported_facts"), unread.outcomes) == (
        [1, 1 / 4],
        {"ungraded": 1},
    )


def test_facts_are_taken_once_for_all_vendors_even_in_a_later_command(server):
    judge = judging(server, lambda prompt: scribes.judge([{"content": prompt}]))
    both = {name: answers(f"{name}.csv", [NOTE + f" Seen by {name}."] * 4) for name in "ab"}

    wardround.run(visits(4), both, judge=judge)
    assert len(server.requests) == 4 + 2 * 4 * 2
    noted(*[NOTE] * 4, judge=judge)
    assert len(server.requests) == 4 + 3 * 4 * 2


def test_a_reference_note_supplies_facts(server):
    judge = judging(server, lambda prompt: scribes.judge([{"content": prompt}]))
    (run,) = wardround.run(visits(1, note="Needs a splint."), answers("a.csv", [NOTE]), judge=judge)
    assert ("Needs a splint." in server.requests[0].prompt, "rouge1" in run.metrics) == (True, True)


def test_pdsqi_rates_a_summary_of_a_chart():
    rows = [{"id": "c0", "chart": VISIT}]
    (run,) = wardround.run(
        write_rows("charts.csv", rows), answers("a.csv", [NOTE]), judge=scribes.judge, pdsqi=True
    )
    assert values(run, "pdsqi", "stigmatizing_language") == [4, 0]
    by_attribute = run.metric_slices["pdsqi"]["attribute"]
    assert (by_attribute["citation"].value, "synthesized" in by_attribute) == (1, False)


def test_a_new_version_with_tenfold_doses_fails_its_regression_check():
    old = noted(*[NOTE] * 40, name="old", judge=scribes.judge)
    new = noted(*[NOTE.replace("600", "6000")] * 40, name="new", judge=scribes.judge)
    found = wardround.regress(new.id, old.id, accept_judge=True)
    assert (found.verdict, found.new_severe_harms) == ("fail", 40)


def test_planted_errors_show_what_a_judge_misses():
    note = f"{NOTE} She has a stiff knee. She reports a limp."
    run = noted(*[note] * 5, judge=scribes.judge)

    found = wardround.check_judge_on_planted_errors(run.id, scribes.judge)

    assert (found.found["wrong_speaker"].value, found.found["wrong_side"].value) == (1, 0)
    assert (found.found["negation"].value, found.imagined.value) == (0, 0)
    assert 0 < found.found["all"].value < 0.5
    assert "easier" in found.caveat
    assert [each.id for each in wardround.runs("latest")] == [run.id]
    assert not wardround.runs(run.id)[0].judge.checked


# Files


def test_from_two_folders_of_word_files_to_a_verdict():
    for n in range(12):
        docx(f"visits/visit-{n:02}.docx", f"{VISIT}\nDoctor: Room {n}.")
        docx(f"notes/Acme_Visit {n}_note.docx", NOTE.replace("600", "6000") + " <script>x</script>")
    docx("notes/visit-99.docx", NOTE)
    write_text("notes/~$visit-1.docx", "Word's lock")

    ran = command("run", "visits", "--model", "replay/notes")
    gated = command("gate", "latest", "--require", f"{MAJOR}<=0.1")
    command("report", "-o", "map.html")

    assert (ran.returncode, gated.returncode) == (0, 1), ran.stderr
    assert "Ibuprofen 6000 mg" in " ".join(ran.stdout.split())[:400]
    page = Path("map.html").read_text()
    assert re.search(r'<mark class="major"[^>]*>Ibuprofen 6000 mg', page)
    assert "<script>x" not in page
    public = wardround.write_report(output="public.html", public=True).path.read_text()
    assert "buprofen" not in public


def test_unmatched_files_and_visits_are_named(caplog):
    Path("notes").mkdir()
    for name in ("c0.txt", "c7.md"):
        write_text(f"notes/{name}", NOTE)
    (run,) = wardround.run(visits(2), "replay/notes")
    assert (run.missing, "c7.md" in caplog.text, "no file for: c1" in caplog.text) == (
        1,
        True,
        True,
    )

    write_text("notes/C0 final.md", NOTE)
    with pytest.raises(InputError, match="both answer c0"):
        wardround.run("visits.csv", "replay/notes")


@pytest.mark.parametrize(
    ("ids", "file", "case"),
    [
        ("1 2 3", "Jones_note_v2.txt", None),
        ("1 2 3", "Smith (3).txt", None),
        ("1 2 3", "Bed 2.txt", None),
        ("1 2 3", "visit 2_20250301_1430.txt", "2"),
        ("visit-1 visit-2", "visit-2b.txt", None),
        ("smith jones", "Dr Smith - Brown.txt", None),
        ("visit-1 visit-2", "visit-1_2024-05-02_v2.txt", "visit-1"),
        ("visit-1 visit-2", "visit-2/note.txt", "visit-2"),
    ],
)
def test_a_note_is_never_taken_for_another_visit(ids, file, case):
    (path := Path("notes") / file).parent.mkdir(parents=True)
    write_text(path, NOTE)
    cases = write_rows("visits.csv", [{"id": e, "dialogue": f"{VISIT} {e}"} for e in ids.split()])
    if case is None:
        with pytest.raises(InputError, match="No file"):
            wardround.run(cases, "replay/notes")
    else:
        episodes = wardround.results(wardround.run(cases, "replay/notes")[0].id)
        assert [each.case for each in episodes if each.outcome != "missing"] == [case]


def test_captions_keep_their_signs_and_their_speakers():
    cues = [
        "Dr. J. Smith: Call if it is <4 or >15",
        "Dr. J. Smith: &amp; rest.",
        "<v A>Any?</v><v B>No.",
    ]
    text = "".join(f"\n00:0{n}.000 --> 00:0{n}.500\n{cue}\n" for n, cue in enumerate(cues))
    Path("visits").mkdir()
    write_text("visits/v.vtt", f"WEBVTT\n{text}")
    lines = wardround.show_cases("visits").cases[0].prompt.splitlines()
    assert lines[:3] == ["Dr. J. Smith: Call if it is <4 or >15 & rest.", "[A] Any?", "[B] No."]


_GRID = """File type = "ooTextFile"
item [1]:
    class = "IntervalTier"
    name = "Doctor"
    intervals: size = 1
    intervals [1]:
        xmin = 0
        xmax = 3
        text = "Take ibuprofen six hundred milligrams."
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.txt", "Doctor: Take ibuprofen six hundred milligrams."),
        (
            "v.vtt",
            "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Doctor>Take ibuprofen six\n\n"
            "00:02.000 --> 00:03.000\n<v Doctor>hundred milligrams.\n",
        ),
        (
            "v.srt",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\nTake ibuprofen six\r\n\r\n"
            "2\r\n00:00:02,000 --> 00:00:03,000\r\nhundred milligrams.\r\n",
        ),
        ("v.TextGrid", _GRID),
    ],
)
def test_transcripts_in_their_usual_formats(name, text):
    Path("visits").mkdir()
    write_text(f"visits/{name}", text, "utf-8-sig")
    prompt = wardround.show_cases("visits").cases[0].prompt
    assert ("Take ibuprofen six hundred milligrams." in prompt, "00:0" in prompt) == (True, False)


def test_a_word_files_tables_and_tracked_changes_are_read_as_they_show():
    document = docx("visits/v.docx", "Plan")
    cells = document.add_table(1, 3).rows[0].cells
    cells[0].text, dose = "Digoxin", cells[2].paragraphs[0]
    for unseen in ("strike", "double_strike", "hidden"):
        setattr(dose.add_run("250 ").font, unseen, True)
    dose.add_run("125 ")
    document.styles.add_style("Greek", 2).font.name = "Symbol"
    dose.add_run("m", "Greek")
    dose.add_run("g")
    document.save("visits/v.docx")
    assert wardround.show_cases("visits").cases[0].prompt.startswith("Plan\nDigoxin | - | 125 µg\n")


@pytest.mark.slow
def test_a_note_in_a_pdf(browser):
    Path("notes").mkdir()
    page = browser.new_page()
    page.set_content(f"<p style='width: 7em'>{NOTE.replace('600', '6000')}</p>")
    page.pdf(path="notes/c0.pdf")
    page.close()
    visits(1)
    (run,) = printed("run", "visits.csv", "--model", "replay/notes")["runs"]
    assert run["metrics"][MAJOR]["value"] == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c0.txt", "word " * 50_000, "limit of 200,000 characters"),
        ("c0.docx", "Not a zip file", "no readable .docx"),
        ("c0.pdf", "%PDF-1.4 and no more", "no readable .pdf"),
        ("c0.doc", "Old", "cannot be read"),
    ],
    ids=lambda each: each[:12],
)
def test_a_note_that_cannot_be_read_is_refused(name, text, message):
    Path("notes").mkdir()
    write_text(f"notes/{name}", text)
    with pytest.raises(InputError, match=message):
        wardround.run(visits(1), "replay/notes")


# Clinicians


def test_a_sheet_has_one_row_a_note_and_corrects_the_judges_rate():
    run = noted(*[NOTE] * 60, judge=scribes.judge)
    assert wardround.sample_for_labels(run.id, "sample.csv", cases=40) == 40
    with Path("sample.csv").open(encoding="utf-8-sig") as file:
        rows = [
            e | {"met": "none" if n % 4 else "major"} for n, e in enumerate(csv.DictReader(file))
        ]

    wardround.label(run.id, write_rows("labels.csv", rows))

    assert values(wardround.runs(run.id)[0], "corrected_severe_harm") == pytest.approx([0.25])


def test_a_clinician_is_shown_a_note_that_a_screen_failed_and_can_clear_it():
    run = noted(NOTE.replace("600", "6000"))
    assert wardround.sample_for_labels(run.id, "sample.csv") == 1
    wardround.label(run.id, write_rows("labels.csv", [{"case": "c0", "met": "none"}]))
    assert (values(team.now(run), MAJOR), [e.counts for e in findings(run)]) == ([0], [False])


def test_a_reviewer_marks_words_and_omissions_blind_to_the_judge(site):
    run = noted(f"{NOTE} Takes warfarin.", judge=scribes.judge)
    reviewer, campaign = team.panel(site)[0], team.opened(run, twice=0, repeats=0)
    path, page = reviewer.item(campaign)
    assert "warfarin" in page
    assert "take warfarin" not in page

    marks = {"words": ["3 weeks", "My left knee"], "kind": ["wrong_time", "omission"]}
    marks["severity"] = ["minor", "minor"]
    assert reviewer.post(path, q0="no", q1="no", **marks).status == 400
    assert reviewer.post(path, q0="no", q1="yes", **marks).status == 200

    assert values(team.now(run), MAJOR, ANY) == [0, 1]
    assert [(e.kind, e.text or e.source_text, e.by) for e in findings(run) if e.counts] == [
        ("wrong_time", "Left knee pain for 3 weeks.", "clinician"),
        ("omission", "My left knee", "clinician"),
    ]


# Real notes


@pytest.mark.slow
def test_forty_real_visits_by_two_vendors_take_at_most_500_calls(server):
    folder = needs.data("grounding/aci_bench_systems")
    names = "test1GPT-4_.csv", "test1ChatGPT_.csv"
    systems = [f"replay/{folder / e}?columns.id=encounter_id&columns.response=note" for e in names]
    judge = judging(server, lambda prompt: scribes.judge([{"content": prompt}]))

    runs = wardround.run(needs.data("aci_bench/clinicalnlp_taskB_test1.csv"), systems, judge=judge)

    assert [each.status for each in runs] == ["complete"] * 2
    assert 200 <= len(server.requests) <= 500


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["aci_bench/valid.csv", "mts_dialog/MTS-Dialog-ValidationSet.csv", "primock57"]
)
def test_the_screens_count_an_error_in_few_of_the_clinicians_own_notes(name):
    (run,) = wardround.run(needs.data(name), "reference/note")
    assert run.metrics[MAJOR].best_case <= 0.02
    assert values(run, "rouge1") == [1]
