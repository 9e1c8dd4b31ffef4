"""`ngram`, `encoder` and `auto`: kernel regressions on the text, under one calibrated head.

Each view of the text is regressed on each target. The head is fitted to those regressions' held-out
outputs, so it learns how far to trust each, and its probabilities are calibrated.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pipeline.catalogue import DEFAULT_ENCODER, NO_ENCODER
from pipeline.copies import copy_groups
from pipeline.counts import checked_counts, information, shares
from pipeline.errors import NotApplicable
from pipeline.predictors import ridge
from pipeline.predictors.base import NO_EXTRAS, Extras, Predictor
from pipeline.predictors.embedding import embedder
from pipeline.predictors.head import Head, choose_head
from pipeline.predictors.hub import pinned, restore_encoder, save_encoder
from pipeline.predictors.ngrams import NgramFeatures
from pipeline.runtime import one_blas_thread, parallel_map
from pipeline.scale import smooth_basis
from pipeline.texts import checked_texts

FEWEST_TEXTS = 8
MOST_COMPONENTS = 32
CHUNK_TEXTS = 2000


class Blend(Predictor):
    """Parameters
    ----------
    encoder : a Hugging Face name or a folder with an ONNX sentence encoder, or "none".
    ordinal : the labels' order is a scale.

    Attributes
    ----------
    blend_ : the views and targets that were best out of fold.
    """

    views: ClassVar[tuple[str, ...]] = ("both", "ngram", "encoder")
    targets: ClassVar[tuple[str, ...]] = ("root", "raw", "majority")

    def __init__(self, encoder: str = DEFAULT_ENCODER, ordinal: bool = False, seed: int = 0) -> None:
        self.encoder = encoder
        self.ordinal = ordinal
        self.seed = seed

    @one_blas_thread
    def fit(self, texts: Sequence[str], counts: np.ndarray, extras: Extras = NO_EXTRAS) -> Self:
        # Exact copies are one row. Near ones stay apart, and are held out together.
        row_of, distinct = pd.factorize(np.array(checked_texts(texts), object))
        groups = copy_groups(distinct)
        if (found := groups.max(initial=-1) + 1) < FEWEST_TEXTS:
            raise NotApplicable(
                f"a predictor needs {FEWEST_TEXTS} distinct texts with votes; found {found}, near copies being one"
            )
        counts = pd.DataFrame(checked_counts(counts)).groupby(row_of).sum().to_numpy()
        first_rows = np.unique(row_of, return_index=True)[1]
        views, targets = self._plan(len(distinct))
        inputs = self._fit_inputs(
            list(distinct), None if extras.embeddings is None else extras.embeddings[first_rows], views
        )
        weights, raw = information(counts), shares(counts)
        components = [_components(_target(name, raw), weights, self.ordinal) for name in targets]

        def regress(view: str) -> ridge.Solution:
            seen = ridge.Inputs(
                None if view == "encoder" else inputs.grams, None if view == "ngram" else inputs.vectors
            )
            return ridge.solve(seen, np.hstack(components), weights, groups)

        solutions = parallel_map(regress, views) if len(views) > 1 else [regress(views[0])]
        self.gram_weights_ = _side_by_side([each.gram_weights for each in solutions])
        self.landmark_weights_ = _side_by_side([each.landmark_weights for each in solutions])
        outputs = np.hstack([each.held_out for each in solutions])
        blends = _blends(views, targets, components[0].shape[1])
        self.head_, held_out, self.blend_ = choose_head(outputs, blends, raw, weights, groups, self.ordinal, self.seed)
        self.held_out_ = held_out[row_of]
        return self

    def predict_proba(self, texts: Sequence[str], embeddings: np.ndarray | None = None) -> np.ndarray:
        texts = checked_texts(texts)
        if self.encoder_ and embeddings is None and len(texts):
            embeddings = embedder(self.encoder_)(texts)

        def predict(start: int) -> np.ndarray:
            rows, outputs = slice(start, start + CHUNK_TEXTS), np.float32(0)
            if self.grams_:
                outputs = outputs + self.grams_(texts[rows]) @ self.gram_weights_
            if self.encoder_ and embeddings is not None:
                outputs = outputs + ridge.radial(self._unit(embeddings[rows]), self.landmarks_) @ self.landmark_weights_
            return self.head_(np.asarray(outputs))

        return np.vstack(
            [np.empty((0, len(self.head_.bias))), *parallel_map(predict, range(0, len(texts), CHUNK_TEXTS))]
        )

    def save(self, folder: Path) -> None:
        arrays = self.head_._asdict()
        if self.grams_:
            arrays |= {"buckets": self.grams_.buckets, "idf": self.grams_.idf, "gram_weights": self.gram_weights_}
        if self.encoder_:
            arrays |= {"centre": self.centre_, "landmarks": self.landmarks_, "landmark_weights": self.landmark_weights_}
            save_encoder(self.encoder_, folder)
        np.savez(folder / "blend.npz", allow_pickle=False, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        blend = cls()
        with np.load(folder / "blend.npz") as arrays:
            blend.head_ = Head(*(arrays[name] for name in Head._fields))
            blend.grams_ = NgramFeatures(arrays["buckets"], arrays["idf"]) if "buckets" in arrays else None
            blend.encoder_ = restore_encoder(folder) if "centre" in arrays else None
            for name in {"gram_weights", "centre", "landmarks", "landmark_weights"} & set(arrays):
                setattr(blend, name + "_", arrays[name])
        return blend

    def _plan(self, rows: int) -> tuple[Sequence[str], Sequence[str]]:
        if self.encoder == NO_ENCODER and self.views == ("encoder",):
            raise NotApplicable("the encoder is set to none")
        views = ("ngram",) if self.encoder == NO_ENCODER else self.views
        # With many rows the joint view alone does as well, and every further regression takes minutes.
        return (views, self.targets) if rows <= ridge.MOST_EXACT_ROWS else (views[:1], self.targets[:1])

    def _fit_inputs(self, texts: list[str], embeddings: np.ndarray | None, views: Sequence[str]) -> ridge.Inputs:
        self.grams_: NgramFeatures | None = NgramFeatures.fit(texts) if views[0] != "encoder" else None
        self.encoder_: str | None = pinned(self.encoder) if views[0] != "ngram" else None
        grams: csr_array | None = self.grams_(texts) if self.grams_ else None
        if not self.encoder_:
            return ridge.Inputs(grams, None)
        embeddings = embedder(self.encoder_)(texts) if embeddings is None else embeddings
        self.centre_ = embeddings.mean(axis=0, dtype=np.float32)
        vectors = self._unit(embeddings)
        self.landmarks_ = vectors[ridge.landmark_rows(len(texts))]
        return ridge.Inputs(grams, vectors)

    def _unit(self, embeddings: np.ndarray) -> np.ndarray:
        centred = np.ascontiguousarray(embeddings, np.float32) - self.centre_
        return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)


class Joint(Blend):
    """One regression in place of `auto`'s nine, for callers that fit many times."""

    views, targets = ("both",), ("root",)


class Ngram(Blend):
    views, targets = ("ngram",), ("root", "raw")

    def __init__(self, *, ordinal: bool = False, seed: int = 0) -> None:
        super().__init__(NO_ENCODER, ordinal, seed)


class Encoder(Blend):
    views, targets = ("encoder",), ("root", "raw")


def _target(name: str, raw: np.ndarray) -> np.ndarray:
    """Roots of shares give small minorities their due; the majority ignores them."""
    return {"raw": raw, "root": np.sqrt(raw), "majority": shares(raw == raw.max(axis=1, keepdims=True))}[name]


def _components(target: np.ndarray, weights: np.ndarray, ordinal: bool) -> np.ndarray:
    """The target along axes that each take one penalty well: cosines on a scale, otherwise principal components."""
    centred = target - np.average(target, axis=0, weights=weights)
    axes = smooth_basis(target.shape[1]).T if ordinal else np.linalg.eigh((centred.T * weights) @ centred)[1][:, ::-1]
    kept = MOST_COMPONENTS if len(target) > ridge.MOST_EXACT_ROWS else None
    return centred @ axes[:, :kept] / (np.sqrt(centred.var(axis=0).sum()) + 1e-9)


def _side_by_side(weights: Sequence[np.ndarray | None]) -> np.ndarray:
    """The views' weights as one matrix, with zeros for a view that lacks this part."""
    shape = next((each.shape for each in weights if each is not None), (0, 0))
    return np.hstack([np.zeros(shape, np.float32) if each is None else each for each in weights])


def _blends(views: Sequence[str], targets: Sequence[str], width: int) -> dict[str, np.ndarray]:
    """The candidates, each marking its outputs: all of them, each view alone, and each target alone."""
    view, target = np.repeat(views, len(targets) * width), np.tile(np.repeat(targets, width), len(views))
    choices = [(views, targets), *(((each,), targets) for each in views), *((views, (each,)) for each in targets)]
    return {f"{'+'.join(v)} on {'+'.join(t)}": np.isin(view, v) & np.isin(target, t) for v, t in choices}
