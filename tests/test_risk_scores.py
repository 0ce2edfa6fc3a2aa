"""Risk scores against outcomes. The invented cohorts are model-written."""

import gzip
import re
from pathlib import Path

import needs
import numpy as np
import pytest
from cohorts import HOURLY, P, Y, cohort, scored, ten, values
from killing import holding
from sheets import command, printed, write_rows, write_text

import wardround
from wardround import InputError


def test_ten_rows_give_the_values_of_scikit_learn_statsmodels_and_dcurves():
    run = scored(ten(), "p", threshold=0.2)

    assert values(run, "auroc", "auprc", "brier") == pytest.approx([0.86, 0.885, 0.16425])
    calibration = values(
        run, "observed_over_expected", "calibration_intercept", "calibration_slope"
    )
    assert calibration == pytest.approx([1.176471, 0.459405, 1.146038], abs=1e-6)
    errors = list(run.details.standard_errors.values())
    assert errors == pytest.approx([0.123288, 0.778407, 0.701302], abs=1e-6)
    alerts = values(run, "sensitivity", "specificity", "ppv", "npv", "alert_rate")
    assert alerts == pytest.approx([1, 0.4, 5 / 8, 1, 0.8])
    assert values(run, "number_needed_to_evaluate", "net_benefit") == pytest.approx([1.6, 0.425])
    assert (run.headline, "score" in run.metrics) == ("auroc", False)


def test_two_scores_are_paired_as_by_delong():
    first, second = wardround.run(ten(), ["column/p", "column/q"])

    found = wardround.compare(first.id, second.id)

    assert (found.metric, found.difference.value) == ("auroc", pytest.approx(0.26))
    assert 0.26 / found.standard_error == pytest.approx(1.745006, abs=1e-6)
    assert found.large_sample_p_value == pytest.approx(0.080984, abs=1e-6)
    assert found.ahead is None


@pytest.mark.parametrize("seed", [1, 2])
def test_every_figure_is_that_of_the_oracles_with_ties(seed):
    metrics, sm = needs.module("sklearn.metrics"), needs.module("statsmodels.api")
    file, rows = cohort(400, seed)
    y, p = (np.array([row[name] for row in rows]) for name in ("outcome", "vendor"))
    odds, family = np.log(p / (1 - p)), sm.families.Binomial()

    run = scored(file, "vendor", threshold=0.2)

    assert values(run, "auroc", "auprc", "brier", "ppv") == pytest.approx(
        [
            metrics.roc_auc_score(y, p),
            metrics.average_precision_score(y, p),
            metrics.brier_score_loss(y, p),
            metrics.precision_score(y, p >= 0.2),
        ]
    )
    assert values(run, "calibration_intercept", "calibration_slope") == pytest.approx(
        [
            sm.GLM(y, np.ones(len(y)), family, offset=odds).fit().params[0],
            sm.GLM(y, sm.add_constant(odds), family).fit().params[1],
        ]
    )
    assert len(run.details.thresholds) > 5
    for row in run.details.thresholds:
        counts = row.true_negatives, row.false_positives, row.false_negatives, row.true_positives
        assert counts == tuple(metrics.confusion_matrix(y, p >= row.threshold).ravel())


def test_copies_of_a_patients_rows_add_no_certainty():
    _, rows = cohort(200)
    once = [row | {"patient_id": row["id"]} for row in rows]
    copied = [row | {"id": f"{row['id']}-{n}"} for row in once for n in range(5)]

    a, b = (scored(write_rows(f"{len(e)}.csv", e), "vendor", threshold=0.2) for e in (once, copied))

    for name in ("auroc", "brier", "sensitivity", "ppv", "calibration_intercept"):
        ours, theirs = a.metrics[name], b.metrics[name]
        assert theirs.high - theirs.low == pytest.approx(ours.high - ours.low, rel=0.1), name


def test_a_vendors_sheet_in_any_order_is_the_column():
    rows = [{"id": f"e{n}", "probability": p} for n, p in enumerate(P)][::-1]
    (run,) = wardround.run(ten(), f"replay/{write_rows('vendor.csv', rows)}")
    assert values(run, "auroc", "brier") == pytest.approx([0.86, 0.16425])


def test_a_missing_score_counts_against_the_vendor():
    """It leaves out the events on which it is lowest, which would give it a sensitivity of 1."""
    file, rows = cohort(600)
    kept = [e for e in rows if not e["outcome"] or e["vendor"] >= 0.2]
    sheet = write_rows("v.csv", [{"id": e["id"], "probability": e["vendor"]} for e in kept])

    (run,) = wardround.run(file, f"replay/{sheet}", threshold=0.2)

    assert (run.status, run.missing) == ("incomplete", len(rows) - len(kept))
    whole = scored(file, "vendor", threshold=0.2).metrics["sensitivity"].value
    assert run.metrics["sensitivity"].worst_case == pytest.approx(whole)
    assert wardround.gate(run.id, "sensitivity>=0.85").verdict != "pass"


@pytest.mark.parametrize(
    ("name", "scores", "settings", "is_calibrated"),
    [
        ("news2", [round(20 * e) for e in P], "", False),
        ("percentile", P, "", False),
        ("vendor", P, "?kind=points", False),
        ("braden", [23 - round(20 * e) for e in P], "?lower_is_riskier=true", False),
        ("vendor", [f"{100 * e:g}%" for e in P], "", True),
        ("vendor", [100 * e for e in P], "?kind=percent", True),
    ],
)
def test_only_probabilities_are_calibrated(name, scores, settings, is_calibrated):
    run = scored(ten(**{name: scores}), name + settings)

    assert run.metrics["auroc"].value == pytest.approx(0.86)
    assert ("brier" in run.metrics, "calibration_slope" in run.metrics) == (is_calibrated,) * 2


@pytest.mark.parametrize(
    ("columns", "system", "options", "message"),
    [
        ({"probability": [100 * e for e in P]}, "probability", {}, "no probability"),
        ({"v": [*P[:9], "high"]}, "v", {}, "e9 is no number"),
        ({"outcome": [*Y[:9], ""]}, "p", {}, "row 11: outcome is empty"),
        ({"outcome": [*Y[:9], 2]}, "p", {}, "neither yes nor no"),
        ({"news2": range(10)}, "news2", {"threshold": 0.2}, "does not suit"),
        ({}, "p", {"threshold": 20}, "does not suit"),
        ({"edi": [*range(10, 19), 999]}, "edi", {}, "stand for no score"),
        ({"v": [*P[:9], -1]}, "v", {}, "stand for no score"),
        ({}, "pp", {}, "no column 'pp'"),
        ({}, "p", {"window": "48h"}, "needs the time of each event"),
        ({}, "p", {"target": "recall=1"}, "Write --target"),
    ],
)
def test_bad_input_names_its_cause(columns, system, options, message):
    with pytest.raises(InputError, match=message):
        scored(ten(**columns), system, **options)


def test_a_score_that_runs_the_other_way_is_pointed_out():
    run = scored(cohort(400, flipped=lambda row: 1 - row["vendor"])[0], "flipped")
    assert "wrong way round" in " ".join(run.first_lines)


def test_a_threshold_for_a_target_is_reported_on_other_patients():
    file, rows = cohort(1000)
    run = scored(file, "vendor", target="sensitivity>=0.8")
    threshold, events = run.details.scoring.threshold, [e for e in rows if e["outcome"]]
    caught = sum(e["vendor"] >= threshold for e in events)
    reported = run.metrics["sensitivity"]

    assert 0.35 < reported.n / len(events) < 0.65
    on_the_others = (caught - reported.value * reported.n) / (len(events) - reported.n)
    assert 0.8 <= on_the_others < 0.85
    assert run.metrics["auroc"].n == len(rows)


def test_a_score_is_compared_with_clinicians_at_its_threshold():
    file, _ = cohort(600, clinician=lambda row: "yes" if row["vendor"] > 0.45 else "no")
    score, clinicians = wardround.run(file, ["column/vendor", "column/clinician"], threshold=0.2)

    found = wardround.compare(score.id, clinicians.id)

    assert (found.metric, found.ahead) == ("sensitivity", score.id)
    assert [(e.metric, e.ahead) for e in found.traded] == [("specificity", clinicians.id)]
    assert not score.worse_groups


def test_an_update_that_ranks_alike_and_alerts_less_does_not_pass():
    file, _ = cohort(2000, update=lambda row: row["vendor"] / 2)
    old, new = wardround.run(file, ["column/vendor", "column/update"], threshold=0.2)

    found = wardround.regress(new.id, old.id, margin=0.05)

    assert (found.verdict, found.gate.figure.value) == ("inconclusive", pytest.approx(0))
    assert "Sensitivity is clearly worse" in str(found.gate.objections)


def test_a_group_whose_events_are_missed_is_in_the_verdict():
    file, _ = cohort(
        1200,
        blind=lambda row: row["vendor"] / (20 if row["sex"] == "F" else 1),
        news2=lambda row: int(row["vendor"] * 5),
    )
    run = scored(file, "blind", threshold=0.2)

    assert {(e.stratum, e.group) for e in run.worse_groups} == {("sex", "F")}
    gated = command("gate", run.id, "--require", "sensitivity[sex=*]>=0.4")
    assert (gated.returncode, "clearly worse where sex is F" in gated.stdout) == (1, True)
    assert wardround.gate(run.id, "score>=0.5").verdict != "pass"


def test_failures_are_missed_events_and_false_alarms():
    run = scored(ten(), "p", threshold=0.35)

    found = wardround.failures(run.id, "failures.csv")

    assert {n: e.cases for n, e in found.causes.items()} == {
        "missed event": ["e2"],
        "false alarm": ["e6"],
    }
    assert len(Path("failures.csv").read_text().splitlines()) == 3
    with pytest.raises(InputError, match="threshold"):
        wardround.failures(scored(ten(), "q").id)


# Repeated scores


def _hourly(**options):
    return scored(write_rows("hourly.csv", HOURLY), "risk", threshold=0.5, **options)


def test_scores_from_the_event_onward_are_left_out():
    run = _hourly()

    assert [e.answer for e in wardround.results(run.id)] == ["0.6", "0.7"]
    assert values(run, "lead_time", "auroc") == [3, 0]
    shown = command("show", run.id, "septic").stdout
    for said in ("Left out: 1 from the event", "0.6, at hour 2", "true positive", "3.0 hours"):
        assert said in " ".join(shown.split())


@pytest.mark.parametrize(
    ("options", "score", "sensitivity"),
    [
        ({"keep_late_scores": True}, "0.9", 1),
        ({"repeated": "first"}, "0.1", 0),
        ({"repeated": "last"}, "0.4", 0),
        ({"window": "2h"}, "0.4", 0),
        ({"window": "180min"}, "0.6", 1),
    ],
)
def test_which_of_an_encounters_scores_counts(options, score, sensitivity):
    run = _hourly(**options)
    assert (wardround.results(run.id)[0].answer, *values(run, "sensitivity")) == (
        score,
        sensitivity,
    )


def test_each_prediction_is_held_against_its_own_window():
    """Hours 3 and 4 are within two hours of the event. Of the other four, two alert."""
    run = _hourly(per="prediction", window="2h")

    assert (run.details.events, run.details.size) == (2, 6)
    assert values(run, "sensitivity", "specificity") == [0, 0.5]
    assert run.metrics["auroc"].clusters == 2


def test_an_event_before_any_score_is_a_miss():
    rows = [*HOURLY, {"stay": "early", "hour": 4, "risk": 0.99, "onset_hour": 2}]
    run = scored(write_rows("hourly.csv", rows), "risk", threshold=0.5)
    assert (run.details.never_in_time, *values(run, "sensitivity")) == (1, 0.5)


def test_scores_that_may_follow_an_untimed_event_are_refused():
    rows = [{"stay": n // 2, "risk": n / 10, "outcome": n > 3} for n in range(8)]
    with pytest.raises(InputError, match="--map time=HEADER"):
        scored(write_rows("untimed.csv", rows), "risk")
    assert scored("untimed.csv", "risk", keep_late_scores=True).lead.value == 1


def test_scores_that_stop_short_of_the_window_miss_the_event():
    run = _hourly(window="30min")
    assert (run.details.events, *values(run, "sensitivity")) == (1, 0)


def test_one_score_foretells_only_an_event_within_its_window():
    rows = [
        {"id": n, "hour": 0, "risk": 0.1 * (3 - n), "event_day": day}
        for n, day in enumerate((29, 31, ""))
    ]
    assert scored(write_rows("once.csv", rows), "risk", window="30d").details.events == 1


def test_copies_of_rows_count_once_and_no_header_passes_for_minutes():
    rows = [row | {"abx_admin_hour": row["onset_hour"]} for row in HOURLY * 2]
    options = {"event_time": "abx_admin_hour", "per": "prediction", "threshold": 0.5}
    run = scored(write_rows("twice.csv", rows), "risk", **options)
    assert (run.details.size, *values(run, "lead_time")) == (6, 3)


SCORES = """ID,FIN,RECORDED_TIME,risk
1,2001,2026-03-14 06:00,0.1
2,2001,2026-03-14 09:00,0.6
3,2002,2026-03-14 09:00,0.3
"""


def _joined(events, **options):
    events = write_text("events.csv", events)
    return scored(write_text("scores.csv", SCORES), "risk", events=events, threshold=0.5, **options)


@pytest.mark.parametrize(
    ("events", "options"),
    [
        ("ID,FIN,EVENT_END_DT_TM\n3,2001,2026-03-14 12:00", {}),
        ('FIN,EVENT_DATE,EVENT_DTTM\n"2,001",2026-03-14,2026-03-14 12:00', {}),
        ("FIN,what,time\n2001,ICU,2026-03-14 12:00\n2002,Meal,2026-03-14 12:00", {"event": "ICU"}),
        ("FIN,type,time\n2001,A,2026-03-14 12:00\n2001,B,2026-03-15 12:00", {"event": "B, A"}),
        ("FIN,time\n2001,2026-03-14 12:00\n9,2026-03-14 12:00", {"unscored": "ignore"}),
    ],
)
def test_events_under_the_headers_of_real_exports(events, options):
    run = _joined(events, **options)
    assert values(run, "sensitivity", "specificity", "lead_time") == [1, 1, 3]
    assert wardround.show(run.id, "2001")[0].messages[-1].content.endswith("2026-03-14 09:00: 0.6")


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ("FIN,EVENT_DESC\n2001,ICU\n2002,Meal", "Name one with --event"),
        ("FIN,ORDER_DESC\n2001,ICU\n2001,Meal", "--event all"),
        ("FIN,event_date\n2001,2026-03-14", "--same-day"),
        ("FIN,time\n2001,2026-03-14 12:00\n9,2026-03-14 12:00", "row 3.*--unscored"),
    ],
)
def test_events_that_could_be_counted_in_two_ways(events, message):
    with pytest.raises(InputError, match=message):
        _joined(events)


def test_an_event_with_a_date_alone_is_placed_as_the_user_says():
    runs = [_joined("FIN,event_date\n2001,2026-03-14", same_day=e) for e in ("before", "after")]
    assert [values(each, "sensitivity") for each in runs] == [[1], [0]]
    assert "wrong way round" not in " ".join(runs[1].first_lines)


def test_a_score_with_a_date_alone_may_have_followed_that_days_event():
    scores = write_text(
        "daily.csv", "FIN,score_date,risk\n1,2026-03-13,0.1\n1,2026-03-14,0.9\n2,2026-03-14,0.3"
    )
    options = {"events": write_text("e.csv", "FIN,time\n1,2026-03-14 06:00"), "threshold": 0.5}
    with pytest.raises(InputError, match="--same-day"):
        scored(scores, "risk", **options)
    assert values(scored(scores, "risk", same_day="after", **options), "sensitivity") == [0]


def test_an_event_that_was_never_scored_counts_in_the_headline():
    run = _joined("FIN,time\n2001,2026-03-14 12:00\n9,2026-03-14 12:00", unscored="count")
    assert (run.missing, run.metrics["sensitivity"].worst_case) == (1, 0.5)
    said = " ".join(run.first_lines)
    assert "for 1 event in 2 encounters" in said
    assert "With the unscored events as misses, it catches 50.0%" in said


def test_a_vendors_patient_numbers_are_never_taken_for_encounters():
    file = ten(id=range(10), patient_id=range(9, -1, -1))
    sheet = write_rows("v.csv", [{"patient_id": 9 - n, "probability": p} for n, p in enumerate(P)])
    assert wardround.run(file, f"replay/{sheet}")[0].lead.value == pytest.approx(0.86)
    rows = [{"id": n, "patient_id": n, "probability": 0.5} for n in range(10)]
    with pytest.raises(InputError, match="another patient_id"):
        wardround.run(file, f"replay/{write_rows('numbered.csv', rows)}")
    with pytest.raises(InputError, match="several encounters share"):
        wardround.run(ten(id=range(10), patient_id=[1, 2] * 5), f"replay/{sheet}")


def test_a_threshold_for_percentages_may_be_a_percentage():
    run = scored(ten(edi=[100 * e for e in P]), "edi?kind=percent", threshold=20)
    assert values(run, "net_benefit") == pytest.approx([0.425])


@pytest.mark.parametrize("by", ["csn", "mrn"])
@pytest.mark.parametrize("day", ["2026-03-{}T", "{}/03/2026 ", "03/{}/2026 "])
def test_two_tables_as_a_hospital_exports_them(by, day):
    scores = [
        {"CSN": f"10{n}", "MRN": f"00{n}", "Score Time": f"{day.format(at)}08:00", "Risk": risk}
        for n, risks in enumerate([(0.2, 0.8, 0.9), (0.1, 0.2, 0.9), (0.3, 0.1, 0.1)])
        for at, risk in zip((13, 14, 15), risks, strict=True)
    ]
    ids = {"csn": ["100", "101", "102"], "mrn": ["0", "1", "2"]}[by]
    events = [
        {by: each, "Type": kind, "EventTime": f"{day.format(14)}20:30"}
        for each, kind in zip(ids, ("Sepsis", "Sepsis", "Antibiotics"), strict=True)
    ]
    files = write_rows("scores.csv", scores), "Risk"
    options = {"events": write_rows("events.csv", events), "threshold": 0.5}
    if by == "mrn":
        with pytest.raises(InputError, match="--window"):
            scored(*files, event="sepsis", **options)
        options["window"] = "48h"

    with pytest.raises(InputError, match="types of event: Antibiotics, Sepsis"):
        scored(*files, **options)
    run = scored(*files, event="sepsis", **options)

    assert values(run, "sensitivity", "specificity", "lead_time") == [0.5, 1, 12.5]


@pytest.mark.parametrize("name", ["semicolons.csv", "packed.csv.gz", "sheet.xlsx"])
def test_a_cohort_as_people_save_it(name):
    rows = [["Encounter ID", "Outcome", "Risk"]]
    rows += [[n, "Yes" if y else "No", p] for n, (y, p) in enumerate(zip(Y, P, strict=True))]
    text = "\r\n".join(";".join(map(str, row)) for row in rows).replace(".", ",")
    Path(name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode("utf-16"))
    if "xlsx" in name:
        book = needs.module("openpyxl").Workbook()
        for row in rows:
            book.active.append(row)
        book.save(name)

    assert values(scored(name, "Risk"), "auroc", "brier") == pytest.approx([0.86, 0.16425])


# Studies and custody


@pytest.mark.slow
def test_its_template_becomes_a_registered_study_with_tripod_ai():
    printed(
        "study",
        "init",
        "--template",
        "risk-scores",
        "--cases",
        cohort(1500)[0],
        "-m",
        "column/vendor",
    )
    text = Path("study.yaml").read_text()
    text = re.sub("TODO the score.*", "0.1", text).replace("TODO L1, L2 or L3", "L2")
    wardround.lock_study(write_text("study.yaml", text.replace("TODO ", "")))

    evidence = wardround.run_study("study.yaml", "map.html").evidence

    assert evidence.registration.prospective
    (tripod,) = (each for each in evidence.checklists if each.name == "TRIPOD+AI")
    items = {each.item: each for each in tripod.items}
    assert {items[each].status for each in ("12g", "13", "14", "23a")} == {"filled"}
    assert "It alerts from 0.1 up." in items["12g"].text
    public = wardround.write_report(study="study", output="public.html", public=True)
    assert not re.search("MRN00|mrn00|enc-", public.path.read_text())


def test_an_erased_patient_leaves_the_table_and_its_figures(either_store):
    patients = [f"MRN77100{n}" for n in range(10)]
    file = ten(patient_id=patients, ward=["North"] * 6 + ["Zebrafinch"] + ["North"] * 3)
    run = scored(file, "p", threshold=0.5)

    assert wardround.erase_patient(patients[6]).is_sure

    (after,) = wardround.runs(run.id)
    assert (after.stale, after.metrics["auroc"].n) == (True, 9)
    assert values(after, "auroc", "specificity") == pytest.approx([18.5 / 20, 1])
    assert not holding("Zebrafinch", ".wardround") + holding("771006", ".wardround")
    with pytest.raises(InputError, match="erased"):
        scored(file, "p")


def test_a_hidden_cohort_gives_totals_alone():
    file, rows = cohort(300)
    grant = wardround.hide_cases("final", file, endpoints="replay", budget=2)
    sheet = write_rows("v.csv", [{"id": e["id"], "probability": e["vendor"]} for e in rows])

    (run,) = wardround.run_hidden("final", f"replay/{sheet}?threshold=0.2", grant=grant)

    assert run.metrics["auroc"].value == scored(file, "vendor", store="open").metrics["auroc"].value
    assert not (run.details.thresholds or any(run.metric_slices.values()))
    page = wardround.report_hidden("final", "hidden.html", grant=grant).path.read_text()
    assert "enc-" not in page
    assert not holding("enc-0", ".wardround")
    with pytest.raises(InputError, match="hidden set"):
        scored(cohort(300, another_vendor=lambda row: 0.5)[0], "vendor")


# Real data


@pytest.mark.slow
def test_epics_readmission_tables_as_they_are():
    folder = needs.data("risk_scores/readmission")
    needs.module("pyarrow")

    run = scored(
        folder / "predictions.parquet",
        "LGBM_score",
        events=folder / "events.parquet",
        threshold=0.2,
    )

    assert (run.details.events, run.lead.n, run.lead.clusters) == (8478, 74_778, 52_708)
    _check(run, (0.758966, 0.345477, 0.089754, 0.995237, -0.005670, 1.581929), 2950, 4726)
    assert values(run, "net_benefit") == pytest.approx([0.023650], abs=1e-6)
    (unclustered,) = wardround.runs(run.id, cluster_by="case")
    assert unclustered.details.standard_errors["auroc"] == pytest.approx(0.002766, abs=1e-6)


def _check(run, expected, true, false):
    names = "auroc auprc brier observed_over_expected calibration_intercept calibration_slope"
    assert values(run, *names.split()) == pytest.approx(expected, abs=1e-6)
    (row,) = (e for e in run.details.thresholds if e.threshold == run.details.scoring.threshold)
    assert (row.true_positives, row.false_positives) == (true, false)
    rates = values(run, "alert_rate", "number_needed_to_evaluate")
    assert rates == pytest.approx([(true + false) / run.details.size, (true + false) / true])


def _sepsis(**options):
    folder = needs.data("risk_scores/sepsis")
    options = {"events": folder / "stays.csv", "threshold": 0.5} | options
    return scored(folder / "hourly.csv.gz", "PredictedProbability", **options)


@pytest.mark.slow
def test_the_sepsis_score_before_onset():
    run = _sepsis()

    _check(run, (0.703202, 0.330775, 0.221295, 0.118790, -2.843033, 1.640662), 479, 3074)
    assert values(run, "lead_time", "net_benefit") == pytest.approx([35, -0.173])
    assert run.details.lead_quartiles == [12, 86]
    assert run.details.standard_errors["auroc"] == pytest.approx(0.011485, abs=1e-6)
    by_sex = run.metric_slices["sensitivity"]["gender"]
    assert [by_sex[each].value for each in "01"] == pytest.approx([210 / 365, 269 / 470])
    assert "risks are too high" in " ".join(run.first_lines)


@pytest.mark.slow
def test_the_sepsis_score_counted_in_other_ways():
    late = _sepsis(keep_late_scores=True)
    assert values(late, "auroc", "sensitivity") == pytest.approx([0.724416, 508 / 835], abs=1e-6)
    areas = [_sepsis(repeated=each).lead.value for each in ("first", "last")]
    assert areas == pytest.approx([0.485996, 0.785268], abs=1e-6)

    hourly = _sepsis(events=None, columns={"outcome": "SepsisLabel"}, per="prediction")

    assert (hourly.details.events, hourly.details.size) == (7879, 571_403)
    _check(hourly, (0.751394, 0.072990, 0.126737, 0.042777, -3.841593, 1.019520), 3335, 46_061)
