"""Saving, loading and asking a model, as a user does."""

import json
import logging
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command, everything_in

import pipeline
from pipeline import PldlError
from pipeline.predictors.model import Model
from pipeline.tables import matrix

# Saved before models remembered their texts, from 60 simulated items, with what they predicted then.
EARLIER = Path(__file__).with_name("models_format_1")
NAMES = ["constant", "ngram", "words"]


@pytest.fixture(scope="module")
def model(crowd):
    return pipeline.train(crowd.votes[: 100 * 6], model="ngram")


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def notes(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("pldl"), "propagate", True)
    return caplog


def edit_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", NAMES)
def test_earlier_models_predict_as_they_did_and_can_be_replaced(name, model, tmp_path):
    expected = pd.read_csv(EARLIER / "predictions.csv").query("model == @name")
    np.testing.assert_allclose(matrix(pipeline.predict(EARLIER / name, expected), "p_"), matrix(expected, "p_"), 1e-5)
    model.save(shutil.copytree(EARLIER / name, tmp_path / name))
    assert Model.load(tmp_path / name).scores["items"] == 100


def test_a_model_says_when_it_was_trained_on_the_texts(saved, crowd, notes, monkeypatch):
    monkeypatch.setattr("pipeline.ingest.texts.BATCH_ROWS", 7)
    new = crowd.items[100:]
    pipeline.predict(saved, new)
    Model.load(saved).predict_proba(new["text"])
    assert notes.messages == []
    pipeline.predict(saved, crowd.items[80:].assign(text="RT @jane: " + crowd.items["text"].str.upper()))
    Model.load(saved).predict_proba(crowd.items["text"][99:102])
    assert [message.split(",")[0] for message in notes.messages] == [
        "note: the model was trained on 20 of these 80 texts",
        "note: the model was trained on 1 of these 3 texts",
    ]


@pytest.mark.parametrize(("part", "said"), [("test", True), ("dev", False)])
def test_training_on_a_given_test_split_is_noted(crowd, notes, part, said):
    pipeline.train(crowd.votes.assign(split=np.where(crowd.votes["item_id"] < "item040", part, "train")), "constant")
    assert ("marked as test (40) are trained on too" in notes.text) == said


def test_the_memory_of_texts_holds_no_text_and_confirms_no_masked_detail(crowd, tmp_path):
    for name, number in (("first", "415-555-2672"), ("second", "212-555-0199")):
        votes = crowd.votes.assign(text=crowd.votes["text"] + f" zanzibar {number}")
        pipeline.train(votes, "constant").save(tmp_path / name)
    assert "zanzibar" not in everything_in(tmp_path)
    assert (tmp_path / "first/seen.npy").read_bytes() == (tmp_path / "second/seen.npy").read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest["labels"].pop(), "lists 2 labels, and the weights are for 3"),
        (lambda manifest: manifest["labels"].append("more"), "lists 4 labels"),
        (lambda manifest: manifest.pop("labels"), "no valid 'labels'"),
        (lambda manifest: manifest.update(labels="abc"), "no valid 'labels'"),
        (lambda manifest: manifest.update(labels=["a", "a", "b"]), "not distinct strings"),
        (lambda manifest: manifest.update(labels=["a", None, []]), "not distinct strings"),
        (lambda manifest: manifest.update(format_version=None), "no valid 'format_version'"),
        (lambda manifest: manifest.update(predictor="oracle"), "unknown predictor 'oracle'"),
        (lambda manifest: manifest.update(predictor="words"), "cannot be used"),
        (lambda manifest: manifest.update(anonymization=[7]), "cannot be used"),
        (lambda manifest: manifest.update(anonymization=[["@", "(", ""]]), "cannot be used"),
    ],
)
def test_a_damaged_manifest_is_explained(saved, change, cause):
    edit_manifest(saved, change)
    with pytest.raises(PldlError, match=f"damaged or incomplete: .*{cause}.*train anew"):
        Model.load(saved)


@pytest.mark.parametrize("name", NAMES)
def test_any_file_missing_emptied_or_cut_short_is_explained(crowd, tmp_path, name):
    pipeline.train(crowd.votes[:120], name).save(tmp_path)
    for path in list(tmp_path.iterdir()):
        whole = path.read_bytes()
        for content in (None, b"", b"[]", whole[:-9]):
            path.unlink() if content is None else path.write_bytes(content)
            with pytest.raises(PldlError, match=r"damaged or incomplete|not a saved model"):
                Model.load(tmp_path)
        path.write_bytes(whole)


def test_the_command_reports_training_texts_and_damage(saved, crowd, tmp_path):
    crowd.items.to_csv(tmp_path / "texts.csv", index=False)
    arguments = ("predict", saved, "texts.csv", "-o", "out.csv")
    assert "trained on 100 of these 160 texts" in command(*arguments, cwd=tmp_path).stderr
    edit_manifest(saved, lambda manifest: manifest["labels"].pop())
    assert "lists 2 labels" in command(*arguments, cwd=tmp_path, check=False).stderr


@pytest.mark.parametrize("texts", ["one string", b"bytes", pd.DataFrame({"text": ["a"]}), ["a", None], 7])
def test_only_a_list_of_texts_is_predicted(model, texts):
    for asked in (model, model.predictor):
        with pytest.raises(PldlError, match=r"expected (a list of )?texts"):
            asked.predict_proba(texts)
    assert model.predict_proba(iter(["one string"])).shape == (1, 3)


@pytest.mark.parametrize("own", ["notes.txt", ".hidden", "encoder/notes.txt", "encoder/old/tokenizer.json"])
@pytest.mark.parametrize("listed", [["encoder"], ["encoder", "encoder/tokenizer.json"]], ids=["earlier", "now"])
def test_saving_spares_the_users_files_at_any_depth(model, saved, own, listed):
    edit_manifest(saved, lambda manifest: manifest["files"].extend(listed))
    for name in ("encoder/tokenizer.json", own):
        (saved / name).parent.mkdir(exist_ok=True)
        (saved / name).write_text("kept")
    with pytest.raises(PldlError, match=r"holds more than a saved model \('(notes|.hidden|encoder/notes|encoder/old)"):
        model.save(saved)
    assert (saved / own).read_text() == "kept"
    shutil.rmtree(saved / "encoder/old") if "old" in own else (saved / own).unlink()
    model.save(saved)
    assert not (saved / "encoder").exists()


def test_another_programs_model_json_is_not_taken_for_ours(model, tmp_path):
    (tmp_path / "weights.bin").write_text("kept")
    (tmp_path / "model.json").write_text(json.dumps({"files": ["weights.bin"]}))
    with pytest.raises(PldlError, match="holds more than a saved model"):
        model.save(tmp_path)
    assert (tmp_path / "weights.bin").read_text() == "kept"
