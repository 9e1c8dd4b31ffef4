"""Each flag, where it must stay silent and where it must fire."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from planted import answered, in_crews, ordinary, panels, vote_table
from scipy.stats import spearmanr
from support import command

import pipeline


def reasons(votes, flag="uninformative or copies", **options):
    table = pipeline.annotators(votes, **options)
    assert ((table["reason"] != "") == (table["uninformative"] | table["copies"])).all()
    return {int(row.annotator_id[1:]): row.reason for row in table.query(flag).itertuples()}


@pytest.mark.parametrize(("labels", "votes"), [(2, 5), (3, 3), (60, 5), (3, 2)])
def test_random_clickers_are_flagged_and_nobody_else(labels, votes):
    rng = np.random.default_rng(0)
    _, who, label = ordinary(rng, 1500, votes, 20, labels, 0.9)
    found = reasons(vote_table(who, np.where(who < 3, rng.integers(labels, size=who.shape), label)))
    assert set(found) == {0, 1, 2}
    assert found[0].startswith(f"their {(who == 0).sum()} answers that could be checked match the others' no better")


def test_one_answer_throughout_is_flagged_in_words():
    rng = np.random.default_rng(0)
    _, who, label = ordinary(rng, 1500)
    label = np.where(who == 0, 1, np.where(who == 1, answered(rng, 0 * label, 0.98, 3), label))
    found = reasons(vote_table(who, label))
    assert set(found) == {0, 1} and found[0].startswith(f"answered L01 on all {(who == 0).sum()} items")
    assert found[1].startswith(f"answered L00 on {(label[who == 1] == 0).sum()} of {(who == 1).sum()} items")


def test_one_answer_throughout_is_not_flagged_where_it_is_right():
    rng = np.random.default_rng(0)
    truth = (rng.random((1500, 1)) < 0.02).astype(int)
    who, label = panels(rng, 1500, 4, 100), answered(rng, truth.repeat(4, axis=1), 0.98, 2)
    assert not reasons(vote_table(who, np.where(who < 5, 0, label)))
    truth, who, label = in_crews(rng, 3, 1.0)
    assert not reasons(vote_table(who, np.where(who == 0, truth[:, None], label)))


@pytest.mark.parametrize(("labels", "purity"), [(2, 0.8), (3, 1.0)])
def test_honest_crews_are_not_flagged_and_keep_their_ability(labels, purity):
    table = pipeline.annotators(vote_table(*in_crews(np.random.default_rng(0), labels, purity)[1:]))
    assert (table["reason"] == "").all() and table["ability"].mean() == pytest.approx(0.85, abs=0.05)


def test_a_minority_and_a_contrary_view_are_not_flagged():
    rng = np.random.default_rng(0)
    truth, who, _ = ordinary(rng, 1200, 8, 40)
    meant = np.where(who < 4, rng.integers(3, size=(1200, 1)), truth[:, None])
    meant = np.select([who == 4, who == 5], [np.array([1, 0, 2])[meant], (meant + 1) % 3], meant)
    assert not reasons(vote_table(who, answered(rng, meant, 0.85, 3)))


def test_lenient_raters_are_not_flagged():
    rng = np.random.default_rng(0)
    who = panels(rng, 1000, 8, 150)
    rating = 1 + np.digitize(rng.normal(size=(1000, 1)) + rng.normal(-1.4 * (who < 20), 0.6), [0.2, 0.8, 1.3, 1.9])
    assert all(rating[who == worker].max() == 1 for worker in reasons(vote_table(who, rating, "")))


def test_people_who_get_only_the_contested_items_look_no_worse_than_is_usual_there():
    rng = np.random.default_rng(0)
    chances = np.where(rng.random((2000, 1)) < 0.7, np.eye(3)[rng.integers(3, size=2000)], 1 / 3)
    label = rng.multinomial(1, chances[:, None].repeat(7, axis=1)).argmax(axis=2)
    label[label[:, 0] == label[:, 1], 2:] = -1
    table = pipeline.annotators(vote_table(np.c_[panels(rng, 2000, 2, 10), 10 + panels(rng, 2000, 5, 10)], label))
    assert (table["reason"] == "").all() and table["agreement"][10:].max() < 0.4 < table["agreement"][:10].min()
    np.testing.assert_allclose(table["agreement"][10:], table["usual_agreement"][10:], atol=0.07)


def test_agreement_equals_a_naive_version():
    votes = vote_table(*ordinary(np.random.default_rng(0), 60, 4, 6)[1:])
    own, usual = [], []
    for _, rows in votes.groupby("item_id"):
        if "w000" in (given := dict(zip(rows["annotator_id"], rows["label"]))):
            mine = given.pop("w000")
            own += [mine == each for each in given.values()]
            usual += [one == other for one, other in combinations(given.values(), 2)]
    row = pipeline.annotators(votes).iloc[0]
    assert (row["agreement"], row["usual_agreement"]) == pytest.approx((np.mean(own), np.mean(usual)))


def test_nobody_is_flagged_where_the_votes_cannot_tell():
    rng = np.random.default_rng(0)
    _, who, label = ordinary(rng, 300, 5, 150)
    noise = rng.integers(3, size=who.shape)
    assert not reasons(vote_table(who, np.where(who < 30, noise, label)))  # ten answers each
    assert not reasons(vote_table(panels(rng, 300, 5, 10), noise))  # nobody to follow
    assert pipeline.annotators(vote_table(who[:, :1] % 5, label[:, :1]))["ability"].isna().all()  # one vote per item


def test_gold_shows_a_clicker_even_with_one_vote_per_item():
    rng = np.random.default_rng(0)
    truth, who, label = ordinary(rng, 1000, 1, 10)
    votes = vote_table(who, np.where(who == 0, rng.integers(3, size=who.shape), label))
    assert set(reasons(votes.assign(gold=[f"L{each:02}" for each in truth]), gold="gold")) == {0}


def test_copiers_are_named_and_experts_are_not():
    rng = np.random.default_rng(0)
    truth, who, label = ordinary(rng, 2000, 4, 50, right=0.7)
    twins, experts = np.arange(2000) < 200, np.arange(2000) >= 1800
    who[twins, :2], label[twins, 1] = [100, 101], label[twins, 0]
    who[experts, :2], label[experts, :2] = [102, 103], truth[experts, None]
    found = reasons(vote_table(who, label))
    assert set(found) == {100, 101}
    assert found[100] == "gave the same answers as w101 (200 of 200 shared items), even where others disagree"


def test_luck_among_very_many_pairs_is_no_copying():
    assert not reasons(vote_table(*ordinary(np.random.default_rng(0), 25, 500, 500, right=0.75)[1:]), "copies")


def test_two_lenient_people_are_no_copiers():
    rng = np.random.default_rng(0)
    _, who, label = ordinary(rng, 200, 5, 5)
    assert not reasons(vote_table(who, np.where(who < 2, np.arange(200)[:, None] < 3, label)), "copies")


def test_the_command_gives_the_inputs_own_ids_and_the_workspace_pseudonyms(tmp_path, workspace):
    rng = np.random.default_rng(0)
    _, who, label = ordinary(rng, 300, 6, 6, right=0.75)
    label = np.where(who == 0, 1, np.where(who == 1, label[who == 2][:, None], label))
    (votes := vote_table(who, label)).to_csv(tmp_path / "votes.csv", index=False)
    said = command("annotators", "votes.csv", "-o", "out.csv", cwd=tmp_path).stdout
    assert "Of 6 annotators, 1 are shown to be uninformative and 2 to repeat" in said
    table = pd.read_csv(tmp_path / "out.csv")
    assert table.query("copies")["annotator_id"].tolist() == ["w001", "w002"]
    assert np.shape(json.loads(table["confusion"][0])) == (3, 3)

    workspace.add("flags/votes.csv", votes)
    workspace.pldl("run", "flags")
    published = workspace.result("annotators", "flags")
    assert published.columns.tolist() == table.columns.tolist()
    page = (workspace.root / "outputs/flags/report.html").read_text()
    assert "answered L01 on all 300 items" in page and "w002" not in page
    assert f"same answers as {published.query('copies')['annotator_id'].iloc[0]}" in page


def test_votes_without_annotators_are_refused():
    with pytest.raises(pipeline.PldlError, match="no annotator ids; set --annotator"):
        pipeline.annotators(pd.DataFrame({"item_id": ["a", "b"], "label": ["x", "y"]}))


def test_on_popquorn_planted_clickers_are_flagged_and_nobody_who_follows(public_data):
    names = {"instance_id": "item_id", "user_id": "annotator_id", "offensiveness": "label"}
    votes = pd.read_csv(public_data / "popquorn/raw_data.csv", usecols=list(names)).rename(columns=names)
    clicks = votes["annotator_id"] < 20
    votes.loc[clicks, "label"] = np.random.default_rng(0).integers(1, 6, clicks.sum())
    by_item = votes.groupby("item_id")["label"]
    votes["others"] = (by_item.transform("sum") - votes["label"]) / (by_item.transform("size") - 1)
    flagged = pipeline.annotators(votes[list(names.values())]).query("uninformative")["annotator_id"].astype(int)
    assert (flagged < 20).sum() >= 7
    for _, rows in votes[votes["annotator_id"].isin(flagged)].groupby("annotator_id"):
        assert spearmanr(rows["label"], rows["others"], alternative="greater").pvalue > 0.05
