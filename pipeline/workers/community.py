"""`community`: each worker belongs to one community, and votes by its confusion matrix."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from pipeline.counts import shares, softmax
from pipeline.workers.ballots import Ballots
from pipeline.workers.base import WorkerModel
from pipeline.workers.core import Inference, infer
from pipeline.workers.sides import LabelPrior, confusion_prior, dirichlet

MOST_COMMUNITIES = 8
# With enough votes everyone differs a little. A further community must explain this much, in nats.
LEAST_GAIN_PER_VOTE, LEAST_GAIN = 0.004, 3.0


class Communities:
    """`members` is (workers, communities), and `matrices` is (communities, true, voted)."""

    def __init__(self, ballots: Ballots, members: np.ndarray) -> None:
        self.ballots, self.members = ballots, members
        labels = ballots.labels
        self._cells = (np.arange(labels) * labels + ballots.pair_label[:, None]).ravel()
        self._starts = np.searchsorted(ballots.pair_worker, np.arange(ballots.workers + 1)) * labels

    def update(self, expected: np.ndarray) -> tuple[np.ndarray, float]:
        ballots, labels = self.ballots, self.ballots.labels
        by_worker = csr_array((expected.ravel(), self._cells, self._starts), (ballots.workers, labels**2))
        counts = (by_worker.T @ self.members).T.reshape(-1, labels, labels)
        logs, matrix_cost = dirichlet(counts, confusion_prior(labels))
        log_sizes, size_cost = dirichlet(self.members.sum(axis=0), 1.0)
        self.matrices = shares(counts + confusion_prior(labels))
        self.members = softmax(by_worker @ logs.reshape(len(logs), -1).T + log_sizes)
        member_cost = (xlogy(self.members, self.members) - self.members * log_sizes).sum()
        return self.per_pair(logs), matrix_cost + size_cost + float(member_cost)

    def per_pair(self, matrices: np.ndarray) -> np.ndarray:
        """(pairs, true): each pair's column of the matrices, averaged over its worker's communities."""
        ballots, table = self.ballots, np.empty((len(self.ballots.pair_label), self.ballots.labels))
        for label, pairs in enumerate(ballots.pairs_of_label):
            table[pairs] = self.members[ballots.pair_worker[pairs]] @ matrices[:, :, label]
        return table


class Community(WorkerModel):
    """Parameters
    ----------
    communities : how many. By default they are added for as long as they explain the votes markedly better.

    Attributes
    ----------
    members_ : (workers, communities) probabilities, with the largest community first.
    matrices_ : (communities, true label, voted label).
    """

    def __init__(self, communities: int | None = None, restarts: int = 3, seed: int = 0, max_steps: int = 500) -> None:
        super().__init__(restarts, seed, max_steps)
        self.communities = communities

    def run(self, ballots: Ballots, start: np.ndarray, rng: np.random.Generator) -> Inference:
        members = rng.dirichlet(np.ones(self.communities or 1), ballots.workers)
        workers, counts = Communities(ballots, members), ballots.pair_counts(start)
        for _ in range(10):  # or the first step would see the same blur in every community
            workers.update(counts)
        return infer(ballots, workers, LabelPrior.anchored(ballots), start, self.max_steps)

    def fit(self, ballots: Ballots, texts: Sequence[str] | None = None) -> Self:
        return self.keep(self.best_run(ballots) if self.communities else self._search(ballots))

    def keep(self, inference: Inference) -> Self:
        assert isinstance(inference.workers, Communities)
        order = np.argsort(-inference.workers.members.sum(axis=0), kind="stable")
        self.members_, self.matrices_ = inference.workers.members[:, order], inference.workers.matrices[order]
        return super().keep(inference)

    def _search(self, ballots: Ballots) -> Inference:
        least_gain = max(LEAST_GAIN_PER_VOTE * ballots.weight.sum(), LEAST_GAIN)
        sizes, runs = range(1, min(MOST_COMMUNITIES, ballots.workers) + 1), []
        for size in sizes:
            runs.append(Community(size, self.restarts, self.seed, self.max_steps).best_run(ballots))
            best = int(np.argmax([run.bounds[-1] - index * least_gain for index, run in enumerate(runs)]))
            if len(runs) > best + 2:
                break
        return runs[best]
