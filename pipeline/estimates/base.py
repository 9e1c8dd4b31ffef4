"""What every estimate beyond the paper's is given, and does."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pipeline.catalogue import DEFAULT_ENCODER, NO_ENCODER
from pipeline.corpus import votes_on
from pipeline.counts import checked_counts
from pipeline.estimator import Estimator


class Context(NamedTuple):
    """What is known of the items beside their counts. Each part is used where it is present."""

    ordinal: bool = False
    votes: pd.DataFrame | None = None  # `item` (the row), `annotator`, `label`, `count`
    texts: np.ndarray | None = None  # blank where an item has none
    embeddings: np.ndarray | None = None
    encoder: str = DEFAULT_ENCODER
    predicted: np.ndarray | None = None  # the posterior's `predicted_` for these very counts, if already known

    @classmethod
    def of(
        cls, ordinal: bool, votes: pd.DataFrame, texts: pd.Series, embeddings: np.ndarray | None, encoder: str
    ) -> "Context":
        has_ids, has_text = (votes["annotator"] >= 0).any(), (texts != "").any()
        return cls(
            ordinal, votes if has_ids else None, texts.to_numpy(object) if has_text else None, embeddings, encoder
        )

    def rows(self, chosen: np.ndarray) -> "Context":
        return self._replace(
            predicted=None,
            votes=None if self.votes is None else votes_on(self.votes, chosen),
            texts=None if self.texts is None else self.texts[chosen],
            embeddings=None if self.embeddings is None else self.embeddings[chosen],
        )

    def embedded(self) -> "Context":
        """With embeddings, if there is text and an encoder."""
        if self.texts is None or self.embeddings is not None or self.encoder == NO_ENCODER:
            return self
        from pipeline.predictors.embedding import embedder
        from pipeline.predictors.hub import pinned

        encoder, (index, distinct) = pinned(self.encoder), pd.factorize(self.texts)
        return self._replace(encoder=encoder, embeddings=embedder(encoder)(list(distinct))[index])


NO_CONTEXT = Context()


class Estimate(Estimator, ABC):
    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    @abstractmethod
    def fit(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> Self: ...

    @abstractmethod
    def transform(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> np.ndarray:
        """Distributions for any items, with no probability zero."""

    def fit_transform(self, counts: Any, context: Context = NO_CONTEXT) -> np.ndarray:
        counts = checked_counts(counts)
        return self.fit(counts, context).transform(counts, context)

    def interval(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The 90% credible intervals of the fitted items' probabilities, if this estimate has any.

        They are NaN where no item has a second vote.
        """
        return None
