import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma, softmax
from sklearn.metrics import adjusted_rand_score
from support import command

import pipeline
from pipeline.catalogue import WORKER_MODELS, find
from pipeline.corpus import votes_on
from pipeline.counts import shares
from pipeline.evaluation.agreement import krippendorff_alpha
from pipeline.ingest.read import read_corpus
from pipeline.predictors.base import Extras
from pipeline.predictors.words import Words
from pipeline.public.fetch import fetch
from pipeline.simulate import LEXICON, simulate
from pipeline.workers.ballots import Ballots
from pipeline.workers.biased import Biased
from pipeline.workers.community import Community
from pipeline.workers.community_words import CommunityWords
from pipeline.workers.copying import without_copying
from pipeline.workers.profiles import profiles

CAREFUL = np.full((3, 3), 0.075) + 0.775 * np.eye(3)
LENIENT = np.array([[0.9, 0.05, 0.05], [0.7, 0.25, 0.05], [0.05, 0.05, 0.9]])
CONTRARY = CAREFUL[[1, 0, 2]]
RANDOM = np.full((3, 3), 1 / 3)
CLICKER = np.tile([0.98, 0.01, 0.01], (3, 1))


def planted(matrices, items=1500, votes=5, seed=0, **known):
    """Ballots from workers with these confusion matrices, and the true labels."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=items)
    item = np.repeat(np.arange(items), votes)
    worker = np.sort(rng.random((items, len(matrices))).argsort(axis=1)[:, :votes]).ravel()
    label = rng.multinomial(1, np.array(matrices)[worker, truth[item]]).argmax(axis=1)
    table = pd.DataFrame({"item": item, "annotator": worker, "label": label, "count": 1})
    return Ballots(table, items, 3, **known), truth, table


def ballots_of(corpus):
    return Ballots(corpus.votes, len(corpus.items), len(corpus.labels))


def accuracy(name, ballots, truth, texts=None):
    return (find(WORKER_MODELS, name)().fit(ballots, texts).posterior_.argmax(axis=1) == truth).mean()


@pytest.mark.parametrize("name", ["honest", "biased", "community", "community-words"])
@pytest.mark.parametrize("seed", range(3))
def test_the_bound_never_falls(name, seed):
    votes = simulate(items=200, votes=4, annotators=15, seed=seed).votes
    corpus = read_corpus(pd.concat([votes, votes.sample(60, random_state=0).assign(label="news")]))  # some multi-select
    gold, controls = np.where(np.arange(200) % 20, -1, 1), pd.DataFrame({"annotator": [0, 1], "label": 2, "gold": 1})
    model = find(WORKER_MODELS, name)().fit(
        Ballots(corpus.votes, 200, 4, gold, controls), corpus.texts["text"].tolist()
    )
    assert model.converged_ and len(model.bounds_) > 2 and np.diff(model.bounds_).min() > -1e-7
    assert np.allclose(model.posterior_.sum(axis=1), 1) and np.allclose(model.posterior_[gold >= 0, 1], 1)


def test_the_unrolled_sweep_equals_the_plain_one(monkeypatch):
    ballots, _, _ = planted([CAREFUL, LENIENT, RANDOM], items=300, votes=3)
    plain = Biased().fit(ballots).posterior_
    monkeypatch.setattr("pipeline.workers.core.UNROLLED_VOTES", 0)
    np.testing.assert_allclose(Biased().fit(ballots).posterior_, plain, atol=1e-9)


def test_biased_equals_a_naive_version():
    ballots, _, votes = planted([CAREFUL, LENIENT, RANDOM, CAREFUL], items=60, votes=3)
    chose = np.zeros((60, 4, 3))
    chose[votes["item"], votes["annotator"], votes["label"]] = 1
    posterior = shares(chose.sum(axis=1))
    for _ in range(4):
        sizes, counts = 1 + posterior.sum(axis=0), 1 + 3 * np.eye(3) + np.einsum("it,iwl->wtl", posterior, chose)
        logs = digamma(counts) - digamma(counts.sum(axis=2, keepdims=True))
        posterior = softmax(digamma(sizes) + np.einsum("iwl,wtl->it", chose, logs), axis=1)
    np.testing.assert_allclose(Biased(restarts=1, max_steps=4).fit(ballots).posterior_, posterior, atol=1e-7)


def test_planted_communities_and_matrices_are_recovered():
    kinds = np.repeat([0, 1, 2], [18, 9, 5])
    matrices = np.array([CAREFUL, LENIENT, CONTRARY])
    ballots, _, _ = planted(matrices[kinds], items=3000)
    model = Community().fit(ballots)
    assert adjusted_rand_score(kinds, model.members_.argmax(axis=1)) == 1
    np.testing.assert_allclose(model.matrices_, matrices, atol=0.05)
    np.testing.assert_allclose(profiles(ballots, "xyz").table["confusion"].tolist(), matrices[kinds], atol=0.12)


@pytest.mark.parametrize(("copies", "items"), [(100, 1600), (1, 4000)], ids=["ten votes each", "thousands each"])
def test_auto_beats_majority_with_many_workers_and_with_few(copies, items):
    ballots, truth, _ = planted([*[CAREFUL] * 4, LENIENT, LENIENT, RANDOM, CLICKER] * copies, items=items)
    assert accuracy("auto", ballots, truth) > max(
        accuracy("majority", ballots, truth) + 0.02, accuracy("biased", ballots, truth) - 0.01
    )


def two_label_ballots(labels):
    """From an (items, workers) array, in which -1 is no vote."""
    item, worker = np.nonzero(labels >= 0)
    votes = pd.DataFrame({"item": item, "annotator": worker, "label": labels[item, worker], "count": 1})
    return Ballots(votes, len(labels), 2)


def test_one_busy_worker_does_not_take_over():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=3000)
    labels = truth[:, None] ^ (rng.random((3000, 5)) > [0.85, 0.8, 0.8, 0.8, 0.8])
    labels[:, 1:][rng.random((3000, 4)) < 0.2] = -1
    ballots = two_label_ballots(labels)
    assert accuracy("auto", ballots, truth) > 0.9  # the busy worker alone: 0.85


@pytest.mark.parametrize("copied", [0.6, 1.0])
def test_two_accounts_of_one_person_do_not_outvote_the_rest(copied):
    rng = np.random.default_rng(0)
    truth = rng.random(4000) < 0.25
    labels = (truth[:, None] ^ (rng.random((4000, 7)) > [0.75, 0.75, 0.9, 0.8, 0.8, 0.7, 0.7])).astype(int)
    labels[:, 1] = np.where(rng.random(4000) < copied, labels[:, 0], labels[:, 1])
    ballots = two_label_ballots(labels)
    assert set(ballots.worker[without_copying(ballots).weight < 1]) == {0, 1}
    assert accuracy("auto", ballots, truth) > max(accuracy(name, ballots, truth) for name in ("majority", "biased"))


@pytest.mark.parametrize("seed", range(5))
def test_workers_who_agree_because_they_are_right_keep_their_votes(seed):
    expert = np.full((3, 3), 0.01) + 0.97 * np.eye(3)
    ballots, _, _ = planted([expert, expert, CAREFUL, CAREFUL, LENIENT, RANDOM, CLICKER], seed=seed)
    assert (without_copying(ballots).weight == 1).all()


@pytest.mark.parametrize("name", ["community", "auto"])
def test_a_label_that_is_never_true_does_not_come_to_mean_something_else(name):
    rng = np.random.default_rng(0)
    kinds = np.array([[0.88, 0.06, 0.06], [0.06, 0.88, 0.06], [0.55, 0.35, 0.1]])  # clear, clear, and torn
    label = rng.multinomial(1, kinds[np.repeat(np.arange(600) % 3, 20)]).argmax(axis=1)
    votes = pd.DataFrame(
        {"item": np.repeat(range(600), 20), "annotator": np.tile(range(20), 600), "label": label, "count": 1}
    )
    assert (find(WORKER_MODELS, name)().fit(Ballots(votes, 600, 3)).posterior_.argmax(axis=1) == 2).mean() < 0.01


def test_spam_is_flagged_and_a_minority_view_is_not():
    ballots, _, _ = planted([*[CAREFUL] * 20, LENIENT, LENIENT, CONTRARY, CONTRARY, RANDOM, CLICKER])
    table = profiles(ballots, "xyz").table
    assert np.flatnonzero(table["uninformative"]).tolist() == [24, 25]
    assert table["community"][22] == table["community"][23] != table["community"][0]
    assert ((table["ability_lo"] < 0.85) & (table["ability_hi"] > 0.82))[:20].mean() >= 0.8


def test_nobody_is_flagged_on_little_evidence():
    ballots, _, _ = planted([*[CAREFUL] * 3, LENIENT, RANDOM] * 60, items=500)
    assert not profiles(ballots, "xyz").table["uninformative"].any()


def test_control_questions_reveal_who_is_right():
    _, truth, votes = planted([CONTRARY, CONTRARY, CAREFUL], items=60, votes=3)
    answers = [
        (worker, np.argmax(matrix[gold]), gold)
        for worker, matrix in enumerate([CONTRARY, CONTRARY, CAREFUL])
        for gold in range(3)
    ]
    controls = pd.DataFrame(answers * 40, columns=["annotator", "label", "gold"])
    assert (
        accuracy("biased", Ballots(votes, 60, 3), truth)
        < 0.6
        < 0.85
        < accuracy("biased", Ballots(votes, 60, 3, None, controls), truth)
    )


def test_words_help_where_votes_are_few_and_tell_the_labels():
    crowd = simulate(items=1500, votes=2, annotators=12, words=20)
    corpus = read_corpus(crowd.votes)
    ballots, texts = ballots_of(corpus), corpus.texts["text"].tolist()
    truth = pd.Index(corpus.label_names).get_indexer(crowd.items["gold"])
    assert accuracy("community-words", ballots, truth, texts) > accuracy("community", ballots, truth) + 0.03
    words = CommunityWords().fit(ballots, texts).words_
    for index, label in enumerate(corpus.label_names):
        assert {word for word, _ in words.telling_words(index)} <= set(LEXICON[label].split())


def test_krippendorffs_own_example():
    # The reliability data of Krippendorff's "Computing Krippendorff's Alpha-Reliability", as votes per value.
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    counts = np.array([[unit.count(value) for value in "12345"] for unit in units], float)
    assert krippendorff_alpha(counts) == pytest.approx(0.743, abs=1e-3)
    assert krippendorff_alpha(counts, ordinal=True) == pytest.approx(0.815, abs=1e-3)


def test_stages(workspace, crowd):
    workspace.add("demo/items.csv", crowd.items[:80])
    workspace.add(
        "demo/annotators.csv", crowd.annotators.assign(team=["tiny"] * 2 + ["large"] * 18)[["annotator_id", "team"]]
    )
    workspace.add("counted/votes.csv", crowd.votes.drop(columns="annotator_id"))
    workspace.configure(predictors={"models": "words"}, workers={"models": ", ".join(WORKER_MODELS)})
    assert "the votes have no annotator ids: workers-auto" in workspace.pldl("run").stdout
    compared = workspace.result("tables/worker_models")
    assert compared["model"].tolist() == list(WORKER_MODELS) and compared["accuracy"].between(0.6, 0.999).all()
    assert (workspace.result("labels")["label"][:80] == crowd.items["gold"][:80]).all()
    assert workspace.result("annotators")["votes"].sum() == len(crowd.votes)
    assert set(workspace.result("tables/groups")["group"]) == {"large"}
    assert workspace.result("tables/confusion")["items"].sum() == (workspace.result("items")["split"] == "test").sum()
    assert not (workspace.root / "outputs/counted/labels.parquet").exists()


def test_aggregate_command(tmp_path, crowd):
    crowd.votes.to_csv(tmp_path / "votes.csv", index=False)
    command("aggregate", "votes.csv", "-o", "out.csv", cwd=tmp_path)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out.csv"), pipeline.aggregate(crowd.votes.sample(frac=1, random_state=0))
    )
    with pytest.raises(pipeline.PldlError, match="needs annotator ids"):
        pipeline.aggregate(crowd.votes.drop(columns="annotator_id"), method="biased")


def test_hs_brexit_groups_are_found_untold(public_data):
    corpus = read_corpus(public_data / "hs-brexit")
    assert (
        adjusted_rand_score(corpus.annotators["group"], Community().fit(ballots_of(corpus)).members_.argmax(axis=1))
        == 1
    )


def test_weather_from_words_alone(public_data, tmp_path):
    corpus = read_corpus(fetch("weather", tmp_path, public_data / "weather")[0])
    gold, texts = corpus.items["gold"].to_numpy(), corpus.texts["text"]
    train = np.flatnonzero(gold < 0)
    model = Words().fit(texts[train].tolist(), corpus.counts()[train], Extras(votes=votes_on(corpus.votes, train)))
    assert (model.predict(texts[gold >= 0].tolist()) == gold[gold >= 0]).mean() >= 0.57  # the commonest label: 0.3
