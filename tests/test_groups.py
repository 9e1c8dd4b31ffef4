"""Group differences, where there are none and where they are planted."""

import numpy as np
import pandas as pd
import pytest
from planted import panels, vote_table
from support import command

import pipeline
from pipeline.ingest.read import read_corpus
from pipeline.workers.groups import compare_groups


def rated(rng, shift, items=300, votes=6):
    """Ratings on a scale whose top is rare, by people who each have a leaning of their own."""
    who = panels(rng, items, votes, len(shift))
    felt = rng.normal(size=(items, 1)) + (rng.normal(0, 0.4, len(shift)) + shift)[who] + rng.normal(0, 0.6, who.shape)
    return who, np.digitize(felt, [-0.5, 0.5, 2.5])


def compared(who, label, groups):
    votes = pd.DataFrame({"item": np.indices(who.shape)[0].ravel(), "annotator": who.ravel(), "label": label.ravel()})
    return compare_groups(groups, votes.assign(count=1), pd.Series(range(len(who)), dtype="str"), list("abcd"))


def test_shuffled_attributes_seldom_give_a_finding():
    rng, alarms = np.random.default_rng(0), np.zeros(2)
    for _ in range(30):
        groups = pd.DataFrame({"uneven": rng.permutation(list("p" * 44 + "q" * 10 + "rrrsss")), "even": [*"xyz" * 20]})
        table, items = compared(*rated(rng, np.zeros(60)), groups)
        alarms += table["differs"].any(), len(items) > 0
    assert (alarms <= [3, 0]).all()


def test_a_planted_difference_is_found_with_its_size():
    rng = np.random.default_rng(0)
    site, coin = np.repeat(["near", "far"], 40), np.tile(["heads", "tails"], 40)
    who, label = panels(rng, 800, 6, 80), rng.integers(4, size=(800, 6))
    label[(who < 40) & (rng.random(who.shape) < 0.2)] = 0
    table, items = compared(who, label, pd.DataFrame({"site": site, "coin": coin}))
    assert set(table.query("differs")["attribute"]) == {"site"} and items.empty
    row = table.query("group == 'near' and label == 'a'").iloc[0]
    assert 0 < row["difference_lo"] < 0.15 < row["difference_hi"] and row["share_lo"] < 0.4 < row["share_hi"]


def test_an_item_is_named_only_on_many_votes():
    rng = np.random.default_rng(0)
    for people, named in ((6, set()), (40, {"7"})):
        who, label = np.tile(np.arange(people), (50, 1)), rng.integers(4, size=(50, people))
        label[7] = who[7] % 2
        assert set(compared(who, label, pd.DataFrame({"side": [*"ab" * (people // 2)]}))[1]["item_id"]) == named


def test_the_command_reads_columns_or_a_folder_and_says_what_it_found(tmp_path):
    rng, people = np.random.default_rng(0), pd.DataFrame({"annotator_id": [f"w{each:03}" for each in range(60)]})
    people = people.assign(site=np.repeat(["near", "far"], 30), mail=people["annotator_id"] + "@example.org")

    def said(votes, *options):
        votes.to_csv(tmp_path / "votes.csv", index=False)
        return command("groups", "votes.csv", *options, "-o", "out.csv", cwd=tmp_path).stdout

    votes = vote_table(*rated(rng, np.repeat([1.0, 0.0], 30)))
    assert "differ by more than noise, by 'site'" in said(votes.merge(people), "--groups", "site,mail")
    (tmp_path / "set").mkdir()
    votes.to_csv(tmp_path / "set/votes.csv", index=False)
    people.to_csv(tmp_path / "set/annotators.csv", index=False)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), pipeline.groups(tmp_path / "set"))
    same = vote_table(*rated(rng, np.zeros(60))).merge(people)
    assert "No group differs" in said(same, "--groups", "site")
    assert "cannot tell" in said(same.assign(item_id=same["item_id"] + same["site"]), "--groups", "site")
    with pytest.raises(pipeline.PldlError, match="name the columns that describe the annotator with --groups"):
        pipeline.groups(votes)


def test_real_annotators_with_shuffled_attributes_seldom_differ(public_data):
    columns = {"item": "instance_id", "annotator": "user_id", "label": "offensiveness", "groups": ["gender", "race"]}
    corpus = read_corpus(public_data / "popquorn/raw_data.csv", **columns)
    shuffles = (corpus.attributes().sample(frac=1, random_state=seed, ignore_index=True) for seed in range(20))
    tables = (compare_groups(each, corpus.votes, corpus.items["item_id"], corpus.label_names)[0] for each in shuffles)
    assert sum(table["differs"].any() for table in tables) <= 2
