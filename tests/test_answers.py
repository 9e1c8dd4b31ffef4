"""Each plain answer stays silent on a crowd where it is false, and speaks on one where it was planted."""

import numpy as np
import pandas as pd
import pytest

from pipeline.counts import shares, softmax
from pipeline.errors import NotApplicable
from pipeline.estimates.posterior import Posterior
from pipeline.evaluation.bootstrap import difference_intervals, resampled_means
from pipeline.evaluation.metrics import kl
from pipeline.planning.learning import learning_curves
from pipeline.planning.plan import ADVICE, NO_PROMISE, describe, outlook, plan_table
from pipeline.predictors.blend import Joint
from pipeline.pseudonyms import Key
from pipeline.report import answers
from pipeline.stages import changes, estimates, learning, planning, prediction, predictors
from pipeline.tables import item_table, matrix


def names(labels):
    return [f"label{index:02}" for index in range(labels)]


def table(values, prefix="n_"):
    return item_table([f"item{row:05}" for row in range(len(values))], values, names(values.shape[1]), prefix)


def corpus(counts):
    item, label = np.nonzero(counts)
    return {
        "labels": pd.DataFrame({"label": names(counts.shape[1]), "ordinal": False}),
        "votes": pd.DataFrame({"item": item, "annotator": -1, "label": label, "count": counts[item, label]}),
        "texts": table(counts)[["item_id"]].assign(text=""),
    }


def contested(rng, counts, truth):
    """Five more votes wherever the present ones differ."""
    return counts + rng.multinomial(5 * (counts.max(axis=1) < counts.sum(axis=1)), truth)


def bells(rng, items):
    return softmax(-((np.arange(7) - rng.uniform(0, 6, (items, 1))) ** 2) / 2)


def estimate_answer(counts, used, *rivals):
    try:
        trials = {name: estimates.trial(table(counts), corpus(counts), name, 0)["estimate"] for name in (used, *rivals)}
        verdict = estimates.compare(table(counts), corpus(counts), trials, used, 0)["verdict"]
    except NotApplicable as reason:
        return answers._estimate(None, {"verdict": str(reason)})
    return answers._estimate(verdict, {})


def test_an_estimate_is_called_better_or_ahead_only_where_it_is():
    rng = np.random.default_rng(0)
    smooth = rng.multinomial(5, rng.dirichlet([0.5] * 3, 800))  # shrinkage is the true model
    headline, detail = estimate_answer(smooth, "shrinkage", "posterior")
    assert headline == "Keep shrinkage" and "within noise of posterior, and ahead of any other" in detail
    clustered = rng.multinomial(rng.integers(3, 9, 500), bells(rng, 500))
    assert estimate_answer(clustered, "shrinkage", "posterior")[0] == "posterior is better than shrinkage"
    headline, detail = estimate_answer(clustered, "posterior", "shrinkage", "auto")
    assert headline == "Keep posterior" and "ahead of every other" in detail


def test_no_estimate_is_named_where_the_votes_cannot_tell():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.3] * 3, 600)
    assert estimate_answer(rng.multinomial(5, truth[:20]), "shrinkage")[0] == "Too few votes to tell"
    bought = contested(rng, rng.multinomial(2, truth), truth)
    for counts, reason in ((rng.multinomial(1, truth), "too few items have several"), (bought, "people disagreed")):
        headline, detail = estimate_answer(counts, "posterior", "neighborhood")
        assert headline == "The votes cannot tell" and reason in detail


def worded(rng, items, kinds, votes, telling=True):
    """Examples whose text has one of `kinds` words, which sets the truth if `telling`, among idle words."""
    words = np.array(["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (kinds + 500, 6))])
    kind = rng.integers(kinds, size=items)
    truth = rng.dirichlet([0.3] * 3, kinds)[kind] if telling else rng.dirichlet([0.3] * 3, items)
    texts = [" ".join([words[each], *rng.choice(words[kinds:], 2)]) for each in kind]
    split = np.where(np.arange(items) < items // 3, "test", "train")
    return table(rng.multinomial(votes, truth)).assign(text=texts, item=np.arange(items), split=split), truth


def predictor_answer(examples, predictions, published="auto"):
    scores = prediction.score(examples, examples, {}, predictions, "broad", 0)["prediction"]
    return answers._predictor(scores, published, {})


def trained(examples):
    return predictors.test(examples, "ngram", labels=corpus(matrix(examples))["labels"], seed=0)["predictions"]


def blurred(rng, truth, noise):
    return table(softmax(np.log(truth + 0.02) + rng.normal(0, noise, truth.shape)), "p_").assign(strategy="raw")


def test_the_text_is_said_to_help_only_where_it_does():
    rng = np.random.default_rng(0)
    idle, telling = (worded(rng, 300, 10, 5, telling)[0] for telling in (False, True))
    assert predictor_answer(idle, {"auto": trained(idle)})[0] == "The text does not clearly help"
    predictions = trained(telling)
    headline, detail = predictor_answer(telling, {"auto": predictions})
    assert headline == "auto, in the model folder" and "No other is better" in detail
    headline, detail = predictor_answer(telling, {"ngram": predictions}, "ngram")
    assert headline == "ngram, in the model folder" and "No other" not in detail  # it was compared with no other
    assert predictor_answer(telling, {"auto": predictions}, "words")[0] == "words is saved, but untested"
    with pytest.raises(NotApplicable) as reason:
        predictors.final(table(matrix(idle)), corpus(matrix(idle))["texts"], None, "auto")
    assert answers._predictor(None, "auto", {"model": str(reason.value)}) == (
        "None was trained",
        "That is because the items have no text.",
    )


def test_one_of_many_equal_predictors_is_not_called_better(monkeypatch):
    monkeypatch.setattr(prediction, "noise_floor", lambda *_: 0.0)  # slow, and no part of the claim
    rng = np.random.default_rng(0)
    draws = (resampled_means(rng.normal(size=(100, 17)), 0) for _ in range(100))
    assert sum((difference_intervals(means, 0)[1] < 0).any() for means in draws) <= 7  # about 20 with one each
    examples, truth = worded(rng, 900, 50, 5)
    equals = {name: blurred(rng, truth[:300], 0.8) for name in ("auto", *names(8))}
    assert predictor_answer(examples, equals)[0] == "auto, in the model folder"
    sharp = {"cnn": blurred(rng, truth[:300], 0)}
    assert predictor_answer(examples, equals | sharp)[0] == "cnn is better than auto"
    assert predictor_answer(examples, {"auto": blurred(rng, truth[:300], 3)} | sharp)[0] == "cnn is better than auto"


def test_the_perfect_predictors_score_holds_on_bought_votes():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1] * 3, 2000)
    counts = contested(rng, rng.multinomial(2, truth), truth)
    examples = table(counts).assign(split=["test", "train"] * 1000)
    said = prediction.score(examples, None, {}, {}, "broad", 0)["prediction"]["noise_floor"].item()
    assert said == pytest.approx(kl(shares(counts), truth)[::2].mean(), rel=0.08)


def changes_answer(tmp_path, *deliveries, predicted=None, people=(3, 3)):
    tables, key = {}, Key(b"0" * 32)
    for counts, annotators in zip(deliveries, people):
        voted = table(counts)[counts.any(axis=1)].reset_index(drop=True)
        roster = pd.DataFrame({"annotator_id": names(annotators)})
        estimate, texts = table(shares(matrix(voted)), "p_"), voted[["item_id"]].assign(text="")
        text = None if predicted is None else table(predicted, "p_")
        tables = changes.changes(
            voted, estimate, texts, roster, None, None, text, "auto", 0, tmp_path / "no", key, tables
        )
    return answers._changes(tables)


def test_the_totals_of_a_change(tmp_path):
    counts = np.random.default_rng(0).multinomial(4, [0.5, 0.5], 50)
    assert changes_answer(tmp_path, counts)[0] == "Nothing to compare yet"
    headline, detail = changes_answer(tmp_path, counts[:45], counts)
    assert headline == "+20 votes, +5 items" and "New annotators: 0." in detail
    assert "Too few items can be compared to tell whether the new items" in detail
    assert not any(words in detail for words in ("removed", "New labels", "no drift", "earlier items"))
    headline, detail = changes_answer(tmp_path, counts, np.c_[counts, np.arange(50) < 2][:40], people=(3, 5))
    assert headline == "-38 votes, +0 items"
    assert "New annotators: 2. Items removed: 10. New labels: label02." in detail


@pytest.mark.parametrize("prior", [[0.6, 0.15, 0.05], [0.3] + [0.03] * 9])
def test_drift_is_announced_only_where_the_population_has_changed(tmp_path, prior):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(prior, 1200)
    shifted, first = 0.75 * truth + 0.25 * np.eye(len(prior))[1], rng.multinomial(2, truth[:800])
    for added, new in ((truth, truth), (shifted, truth), (truth, shifted)):
        now = np.vstack([contested(rng, first, added[:800]), rng.multinomial(3, new[800:])])
        detail = changes_answer(tmp_path, first, now)[1]
        for source, subject in ((added, "votes added to earlier items"), (new, "new items")):
            finding = "no drift shows" if source is truth else "the label mix has drifted for"
            assert f"In the {subject}, {finding}" in detail
        assert ("label01" in detail) == (added is shifted or new is shifted)


def test_no_drift_where_items_were_chosen_by_their_label_or_text(tmp_path):
    rng = np.random.default_rng(0)
    hint = rng.dirichlet([1.5, 0.5], 1000)
    truth = shares(rng.gamma(4 * hint) + 1e-9)
    first = rng.multinomial(2, truth)
    for chosen in (first[:, 1] > 0, hint[:, 1] > 0.4):
        now = first + rng.multinomial(5 * chosen, truth)
        assert "no drift shows" in changes_answer(tmp_path, first, now, predicted=hint)[1]


TRUTHS = {
    "Dirichlet": lambda rng, items: rng.dirichlet([0.15] * 3, items),
    "logistic-normal": lambda rng, items: softmax(rng.normal(0, 1.5, (items, 4))),
    "mostly clear": lambda rng, items: np.where(
        rng.random((items, 1)) < 0.8,
        np.eye(3)[rng.integers(3, size=items)] * 0.97 + 0.01,
        rng.dirichlet([3] * 3, items),
    ),
}


@pytest.mark.parametrize("votes", [2, 3, 5])
@pytest.mark.parametrize("family", TRUTHS)
def test_the_plan_keeps_its_promise_and_does_as_well_as_even_spreading(family, votes):
    rng = np.random.default_rng(0)
    truth = TRUTHS[family](rng, 6000)
    counts = rng.multinomial(votes, truth)
    tables = planning.value(table(counts), corpus(counts), 0)
    plan = plan_table(tables["vote_value"], corpus(counts)["texts"], 6000).set_index("item_id")["new_votes"]
    now, planned, even = (
        kl(truth, Posterior().fit_transform(counts + np.random.default_rng(1).multinomial(bought, truth))).mean()
        for bought in (0, plan.reindex(table(counts)["item_id"], fill_value=0).to_numpy(), 1)
    )
    said = tables["outlook"].iloc[0]
    headline, detail = answers._next(tables)
    assert f"error by about {1 - said['planned'] / said['now']:.0%}" in detail
    assert planned / now < said["planned"] / said["now"] + 0.04 and even / now < said["even"] / said["now"] + 0.04
    if family == "mostly clear" and votes == 5:
        assert headline == f"Put 6,000 more votes on {len(plan):,} chosen items" and planned < 0.9 * even
    elif family == "Dirichlet":  # no item has much more to gain than another
        assert headline == "Spread 6,000 more votes evenly" and (plan == 1).all()
    assert planned < 1.01 * even


@pytest.mark.parametrize("with_two", [0, 20])
def test_the_plan_promises_nothing_from_single_votes(with_two):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(1 + (np.arange(500) < with_two), rng.dirichlet([0.3] * 3, 500))
    tables = planning.value(table(counts), corpus(counts), 0)
    assert answers._next(tables) == ("Spread 500 more votes evenly", NO_PROMISE)
    plan = plan_table(tables["vote_value"], corpus(counts)["texts"], 1300).sort_values("item_id")
    assert plan["new_votes"].sum() == 1300 and np.ptp(counts.sum(axis=1) + plan["new_votes"].to_numpy()) == 1
    assert "KL" not in describe(outlook(tables["vote_value"], plan), tables["error_curve"], None)


def advice(curves):
    plan = pd.DataFrame([{"budget": 1, "items": 1, "now": np.nan}])
    return answers._next({"outlook": plan, "learning_curves": curves})[1].removeprefix(NO_PROMISE + " ")


def learned(examples):
    return advice(learning.curves(examples, corpus(matrix(examples))["labels"], None, None, 0)["learning_curves"])


def test_the_predictor_gets_no_advice_from_idle_texts_or_single_votes():
    rng = np.random.default_rng(0)
    assert {learned(worded(rng, 150, 50, 6, telling=False)[0]) for _ in range(3)} == {ADVICE["unclear"]}
    assert learned(worded(rng, 150, 10, 1)[0]) == ADVICE["untested"]


def test_the_predictor_is_advised_to_buy_what_it_lacks():
    class NeedsVotes(Joint):
        """Learns nothing from an item with few votes."""

        def fit(self, texts, counts, extras):
            return super().fit(texts, np.where(counts.sum(axis=1, keepdims=True) > 6, counts, 1.0), extras)

    rng = np.random.default_rng(0)
    assert learned(worded(rng, 600, 150, 20)[0]) == ADVICE["more items"]  # half the items miss many words
    examples = worded(rng, 300, 5, 12)[0]
    texts, tested = examples["text"].to_numpy(object), (examples["split"] == "test").to_numpy()
    assert advice(learning_curves(NeedsVotes("none"), texts, matrix(examples), None, tested, 0)) == ADVICE["more votes"]


def test_a_workspace_with_one_vote_each_gets_empty_intervals_and_an_even_plan(workspace, crowd):
    workspace.add("demo/week1.csv", crowd.votes.drop_duplicates("item_id").drop(columns="text"))
    workspace.run()
    assert workspace.result("distributions").filter(regex="^(lo|hi)_").isna().sum().tolist() == [160] * 6
    page = (workspace.root / "outputs/demo/report.html").read_text()
    assert "Spread 160 more votes evenly" in page and "What votes buy" not in page and "per item, empty" in page
    done = workspace.pldl("plan", "demo", "--budget", 320)
    assert NO_PROMISE in done.stderr and done.stdout.count(",2,") == 160
