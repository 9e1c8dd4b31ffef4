"""The conjugate pieces that several worker models are made of."""

import numpy as np

from pipeline.vector_math import gamma_functions
from pipeline.workers.ballots import Ballots

DIAGONAL_PRIOR = 4.0
MOST_ERROR_PRIOR = 9.0  # summed over the wrong labels, so that many labels do not drown the diagonal
STRENGTHS = 2.0 ** np.arange(1, 10)  # in votes


def confusion_prior(labels: int) -> np.ndarray:
    """(true, voted) prior counts: workers are taken to beat chance."""
    return np.where(np.eye(labels), DIAGONAL_PRIOR, min(1, MOST_ERROR_PRIOR / (labels - 1)))


def gammas(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    digammas, log_gammas = gamma_functions(np.ravel(values))
    return digammas.reshape(np.shape(values)), log_gammas.reshape(np.shape(values))


def dirichlet(counts: np.ndarray, prior: np.ndarray | float) -> tuple[np.ndarray, float]:
    """E[log p] under Dirichlet(prior + counts) along the last axis, and the summed KL from the prior."""
    prior = np.broadcast_to(prior, counts.shape)
    posterior = counts + prior
    (digammas, log_gammas), (total_digammas, total_log_gammas) = gammas(posterior), gammas(posterior.sum(axis=-1))
    expected = digammas - total_digammas[..., None]
    log_norms = total_log_gammas.sum() - log_gammas.sum() - gammas(prior.sum(axis=-1))[1].sum() + gammas(prior)[1].sum()
    return expected, float(log_norms + (counts * expected).sum())


class LabelPrior:
    """How common each true label is, and each subtype within it. `tilt` multiplies that for each item and label."""

    def __init__(self, labels: int, prior: np.ndarray | float = 1.0, tilt: np.ndarray | None = None) -> None:
        self.labels, self.prior = labels, prior
        self.log_tilt = np.zeros((1, labels)) if tilt is None else np.log(tilt)

    @classmethod
    def anchored(cls, ballots: Ballots) -> "LabelPrior":
        """Held near the vote shares, so that a rare label cannot drift into standing for a kind of item."""
        return cls(ballots.labels, 1 + ballots.vote_shares()[ballots.voted].sum(axis=0), ballots.tilt)

    def update(self, expected: np.ndarray) -> tuple[np.ndarray, float]:
        counts = np.einsum("is->s", expected).reshape(self.labels, -1)
        self.log_labels, label_cost = dirichlet(counts.sum(axis=1), self.prior)
        log_subtypes, subtype_cost = dirichlet(counts, 0.1) if counts.shape[1] > 1 else (np.zeros_like(counts), 0.0)
        logs = ((self.log_labels + self.log_tilt)[:, :, None] + log_subtypes).reshape(len(self.log_tilt), -1)
        return logs, label_cost + subtype_cost


class OwnMatrices:
    """A confusion matrix per worker. `prior` is (pairs, states), and `prior_totals` sums it over every label."""

    def __init__(self, ballots: Ballots, prior: np.ndarray, prior_totals: np.ndarray) -> None:
        self.ballots, self.prior = ballots, prior
        self.prior_totals = np.broadcast_to(prior_totals, (ballots.workers, prior.shape[1]))
        self._prior_norm = gammas(prior)[1].sum() - gammas(self.prior_totals)[1].sum()

    @classmethod
    def alike(cls, ballots: Ballots) -> "OwnMatrices":
        prior = confusion_prior(ballots.labels)
        return cls(ballots, prior.T[ballots.pair_label], prior.sum(axis=1))

    @classmethod
    def around(cls, ballots: Ballots, centre: np.ndarray, counts: np.ndarray) -> "OwnMatrices":
        """Held to `centre` as firmly as gives these counts the most evidence. Both are (pairs, labels)."""
        totals = ballots.per_worker(counts)
        evidence = [
            (gammas(strength * centre + counts)[1] - gammas(strength * centre)[1]).sum()
            - (gammas(strength + totals)[1] - gammas(np.array([strength]))[1]).sum()
            for strength in STRENGTHS
        ]
        strength = STRENGTHS[np.argmax(evidence)]
        return cls(ballots, strength * centre, np.array(strength))

    def update(self, expected: np.ndarray) -> tuple[np.ndarray, float]:
        table, log_gammas = gammas(self.prior + expected)
        total_digammas, total_log_gammas = gammas(self.prior_totals + self.ballots.per_worker(expected))
        table -= total_digammas[self.ballots.pair_worker]
        return table, float(total_log_gammas.sum() - log_gammas.sum() + self._prior_norm + np.vdot(expected, table))
