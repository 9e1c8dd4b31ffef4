"""The estimator interface of the worker models, with seeds and restarts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from pipeline.counts import shares
from pipeline.estimator import Estimator
from pipeline.runtime import log, parallel_map
from pipeline.workers.ballots import Ballots
from pipeline.workers.core import Inference

MOST_WORK = 2e7  # votes x states, summed over restarts


def affordable_restarts(ballots: Ballots, most: int, subtypes: int = 1) -> int:
    return int(np.clip(MOST_WORK / (len(ballots.item) * ballots.labels * subtypes), 1, most))


class WorkerModel(Estimator, ABC):
    """Attributes
    ----------
    posterior_ : (items, labels) probabilities of each item's true label.
    bounds_ : the variational bound after each step of the best restart.
    converged_ : whether the bound had stopped rising.
    """

    def __init__(self, restarts: int = 3, seed: int = 0, max_steps: int = 500) -> None:
        self.restarts = restarts
        self.seed = seed
        self.max_steps = max_steps

    @abstractmethod
    def run(self, ballots: Ballots, start: np.ndarray, rng: np.random.Generator) -> Inference:
        """One restart, from an (items, labels) posterior."""

    def fit(self, ballots: Ballots, texts: Sequence[str] | None = None) -> Self:
        return self.keep(self.best_run(ballots))

    def best_run(self, ballots: Ballots) -> Inference:
        """The first restart begins at the vote shares, and the others near them. Large data gets fewer."""

        def restart(index: int) -> Inference:
            rng, start = np.random.default_rng([self.seed, index]), ballots.vote_shares()
            return self.run(ballots, shares(start * rng.gamma(4, size=start.shape)) if index else start, rng)

        restarts = affordable_restarts(ballots, self.restarts)
        return max(parallel_map(restart, range(restarts)), key=lambda run: run.bounds[-1])

    def keep(self, inference: Inference) -> Self:
        self.inference_, self.posterior_ = inference, inference.posterior
        self.bounds_, self.converged_ = inference.bounds, inference.converged
        if not self.converged_:
            log.warning(f"{type(self).__name__} had not converged after {self.max_steps} steps")
        return self
