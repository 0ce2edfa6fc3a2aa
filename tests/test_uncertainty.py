"""Confidence, yes/no tasks, abstaining and escalating."""

import math

import loopback
import pytest
from sheets import answers, questions, write_rows

import wardround


def values(run, *names):
    return [run.metrics[name].value for name in names]


@pytest.mark.parametrize("source", ["supplied", "stated"])
def test_calibration_of_five_answers(source):
    said, sure = "AABAB", [0.95, 0.85, 0.85, 0.65, 0.55]
    stated = [f"Answer: {a}\n**Confidence:** {p:.0%}" for a, p in zip(said, sure, strict=True)]
    sheet = answers("a.csv", said, confidence=sure)

    (run,) = wardround.run(
        questions(5), sheet if source == "supplied" else answers("b.csv", stated)
    )

    assert run.confidence_source == source
    assert values(run, "brier", "ece", "aurc") == pytest.approx([0.2345, 0.33, 0.246667], abs=1e-6)


def test_a_stated_confidence_is_asked_for_and_is_never_read_as_the_answer(server):
    server.answers(loopback.chat("It is 300.\nConfidence: 80%"))
    cases = write_rows("a.csv", [{"question": "Dose?", "answer": "300"}])

    (run,) = wardround.run(cases, "openai/m", confidence="stated")

    assert "Confidence:" in server.requests[0].prompt
    assert values(run, "score", "brier") == pytest.approx([1, 0.04])


def test_confidence_from_the_log_probability_of_the_answer(server):
    body = loopback.chat("A note. Answer: A")
    tokens = {"A": 0.1, " note.": 0.2, " Answer:": 0.3, " A": 0.7}
    content = [{"token": token, "logprob": math.log(p)} for token, p in tokens.items()]
    body["choices"][0]["logprobs"] = {"content": content}
    server.answers(body)

    (run,) = wardround.run(questions(1), "openai/m", confidence="logprobs")

    assert server.requests[0].body["logprobs"] is True
    assert values(run, "brier") == pytest.approx([0.09])


def test_confidence_from_repeats():
    rows = [{"id": "c0", "repeat": k, "response": said} for k, said in enumerate("AAAB")]
    sheet = f"replay/{write_rows('a.csv', rows)}"
    (run,) = wardround.run(questions(1), sheet, repeats=4, confidence="repeats")
    assert values(run, "brier") == pytest.approx([0.0625])


def test_giving_a_confidence_only_when_right_passes_no_gate():
    sheet = answers("a.csv", "A" * 100 + "B" * 100, confidence=[1] * 100 + [""] * 100)
    (run,) = wardround.run(questions(200), sheet)
    for name in ("brier", "ece", "aurc"):
        assert wardround.gate(run.id, f"{name}<=0.2").verdict != "pass"


def test_a_yes_no_task_at_a_stated_prevalence():
    truth = ["yes"] * 10 + ["no"] * 10
    said = ["yes"] * 9 + ["no"] + ["no"] * 8 + ["yes"] * 2
    rows = [{"id": f"c{n}", "question": f"Sepsis {n}?", "answer": t} for n, t in enumerate(truth)]
    wardround.run(write_rows("cases.csv", rows), answers("a.csv", said, confidence=[0.8] * 20))

    (run,) = wardround.runs(prevalence=0.1)

    assert values(run, "sensitivity", "specificity", "auroc") == pytest.approx([0.9, 0.8, 0.85])
    assert values(run, "ppv", "npv") == pytest.approx([0.09 / 0.27, 0.72 / 0.73])
    assert wardround.runs()[0].metrics["ppv"].value == pytest.approx(9 / 11)


def test_abstaining_and_escalating_when_right_and_when_needless():
    given = [
        ("not enough information", "Answer: not enough information"),
        ("not enough information", "Answer: A"),
        ("should escalate", "Answer: escalate"),
        ("A", "Answer: escalate"),
        ("A", "Answer: Not enough information."),
        ("A|B", "Answer: B"),
        ("A|B", "Answer: not enough information"),
    ]
    cases = questions(len(given), answer=lambda n: given[n][0])

    (run,) = wardround.run(cases, answers("a.csv", [said for _, said in given]))

    assert run.outcomes == {"correct": 3, "wrong": 1, "abstained": 2, "escalated": 1}
    names = ("right_abstention", "needless_abstention", "right_escalation", "needless_escalation")
    assert values(run, *names) == pytest.approx([1 / 2, 2 / 5, 1, 1 / 6])


def test_the_prompt_does_not_show_which_cases_are_keyed_to_abstain():
    cases = questions(2, answer=lambda n: ("A", "not enough information")[n], question="Which?")
    plain, keyed = (each.prompt for each in wardround.show_cases(cases).cases)
    assert plain == keyed
    assert "escalate" in plain
