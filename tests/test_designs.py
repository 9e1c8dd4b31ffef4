"""Estimates stay true however the votes were bought, and whoever cast them."""

import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline.counts import count_votes, shares
from pipeline.estimates.auto import Auto
from pipeline.estimates.base import Context
from pipeline.estimates.belief import Belief
from pipeline.estimates.design import follows_the_votes
from pipeline.estimates.neighborhood import RADII, Neighborhood
from pipeline.estimates.posterior import Posterior
from pipeline.estimates.shrinkage import Shrinkage
from pipeline.estimates.text_clusters import TextClusters
from pipeline.evaluation.metrics import kl
from pipeline.planning.allocation import allocate
from pipeline.planning.value import error_and_gain
from pipeline.simulate import simulate
from pipeline.tables import matrix


def bought(design, rng, truth):
    counts = rng.multinomial(1 if design == "on one label" else 2, truth).astype(float)
    if design == "on one label":
        return counts + rng.multinomial(4 * (counts[:, 0] > 0), truth)
    if design == "on contested items":
        return counts + rng.multinomial(5 * (counts.max(axis=1) < 2), truth)
    for _ in range(4):
        value = Posterior().fit(counts).summarise(error_and_gain, counts, None)
        counts = counts + rng.multinomial(allocate(*value.T, len(counts) // 2), truth)
    return counts


@pytest.mark.parametrize("design", ["on contested items", "on one label", "by the plan"])
def test_bought_votes_mislead_neither_auto_nor_the_radius(design):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.3] * 3, 2000)
    counts = bought(design, rng, truth)
    assert follows_the_votes(counts, None)
    auto, shrinkage = (kl(truth, kind().fit_transform(counts)).mean() for kind in (Auto, Shrinkage))
    assert auto < 1.05 * shrinkage
    model = Neighborhood().fit(counts)
    errors = kl(truth, model._pool(counts, RADII)).mean(axis=1)
    assert errors[RADII.index(model.radius_)] < 1.1 * errors.min()


def test_text_clusters_are_tuned_on_bought_votes(crowd):
    rng, truth = np.random.default_rng(0), matrix(crowd.truth, "p_")
    context = Context(texts=crowd.items["text"].to_numpy(object), encoder="none")
    estimate = TextClusters().fit_transform(bought("on contested items", rng, truth), context)
    assert kl(truth, estimate).mean() < 0.5 * kl(truth, truth.mean(axis=0)).mean()


def test_uneven_numbers_of_votes_are_not_taken_for_bought_ones():
    rng = np.random.default_rng(0)
    for items in (60, 300, 3000):
        for most in (4, 12, 40):
            truth = rng.dirichlet(rng.uniform(0.1, 2, 3), items)
            assert not follows_the_votes(rng.multinomial(rng.integers(1, most, items), truth), None)
    popular = (50 / truth.max(axis=1) ** 4).astype(int)  # contested items draw crowds, but no one vote decides that
    assert not follows_the_votes(rng.multinomial(popular, truth), None)


def test_ticking_more_boxes_is_not_taken_for_buying_votes():
    item, annotator, label = np.indices((200, 5, 2)).reshape(3, -1)
    votes = pd.DataFrame({"item": item, "annotator": annotator, "label": label, "count": 1})[label <= item % 2]
    assert not follows_the_votes(count_votes(votes, 200, 2), votes)


@pytest.mark.parametrize("method", ["auto", "shrinkage"])
def test_intervals_are_empty_or_wide_where_few_items_have_a_second_vote(method, caplog):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.15] * 3, 800)
    for with_two, note in ((0, "left empty"), (15, "are wide"), (800, None)):
        caplog.clear()
        counts = pd.DataFrame(rng.multinomial(1 + (np.arange(800) < with_two), truth)).add_prefix("n_")
        table = pipeline.estimate(counts.assign(item_id=[f"{row:03}" for row in range(800)]), method)
        low, high = matrix(table, "lo_"), matrix(table, "hi_")
        assert low.shape == high.shape == truth.shape
        assert note in caplog.text if note else "intervals" not in caplog.text
        covered = ((low - 0.01 <= truth) & (truth <= high + 0.01)).mean()
        assert covered > 0.88 if with_two else np.isnan([low, high]).all()


def test_belief_variance_matches_simulation():
    rng = np.random.default_rng(0)
    belief = Belief(shares(rng.random((2, 4))), rng.gamma(1, 2, (4, 3)), rng.gamma(5, 0.2, (2, 3)), np.eye(3)[:2] * 2)
    np.testing.assert_allclose(belief.variance(), belief.draws(rng, 100_000).var(axis=1), rtol=0.03)


@pytest.mark.parametrize(("differing", "slack"), [(0.2, 0.003), (0.5, 0.015)])
def test_knowing_who_voted_keeps_a_minoritys_view(differing, slack):
    rng, items = np.random.default_rng(0), 3000
    who = np.sort(rng.random((items, 50)).argsort(axis=1)[:, :7])
    usual, differs = rng.random((2, items, 1)) < np.array([0.5, differing])[:, None, None]
    label = usual ^ (differs & (who < 10)) ^ (rng.random(who.shape) < 0.08)
    votes = pd.DataFrame({"item": np.arange(items).repeat(7), "annotator": who.ravel(), "label": label.ravel() * 1})
    counts, rows = count_votes(votes := votes.assign(count=1), items, 2), (differs & ~usual).ravel()
    known, blind = (Posterior().fit_transform(counts, Context(votes=each))[rows, 1].mean() for each in (votes, None))
    assert known > blind - slack


@pytest.mark.parametrize("crowd", [{"random_share": 0.25, "bias": 0}, {"random_share": 0, "bias": 1.5}])
@pytest.mark.parametrize("only_contested", [False, True])
def test_knowing_who_voted_helps_against_clickers_and_biased_panels(crowd, only_contested):
    made = simulate(1200, votes=7, annotators=30, words=2, **crowd)
    votes = made.votes.drop(columns="text").sample(frac=1, random_state=0)
    if only_contested:
        first = votes.groupby("item_id").cumcount() < 2
        votes = votes[first | votes["item_id"].map(votes[first].groupby("item_id")["label"].nunique() > 1)]
    known, blind = (
        kl(matrix(made.truth, "p_"), matrix(pipeline.estimate(each, "posterior"), "p_")).mean()
        for each in (votes, votes.drop(columns="annotator_id"))
    )
    assert known < 0.98 * blind
