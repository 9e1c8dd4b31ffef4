"""`auto` on the crowds that fool worker models, and its parts against naive versions."""

import numpy as np
import pandas as pd
import pytest
from planted import answered, in_crews, ordinary, panels, vote_table

import pipeline
from pipeline.counts import shares, softmax
from pipeline.ingest.read import read_corpus
from pipeline.simulate import simulate
from pipeline.workers.attention import BORDERLINE, CLEAR, fit_attention
from pipeline.workers.ballots import Ballots
from pipeline.workers.crews import with_crews
from pipeline.workers.others import Others


def right_and_claimed(who, label, truth, method="auto"):
    found = pipeline.aggregate(vote_table(who, label), method)
    return (found["label"].str[1:].astype(int) == truth).mean(), found.filter(regex="^p_").max(axis=1).mean()


def ballots_of(who, label):
    corpus = read_corpus(vote_table(who, label))
    return Ballots(corpus.votes, len(corpus.items), len(corpus.labels))


@pytest.mark.parametrize(("labels", "purity"), [(2, 0.8), (3, 1.0), (4, 0.7)])
def test_a_crews_mix_of_classes_is_not_taken_for_its_bias(labels, purity):
    truth, who, label = in_crews(np.random.default_rng(labels), labels, purity)
    assert right_and_claimed(who, label, truth)[0] >= right_and_claimed(who, label, truth, "majority")[0] - 0.01


def test_crews_tilt_the_prior_and_a_habit_does_not():
    rng = np.random.default_rng(0)
    _, who, label = in_crews(rng, 2, 0.8, items=2000)
    tilt = with_crews(ballots_of(who, label), 0).tilt
    assert shares(tilt)[np.arange(2000), who[:, 0] // 10].mean() == pytest.approx(0.77, abs=0.04)
    _, who, label = ordinary(rng, 2000)
    assert np.abs(with_crews(ballots_of(who, np.where(who < 2, 0, label)), 0).tilt - 1).max() < 0.1


def test_a_clicker_with_half_of_all_votes_is_not_followed():
    rng = np.random.default_rng(0)
    truth, who, label = ordinary(rng, 1500, 2, 100)
    who[:, 1], label[:, 1] = 100, rng.integers(3, size=1500)
    assert right_and_claimed(who, label, truth)[0] > 0.8


def test_a_rare_class_costs_no_more_errors_than_majority_vote():
    rng = np.random.default_rng(0)
    truth = (rng.random(6000) < 0.01).astype(int)
    who, label = panels(rng, 6000, 3, 200), (rng.random((6000, 3)) < np.where(truth, 0.85, 0.01)[:, None]).astype(int)
    assert right_and_claimed(who, label, truth)[0] >= right_and_claimed(who, label, truth, "majority")[0] - 3 / 6000


@pytest.mark.parametrize(("labels", "votes", "right"), [(3, 3, 0.7), (20, 5, 0.6), (60, 10, 0.9)])
def test_the_claimed_accuracy_is_the_real_one(labels, votes, right):
    truth, who, label = ordinary(np.random.default_rng(1), 1500, votes, 40, labels, right)
    real, claimed = right_and_claimed(who, label, truth)
    assert claimed == pytest.approx(real, abs=0.04)


def test_auto_is_less_sure_where_items_split_the_crowd():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([0.3] * 3, 1500)
    who, label = panels(rng, 1500, 5, 40), rng.multinomial(1, chances[:, None].repeat(5, axis=1)).argmax(axis=2)
    (real, claimed), (_, honest) = (
        right_and_claimed(who, label, chances.argmax(axis=1), m) for m in ("auto", "honest")
    )
    assert abs(claimed - real) < 0.05 < honest - real


def test_the_attention_model_recovers_who_follows_the_items():
    rng = np.random.default_rng(0)
    truth, who, _ = ordinary(rng, 4000, 6, 12)
    follows = np.linspace(0.1, 0.95, 12)
    ballots = ballots_of(
        who, np.where(rng.random(who.shape) < follows[who], truth[:, None], rng.integers(3, size=who.shape))
    )
    fitted = fit_attention(ballots, [CLEAR], ballots.vote_shares(), 500)
    found = pd.Series(fitted.chances[:, 0, 0]).groupby(ballots.worker).mean()
    np.testing.assert_allclose(np.sort(found), follows, atol=0.07)


def test_the_compiled_posterior_equals_a_naive_one():
    rng = np.random.default_rng(0)
    _, who, label = ordinary(rng, 80, 4, 8)
    votes = pd.concat([vote_table(who, label), vote_table(who, answered(rng, label, 0.8, 3))]).drop_duplicates()
    ballots = Ballots(read_corpus(votes).votes, 80, 3)
    fitted = fit_attention(ballots, [CLEAR, BORDERLINE], ballots.vote_shares(), 30)
    powers = fitted.likelihood(fitted.chances, ballots.label) ** ballots.weight[:, None, None]

    def posterior(item, chosen):
        return shares((fitted.prior[item] * powers[(ballots.item == item) & chosen].prod(axis=0)).sum(axis=0))

    assert (ballots.weight < 1).any()
    np.testing.assert_allclose(fitted.posterior, [posterior(item, True) for item in range(80)], atol=1e-9)
    others = [posterior(item, ballots.worker != worker) for item, worker in zip(ballots.item, ballots.worker)]
    each = np.arange(len(others))
    np.testing.assert_allclose(softmax(Others(ballots, fitted, each).logits(each)), others, atol=1e-9)


def test_words_do_not_outweigh_many_votes():
    votes = simulate(items=400, votes=25, concentration=4).votes
    with_words, without = (pipeline.aggregate(each)["label"] for each in (votes, votes.drop(columns="text")))
    assert (with_words != without).mean() < 0.03
