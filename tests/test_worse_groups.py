"""What a yes/no task leads with, and the groups that do worse. The cases are model-written."""

import numpy as np
import pytest
from sheets import answers, command, write_rows

import wardround
from wardround import InputError


def alerted(truths, said, confidence=None, **groups):
    rows = [
        {"id": f"c{n}", "question": f"Is patient {n} septic?", "answer": "yes" if truth else "no"}
        | {name: own[n] for name, own in groups.items()}
        for n, truth in enumerate(truths)
    ]
    more = {"confidence": confidence} if confidence else {}
    system = answers("alerts.csv", ["yes" if each else "no" for each in said], **more)
    (run,) = wardround.run(write_rows("cases.csv", rows), {"model": system})
    return run


def test_a_model_that_finds_no_septic_woman_is_not_called_better_for_women():
    """It is right on 90% of women and on 70% of men."""
    truths = [n % 10 == 0 for n in range(600)]
    said = [n >= 300 and n % 10 < 4 for n in range(600)]

    run = alerted(truths, said, sex="F" * 300 + "M" * 300)

    assert (run.headline, list(run.metric_slices)) == (
        "sensitivity",
        ["sensitivity", "specificity", "ppv"],
    )
    assert [(e.metric, e.group, e.figure.value) for e in run.worse_groups] == [
        ("sensitivity", "F", 0)
    ]
    shown = " ".join(command("runs", run.id).stdout.split())
    assert "Always answering no would be right on 90.0%" in shown
    assert "score by sex" not in shown
    page = wardround.write_report().path.read_text()
    assert "Sensitivity is clearly worse where sex is F" in page


def test_among_many_groups_chance_alone_names_none():
    random = np.random.default_rng(0)
    truths = random.random(1500) < 0.4
    said = truths == (random.random(1500) < 0.75)
    groups = {
        name: [f"{name} {e}" for e in random.integers(12, size=1500)] for name in ("site", "ward")
    }

    run = alerted(truths, said, **groups)

    found = [e.value for own in run.metric_slices["sensitivity"].values() for e in own.values()]
    assert (max(found) - min(found) > 0.12, run.worse_groups) == (True, [])


def test_a_confidence_that_is_a_risk_is_refused_and_its_fix_works():
    risks = np.random.default_rng(0).beta(1, 4, 200).round(3).tolist()
    truths = [risk > 0.3 for risk in risks]

    with pytest.raises(InputError, match="risk") as refusal:
        alerted(truths, [risk >= 0.5 for risk in risks], confidence=risks)

    assert "--map outcome=answer" in str(refusal.value)
    system = "replay/alerts.csv?columns.probability=confidence"
    assert "columns.probability=confidence" in str(refusal.value)
    (run,) = wardround.run("cases.csv", system, columns={"outcome": "answer"})
    assert run.metrics["auroc"].value == 1
