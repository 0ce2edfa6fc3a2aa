"""Agreement, blinding and preference, against published values and other programs."""

import ast
import csv

import needs
import numpy as np
import pytest
from scipy import stats
from sheets import printed, write_rows

import wardround
from wardround.stats import agreement
from wardround.stats.blinding import bang_index
from wardround.stats.preference import Duel, strengths

STANDARD = ("123321412...", "1233224125.3", ".3332342251.", "12332441251.")


def sheet(raters, word=str):
    rows = [
        {"item": item, "rater": f"r{rater}", "value": word(value)}
        for rater, values in enumerate(raters)
        for item, value in enumerate(values)
        if value != "."
    ]
    return write_rows("ratings.csv", rows)


@pytest.mark.parametrize(
    ("level", "alpha"), [("nominal", 0.7434), ("ordinal", 0.8154), ("interval", 0.8491)]
)
def test_the_standard_example(level, alpha):
    found = printed("agreement", sheet(STANDARD), "--level", level)

    assert found["krippendorff_alpha"]["value"] == pytest.approx(alpha, abs=5e-5)
    assert found["gwet_ac1"]["value"] == pytest.approx(0.77544, abs=5e-6)
    assert found["pairs_agreeing"]["value"] == pytest.approx(0.8181818)
    for name in ("krippendorff_alpha", "gwet_ac1", "kappa"):
        assert -1 <= found[name]["low"] < found[name]["value"] < found[name]["high"] <= 1
        assert found[name]["n"] == 11


def test_skewed_labels_sink_kappa_and_not_ac1():
    found = wardround.agreement(sheet(["y" * 123 + "nn", "y" * 118 + "n" * 5 + "yy"]))
    figures = [each.value for each in (found.pairs_agreeing, found.kappa, found.gwet_ac1)]
    assert (found.kappa_of, figures) == ("Cohen", pytest.approx([0.944, -0.0234, 0.9408], abs=5e-5))


def test_ratings_that_are_all_the_same_have_no_alpha_and_no_certain_ac1():
    found = wardround.agreement(sheet(["yyy", "yyy"]))
    assert (found.krippendorff_alpha.value, found.kappa.value, found.gwet_ac1.value) == (
        None,
        None,
        1,
    )
    assert found.gwet_ac1.low < 0.5


def test_words_are_ordered_as_the_user_says_and_never_by_the_alphabet():
    words = ["", "awful", "poor", "fair", "good", "superb"]
    file = sheet(STANDARD, lambda value: words[int(value)])
    with pytest.raises(wardround.InputError, match="--order"):
        wardround.agreement(file, "ordinal")
    found = wardround.agreement(file, "ordinal", order=words[1:])
    assert found.krippendorff_alpha.value == pytest.approx(0.8154, abs=5e-5)


def test_a_rater_who_rates_an_item_twice_is_refused():
    rows = [{"item": 1, "rater": "a", "value": each} for each in (1, 2)]
    with pytest.raises(wardround.InputError, match=r"row 3.*already"):
        wardround.agreement(write_rows("a.csv", rows))


@pytest.mark.parametrize("column", ["query-cws", "alexa-response-cws"])
def test_medichecks_crowd_ratings_which_have_no_rater_ids(column):
    file = needs.data("medicheck/medicheck-crowd.csv")
    with file.open(encoding="utf-8") as opened:
        lists = [ast.literal_eval(row[column]) for row in csv.DictReader(opened)]
    names = sorted({name for own in lists for name in own})
    counts = np.array([[own.count(name) for name in names] for own in lists if own])
    sizes, shares = counts.sum(1), (counts / counts.sum(1, keepdims=True)).mean(0)
    agreeing = np.mean(((counts * (counts - 1)).sum(1) / (sizes * (sizes - 1)))[sizes > 1])
    chance = (shares * (1 - shares)).sum() / (len(names) - 1)

    found = wardround.agreement(file, columns={"value": column})

    alpha = needs.module("krippendorff").alpha(value_counts=counts, level_of_measurement="nominal")
    assert found.krippendorff_alpha.value == pytest.approx(alpha)
    assert found.gwet_ac1.value == pytest.approx((agreeing - chance) / (1 - chance))


def test_fleiss_kappa_is_that_of_statsmodels():
    from statsmodels.stats.inter_rater import fleiss_kappa

    counts = np.random.default_rng(0).multinomial(4, [0.6, 0.3, 0.1], 30).astype(float)
    assert agreement.fleiss_kappa(counts, np.arange(30)).value == pytest.approx(
        fleiss_kappa(counts)
    )


def test_alphas_interval_holds_the_truth():
    """Two raters who are each right nine times in ten, on even odds, have an alpha of 0.64."""
    lots, held = np.random.default_rng(0), 0
    for _ in range(200):
        ratings = lots.integers(0, 2, (30, 1)) ^ (lots.random((30, 2)) < 0.1)
        found = agreement.krippendorff_alpha(agreement.counts_of(ratings, 2), np.arange(30))
        held += found.low <= 0.64 <= found.high
    assert held >= 188


@pytest.mark.parametrize(
    ("guesses", "index", "error"),
    [((82, 25, 170), 0.205776, 0.035237), ((29, 27, 83), 0.014388, 0.053823)],
)
def test_bangs_own_example(guesses, index, error):
    found = bang_index(*guesses)
    assert (found.value, (found.high - found.value) / 1.959964) == pytest.approx(
        (index, error), abs=1e-6
    )


def test_three_people_who_do_not_know_do_not_prove_blinding():
    assert bang_index(0, 0, 3).high > 0.2


def test_with_two_systems_bradley_terry_is_the_share_of_wins():
    first, _ = strengths([Duel(0, 1, float(n < 14)) for n in range(20)], np.arange(20), 2)
    exact = stats.binomtest(14, 20).proportion_ci()
    assert (first.value, first.low, first.high) == pytest.approx((0.7, *exact), abs=0.015)


def test_bradley_terry_is_a_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    lots, truth = np.random.default_rng(0), np.array([1.0, 0.3, 0, -1])
    pairs = [lots.choice(4, 2, replace=False) for _ in range(300)]
    sides = np.array([np.eye(4)[a] - np.eye(4)[b] for a, b in pairs])
    won = lots.random(300) < 1 / (1 + np.exp(-sides @ truth))
    fitted = np.exp(
        LogisticRegression(C=1e9, fit_intercept=False, tol=1e-9).fit(sides, won).coef_[0]
    )

    found = strengths(
        [Duel(*e, float(w)) for e, w in zip(pairs, won, strict=True)], np.arange(300), 4
    )

    assert [each.value for each in found] == pytest.approx(fitted / fitted.sum(), abs=1e-4)


def test_systems_that_never_met_are_not_ranked():
    duels = [Duel(0, 1, 1), Duel(2, 3, 1)]
    assert {each.value for each in strengths(duels, np.arange(2), 4)} == {None}
