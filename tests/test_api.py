"""The public functions honour a setting or refuse it, and say what they take."""

import inspect
from dataclasses import fields

import pytest
from support import command

import pipeline
from pipeline import PldlError
from pipeline.catalogue import PREDICTORS, build
from pipeline.ingest.options import Options
from pipeline.keywords import Reading


@pytest.mark.parametrize(
    ("function", "name", "setting"),
    [
        ("train", "auto", {"epochs": 3}),
        ("train", "auto", {"transformer": "some/name"}),
        ("train", "words", {"vectors": "glove.txt"}),
        ("train", "ngram", {"encoder": "some/name"}),
        ("train", "constant", {"encoder": "some/name"}),
        ("estimate", "auto", {"restarts": 100}),
        ("estimate", "shrinkage", {"full": True}),
        ("estimate", "posterior", {"engine": "library"}),
        ("estimate", "finite", {"encoder": "some/name"}),
    ],
)
def test_a_setting_that_the_model_lacks_is_refused_before_reading(function, name, setting):
    with pytest.raises(PldlError, match=f"{name} does not take '{next(iter(setting))}'; leave that out"):
        getattr(pipeline, function)("absent.csv", name, **setting)


def test_settings_that_hold_of_any_model_are_accepted(crowd):
    assert pipeline.train(crowd.votes, "constant", encoder="none", seed=3).scores["items"] == 160
    assert len(pipeline.estimate(crowd.votes, "shrinkage", "fast", full=False, encoder="none", seed=3)) == 160
    built = build(PREDICTORS, "auto", "model", {"seed": 3, "epochs": 9}, {"encoder": "some/name", "vectors": None})
    assert (built.seed, built.encoder) == (3, "some/name")


@pytest.mark.parametrize(
    ("function", "setting"),
    [("train", {"epochs": 0}), ("estimate", {"restarts": 2.5}), ("aggregate", {"seed": -1}), ("train", {"seed": "1"})],
)
def test_numbers_are_checked(crowd, function, setting):
    with pytest.raises(PldlError, match="expected a whole number"):
        getattr(pipeline, function)(crowd.votes, **setting)


def test_predict_points_a_list_to_predict_proba():
    with pytest.raises(PldlError, match=r"use model\.predict_proba"):
        pipeline.predict("model", ["a text"])


def test_the_commands_refuse_too(crowd, tmp_path):
    crowd.votes.to_csv(tmp_path / "votes.csv", index=False)
    for name, output, setting in (("train", "model", "epochs"), ("estimate", "out.csv", "restarts")):
        refusal = command(name, "votes.csv", "-o", output, f"--{setting}", 100, cwd=tmp_path, check=False).stderr
        assert f"auto does not take '{setting}'" in refusal


def test_every_key_of_dataset_toml_is_a_typed_keyword():
    assert set(Reading.__annotations__) == {option.name for option in fields(Options)}


@pytest.mark.parametrize("name", ["inspect", "agreement", "estimate", "aggregate", "train", "predict"])
def test_every_parameter_is_documented(name):
    function = getattr(pipeline, name)
    entries = [line.split(" : ")[0] for line in inspect.getdoc(function).splitlines() if " : " in line]
    assert ", ".join(entries).split(", ") == list(inspect.signature(function).parameters)
