"""What every predictor does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pipeline.copies import copy_groups, shuffled
from pipeline.errors import NotApplicable
from pipeline.estimator import Estimator


class Extras(NamedTuple):
    """What a caller may know about the training rows beyond text and counts. A predictor takes what it can use."""

    dev: np.ndarray | None = None  # marks the rows to stop early on
    embeddings: np.ndarray | None = None  # already computed, by the predictor's encoder
    votes: pd.DataFrame | None = None  # who cast which vote, with `item` as the row

    def dev_rows(self, texts: Sequence[str], seed: int, every: int = 5) -> np.ndarray:
        """Marks the rows to stop early on: the given ones, or else one in `every`. None has a copy among the rest."""
        groups = copy_groups(texts)
        if self.dev is not None and (dev := ~np.isin(groups, groups[~self.dev])).any():
            return dev
        if not groups.any():
            raise NotApplicable("all the texts are copies of one, so none can be held out; check the text column")
        return shuffled(groups, seed) % every == 1


NO_EXTRAS = Extras()


class Predictor(Estimator, ABC):
    """`held_out_`, where a predictor sets it, predicts each training row without its votes or its near copies'.

    It is NaN for a row that was never held out.
    """

    held_out_: np.ndarray | None = None

    @abstractmethod
    def fit(self, texts: Sequence[str], counts: np.ndarray, extras: Extras = NO_EXTRAS) -> Self:
        """`counts` is (texts, labels): votes, or distributions."""

    @abstractmethod
    def predict_proba(self, texts: Sequence[str], embeddings: np.ndarray | None = None) -> np.ndarray:
        """(texts, labels); no probability is zero."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write into an existing folder, with no pickle."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        return self.predict_proba(texts).argmax(axis=1)
