"""The noise floor: what a perfect estimate would still score against a finite number of votes.

The real votes are scored against draws from the posterior, so it holds however their number was decided.
"""

import numpy as np

from pipeline.counts import shares
from pipeline.estimates.mixture import DirichletMixture
from pipeline.evaluation.metrics import kl

CELLS = 40_000


def plausible_truths(counts: np.ndarray, scored: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows drawn from the `scored` ones, and for each a true distribution that could have given its votes."""
    rng = np.random.default_rng(seed)
    draws = max(CELLS // counts.shape[1], 500)
    rows = scored[rng.permutation(np.arange(max(draws, len(scored))) % len(scored))[:draws]]
    return rows, DirichletMixture(seed=seed).fit(counts).belief(counts[rows]).draw(rng)


def noise_floor(counts: np.ndarray, tested: np.ndarray, seed: int) -> float:
    """The mean KL from the tested items' vote shares to their true distributions."""
    rows, truth = plausible_truths(counts, np.flatnonzero(tested), seed)
    return float(kl(shares(counts[rows]), truth).mean())
