"""What is believed about each item's true distribution: a mixture of Dirichlets."""

from typing import NamedTuple

import numpy as np

from pipeline.counts import shares

CREDIBLE_LEVEL = 0.9


class Belief(NamedTuple):
    """Component k of item i is Dirichlet(priors[k] * tilt[i] + counts[i]), with probability weights[i, k]."""

    weights: np.ndarray  # (items, components)
    priors: np.ndarray  # (components, labels)
    tilt: np.ndarray  # (items, labels)
    counts: np.ndarray  # (items, labels)

    def _totals(self) -> np.ndarray:
        return self.tilt @ self.priors.T + self.counts.sum(axis=1, keepdims=True)

    def mean(self) -> np.ndarray:
        scaled = self.weights / self._totals()
        return self.tilt * (scaled @ self.priors) + self.counts * scaled.sum(axis=1, keepdims=True)

    def variance(self) -> np.ndarray:
        totals = self._totals()
        scaled = self.weights / (totals * (totals + 1))
        # The mean of a * (a + 1) / (total * (total + 1)), where a = priors * tilt + counts.
        squares = self.tilt**2 * (scaled @ self.priors**2) + self.tilt * (2 * self.counts + 1) * (scaled @ self.priors)
        squares += self.counts * (self.counts + 1) * scaled.sum(axis=1, keepdims=True)
        return np.maximum(squares - self.mean() ** 2, 0)

    def draws(self, rng: np.random.Generator, times: int) -> np.ndarray:
        """(items, times, labels) plausible true distributions. Each component gets its share of the draws."""
        items = len(self.weights)
        bounds = np.minimum(np.cumsum(self.weights, axis=1) * times + rng.random((items, 1)), times).astype(int)
        bounds[:, -1] = times
        component = np.repeat(np.tile(np.arange(len(self.priors)), items), np.diff(bounds, prepend=0).ravel())
        parameters = self.priors[component.reshape(items, times)] * self.tilt[:, None] + self.counts[:, None]
        return shares(rng.standard_gamma(parameters) + 1e-300)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self.draws(rng, 1)[:, 0]

    def interval(self, seed: int, times: int) -> np.ndarray:
        """(items, 2, labels): the ends of each probability's central credible interval."""
        draws = np.sort(self.draws(np.random.default_rng(seed), times).transpose(0, 2, 1), axis=2)
        tail = round((times + 1) * (1 - CREDIBLE_LEVEL) / 2)
        return draws[:, :, [tail - 1, -tail]].transpose(0, 2, 1)
