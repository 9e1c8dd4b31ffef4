"""A prior over items' distributions, learned from all items' votes: an average of Dirichlet mixtures.

Unlike the paper's clusters, a component is a spread of distributions, so an item's own votes still move it.
Where there is a prediction from the item's text, it shifts both the components' weights and their centres.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from pipeline.counts import distinct_rows, mean_distribution, shares, softmax
from pipeline.estimates.belief import Belief
from pipeline.runtime import parallel_map
from pipeline.vector_math import gamma_functions

SIZES = (1.0, 1.5, 2.0, 2.5, 3.0, 4.0)  # components per label, for each mixture in the average
MOST_COMPONENTS = 120
MOST_CELLS = 3e5  # voted labels x components, per step
MOST_STEPS = 60
# A few votes per item fit tight components as well as loose ones. Tight ones would claim to know more than the votes
# show: intervals come out too narrow, and the plan chases gains that are not there.
TYPICAL_CONCENTRATION = 4.0
CONCENTRATION_PULL = 0.6
SHAPE_PULL = 0.2
SMOOTHNESS = 0.3
GATE_PULL = 3.0


class Rows:
    """Counts as sparse cells, and what the text says as centred log probabilities (zeros without text)."""

    def __init__(self, counts: np.ndarray, text: np.ndarray | None) -> None:
        self.counts, self.text = counts, text
        self.row, self.label = np.nonzero(counts)
        self.votes, self.totals = counts[self.row, self.label][:, None], counts.sum(axis=1, keepdims=True)
        cells = np.arange(len(self.row))
        self.by_row = csr_array((np.ones(len(cells)), (self.row, cells)), (len(counts), len(cells)))
        self.by_label = csr_array((np.ones(len(cells)), (self.label, cells)), (counts.shape[1], len(cells)))


class Parameters(NamedTuple):
    log_priors: np.ndarray  # (components, labels)
    bias: np.ndarray  # (components,)
    gate: np.ndarray  # (labels, components): a free map from the text to the components' logits
    trust: np.ndarray  # how far the text favours components that agree with it, and how far it moves their centres

    def flat(self) -> np.ndarray:
        return np.concatenate([part.ravel() for part in self])

    def like(self, flat: np.ndarray) -> "Parameters":
        parts = np.split(flat, np.cumsum([part.size for part in self])[:-1])
        return Parameters(*(values.reshape(part.shape) for values, part in zip(parts, self)))


def _rising(start: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log Gamma(start + steps) - log Gamma(start), and its derivative."""
    low, high = gamma_functions(start.ravel()), gamma_functions((start + steps).ravel())
    return (high[1] - low[1]).reshape(start.shape), (high[0] - low[0]).reshape(start.shape)


class _Forward:
    """One mixture's view of the rows."""

    def __init__(self, parameters: Parameters, rows: Rows, text: np.ndarray) -> None:
        self.priors = np.exp(parameters.log_priors)
        self.centres = shares(self.priors)
        self.tilt = np.exp(text * parameters.trust[1])
        self.chances = softmax(parameters.bias + text @ (parameters.gate + parameters.trust[0] * self.centres.T))
        self.cells = self.priors.T[rows.label] * self.tilt[rows.row, rows.label][:, None]
        cell_terms, self.cell_slopes = _rising(self.cells, rows.votes)
        total_terms, self.total_slopes = _rising(self.tilt @ self.priors.T, rows.totals)
        joint = rows.by_row @ cell_terms - total_terms
        top = joint.max(axis=1, keepdims=True)
        joint = np.exp(joint - top) * self.chances + 1e-300
        evidence = joint.sum(axis=1, keepdims=True)
        self.weights, self.log_evidence = joint / evidence, (np.log(evidence) + top)[:, 0]


class DirichletMixture:
    def __init__(self, ordinal: bool = False, seed: int = 0) -> None:
        self.ordinal = ordinal
        self.seed = seed

    def fit(self, counts: np.ndarray, predicted: np.ndarray | None = None) -> Self:
        """`predicted` is each item's distribution as predicted from its text, without its own votes."""
        voted = counts.any(axis=1)
        self.average_ = mean_distribution(counts[voted])
        labels = counts.shape[1]
        if predicted is None:
            rows, weights, _ = distinct_rows(counts[voted])
        else:
            rows, weights, predicted = counts[voted], np.ones(voted.sum()), predicted[voted]
        sizes = [int(min(size * max(labels, 3), MOST_COMPONENTS, max(weights.sum() / 5, 1))) for size in SIZES]

        def fit_one(index: int) -> Parameters:
            rng = np.random.default_rng([self.seed, index])
            kept, times = np.arange(len(rows)), weights
            if len(rows) > (most := max(1000, int(MOST_CELLS * len(rows) / np.count_nonzero(rows) / sizes[index]))):
                drawn = rng.multivariate_hypergeometric(weights.astype(np.int64), most)
                kept, times = np.flatnonzero(drawn), drawn[drawn > 0].astype(float)
            sample = Rows(rows[kept], None if predicted is None else self._text(predicted[kept]))
            return self._optimise(self._start(sample, times, sizes[index], rng), sample, times)

        self.mixtures_ = parallel_map(fit_one, range(len(sizes))[::-1])
        return self

    def belief(self, counts: np.ndarray, predicted: np.ndarray | None = None) -> Belief:
        rows = Rows(counts, None)
        text = np.zeros(counts.shape) if predicted is None else self._text(predicted)
        # One tilt for all mixtures keeps the belief compact; they differ little in it.
        trust = np.mean([each.trust[1] for each in self.mixtures_])
        views = [_Forward(each._replace(trust=np.array([each.trust[0], trust])), rows, text) for each in self.mixtures_]
        weights = np.hstack([view.weights for view in views]) / len(views)
        return Belief(weights, np.vstack([view.priors for view in views]), views[0].tilt, counts)

    def _text(self, predicted: np.ndarray) -> np.ndarray:
        return np.log(predicted + 1e-4) - np.log(self.average_ + 1e-4)

    def _start(self, rows: Rows, weights: np.ndarray, size: int, rng: np.random.Generator) -> Parameters:
        """Centres at rows that lie far from each other, as in k-means++."""
        points = shares(rows.counts + self.average_ + rng.uniform(0, 0.1, rows.counts.shape))
        roots, nearest, chosen = np.sqrt(points), np.ones(len(points)), []
        for _ in range(size):
            chosen.append(rng.choice(len(points), p=shares(weights * nearest + 1e-12)))
            nearest = np.minimum(nearest, ((roots - roots[chosen[-1]]) ** 2).sum(axis=1))
        log_priors = np.log(points[chosen] * TYPICAL_CONCENTRATION / 2)
        return Parameters(log_priors, np.zeros(size), np.zeros(log_priors.shape[::-1]), np.array([0.5, 0.2]))

    def _optimise(self, start: Parameters, rows: Rows, weights: np.ndarray) -> Parameters:
        text = np.zeros(rows.counts.shape) if rows.text is None else rows.text
        size, labels = start.log_priors.shape
        bends = np.diff(np.eye(labels), 2, axis=0)
        shape_pull = SHAPE_PULL * (np.eye(labels) - 1 / labels) + self.ordinal * SMOOTHNESS * bends.T @ bends
        typical = np.log(self.average_)
        # Parameters that all rows share curve the loss far more than one component's do.
        scale = Parameters(*(np.full(part.shape, step) for part, step in zip(start, (1, 0.7, 0.4, 0.1)))).flat()

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            now = start.like(np.clip(flat * scale, -15, 15))
            view = _Forward(now, rows, text)
            shared = view.weights * weights[:, None]
            cell_pull, total_pull = shared[rows.row] * view.cell_slopes * view.cells, shared * view.total_slopes
            surprise = shared - view.chances * weights[:, None]
            gate = text.T @ surprise
            agreement = (gate.T * view.centres).sum(axis=1, keepdims=True)
            log_priors = (rows.by_label @ cell_pull).T - (total_pull.T @ view.tilt) * view.priors
            log_priors += now.trust[0] * view.centres * (gate.T - agreement)
            moved = (
                cell_pull.sum(axis=1) @ text[rows.row, rows.label]
                - ((total_pull @ view.priors) * view.tilt * text).sum()
            )

            odd_shape = (now.log_priors - typical) @ shape_pull
            odd_size = np.log(view.priors.sum(axis=1, keepdims=True) / TYPICAL_CONCENTRATION)
            penalty = (odd_shape * (now.log_priors - typical)).sum() + CONCENTRATION_PULL * (odd_size**2).sum()
            penalty += GATE_PULL * (now.gate**2).sum() + 0.3 * (now.bias**2).sum() + (now.trust**2).sum()
            slope = Parameters(
                odd_shape + CONCENTRATION_PULL * odd_size * view.centres - log_priors,
                0.3 * now.bias - surprise.sum(axis=0),
                GATE_PULL * now.gate - gate,
                now.trust - [agreement.sum(), moved],
            )
            per_component = size / weights.sum()
            return (penalty / 2 - weights @ view.log_evidence) * per_component, slope.flat() * scale * per_component

        options = {"maxiter": MOST_STEPS, "ftol": 0, "gtol": 1e-3}
        found = minimize(loss, start.flat() / scale, jac=True, method="L-BFGS-B", options=options).x
        return start.like(np.clip(found * scale, -15, 15))
