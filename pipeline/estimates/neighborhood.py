"""`neighborhood`: the mean of the items within a KL radius (Weerasooriya, Liu and Homan 2020)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import xlogy

from pipeline.counts import distinct_rows, mean_distribution, shares
from pipeline.estimates.base import NO_CONTEXT, Context, Estimate
from pipeline.estimates.tuning import tuning_trial
from pipeline.evaluation.metrics import log_loss
from pipeline.runtime import parallel_map

RADII = (0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1.0, 1.5, 2.5)
MOST_NEIGHBOURS = 3000
CHUNK_ROWS = 1000


class Neighborhood(Estimate):
    """`radius_` is the one that best predicts held-out votes."""

    def fit(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> Self:
        trial = tuning_trial(counts, context._replace(texts=None, embeddings=None), self.seed, MOST_NEIGHBOURS)
        self.radius_, scored = RADII[len(RADII) // 2], trial.scored
        if scored.any():
            estimates = self._remember(trial.shown)._pool(trial.shown[scored], RADII)
            self.radius_ = RADII[log_loss(shares(trial.hidden[scored]), estimates).sum(axis=1).argmin()]
        return self._remember(counts)

    def transform(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> np.ndarray:
        return self._pool(counts, [self.radius_])[0]

    def _remember(self, counts: np.ndarray) -> Self:
        counts = counts[counts.any(axis=1)]
        self.average_ = mean_distribution(counts)
        self.rows_, self.weights_, _ = distinct_rows(counts)
        if len(self.rows_) > MOST_NEIGHBOURS:
            drawn = np.random.default_rng(self.seed).multinomial(MOST_NEIGHBOURS, shares(self.weights_))
            self.rows_, self.weights_ = self.rows_[drawn > 0], drawn[drawn > 0].astype(float)
        return self

    def _pool(self, counts: np.ndarray, radii: Sequence[float]) -> np.ndarray:
        """(radii, items, labels). One vote, spread like the average, keeps every divergence finite."""
        rows, _, index = distinct_rows(counts)
        neighbours = shares(self.rows_ + self.average_)
        log_neighbours, weighted = np.log(neighbours).T, shares(self.rows_) * self.weights_[:, None]

        def pool(start: int) -> np.ndarray:
            own = shares(rows[start : start + CHUNK_ROWS] + self.average_)
            divergence = xlogy(own, own).sum(axis=1, keepdims=True) - own @ log_neighbours
            return np.array([shares((divergence <= radius) @ weighted + own) for radius in radii])

        return np.concatenate(parallel_map(pool, range(0, len(rows), CHUNK_ROWS)), axis=1)[:, index]
