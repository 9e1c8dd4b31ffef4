"""How the whole population would disagree on each item, from a model of all items' answers.

An item's distribution p comes from a mixture of Dirichlets. Every figure is a mean of products of p over the
posterior. A product of p's posterior means would count our doubt about p as the population's disagreement.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from pipeline.counts import distinct_rows, shares, softmax
from pipeline.estimates.mixture import DirichletMixture
from pipeline.estimates.shrinkage import Shrinkage
from pipeline.runtime import one_blas_thread

# The estimates' prior is pulled towards a typical spread, which helps each item but biases a mean over all of them.
# So each of its components also enters far looser and far tighter, and their weights are fitted afresh.
CONCENTRATIONS = (1 / 30, 1, 30)
DEPARTURE = 0.1  # the weight that all but the single Dirichlet start with
STEPS = 300
MOST_ANSWERS = 12  # that are told apart; with fewer, too many minor ones would merge
MOST_CELLS = 3_000_000  # rows x components in memory


class Sample(NamedTuple):
    """The items that the weights are fitted to: all, unless they are very many."""

    rows: np.ndarray  # (rows, answers), distinct
    times: np.ndarray  # (rows,)
    likelihoods: np.ndarray  # (rows, components), up to a factor per row


def patterns(counts: np.ndarray, seed: int) -> np.ndarray:
    """Each item's counts in a few columns at random, with its commonest answer alone in one.

    For figures that depend only on how the votes split. A model of very many answers learns their chance pairings.
    """
    if counts.shape[1] <= MOST_ANSWERS:
        return counts
    rng, (item, answer) = np.random.default_rng(seed), np.nonzero(counts)
    column = rng.integers(1, MOST_ANSWERS, len(item)) * (answer != counts.argmax(axis=1)[item])
    folded = np.bincount(item * MOST_ANSWERS + column, counts[item, answer], len(counts) * MOST_ANSWERS)
    return rng.permuted(folded.reshape(-1, MOST_ANSWERS), axis=1)


def fitted_weights(likelihoods: np.ndarray, times: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By EM from `weights`, for each row of `times`. One more item, spread as those are, rules none out."""
    spread = shares(weights)
    for _ in range(STEPS):
        weights = shares(weights * ((times / (weights @ likelihoods.T)) @ likelihoods) + spread)
    return weights


class Population:
    """Fitted to `counts`, which is (items, answers)."""

    @one_blas_thread
    def __init__(self, counts: np.ndarray, ordinal: bool = False, seed: int = 0) -> None:
        self.seed = seed
        self.rows, self.times, self.index = distinct_rows(counts)
        self.times *= self.rows.any(axis=1)
        fitted = DirichletMixture(ordinal, seed).fit(counts).belief(counts[:1]).priors
        self.priors = np.vstack([Shrinkage().fit(counts).prior_, *(fitted * factor for factor in CONCENTRATIONS)])
        self.step = MOST_CELLS // len(self.priors)
        self.sample = self._sample()
        # Few votes fit many mixtures alike. Starting from one Dirichlet, the fit departs only as far as they demand.
        start = np.r_[1, np.full(len(self.priors) - 1, DEPARTURE / len(self.priors))]
        self.weights = fitted_weights(self.sample.likelihoods, self.sample.times, start)

    @one_blas_thread
    def disagreement(self) -> np.ndarray:
        """(items,): the chance that two more people would differ, E[1 - sum p^2]."""
        alike = []
        for rows, _, weights in self._slices():
            own = (rows * (rows + 1)).sum(axis=1, keepdims=True) + (self.priors * (self.priors + 1)).sum(axis=1)
            alike.append((weights * (own + 2 * rows @ self.priors.T)).sum(axis=1))
        return np.maximum(1 - np.concatenate(alike), 0)[self.index]

    @one_blas_thread
    def coincidences(self, people: float) -> np.ndarray:
        """(answers, answers): how often each pair of answers would share an item, had `people` answered every item.

        The model supplies only the answers that are missing, so its faults cannot touch those that were given.
        """
        total = np.zeros((self.rows.shape[1],) * 2)
        for rows, times, weights in self._slices():
            given = rows.sum(axis=1, keepdims=True)
            missing = np.maximum(people - given, 0)
            per_pair = times[:, None] / ((given + missing) * (given + missing - 1))
            # Of a pair, both answers are given, or one is, or neither. E[p] and E[p p'] stand in for the rest.
            both, one = per_pair[:, 0], weights * (self.priors.sum(axis=1) + given + 1) * per_pair * missing
            neither = weights * per_pair * missing * (missing - 1)
            by_row, by_component = neither.sum(axis=1), neither.sum(axis=0)
            mixed = rows.T @ ((one + neither) @ self.priors)
            total += (rows.T * (both + 2 * one.sum(axis=1) + by_row)) @ rows + mixed + mixed.T
            total += (self.priors.T * by_component) @ self.priors
            total += np.diag(by_component @ self.priors + (by_row - both) @ rows)
        return total / self.times.sum()

    def simulated(self, items: int, people: int) -> np.ndarray:
        """Counts for new items like these."""
        rng = np.random.default_rng(self.seed)
        priors = self.priors[rng.choice(len(self.priors), items, p=self.weights)]
        # A gamma variate with a tiny shape underflows, so it is drawn as a logarithm.
        logs = np.log(rng.standard_gamma(priors + 1)) - rng.standard_exponential(priors.shape) / priors
        return rng.multinomial(people, softmax(logs)).astype(float)

    def _log_likelihoods(self, rows: np.ndarray) -> np.ndarray:
        """(rows, components), from one term for each distinct pair of an answer and its count."""
        row, answer = np.nonzero(rows)
        cells, cell = np.unique(rows[row, answer].astype(np.int64) * rows.shape[1] + answer, return_inverse=True)
        priors = self.priors.T[cells % rows.shape[1]]
        terms = gammaln(priors + cells[:, None] // rows.shape[1]) - gammaln(priors)
        people, size = np.unique(rows.sum(axis=1), return_inverse=True)
        totals = gammaln(self.priors.sum(axis=1) + people[:, None]) - gammaln(self.priors.sum(axis=1))
        return csr_array((np.ones(len(row)), (row, cell)), (len(rows), len(cells))) @ terms - totals[size]

    def _sample(self) -> Sample:
        times = self.times
        if len(times) > self.step:
            times = np.random.default_rng(self.seed).multivariate_hypergeometric(times.astype(np.int64), self.step)
        rows = self.rows[times > 0]
        return Sample(rows, times[times > 0], softmax(self._log_likelihoods(rows)) + 1e-100)

    def _slices(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Rows, how often each occurs, and each component's posterior over A(A + 1), where A is its total."""
        for start in range(0, len(self.rows), self.step):
            rows = self.rows[start : start + self.step]
            totals = self.priors.sum(axis=1) + rows.sum(axis=1, keepdims=True)
            posterior = softmax(self._log_likelihoods(rows) + np.log(self.weights))
            yield rows, self.times[start : start + self.step], posterior / (totals * (totals + 1))
