"""Disagreement and alpha against known truths, and every sentence about them on a null crowd and a planted one."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from support import command

import pipeline
from pipeline.counts import shares
from pipeline.evaluation.agreement import measure_agreement
from pipeline.evaluation.responses import Answers
from pipeline.evaluation.unclear import unclear_share
from pipeline.ingest.read import read_corpus
from pipeline.report.agreement import disagreement_answer
from pipeline.stages.highlights import contested
from pipeline.tables import item_table

LIKERT = ["never", "rarely", "often", "always"]


def bells(rng, items, points=7):
    return shares(np.exp(-0.5 * ((np.arange(points) - rng.uniform(0, points - 1, (items, 1))) / (points / 5)) ** 2))


POPULATIONS = {
    "mixed": lambda rng, items: rng.dirichlet([0.3] * 3, items),
    "clear": lambda rng, items: rng.dirichlet([0.04] * 3, items),
    "chance": lambda rng, items: np.full((items, 2), 0.5),
    "rare": lambda rng, items: np.where(rng.random((items, 1)) < 0.03, [0.2, 0.8], [0.99, 0.01]),
    "two kinds": lambda rng, items: np.where(
        rng.random((items, 1)) < 0.7, rng.multinomial(1, [1 / 3] * 3, items), 1 / 3
    ),
    "scale": bells,
}


def population(name="mixed", items=300, seed=0):
    return POPULATIONS[name](np.random.default_rng(seed), items)


def counted(truth, people, seed=0):
    """`people` None: two each, and five more where those differ."""
    rng = np.random.default_rng([1, seed])
    counts = rng.multinomial(2 if people is None else people, truth)
    return (counts + rng.multinomial(5, truth) * (counts.max(axis=1, keepdims=True) < 2) * (people is None)) * 1.0


def as_votes(counts, names="abcdefg"):
    item, label = np.divmod(np.repeat(np.arange(counts.size), counts.astype(int).ravel()), counts.shape[1])
    votes = pd.DataFrame({"item_id": [f"{each:05}" for each in item], "label": np.array(list(names))[label]})
    return votes.assign(annotator_id=votes.groupby("item_id").cumcount())


def measured(counts, level="nominal"):
    points = np.arange(counts.shape[1]) * (np.nan if level == "nominal" else 1)
    return measure_agreement(Answers(csr_array(counts), level, points))


def true_figures(truth, level="nominal"):
    mean = truth.mean(axis=0)
    places = np.cumsum(mean) - mean / 2 if level == "ordinal" else np.arange(len(mean))
    distances = 1 - np.eye(len(mean)) if level == "nominal" else np.subtract.outer(places, places) ** 2
    within = ((truth @ distances) * truth).sum(axis=1).mean()
    return 1 - (truth**2).sum(axis=1).mean(), 1 - within / (mean @ distances @ mean)


def naive_alpha(votes, distance):
    units = [list(unit) for _, unit in votes.groupby("item_id")["label"] if len(unit) > 1]
    everyone = [answer for unit in units for answer in unit]
    within = sum(distance(*pair) / (len(unit) - 1) for unit in units for pair in permutations(unit, 2))
    return 1 - within * (len(everyone) - 1) / sum(distance(*pair) for pair in permutations(everyone, 2))


def tables(votes):
    corpus = read_corpus(votes)
    counts = corpus.counts()
    estimate = item_table(corpus.items["item_id"], shares(counts + 1), corpus.label_names)
    return contested(estimate.assign(votes=counts.sum(axis=1)), corpus.texts, corpus.votes, corpus.labels, 0)


def test_alpha_is_the_textbooks_at_every_level():
    people = np.random.default_rng(0).integers(1, 7, 80)
    counts = counted(bells(np.random.default_rng(0), 80, 13), people)
    votes = as_votes(counts, np.arange(13) ** 2)
    totals = votes[votes.duplicated("item_id", keep=False)]["label"].value_counts().sort_index()
    ranks = (totals.cumsum() - totals / 2).to_dict()
    assert pipeline.agreement(votes, ordinal=False)["alpha"] == pytest.approx(naive_alpha(votes, lambda a, b: a != b))
    assert measured(counts, "ordinal").alpha.value == pytest.approx(
        naive_alpha(votes, lambda a, b: (ranks[a] - ranks[b]) ** 2)
    )
    found = pipeline.agreement(votes)
    assert (found["level"], found["alpha"]) == (
        "interval",
        pytest.approx(naive_alpha(votes, lambda a, b: (a - b) ** 2)),
    )


@pytest.mark.parametrize(
    ("name", "level"),
    [
        *((name, "nominal") for name in ("mixed", "clear", "chance", "rare")),
        ("scale", "ordinal"),
        ("scale", "interval"),
    ],
)
@pytest.mark.parametrize(("items", "people"), [(30, 2), (300, 5)])
def test_figures_are_unbiased_and_their_intervals_cover(name, level, items, people):
    truths = np.array(true_figures(population(name, 200_000), level))
    found = np.array([measured(counted(population(name, items, s), people, s), level)[:2] for s in range(150)])
    for truth, (values, lo, hi) in zip(truths, found.transpose(1, 2, 0)):
        assert ((truth < lo) | (hi < truth)).mean() <= 0.09
        if items == 300:
            assert values.mean() == pytest.approx(truth, abs=0.03) and (hi - lo).mean() < 6 * values.std()


@pytest.mark.parametrize(("name", "level"), [("mixed", "nominal"), ("two kinds", "nominal"), ("scale", "ordinal")])
def test_votes_bought_where_people_differed_do_not_mislead(name, level):
    truths = np.array(true_figures(population(name, 200_000), level))
    found = np.array([measured(counted(population(name, 2000, s), None, s), level)[:2] for s in range(4)])
    assert found[..., 0].mean(axis=0) == pytest.approx(truths, abs=0.015)
    assert ((found[..., 1] <= truths) & (truths <= found[..., 2])).sum() >= 7


@pytest.mark.parametrize(("name", "people"), [("mixed", 5), ("clear", 10), ("two kinds", None)])
def test_the_unclear_share_is_unbiased_and_its_range_covers(name, people):
    truth = (population(name, 200_000).max(axis=1) < 2 / 3).mean()
    values, lo, hi = np.array([unclear_share(counted(population(name, 1500, s), people, s)) for s in range(5)]).T
    assert np.nanmean(values) == pytest.approx(truth, abs=0.05) and ((lo <= truth) & (truth <= hi)).all()


def test_very_many_labels():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.01] * 101, 500)
    found = unclear_share(counted(truth, 5))
    assert found.lo <= (truth.max(axis=1) < 2 / 3).mean() <= found.hi
    for chosen, level in ((truth, "nominal"), (bells(rng, 200, 101), "interval")):
        for real, figure in zip(true_figures(chosen, level), measured(counted(chosen, None), level)):
            assert figure.lo <= real <= figure.hi


def test_each_items_disagreement_is_right_on_average_among_items_with_like_votes():
    def listed(seed):
        truth = population("clear", 1000, seed)
        table = tables(as_votes(counted(truth, 3, seed)))["contested"]
        assert table["disagreement"].round(9).is_monotonic_decreasing
        return table.assign(truth=1 - (truth**2).sum(axis=1)[table["item_id"].astype(int)])

    table = pd.concat(map(listed, range(4)), ignore_index=True)
    for _, alike in table.groupby(table["disagreement"] > 0.2):
        assert alike["disagreement"].mean() == pytest.approx(alike["truth"].mean(), rel=0.1, abs=0.01)


def test_counts_alone_and_in_tens_of_thousands():
    truth = population(items=100)
    counts = pd.DataFrame(counted(truth, 70_000).astype(int), columns=["n_a", "n_b", "n_c"])
    found = tables(counts.assign(item_id=[f"{each:03}" for each in range(100)]))
    assert found["contested"].sort_values("item_id")["disagreement"].to_numpy() == pytest.approx(
        1 - (truth**2).sum(axis=1), abs=0.01
    )
    assert found["disagreement"]["disagreement"].item() == pytest.approx(true_figures(truth)[0], abs=0.001)
    assert found["disagreement"]["unclear_share"].item() == pytest.approx((truth.max(axis=1) < 2 / 3).mean(), abs=0.02)


def test_one_persons_ticks_and_repeats_are_not_two_people():
    votes = as_votes(counted(np.eye(3)[np.arange(60) % 3], 4), ['["a", "b"]', '["b", "c", "a"]', '["c"]'])
    found = pipeline.agreement(votes)
    assert (found["level"], found["disagreement"], found["alpha"]) == ("set", 0, 1)
    alone = as_votes(counted(population(), 1), LIKERT)
    again = pd.concat([alone, alone, alone[:30].assign(label="always")])
    assert pipeline.agreement(again)["paired_items"] == 0 == pipeline.agreement(alone.assign(count=5))["paired_items"]
    assert pipeline.agreement(again)["level"] == "ordinal"


def test_countless_sets_of_ticks():
    rng = np.random.default_rng(0)
    own = rng.random((150, 1, 12)) < 0.4
    ticks = (own ^ (rng.random((150, 5, 12)) < 0.04)).reshape(-1, 12)
    votes = as_votes(np.full((150, 1), 5)).assign(label=[str([f"t{box}" for box in row.nonzero()[0]]) for row in ticks])
    found = tables(votes)
    assert found["agreement"]["disagreement"].item() == pytest.approx(1 - (0.96**2 + 0.04**2) ** 12, abs=0.05)
    assert found["contested"]["disagreement"].between(0, 1).all()


def test_alpha_leaves_out_what_is_off_the_scale():
    votes = as_votes(counted(population("scale"), 4), range(1, 8)).astype({"label": "str"})
    declined = votes.assign(label=votes["label"].mask(votes.index % 7 == 0, "N/A"))
    found, rated = pipeline.agreement(declined), pipeline.agreement(votes[votes.index % 7 > 0])
    assert found["level"] == "ordinal" and found["alpha"] == pytest.approx(rated["alpha"])


@pytest.fixture(scope="module")
def said():
    """What the report says of each crowd."""
    truth, ticks = population(items=200), ['["a", "b"]', '["b"]', '["c"]']
    crowds = {
        "plain": as_votes(counted(truth, 10)),
        "uneven": as_votes(counted(truth, np.random.default_rng(0).integers(1, 12, 200))),
        "one vote": as_votes(counted(truth, 1)),
        "few pairs": as_votes(counted(truth, 1 + (np.arange(200) < 9))),
        "three votes": as_votes(counted(truth, 3)),
        "no variation": as_votes(counted(np.eye(2)[np.arange(200) // 199], 4 - 3 * (np.arange(200) // 199))),
        "chosen": as_votes(counted(population("two kinds", 200), None)),
        "scale": as_votes(counted(truth, 3), LIKERT),
        "off scale": as_votes(counted(bells(np.random.default_rng(0), 200, 5), 3), [*LIKERT, "N/A"]),
        "all off scale": as_votes(np.c_[np.eye(4)[np.arange(200) % 4], np.ones(200)], [*LIKERT, "N/A"]),
        "ticks": as_votes(counted(truth, 10), ticks),
        "ticks without ids": as_votes(counted(truth, 3), ticks).drop(columns="annotator_id"),
    }
    return {name: " ".join(disagreement_answer(tables(votes))) for name, votes in crowds.items()}


UNTOLD = {"one vote", "few pairs", "ticks without ids"}
SCALES = {"scale", "off scale", "all off scale"}
SENTENCES = {
    "The votes cannot tell": UNTOLD,
    "no item has answers from two people": {"one vote"},
    "fewer than 10 items have answers from two people": {"few pairs"},
    "which ticks of a multi-select answer are one person's": {"ticks without ids"},
    "items have two people's answers to compare": {"uneven", "no variation"},
    "unless they tick the same boxes": {"ticks"},
    "alpha allows for the distance": SCALES,
    "Krippendorff's ordinal alpha is": {"scale", "off scale"},
    "Krippendorff's alpha is": {"plain", "uneven", "three votes", "chosen", "ticks"},
    "no Krippendorff's alpha, because all the answers that can be compared are the same": {"no variation"},
    "no Krippendorff's alpha, because too few of the answers are different points": {"all off scale"},
    "It leaves out the answers that are off the scale": {"off scale"},
    "Contested items have more votes": {"chosen"},
    "too few to tell on how many items": {"three votes", *SCALES},
    "of the items, no label would get two thirds": {"plain", "uneven", "no variation", "chosen"},
    "of the items, no answer would get two thirds": {"ticks"},
}


@pytest.mark.parametrize("sentence", SENTENCES)
def test_each_sentence_is_said_of_its_planted_crowds_and_of_no_other(said, sentence):
    assert {name for name, text in said.items() if sentence in text} == SENTENCES[sentence]


def test_the_headline_is_said_wherever_the_votes_can_tell(said):
    for phrase in ("Two people differ", "The 95% interval is"):
        assert {name for name, text in said.items() if phrase not in text} == UNTOLD
    assert said["no variation"].startswith("Two people differ 0% of the time")
    assert float(said["plain"].split()[3][:-1]) == pytest.approx(100 * true_figures(population(items=200))[0], abs=3)


def test_the_command(tmp_path):
    as_votes(counted(population(), 3)).to_csv(tmp_path / "three.csv", index=False)
    as_votes(counted(population(), 1)).assign(label="a").to_csv(tmp_path / "one.csv", index=False)
    found = json.loads(command("agreement", "three.csv", "--json", cwd=tmp_path).stdout)
    assert found == pipeline.agreement(tmp_path / "three.csv")
    assert f"alpha is {found['alpha']:.2f}" in command("agreement", "three.csv", cwd=tmp_path).stdout
    found = json.loads(command("agreement", "one.csv", "--json", cwd=tmp_path).stdout)
    assert [found[name] for name in ("disagreement", "alpha", "alpha_lo", "alpha_hi")] == [None] * 4
