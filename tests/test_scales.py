"""Which labels are a scale, and in which order."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import command, read

import pipeline
from pipeline import PldlError
from pipeline.ingest.read import read_corpus
from pipeline.predictors.model import Model
from pipeline.scale import is_ordinal, scale_of

SCALES = [
    "Strongly disagree|Disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree|Agree|Strongly agree",
    "STRONGLY_DISAGREE|DISAGREE|NEUTRAL|AGREE|STRONGLY_AGREE",
    "disagree strongly|disagree a little|agree a little|agree strongly",
    "Never|Rarely|Sometimes|Often|Always",
    "very poor|poor|fair|good|very good|excellent",
    "Very unlikely|Unlikely|Neutral|Likely|Very likely",
    "Very dissatisfied|Dissatisfied|Neither satisfied nor dissatisfied|Satisfied|Very satisfied",
    "Not at all|Slightly|Moderately|Very|Extremely",
    "not offensive|slightly offensive|offensive|very offensive",
    "not at all useful|not very useful|somewhat useful|very useful",
    "very negative|negative|neutral|positive|very positive",
    "low|medium|high",
    "none|mild|moderate|severe",
    "much worse|worse|about the same|better|much better",
    "1 - Strongly disagree|2 - Disagree|3 - Neutral|4 - Agree|5 - Strongly agree",
    "1 - Always|2 - Sometimes|3 - Never",
    "1 (dull)|2|3|10 (gripping)",
    "1 star|2 stars|3 stars|10 stars",
    "★|★★|★★★",
    "-2|-1|0|1|2",
    "0|0.5|1",
]


def one_vote_each(labels):
    return pd.DataFrame({"item_id": range(len(labels)), "label": sorted(labels)})


def numbered(points):
    return pd.DataFrame({"label": [str(point) for point in range(points)], "ordinal": None})


@pytest.mark.parametrize("scale", SCALES)
def test_a_scales_own_wording_gives_its_order(scale):
    for options in ({}, {"ordinal": True}):
        found = pipeline.inspect(one_vote_each(scale.split("|")), **options)
        assert list(found["labels"]) == scale.split("|") and found["scale"]["level"] == "ordinal"


@pytest.mark.parametrize(
    "labels", ["cat|dog|fish", "good|bad|spam", "positive|negative|neutral|mixed", "very happy|very angry|neutral"]
)
def test_other_words_are_unordered_and_need_labels_to_be_a_scale(labels):
    votes = one_vote_each(labels := labels.split("|"))
    found = pipeline.inspect(votes)
    assert list(found["labels"]) == sorted(labels) and found["scale"]["level"] == "nominal"
    with pytest.raises(PldlError, match=r"their order is not known.*--labels"):
        pipeline.inspect(votes, ordinal=True)
    found = pipeline.inspect(votes, ordinal=True, labels=labels)
    assert list(found["labels"]) == labels and found["scale"]["level"] == "ordinal"


def test_what_is_declared_wins():
    votes = one_vote_each(["low", "medium", "high"])
    assert pipeline.inspect(votes, ordinal=False)["scale"]["level"] == "nominal"
    assert pipeline.inspect(votes, labels=["high", "medium", "low"])["scale"]["level"] == "ordinal"
    assert "out of order" in pipeline.inspect(votes, labels=["low", "high", "medium"])["scale"]["reason"]
    assert pipeline.inspect(one_vote_each(["cat", "dog"]), ordinal=True)["scale"]["level"] == "ordinal"


def test_a_table_of_counts_gives_the_order_unless_it_is_the_alphabets(tmp_path):
    corpus = read(tmp_path, {"v.csv": "item,n_cold,n_warm,n_hot\n1,1,2,3\n"}, ordinal=True)
    assert corpus.label_names == ["cold", "warm", "hot"]
    with pytest.raises(PldlError, match="their order is not known"):
        read(tmp_path, {"v.csv": "item,n_cold,n_hot,n_warm\n1,1,2,3\n"}, ordinal=True)


def test_no_answer_is_off_the_scale(tmp_path):
    one_vote_each(["Agree", "Don't know", "Disagree", "N/A", "Neutral"]).to_csv(tmp_path / "v.csv", index=False)
    found = json.loads(command("inspect", "v.csv", "--json", cwd=tmp_path).stdout)
    assert list(found["labels"]) == ["Disagree", "Neutral", "Agree", "Don't know", "N/A"]
    assert found["scale"]["off_scale"] == ["Don't know", "N/A"]
    text = command("inspect", "v.csv", cwd=tmp_path).stdout
    assert "Scale: ordinal, in the order above; the labels are the words of a rating scale\nOff the scale" in text
    corpus = read_corpus(tmp_path / "v.csv")
    assert not is_ordinal(corpus.labels, corpus.counts())  # or the models would smooth Agree into Don't know
    middle = ["cold", "not sure", "hot"]
    assert pipeline.inspect(one_vote_each(middle), labels=middle, ordinal=True)["scale"]["off_scale"] == []


@pytest.mark.parametrize("points", [3, 5, 10, 101])
def test_the_votes_tell_ratings_from_codes(points):
    rng, levels = np.random.default_rng(points), {"ratings": [], "codes": []}
    for _ in range(20):
        felt = rng.normal(0.5, 0.2, (300, 1)) + rng.normal(0, 0.15, (300, 4))
        ratings = np.eye(points)[np.round(felt.clip(0, 1) * (points - 1)).astype(int)].sum(axis=1)
        levels["ratings"].append(scale_of(numbered(points), ratings).level)
        codes = rng.multinomial(4, rng.dirichlet([1 / points] * points, 300)).astype(float)
        levels["codes"].append(scale_of(numbered(points), codes).level)
    assert set(levels["ratings"]) == {"interval" if points == 101 else "ordinal"}
    assert levels["codes"].count("nominal") >= 19


def test_numbers_are_not_taken_for_codes_in_silence():
    votes = one_vote_each(["1", "2", "3"])
    assert "--ordinal" in pipeline.inspect(votes)["notes"][0]
    assert pipeline.inspect(votes, ordinal=False)["notes"] == []


def test_public_ratings_are_scales_and_codes_are_not(public_data):
    def level(files):
        return pipeline.inspect(files)["scale"]["level"]

    assert level(list(public_data.glob("paraphrase/*_[dt]e*"))) == "ordinal"
    assert {level(public_data / "gold" / name / "label.csv") for name in ("face", "music", "weather")} == {"nominal"}
    assert not is_ordinal(numbered(10), np.load(public_data / "cifar10h/cifar10h-counts.npy").astype(float))


def test_a_new_order_is_no_change_of_the_data(workspace, crowd, tmp_path):
    words = dict(zip(sorted(set(crowd.votes["label"])), ["low", "medium", "high"]))
    workspace.add("demo/week1.csv", crowd.votes.replace({"label": words}))
    workspace.configure(clustering={"models": ""}, predictors={"publish": "constant", "models": ""})
    workspace.add("demo/dataset.toml", "ordinal = false\n")
    workspace.run()
    history, earlier = workspace.result("tables/history"), tmp_path / "model"
    shutil.copytree(workspace.root / "outputs/demo/model", earlier)
    workspace.add("demo/dataset.toml", "")
    workspace.run()
    assert list(workspace.result("distributions").filter(regex="^p_")) == ["p_low", "p_medium", "p_high"]
    assert workspace.result("tables/history")["time"].equals(history["time"])
    assert Model.load(earlier).labels == ["high", "low", "medium"]
    agreement = workspace.result("tables/agreement").iloc[0]
    assert agreement["ordinal"] and agreement["alpha"] == agreement["alpha_ordinal"]
    assert agreement["alpha"] == pipeline.agreement(workspace.root / "data/demo")["alpha"]
