"""The predictor that ignores the text: the baseline for all others."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.counts import mean_distribution
from pipeline.predictors.base import NO_EXTRAS, Extras, Predictor
from pipeline.texts import checked_texts


class Constant(Predictor):
    def fit(self, texts: Sequence[str], counts: np.ndarray, extras: Extras = NO_EXTRAS) -> Self:
        self.distribution_ = mean_distribution(counts)
        return self

    def predict_proba(self, texts: Sequence[str], embeddings: np.ndarray | None = None) -> np.ndarray:
        return np.tile(self.distribution_, (len(checked_texts(texts)), 1))

    def save(self, folder: Path) -> None:
        np.save(folder / "distribution.npy", self.distribution_)

    @classmethod
    def load(cls, folder: Path) -> Self:
        predictor = cls()
        predictor.distribution_ = np.load(folder / "distribution.npy")
        return predictor
