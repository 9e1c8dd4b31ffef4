"""`posterior`: an item's own votes, combined with other items' votes, its text, who voted and the labels' order."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from pipeline.counts import checked_counts, distinct_rows, mean_distribution
from pipeline.errors import NotApplicable
from pipeline.estimates.base import NO_CONTEXT, Context, Estimate
from pipeline.estimates.belief import Belief
from pipeline.estimates.mixture import DirichletMixture
from pipeline.estimates.spread import allowing_for_doubt
from pipeline.estimates.voters import corrected
from pipeline.runtime import one_blas_thread, parallel_map

FEWEST_TEXTS = 30
NORMAL_WIDTH = 3.29  # of a 90% interval, in standard deviations
MOST_DRAWN_CELLS = 1e8
CHUNK_CELLS = 20_000  # items x labels


class Posterior(Estimate):
    """`predicted_` is what the text alone says of each fitted item, learned without its votes; None without text."""

    @one_blas_thread
    def fit(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> Self:
        self.counts_ = counts
        self._correction: tuple[np.ndarray, np.ndarray] | None = None
        self.average_ = mean_distribution(counts[counts.any(axis=1)])
        self.predictor_: Any = None
        self.predicted_ = self.fit_text(counts, context) if context.predicted is None else context.predicted
        self.prior_ = DirichletMixture(context.ordinal, self.seed).fit(counts, self.predicted_)
        return self

    def transform(self, counts: np.ndarray, context: Context = NO_CONTEXT) -> np.ndarray:
        return self.summarise(Belief.mean, counts, self._from_text(context))

    @one_blas_thread
    def fit_transform(self, counts: Any, context: Context = NO_CONTEXT) -> np.ndarray:
        counts = checked_counts(counts)
        predicted = self.fit(counts, context).predicted_
        mean = self.summarise(Belief.mean, counts, predicted)
        if context.votes is None:
            return mean

        def estimate(other_counts: np.ndarray, items: np.ndarray) -> np.ndarray:
            return self.summarise(Belief.mean, other_counts, None if predicted is None else predicted[items])

        shifted = corrected(mean, counts, context.votes, estimate, self.seed)
        self._correction = mean, shifted
        return shifted

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """From draws: a mixture's quantiles have no closed form, and a Beta with its moments is too wide."""
        rows = len(self.counts_ if self.predicted_ is not None else distinct_rows(self.counts_)[0])
        times = 20 * int(np.clip(MOST_DRAWN_CELLS / (20 * rows * self.counts_.shape[1]), 2, 25)) - 1
        summary = partial(Belief.interval, seed=self.seed, times=times)
        ends = self.summarise(summary, self.counts_, self.predicted_, CHUNK_CELLS // 10)
        if self._correction is not None:
            # The intervals move with the correction for who voted, and lose the variance that it explains.
            plain, shifted = self._correction
            explained = ((shifted - plain) ** 2).sum() / ((np.diff(ends, axis=1) / NORMAL_WIDTH) ** 2).sum()
            spread = (logit(ends) - _logit(plain)) * np.sqrt(max(1 - explained, 0.25))
            ends = expit(_logit(shifted) + spread)
        return allowing_for_doubt(ends[:, 0], ends[:, 1], self.counts_)

    def summarise(
        self,
        summary: Callable[[Belief], np.ndarray],
        counts: np.ndarray,
        predicted: np.ndarray | None,
        cells: int = CHUNK_CELLS,
    ) -> np.ndarray:
        """A summary of each item's belief, computed in slices and, without text, once per distinct row."""
        index: np.ndarray | slice = slice(None)
        if predicted is None:
            counts, _, index = distinct_rows(counts)
        step = max(1, cells // counts.shape[1])

        def summarise_slice(start: int) -> np.ndarray:
            rows = slice(start, start + step)
            return summary(self.prior_.belief(counts[rows], None if predicted is None else predicted[rows]))

        return np.concatenate(parallel_map(summarise_slice, range(0, len(counts), step)))[index]

    def fit_text(self, counts: np.ndarray, context: Context) -> np.ndarray | None:
        self.average_ = mean_distribution(counts[counts.any(axis=1)])
        if context.texts is None or (trained := counts.any(axis=1) & (context.texts != "")).sum() < FEWEST_TEXTS:
            return None
        from pipeline.predictors.base import Extras
        from pipeline.predictors.blend import Joint

        context = context.embedded()._replace(votes=None)
        known, predictor = context.rows(np.flatnonzero(trained)), Joint(context.encoder, context.ordinal, self.seed)
        try:
            self.predictor_ = predictor.fit(list(known.texts), counts[trained], Extras(embeddings=known.embeddings))  # type: ignore[arg-type]
        except NotApplicable:
            return None
        predicted = np.empty(counts.shape)
        predicted[trained], predicted[~trained] = (
            predictor.held_out_,
            self._from_text(context.rows(np.flatnonzero(~trained))),
        )
        return predicted

    def _from_text(self, context: Context) -> np.ndarray | None:
        if self.predictor_ is None or context.texts is None:
            return None
        predicted = self.predictor_.predict_proba(list(context.texts), context.embeddings)
        return np.where((context.texts == "")[:, None], self.average_, predicted)


def _logit(mean: np.ndarray) -> np.ndarray:
    return logit(np.clip(mean, 1e-15, 1 - 1e-15))[:, None]
