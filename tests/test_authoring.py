"""Writing cases in the web app, and weighting an enriched set back."""

import re

import pytest
from clinic import value
from sheets import printed
from team import joined, lenient, opened, panel

import wardround

CASE = {
    "job": "write",
    "step": "submit",
    "turn": ["Why?"],
    "difficulty": 5,
    "specialty": "Cardiology",
}
CASE |= {"criterion": ["Advises water"], "points": [5], "harm": [""]}


def waiting(who):
    return re.findall(r'href="(/authoring/authored-\w+)">(\w+)', who.get("/authoring").text)


def accepted(author, peers, arbiter, **changes):
    assert author.post("/authoring/new", **CASE | changes).status == 200
    for peer in peers:
        for path in (path for path, job in waiting(peer) if job == "Review"):
            peer.post(path, job="review", step="approve")
    ((path, _),) = waiting(arbiter)
    arbiter.post(path, **CASE | changes | {"job": "adjudicate", "step": "accepted"})
    return path


def test_a_difficult_case_takes_two_peers_and_then_a_third_person(site):
    author = joined(site, "Author", "author", "reviewer", "arbiter")
    first, second = (joined(site, name, "reviewer", "arbiter") for name in ("First", "Second"))
    arbiter, other = (
        joined(site, "Third", "arbiter"),
        joined(site, "Other", "reviewer", specialty="Renal"),
    )
    author.post("/authoring/new", **CASE | {"difficulty": 2})
    ((path, _),) = waiting(first)
    assert waiting(author) == waiting(other) == []

    first.post(path, job="review", step="change", comment="Too vague.")
    assert (waiting(arbiter), "Too vague" in second.get(path).text) == ([], False)
    second.post(path, job="review", step="approve")

    assert waiting(first) == waiting(second) == waiting(author) == []
    assert "Too vague" in arbiter.get(path).text
    arbiter.post(path, **CASE | {"job": "adjudicate", "step": "returned", "comment": "Say more."})
    assert (waiting(author), "Say more" in author.get(path).text) == ([(path, "Edit")], True)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"turn": ["Why?", "So."]}, "ends with the user"),
        ({"points": [-5]}, "earns points"),
        ({"points": [11]}, "from -10 to 10"),
        ({"difficulty": ""}, "difficulty"),
    ],
)
def test_an_unfinished_case_can_be_saved_but_not_sent(changes, said, site):
    author = joined(site, "Author", "author")
    assert said in author.post("/authoring/new", **CASE | changes).json["error"]
    assert (
        "Why?"
        in author.get(
            author.post("/authoring/new", **CASE | changes | {"step": "draft"}).json["next"]
        ).text
    )


def test_an_enriched_set_is_weighted_back(site):
    author, (*peers, arbiter) = joined(site, "Author", "author"), panel(site)
    for number in range(10):
        accepted(
            author,
            peers,
            arbiter,
            difficulty=1 if number < 2 else 6,
            turn=[f"{'Hard' if number < 2 else 'Easy'} {number}?"],
        )

    made = printed("cases", "release", "-o", "set.jsonl", "--enrichment", 2.5, "--cases", 4)
    (run,) = wardround.run(
        "set.jsonl",
        lambda m: "Drink water now" if "Easy" in m[0]["content"] else "No",
        judge=lenient,
    )

    assert (made["weights"], made["enrichment"]) == ({"difficult": 1, "typical": 4}, 2.5)
    assert (run.score.value, value(run, "population_score")) == (0.5, 0.8)
    assert run.metrics["population_score"].low < 0.4
    with pytest.raises(wardround.InputError, match="less enrichment"):
        wardround.release_authored("more.jsonl", enrichment=4, cases=9)


def test_a_physician_who_never_saw_the_rubric_gives_the_baseline_and_never_rates_it(site):
    author, (peer, physician, arbiter) = joined(site, "Author", "author"), panel(site)
    path = accepted(author, [peer], arbiter, turn=["Why?", "Why what?", "Thirst."])
    assert (waiting(peer), "water" in physician.get(path).text) == ([], False)

    physician.post(path, job="answer", comment="Drink water now.")
    wardround.release_authored("set.jsonl")
    (run,) = wardround.run("set.jsonl", "reference/answer", judge=lenient)

    assert (run.score.value, len(wardround.results(run.id)[0].messages)) == (1, 4)
    campaign, fresh = opened(run, twice=1), joined(site, "Fresh", "reviewer")
    assert [bool(each.item(campaign)[0]) for each in (peer, physician, fresh)] == [
        False,
        False,
        True,
    ]
