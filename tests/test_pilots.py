"""Evidence from assisted use."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from scipy import stats
from sheets import printed, write_rows, write_text
from statsmodels.stats.proportion import confint_proportions_2indep
from team import Client, judged

import wardround

PLAN = "name: ward\njob: Dosing\nsystem: v1\nsubcategory: Planning Treatments\nstop_if: [{}]\n"


def registered(*rules):
    wardround.register_pilot(write_text("pilot.yaml", PLAN.format(", ".join(map(repr, rules)))))


def events(days=0):
    """Alone, 30 of 50 are right, and with AI 40. Wrong advice is followed 8 times in 10."""
    rows = []
    for n in range(50):
        both = {
            "at": datetime.now(UTC).date() + timedelta(days + 1 + 7 * (n % 2)),
            "subgroup": "old" if n < 20 else "young",
        }
        rows.append(both | {"id": f"a{n}", "arm": "alone", "right": n >= 20, "seconds": 100})
        own = {
            "advice_right": n >= 10,
            "action": "edited" if n < 2 else "followed",
            "right": n >= 10,
        }
        harm = "severe" if n < 2 else "none"
        rows.append(
            both | own | {"id": f"b{n}", "arm": "assisted", "seconds": 70, "adverse_event": harm}
        )
    return write_rows("events.csv", rows)


def test_the_clinician_alone_against_the_clinician_with_ai():
    registered()
    wardround.add_pilot_events("ward", events())

    found = wardround.pilot_report("ward", "pilot.html")

    gain, followed = found.differences["right"], found.assisted["wrong_advice_followed"]
    assert (gain.value, found.differences["seconds"].value) == pytest.approx((0.2, -30))
    newcombe = confint_proportions_2indep(40, 50, 30, 50, method="newcomb")
    assert (gain.low, gain.high) == pytest.approx(newcombe, abs=0.02)
    assert (followed.value, followed.low, followed.high) == pytest.approx(
        (0.8, *stats.binomtest(8, 10).proportion_ci())
    )
    assert [each["right"].n for each in found.trends.values()] == [25, 25]
    assert found.subgroups["old"]["assisted"]["right"].value == 0.5
    assert (found.level, found.checklist.items[11].status) == ("prospective", "filled")
    assert "not randomised" in Path("pilot.html").read_text(encoding="utf-8")


def test_a_stopping_rule_cannot_be_edited_away():
    rules = (
        "count(severe_adverse_event)>=2",
        "wrong_advice_followed>0.7",
        "right<0.5",
        "workload>80",
    )
    registered(*rules)
    printed("pilot", "add", "ward", events())
    registered()

    found = printed("pilot", "report", "ward", status=1)

    assert [each["verdict"] for each in found["stopping"]] == ["stop", "watch", "go on", "no data"]
    assert "changed in: stop_if" in " ".join(found["caveats"])


@pytest.mark.parametrize(("days", "level"), [(0, "prospective"), (-30, "retrospective")])
def test_it_is_prospective_in_the_map_only_if_it_was_registered_first(days, level):
    registered()
    wardround.add_pilot_events("ward", events(days))
    grid = wardround.write_report(judged("Rest.").id, pilots="ward").evidence.grid
    assert [each.level for each in grid if each.case_sets] == [level]


def test_events_come_by_the_api_once_and_outcomes_can_follow(site):
    registered()
    old, token = (wardround.pilot_token("ward") for _ in "12")

    def send(body, token=token):
        return Client(site).send(
            "POST", "/api/pilots/ward/events", json.dumps(body), Authorization=f"Bearer {token}"
        )

    event = {"id": 1, "at": "2030-01-01T09:00Z", "arm": "assisted", "action": "followed"}
    assert (send(event, old).status, send(event).json["new"], send(event).json["unchanged"]) == (
        401,
        1,
        1,
    )
    assert "right" not in wardround.pilot_report("ward").assisted
    refused = send([{"id": 1, "right": True}, event | {"id": 2, "arm": "alone"}])
    assert (refused.status, "event 2" in refused.json["error"]) == (400, True)
    assert send({"id": 1, "right": False}).json["changed"] == 1
    assert wardround.pilot_report("ward").assisted["right"].value == 0


@pytest.mark.parametrize("rule", ["harm>0.1", "right<80", "count(seconds)>1", "stop when bad"])
def test_a_rule_that_could_never_stop_it_is_refused(rule):
    with pytest.raises(wardround.InputError, match=r"measure|share|count"):
        registered(rule)


def test_unknown_outcomes_stand_beside_a_difference_and_a_repeated_id_is_refused():
    registered()
    alone = [{"id": f"a{n}", "arm": "alone", "right": n < 2} for n in range(4)]
    with_ai = [{"id": f"b{n}", "arm": "assisted", "right": "" if n else "yes"} for n in range(4)]
    rows = [each | {"at": "2030-01-01"} for each in (*alone, *with_ai)]
    with pytest.raises(wardround.InputError, match="row 10"):
        wardround.add_pilot_events("ward", write_rows("a.csv", [*rows, rows[0] | {"right": False}]))
    wardround.add_pilot_events("ward", write_rows("a.csv", rows))

    gain = wardround.pilot_report("ward").differences["right"]

    assert (gain.value, gain.worst_case, gain.best_case) == (0.5, -0.25, 0.5)
