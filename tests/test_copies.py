"""No hold-out may learn an item's votes from a copy of its text."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.kernel_ridge import KernelRidge

from pipeline.copies import copy_groups, copy_key
from pipeline.counts import shares
from pipeline.errors import NotApplicable
from pipeline.estimates.base import Context
from pipeline.estimates.posterior import Posterior
from pipeline.evaluation.metrics import kl
from pipeline.planning.learning import learning_curves
from pipeline.predictors import ridge
from pipeline.predictors.base import Extras
from pipeline.predictors.blend import Encoder, Joint, Ngram
from pipeline.predictors.words import Words
from pipeline.stages.counts import assign, examples

TEXT = "The café's queue was endless again, and nobody said sorry"
SAME_KEY = [
    TEXT.upper(),
    f"RT @SOMEONE: {TEXT}",
    f"{TEXT}!!! 😡 http://URL via @SOMEONE",
    "  The cafe\u0301’s  queue was end\u200bless again &amp; and nobody said ｓｏｒｒｙ",
]
REWORDED = [
    TEXT.replace("endless", "short"),
    f"{TEXT} #fail #monday",
    f"RT @SOMEONE: {TEXT[:38]}…",
    f"So true, I had the same last week: {TEXT}",
]


def noise(texts, forms, seed=0):
    """Texts that say nothing of their votes, in each of these forms. Copies share a true distribution."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghij"), 6)) for _ in range(2000)]
    originals = [" ".join(rng.choice(words, 10)) for _ in range(texts)]
    counts = rng.multinomial(5, np.tile(rng.dirichlet([0.2] * 3, texts), (len(forms), 1)))
    return [form(text) for form in forms for text in originals], counts.astype(float)


def addressed(forms):
    return [("@SOMEONE " * times + "{}").format for times in range(forms)]


def share_of_constant(counts, predicted):
    return kl(shares(counts), predicted).mean() / kl(shares(counts), shares(counts.sum(axis=0))).mean()


def test_copies_share_a_group_and_other_texts_do_not():
    others = ["The queue was short", "nobody said a word about the café", "👍", "👎", "ok 👍", "ok 👎", ":)", ":(", ""]
    assert {copy_key(text) for text in SAME_KEY} == {"thecafésqueuewasendlessagainandnobodysaidsorry"}
    assert copy_groups([TEXT, *SAME_KEY, *REWORDED, *others]).tolist() == [0] * 9 + list(range(1, 10))
    assert copy_groups(["今日は仕事が最悪だった", "@SOMEONE今日は仕事が最悪だったよ", "明日は晴れ"]).tolist() == [
        0,
        0,
        1,
    ]
    assert copy_groups([]).tolist() == []


def test_a_template_or_a_chain_of_overlaps_makes_no_copies():
    texts, _ = noise(40, [str])
    filled = [f"{TEXT}. Is this offensive? {text[:13]}" for text in texts]
    chained = [f"{first} {second}" for first, second in zip(texts, texts[1:] + texts[:1])]
    assert len(set(copy_groups(filled))) == 40
    assert len(set(copy_groups([f"{pair} {third}" for pair, third in zip(chained, texts[2:] + texts[:2])]))) == 40


@pytest.mark.parametrize("model", [Ngram, Words])
@pytest.mark.parametrize("copy", [str, str.capitalize, "RT @SOMEONE: {}".format, lambda text: text[:45] + "…"])
def test_no_skill_is_claimed_on_noise(model, copy):
    texts, counts = noise(150, [str, copy])
    assert share_of_constant(counts, model().fit(texts, counts).held_out_) > 0.93


def test_nor_by_the_iterative_route_or_the_text_prior(monkeypatch):
    texts, counts = noise(150, [str, str.upper])
    context = Context(texts=np.array(texts, object), encoder="none")
    assert share_of_constant(counts, Posterior().fit_text(counts, context)) > 0.93
    monkeypatch.setattr(ridge, "MOST_EXACT_ROWS", 100)
    monkeypatch.setattr(ridge, "SAMPLE_ROWS", 100)
    assert share_of_constant(counts, Ngram().fit(texts, counts).held_out_) > 0.93


def test_held_out_outputs_do_not_echo_their_own_votes_through_the_mean():
    texts, counts = noise(50, addressed(8), seed=1)
    embeddings = np.tile(np.random.default_rng(0).normal(size=(50, 384)), (8, 1))
    held_out = Encoder(encoder="unused@" + "0" * 40).fit(texts, counts, Extras(embeddings=embeddings)).held_out_
    assert share_of_constant(counts, held_out) > 0.95


def test_holding_out_a_group_equals_refitting_without_it(monkeypatch):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(40, 6)).astype(np.float32) / 3 + 0.3, rng.uniform(0.5, 1.5, 40)
    targets, groups = features[:, :2] + rng.normal(size=(40, 2)) / 5, rng.integers(20, size=40)
    monkeypatch.setattr(ridge, "PENALTIES", np.array([2.0]))
    held_out = ridge.solve(ridge.Inputs(csr_array(features), None), targets, weights, groups).held_out
    for group in set(groups):
        rest = groups != group
        centred = targets[rest] - np.average(targets[rest], axis=0, weights=weights[rest])
        refitted = KernelRidge(alpha=2).fit(features[rest], centred, weights[rest])
        np.testing.assert_allclose(held_out[~rest], refitted.predict(features[~rest]), atol=1e-4)


def test_rows_to_stop_early_on_have_no_copy_among_the_rest():
    texts, _ = noise(50, [str, str.upper])
    drawn = Extras().dev_rows(texts, 0)
    assert drawn.sum() == 20 and (drawn[:50] == drawn[50:]).all()
    given = np.isin(np.arange(100), [0, 50, 1])
    assert np.flatnonzero(Extras(given).dev_rows(texts, 0)).tolist() == [0, 50]


def test_copies_share_a_part_of_the_split():
    texts, _ = noise(100, [str, "RT @SOMEONE: {}".format, str.upper])
    table = pd.DataFrame({"item_id": np.arange(300).astype(str), "text": texts})
    parts = assign(pd.DataFrame({"split": [""] * 300}), table)["items"]["split"].to_numpy().reshape(3, 100)
    assert (parts == parts[0]).all() and set(parts[0]) == {"train", "dev", "test"}


@pytest.mark.parametrize("copies", [[], SAME_KEY + REWORDED])
def test_a_given_split_loses_the_training_copies_of_test_texts_and_no_others(copies):
    texts = [*copies, *noise(39 - len(copies), [str])[0], TEXT]
    table = pd.DataFrame(
        {"item_id": np.arange(40).astype(str), "split": np.repeat(["train", "dev", "test"], [20, 10, 10])}
    )
    result = examples(table, table[["item_id"]].assign(text=texts), "broad")
    assert result["examples"]["text"].tolist() == texts[len(copies) :]
    assert result["leaks"]["items_left_out"].item() == len(copies)


def test_copies_do_not_count_as_enough_texts():
    texts, counts = noise(5, addressed(15))
    with pytest.raises(NotApplicable, match="found 5"):
        Ngram().fit(texts, counts)
    with pytest.raises(NotApplicable, match="learning curves need"):
        learning_curves(Joint("none"), np.array(texts, object), counts, None, np.arange(75) < 5, 0)
