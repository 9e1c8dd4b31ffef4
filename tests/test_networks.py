import numpy as np
import pytest

from pipeline.counts import shares
from pipeline.errors import PldlError
from pipeline.evaluation.metrics import kl, log_loss
from pipeline.predictors.base import Extras
from pipeline.predictors.cnn import CNN, ConvolutionalModel
from pipeline.predictors.keras_setup import keras
from pipeline.predictors.lstm import LSTM, RecurrentModel
from pipeline.simulate import simulate
from pipeline.tables import matrix

pytestmark = pytest.mark.xdist_group("networks")


def front_padded(tokens, width):
    return np.pad(tokens, ((0, 0), (width - tokens.shape[1], 0)))


@pytest.fixture(scope="module")
def cnn_pair():
    """Our model, and the specified one in stock Keras layers, with the same random weights."""
    ours, layers, rng = ConvolutionalModel(50, 3, 0), keras.layers, np.random.default_rng(0)
    ours.set_weights([weight + rng.normal(0, 0.05, weight.shape) for weight in ours.get_weights()])
    stack = [keras.Input((1000,)), layers.Embedding(50, 100)]
    for pool in (layers.MaxPooling1D(5), layers.MaxPooling1D(5), layers.GlobalMaxPooling1D()):
        stack += [layers.Conv1D(128, 5, activation="relu"), pool]
    padded = keras.Sequential([*stack, layers.Dense(128, "relu"), layers.Dense(3)])
    padded.set_weights(ours.get_weights())
    return ours, padded


@pytest.mark.parametrize(("length", "width"), [(0, 10), (1, 10), (23, 30), (860, 860), (999, 999)])
def test_shortened_cnn_equals_the_padded_one(cnn_pair, length, width):
    ours, padded = cnn_pair
    tokens = np.random.default_rng(length).integers(1, 50, (3, length))
    whole = np.pad(front_padded(tokens, 999), ((0, 0), (0, 1)))
    np.testing.assert_allclose(ours(front_padded(tokens, width)), padded(whole), atol=1e-5)


def test_the_last_word_matters_to_the_cnn(cnn_pair):
    first, second = np.asarray(cnn_pair[0](front_padded(np.array([[4, 5, 6], [4, 5, 7]]), 10)))
    assert np.abs(first - second).max() > 1e-4


def test_padding_does_not_change_the_lstm():
    model, tokens = RecurrentModel(50, 3, 0), np.random.default_rng(0).integers(1, 50, (3, 7))
    np.testing.assert_allclose(model(tokens), model(front_padded(tokens, 1000)), atol=1e-6)


@pytest.fixture(scope="module")
def corpus():
    crowd = simulate(items=900, labels=3)
    return crowd.items["text"].tolist(), matrix(crowd.truth, "p_")


@pytest.mark.parametrize("network", [CNN, LSTM])
@pytest.mark.parametrize("repeated", [False, True])
def test_learns_and_scores_the_best_epoch(corpus, network, repeated):
    texts, truth = corpus
    counts, dev = np.random.default_rng(0).multinomial(5, truth[:800]), np.arange(800) >= 700
    model = network(epochs=6, repeated=repeated).fit(texts[:800], counts, Extras(dev))
    assert kl(truth[800:], model.predict_proba(texts[800:])).mean() < 0.7 * kl(truth[800:], truth.mean(axis=0)).mean()
    dev_loss = log_loss(shares(counts[dev]), model.held_out_[dev]).mean()
    assert dev_loss == pytest.approx(min(model.dev_loss_), rel=1e-5)


def test_dev_chooses_the_epoch_and_is_then_trained_on(corpus):
    texts, _ = corpus
    texts, dev = [*texts[:96], *(f"zebra {text}" for text in texts[96:128])], np.arange(128) >= 96
    targets = np.where(dev[:, None], [0.0, 0.0, 1.0], [0.5, 0.5, 0.0])  # every epoch on train makes dev's loss worse
    model, one_epoch = (CNN(epochs=epochs).fit(texts, targets, Extras(dev)) for epochs in (3, 1))
    assert np.argmin(model.dev_loss_) == 0 and model.digest() == one_epoch.digest()
    assert "zebra" in model.vocabulary_
    assert model.predict_proba(texts[96:])[:, 2].mean() > model.held_out_[dev, 2].mean()


def test_vectors_come_from_glove(corpus, tmp_path):
    texts, truth = corpus
    glove = tmp_path / "glove.txt"
    glove.write_text("".join(f"{word} {' '.join(['0.5'] * 100)}\n" for word in ("coffee", "absent")))
    model = CNN(epochs=1, vectors=str(glove)).fit(texts[:64], truth[:64])
    np.testing.assert_allclose(model.weights_[0][2 + model.vocabulary_.index("coffee")], 0.5, atol=0.01)
    (short := tmp_path / "short.txt").write_text("coffee 1 2 3\n")
    with pytest.raises(PldlError, match="3 dimensions"):
        CNN(epochs=1, vectors=str(short)).fit(texts[:64], truth[:64])
