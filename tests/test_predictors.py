import json
import shutil

import numpy as np
import onnx
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.kernel_ridge import KernelRidge
from support import command

import pipeline
from pipeline.catalogue import DEFAULT_ENCODER
from pipeline.counts import information, shares
from pipeline.evaluation.bootstrap import interval, resampled_means
from pipeline.evaluation.calibration import calibration, calibration_error
from pipeline.evaluation.metrics import kl
from pipeline.evaluation.noise import noise_floor
from pipeline.predictors import ridge
from pipeline.predictors.blend import Ngram
from pipeline.predictors.embedding import embedder
from pipeline.predictors.hub import encoder_files
from pipeline.predictors.model import Model
from pipeline.predictors.ngrams import NgramFeatures
from pipeline.simulate import simulate
from pipeline.tables import matrix

AWKWARD = pd.DataFrame(
    {
        "item_id": ["007", "-4", "=1+1", "long", "ja"],
        "text": ["", "hate overtime", "love it", "tired " * 300_000, "仕事が好き 🙂"],
    }
)


@pytest.fixture(scope="module")
def large():
    return simulate(items=700, votes=8)


@pytest.mark.parametrize("name", ["ngram", "encoder", "auto"])
def test_learns_and_is_calibrated(large, name):
    model = pipeline.train(large.votes[: 500 * 8], model=name)
    predicted, truth = matrix(pipeline.predict(model, large.items[500:]), "p_"), matrix(large.truth, "p_")[500:]
    assert kl(truth, predicted).mean() < 0.6 * kl(truth, truth.mean(axis=0)).mean()
    assert calibration_error(calibration(truth, predicted)) < 0.04


def test_held_out_predictions_do_not_know_their_own_votes(large):
    noise = np.random.default_rng(0).multinomial(5, [0.25] * 4, 300)
    texts = large.items["text"][:300].tolist()
    held_out = Ngram().fit(texts * 2, np.vstack([noise, noise])).held_out_[:300]
    assert kl(shares(noise), held_out).mean() > 0.98 * kl(shares(noise), np.full(4, 0.25)).mean()


@pytest.mark.parametrize("name", ["constant", "ngram", "auto", "words", "cnn", "lstm", "finetune"])
def test_saved_model_predicts_the_same_elsewhere(crowd, tmp_path, name):
    if name == "finetune":
        pytest.importorskip("torch")
    small = {"transformer": "sentence-transformers/all-MiniLM-L6-v2"}
    settings = {"cnn": {"epochs": 1}, "lstm": {"epochs": 1}, "finetune": small}.get(name, {})
    model = pipeline.train(crowd.votes[: 48 * 6], model=name, **settings)
    texts = AWKWARD if name != "lstm" else AWKWARD.drop(index=3)
    expected = pipeline.predict(model, texts)
    assert matrix(expected, "p_").min() > 0 and np.allclose(matrix(expected, "p_").sum(axis=1), 1)
    model.save(tmp_path / "first")
    shutil.move(tmp_path / "first", tmp_path / "moved")
    texts.to_csv(tmp_path / "texts.csv", index=False)
    command("predict", "moved", "texts.csv", "-o", "out.parquet", cwd=tmp_path)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected, atol=1e-6)
    assert not [path for path in (tmp_path / "moved").rglob("*") if path.suffix in (".pkl", ".pt", ".bin")]
    if name == "finetune":
        assert min(model.predictor.dev_loss_) < model.predictor.dev_loss_[0]


def test_an_encoder_folder_travels_with_the_model(crowd, tmp_path):
    (folder := tmp_path / "encoder").mkdir()
    tokenizer, weights = encoder_files(DEFAULT_ENCODER)
    shutil.copy(tokenizer, folder)
    onnx.save(onnx.load(weights), folder / "model.onnx", save_as_external_data=True, location="model.onnx_data")
    model = pipeline.train(crowd.votes[:200], model="encoder", encoder=str(folder))
    expected = model.predict_proba(["late again"])
    model.save(tmp_path / "model")
    shutil.rmtree(folder)
    np.testing.assert_allclose(Model.load(tmp_path / "model").predict_proba(["late again"]), expected)


def test_missing_encoder_names_the_setting(crowd, tmp_path):
    crowd.votes.to_csv(tmp_path / "votes.csv", index=False)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert "--encoder none" in command("train", "votes.csv", "-o", "m", cwd=tmp_path, env=offline, check=False).stderr
    command("train", "votes.csv", "-o", "m", "--encoder", "none", cwd=tmp_path, env=offline)


def test_prediction_anonymizes_streams_and_ranks(crowd, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.ingest.texts.BATCH_ROWS", 50)
    model = pipeline.train(crowd.votes.assign(text=crowd.votes["text"] + " @boss"), model="ngram")
    assert np.array_equal(*model.predict_proba(["hi @praise_love", "hi @SOMEONE"]))
    expected = pipeline.predict(model, crowd.items)
    crowd.items.to_csv(tmp_path / "t.csv")
    crowd.items.to_parquet(tmp_path / "t.parquet")
    crowd.items.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    for path in tmp_path.glob("t.*"):
        assert max(map(len, pipeline.predict_batches(model, path))) == 50
        pd.testing.assert_frame_equal(pipeline.predict(model, path), expected)
    ranked = pipeline.predict(model, crowd.items, triage="Praise")
    assert ranked["p_praise"].tolist() == sorted(expected["p_praise"], reverse=True)
    assert pipeline.predict(model, crowd.items[:0]).columns.tolist() == expected.columns.tolist()


def test_saving_never_replaces_other_files_and_loading_checks_the_version(crowd, tmp_path):
    model = pipeline.train(crowd.votes, model="constant")
    model.save(tmp_path / "model")
    model.save(tmp_path / "model")
    with pytest.raises(pipeline.PldlError, match="holds more than a saved model"):
        model.save(tmp_path)
    manifest = tmp_path / "model/model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(pipeline.PldlError, match="later pldl"):
        Model.load(tmp_path / "model")


def test_ridge_matches_scikit_learn_and_refitting(monkeypatch):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(80, 6)).astype(np.float32) / 3, rng.uniform(0.5, 1.5, 80)
    targets = features[:, :1] + rng.normal(size=(80, 1)) / 5
    monkeypatch.setattr(ridge, "PENALTIES", np.array([2.0]))
    inputs = ridge.Inputs(csr_array(features), None)
    exact = ridge.solve(inputs, targets, weights, np.arange(80))
    others = targets[1:] - np.average(targets[1:], axis=0, weights=weights[1:])
    without_first = KernelRidge(alpha=2).fit(features[1:], others, weights[1:]).predict(features[:1])
    np.testing.assert_allclose(exact.held_out[:1], without_first, atol=1e-4)
    expected = KernelRidge(alpha=2).fit(features, targets, weights).predict(features)
    monkeypatch.setattr(ridge, "MOST_EXACT_ROWS", 20)
    monkeypatch.setattr(ridge, "SAMPLE_ROWS", 20)
    for solution in (exact, ridge.solve(inputs, targets, weights, np.arange(80))):
        np.testing.assert_allclose(features @ solution.gram_weights, expected, atol=0.02)


def test_many_texts_take_the_iterative_route(large, monkeypatch):
    monkeypatch.setattr(ridge, "MOST_EXACT_ROWS", 200)
    monkeypatch.setattr(ridge, "SAMPLE_ROWS", 200)
    test_learns_and_is_calibrated(large, "auto")


def test_ngram_features_have_unit_length_and_ignore_case():
    rows = NgramFeatures.fit(["Late again", "late shift", "early shift"])(
        ["LATE  again", "late again", "zzz"]
    ).toarray()
    assert np.array_equal(rows[0], rows[1]) and np.linalg.norm(rows, axis=1) == pytest.approx(1, rel=1e-5)


def test_an_embedding_does_not_depend_on_its_batch(large):
    texts, embed = large.items["text"][:120].tolist(), embedder(DEFAULT_ENCODER)
    assert np.array_equal(embed(texts)[::7], embed(texts[::7]))


@pytest.mark.parametrize(("encoder", "error"), [("Xenova/all-MiniLM-L6-v2", 0.002), (DEFAULT_ENCODER, 0.15)])
def test_embeddings_are_the_upper_layers_of_the_original_model(encoder, error):
    transformers, name = pytest.importorskip("transformers"), "sentence-transformers/all-MiniLM-L6-v2"
    text = "Another late shift, and I love it"
    tokens = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt")
    layers = transformers.AutoModel.from_pretrained(name)(**tokens, output_hidden_states=True).hidden_states
    expected = np.mean([layer[0].mean(dim=0).detach().numpy() for layer in layers[3:]], axis=0)
    assert np.linalg.norm(embedder(encoder)([text])[0] - expected) < error * np.linalg.norm(expected)


def test_items_with_more_votes_weigh_more_up_to_a_point():
    counts = np.random.default_rng(0).multinomial(
        [1, 5, 500, 50_000] * 50, np.tile([[0.8, 0.2]] * 4 + [[0.2, 0.8]] * 4, (25, 1))
    )
    one, five, many, huge = information(counts)[:4]
    assert one < five < many < huge < 1.05 * many


def test_noise_floor_is_near_the_true_predictors_score(large):
    counts = pd.crosstab(large.votes["item_id"], large.votes["label"]).to_numpy(float)
    actual = kl(shares(counts), matrix(large.truth, "p_")).mean()
    assert noise_floor(counts, np.ones(len(counts), bool), 0) == pytest.approx(actual, rel=0.15)


@pytest.mark.parametrize("items", [400, 9000])
def test_bootstrap_interval_matches_the_normal_one(items):
    scores = np.random.default_rng(0).normal(size=(items, 1))
    low, high = interval(resampled_means(scores, 0))[:, 0]
    assert high - low == pytest.approx(2 * 1.96 / np.sqrt(items), rel=0.15)


def test_the_test_split_shapes_no_model_that_is_scored_on_it(workspace, crowd):
    split = np.array(["train", "train", "dev", "test"])[np.arange(160) % 4]
    items, votes = crowd.items[["item_id", "text"]].assign(split=split), crowd.votes.drop(columns="text")
    workspace.configure(
        predictors={"models": "auto, ngram, encoder", "encoder": DEFAULT_ENCODER},
        networks={"models": "cnn", "targets": "raw, finite"},
    )

    def predictions_for_one_test_item():
        workspace.add("demo/week1.csv", votes)
        workspace.add("demo/items.csv", items)
        log = workspace.pldl("run").stderr
        paths = sorted(workspace.root.glob("outputs/_store/demo/*-broad/predictions.*"))
        return pd.concat(pd.read_parquet(path).query("item_id == 'item003'") for path in paths), log

    before, _ = predictions_for_one_test_item()
    changed = items["item_id"][split == "test"][1:]
    votes.loc[votes["item_id"].isin(changed), "label"] = "news"
    items.loc[changed.index, "text"] = "utterly new words " + changed
    after, log = predictions_for_one_test_item()
    assert len(before) == 5 and "embedding 39 new texts" in log
    pd.testing.assert_frame_equal(before, after, atol=1e-6)
    workspace.add("demo/week2.csv", "item_id,annotator_id,label\nitem000,newcomer,news\n")
    assert "embeddings" not in workspace.run()
