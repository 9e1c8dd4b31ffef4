"""What the paper's two networks share: vocabulary, batches, and choosing the number of epochs on dev."""

import hashlib
import json
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.counts import shares, softmax
from pipeline.errors import PldlError
from pipeline.evaluation.metrics import log_loss
from pipeline.predictors.base import NO_EXTRAS, Extras, Predictor
from pipeline.predictors.keras_setup import jax, keras
from pipeline.predictors.trainer import Arrays, Trainer
from pipeline.texts import checked_texts
from pipeline.words import commonest, tokens

MOST_WORDS = 20_000
MOST_TOKENS = 999  # and one closing pad
VECTOR_SIZE = 100
BATCH_SIZE = 32
PAD, UNKNOWN = 0, 1
WIDTHS = np.array([10, 20, 30, 45, 75, 150, 300, 600, MOST_TOKENS])  # each is compiled once
VOCABULARY_STEP = 512  # rounding lets next week's vocabulary reuse this week's compilation


class Network(Predictor):
    """Trained twice: without the dev rows, to find the best number of epochs, and then on every row for that many.

    Parameters
    ----------
    epochs : the most that are tried.
    repeated : train on one copy of the text per vote, with that vote as its label.
    most_repeats : with `repeated`, an epoch draws at most this many votes per item on average.
    vectors : a GloVe or word2vec text file to start the word vectors from.
    """

    def __init__(
        self,
        epochs: int = 25,
        repeated: bool = False,
        most_repeats: float = 10,
        vectors: str | Path | None = None,
        seed: int = 0,
    ) -> None:
        self.epochs = epochs
        self.repeated = repeated
        self.most_repeats = most_repeats
        self.vectors = vectors
        self.seed = seed

    @staticmethod
    @abstractmethod
    def architecture() -> Callable[[int, int, int], keras.Model]:
        """From (vocabulary, labels, seed), a map of front-padded tokens to logits; its first weight is the vectors."""

    def fit(self, texts: Sequence[str], counts: np.ndarray, extras: Extras = NO_EXTRAS) -> Self:
        texts = checked_texts(texts)
        dev = extras.dev_rows(texts, self.seed)
        targets = np.asarray(counts, float) if self.repeated else shares(np.asarray(counts, float))
        documents = [tokens(text)[-MOST_TOKENS:] for text in texts]
        self.vocabulary_, self.labels_ = commonest(documents, MOST_WORDS), targets.shape[1]
        self.dev_loss_: list[float] = []
        self.held_out_ = np.full(targets.shape, np.nan)
        padded, widths = self._encode(documents)
        # Both runs share a vocabulary, and so a compilation. The first must not know the words that only dev has.
        dev_tokens = np.where(np.isin(padded[dev], padded[~dev]) | (padded[dev] == PAD), padded[dev], UNKNOWN)
        for weights in islice(self._training(padded[~dev], widths[~dev], targets[~dev]), self.epochs):
            predicted = self._predict(weights, dev_tokens, widths[dev])
            loss = log_loss(targets[dev], predicted).sum() / targets[dev].sum()
            if loss < min(self.dev_loss_, default=math.inf):
                self.held_out_[dev] = predicted
            self.dev_loss_.append(float(loss))
        if not np.isfinite(self.dev_loss_).all():
            raise PldlError(f"the {type(self).__name__} diverged: its loss on dev is not a number")
        best = next(islice(self._training(padded, widths, targets), int(np.argmin(self.dev_loss_)), None))
        self.weights_ = [np.array(weight) for weight in best]
        return self

    def predict_proba(self, texts: Sequence[str], embeddings: np.ndarray | None = None) -> np.ndarray:
        documents = [tokens(text)[-MOST_TOKENS:] for text in checked_texts(texts)]
        return self._predict(jax.device_put(self.weights_), *self._encode(documents))

    def digest(self) -> str:
        content = json.dumps(self.vocabulary_).encode() + b"".join(weight.tobytes() for weight in self.weights_)
        return hashlib.sha256(content).hexdigest()

    def save(self, folder: Path) -> None:
        (folder / "network.json").write_text(json.dumps({"labels": self.labels_, "vocabulary": self.vocabulary_}))
        model = self._trainer().model
        for variable, weight in zip(model.trainable_variables, self.weights_):
            variable.assign(weight)
        model.save(folder / "network.keras")

    @classmethod
    def load(cls, folder: Path) -> Self:
        network, saved = cls(), json.loads((folder / "network.json").read_text())
        network.labels_, network.vocabulary_ = saved["labels"], saved["vocabulary"]
        model = network._trainer().model
        model.load_weights(folder / "network.keras")
        network.weights_ = [np.array(variable.value) for variable in model.trainable_variables]
        return network

    def _training(self, padded: np.ndarray, widths: np.ndarray, targets: np.ndarray) -> Iterator[Arrays]:
        """The weights after each epoch, which the next one overwrites."""
        rng, trainer = np.random.default_rng(self.seed), self._trainer()
        weights = trainer.initial_weights()
        if self.vectors:
            _copy_vectors(str(self.vectors), self.vocabulary_, weights[0])
        state = trainer.initial_state(weights)
        while True:
            rows, epoch_targets = self._epoch(targets, rng)
            batches = list(_batches(widths[rows]))
            for index in rng.permutation(len(batches)):
                members, width = batches[index]
                state = trainer.step(state, _filled(padded[rows[members], -width:]), _filled(epoch_targets[members]))
            yield state[0]

    def _trainer(self) -> Trainer:
        rows = math.ceil((len(self.vocabulary_) + 2) / VOCABULARY_STEP) * VOCABULARY_STEP
        return _trainer(self.architecture(), rows, self.labels_, self.seed)

    def _encode(self, documents: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Token ids padded in front, and the width that each row needs."""
        ids = {word: index for index, word in enumerate(self.vocabulary_, 2)}
        widths = WIDTHS[np.searchsorted(WIDTHS, list(map(len, documents)))]
        padded = np.full((len(documents), widths.max(initial=1)), PAD, np.int32)
        for row, document in zip(padded, documents):
            row[len(row) - len(document) :] = [ids.get(word, UNKNOWN) for word in document]
        return padded, widths

    def _epoch(self, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """One epoch's examples in random order: their rows, and their targets."""
        if not self.repeated:
            rows = rng.permutation(len(targets))
            return rows, targets[rows].astype(np.float32)
        votes, most = targets.ravel(), self.most_repeats * len(targets)
        if votes.sum() > most:
            votes = rng.multinomial(int(most), shares(votes))
        rows, labels = np.divmod(rng.permutation(np.repeat(np.arange(len(votes)), votes.astype(int))), self.labels_)
        return rows, np.eye(self.labels_, dtype=np.float32)[labels]

    def _predict(self, weights: Arrays, padded: np.ndarray, widths: np.ndarray) -> np.ndarray:
        logits, trainer = np.empty((len(padded), self.labels_)), self._trainer()
        for members, width in _batches(widths):
            logits[members] = np.asarray(trainer.logits(weights, _filled(padded[members, -width:])))[: len(members)]
        return softmax(logits, axis=1)


@lru_cache(maxsize=4)
def _trainer(architecture: Callable[[int, int, int], keras.Model], vocabulary: int, labels: int, seed: int) -> Trainer:
    return Trainer(architecture(vocabulary, labels, seed))


def _batches(widths: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Rows of like width together, so that little padding is computed."""
    order = np.argsort(-widths, kind="stable")
    for start in range(0, len(order), BATCH_SIZE):
        yield order[start : start + BATCH_SIZE], widths[order[start]]


def _filled(batch: np.ndarray) -> np.ndarray:
    return batch if len(batch) == BATCH_SIZE else np.pad(batch, ((0, BATCH_SIZE - len(batch)), (0, 0)))


@lru_cache(maxsize=1)
def _read_vectors(path: str, _modified: int) -> dict[str, np.ndarray]:
    from gensim.models import KeyedVectors

    try:
        with Path(path).open("rb") as file:
            has_header = len(file.readline().split()) == 2
        vectors = KeyedVectors.load_word2vec_format(path, no_header=not has_header)
    except (ValueError, EOFError) as error:
        raise PldlError(f"{path}: not a GloVe or word2vec text file ({error})") from None
    if vectors.vector_size != VECTOR_SIZE:
        raise PldlError(f"{path}: its vectors have {vectors.vector_size} dimensions; the networks need {VECTOR_SIZE}")
    return vectors


def _copy_vectors(path: str, vocabulary: Sequence[str], table: np.ndarray) -> None:
    vectors = _read_vectors(path, Path(path).stat().st_mtime_ns)
    for row, word in enumerate(vocabulary, 2):
        if word in vectors:
            table[row] = vectors[word]


class TextModel(keras.Model):
    """The part of an architecture that Keras needs in order to save it, with seeded word vectors."""

    def __init__(self, vocabulary: int, labels: int, seed: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.shape_and_seed = {"vocabulary": vocabulary, "labels": labels, "seed": seed}
        self._rng = np.random.default_rng(seed)
        self.embedding = keras.layers.Embedding(vocabulary, VECTOR_SIZE, embeddings_initializer="zeros")
        self.embedding.build(None)
        self.embedding.embeddings.assign(self._rng.uniform(-0.05, 0.05, (vocabulary, VECTOR_SIZE)))

    def get_config(self) -> dict:
        return dict(self.shape_and_seed)

    def glorot(self) -> keras.Initializer:
        return keras.initializers.GlorotUniform(self.next_seed())

    def next_seed(self) -> int:
        return int(self._rng.integers(2**31))

    def dense(self, inputs: int, outputs: int, activation: str | None = None) -> keras.Layer:
        layer = keras.layers.Dense(outputs, activation, kernel_initializer=self.glorot())
        layer.build((None, inputs))
        return layer
