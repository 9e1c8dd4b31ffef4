"""The share of items on which no answer would get two thirds of the population.

A few votes cannot tell a share of 60% from one of 70%, so quite different populations fit them alike. The range spans
all that fit nearly as well as the best (a profile likelihood). They are found by adding ever more made-up items that
are known to be unclear, or clear, until the real ones object.
"""

import numpy as np
from scipy.special import betainc, chdtri

from pipeline.evaluation.agreement import Figure, proportion
from pipeline.evaluation.bootstrap import LEVEL
from pipeline.evaluation.population import Population, fitted_weights, patterns
from pipeline.runtime import one_blas_thread

CLEAR_SHARE = 2 / 3
FEWEST_PEOPLE = 4  # on some item; three votes that split two to one fall on the very line
WIDEST_RANGE = 0.5  # a wider one says nothing that is worth a figure
PULLS = 10  # numbers of made-up items that are tried in each direction
LEAST_PART = 0.02  # of a component; a smaller one is a sliver along the line, which no real population is


@one_blas_thread
def unclear_share(counts: np.ndarray, seed: int = 0) -> Figure:
    """NaN where the votes cannot tell; a range that is too wide for a figure is still given."""
    if counts.sum(axis=1).max() < FEWEST_PEOPLE:
        return Figure()
    population = Population(patterns(counts, seed), seed=seed)
    times = population.sample.times
    likelihoods, weights, is_unclear = _parts(population)
    share = (weights := fitted_weights(likelihoods, times, weights)) @ is_unclear
    sampling = proportion(share, times.sum())
    lo = min(1 - _most(likelihoods, times, weights, ~is_unclear), sampling.lo)
    hi = max(_most(likelihoods, times, weights, is_unclear), sampling.hi)
    # Whole points, outwards: the model is no finer than that.
    lo, hi = np.floor(100 * max(lo, 0)) / 100, np.ceil(100 * min(hi, 1)) / 100
    return Figure(np.clip(share, lo, hi) if hi - lo <= WIDEST_RANGE else np.nan, lo, hi)


def _parts(population: Population) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each component cut into its unclear and its clear part: their likelihoods, weights, and which are unclear."""
    rows, _, likelihoods = population.sample
    before, after = _chance_of_clear(population.priors), np.full(likelihoods.shape, 0.5)
    for component, prior in enumerate(population.priors):
        possible = likelihoods[:, component] > 1e-9
        after[possible, component] = _chance_of_clear(rows[possible] + prior)
    sizes = np.r_[1 - before, before]
    kept = sizes > LEAST_PART
    parts = np.hstack([likelihoods * (1 - after), likelihoods * after])[:, kept] / sizes[kept] + 1e-100
    return parts, (np.tile(population.weights, 2) * sizes)[kept], np.flatnonzero(kept) < len(before)


def _chance_of_clear(dirichlets: np.ndarray) -> np.ndarray:
    """Two answers cannot both be clear, so their chances add."""
    rest = dirichlets.sum(axis=1, keepdims=True) - dirichlets + 1e-300
    return np.minimum(betainc(rest, dirichlets, 1 - CLEAR_SHARE).sum(axis=1), 1)


def _most(likelihoods: np.ndarray, times: np.ndarray, start: np.ndarray, kind: np.ndarray) -> float:
    """The most weight that the parts of a kind can have before the fit is worse than chance explains."""
    if not kind.any():
        return 0
    made_up = np.r_[0, np.geomspace(1, 10 * times.sum(), PULLS)]
    all_times = np.column_stack([np.tile(times, (len(made_up), 1)), made_up])
    weights = fitted_weights(np.vstack([likelihoods, kind]), all_times, start)
    fits = np.log(weights @ likelihoods.T) @ times
    losses = np.maximum.accumulate(np.sqrt(2 * np.maximum(fits[0] - fits, 0)))
    return float(np.interp(np.sqrt(chdtri(1, 1 - LEVEL)), losses, weights @ kind))
