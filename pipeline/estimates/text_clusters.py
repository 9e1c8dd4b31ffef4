"""`text-clusters`: k-means on text features and vote shares together (CrowdOpinion, Weerasooriya et al. 2023)."""

from itertools import product
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pipeline.counts import mean_distribution, shares
from pipeline.errors import NotApplicable
from pipeline.estimates.base import NO_CONTEXT, Context, Estimate
from pipeline.estimates.tuning import tuning_trial
from pipeline.evaluation.metrics import log_loss
from pipeline.pooling.kmeans import kmeans
from pipeline.predictors.ngrams import NgramFeatures
from pipeline.runtime import one_blas_thread, parallel_map

TEXT_WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)
CLUSTER_COUNTS = (4, 8, 16, 32)
DIMENSIONS = 20
MOST_ITEMS = 10_000


class TextClusters(Estimate):
    """`weight_`, the text's part in the distance, and `clusters_` are those that best predict held-out votes."""

    @one_blas_thread
    def fit(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> Self:
        if context.texts is None:
            raise NotApplicable("the items have no text")
        trial = tuning_trial(counts, context.embedded(), self.seed, MOST_ITEMS)
        self.grams_ = NgramFeatures.fit(list(context.texts[trial.items])) if trial.context.embeddings is None else None
        features, scored = self._features(trial.context), trial.scored
        if not features.shape[1] or not scored.any():
            raise NotApplicable("too few texts and votes to cluster")
        self.axes_ = randomized_svd(features, min(DIMENSIONS + 1, *features.shape), random_state=self.seed)[2][1:].T
        points = features @ self.axes_
        self.spread_ = np.sqrt(points.var(axis=0).sum()) + 1e-9

        def loss(setting: tuple[float, int]) -> float:
            estimate = self._assign(trial.shown, points, setting[0], *self._cluster(trial.shown, points, *setting))
            return log_loss(shares(trial.hidden[scored]), estimate[scored]).sum()

        settings = list(product(TEXT_WEIGHTS, CLUSTER_COUNTS))
        self.weight_, self.clusters_ = settings[np.argmin(parallel_map(loss, settings))]
        self.centres_, self.distributions_ = self._cluster(counts[trial.items], points, self.weight_, self.clusters_)
        return self

    def fit_transform(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> np.ndarray:
        return super().fit_transform(counts, context.embedded())

    @one_blas_thread
    def transform(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> np.ndarray:
        points = self._features(context.embedded()) @ self.axes_
        return self._assign(counts, points, self.weight_, self.centres_, self.distributions_)

    def _features(self, context: Context) -> np.ndarray:
        """Not centred: their first axis is the mean, and is dropped."""
        if context.texts is None:
            raise NotApplicable("the items have no text")
        return self.grams_(list(context.texts)) if self.grams_ else np.asarray(context.embeddings, np.float32)

    def _mixed(self, counts: np.ndarray, points: np.ndarray, weight: float) -> np.ndarray:
        return np.hstack([weight * points / self.spread_, (1 - weight) * 2 * shares(counts + 1e-9)])

    def _cluster(
        self, counts: np.ndarray, points: np.ndarray, weight: float, clusters: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's centre, and its members' mean distribution."""
        mixed, rng = self._mixed(counts, points, weight), np.random.default_rng(self.seed)
        member = kmeans(mixed, np.ones(len(mixed)), (1, min(clusters, len(mixed))), rng)[0]
        members = np.unique(member)[:, None] == member
        return shares(members) @ mixed, shares(members @ shares(counts) + mean_distribution(counts))

    def _assign(
        self, counts: np.ndarray, points: np.ndarray, weight: float, centres: np.ndarray, distributions: np.ndarray
    ) -> np.ndarray:
        nearness = self._mixed(counts, points, weight) @ centres.T - (centres**2).sum(axis=1) / 2
        return distributions[nearness.argmax(axis=1)]
