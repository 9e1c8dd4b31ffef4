"""`auto`: the attention model, widened in three ways that count alike. It uses no gold to choose.

1. Some items are borderline.
2. A worker's own matrix departs from the model as far as the evidence allows.
3. Labels have subtypes, on which workers err together.

Workers who copy each other share a vote, an item's crew sets its prior, left-out votes set how sure the result is,
and words add their evidence where there is text.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from pipeline.counts import softmax
from pipeline.estimator import Estimator
from pipeline.runtime import log, one_blas_thread, parallel_map
from pipeline.workers.attention import BORDERLINE, CLEAR, expected_matrices, fit_attention
from pipeline.workers.ballots import Ballots
from pipeline.workers.base import affordable_restarts
from pipeline.workers.copying import without_copying
from pipeline.workers.core import Inference, infer
from pipeline.workers.crews import with_crews
from pipeline.workers.majority import Majority
from pipeline.workers.sharpness import sharpness
from pipeline.workers.sides import LabelPrior, OwnMatrices
from pipeline.workers.subtypes import SUBTYPES, with_subtypes
from pipeline.workers.words import WordModel


class Auto(Estimator):
    """Attributes
    ----------
    posterior_ : (items, labels) probabilities of each item's true label.
    converged_ : whether every part had stopped changing.
    """

    bounds_: ClassVar[list[float]] = []

    def __init__(self, seed: int = 0, restarts: int = 3, max_steps: int = 1000) -> None:
        self.seed = seed
        self.restarts = restarts
        self.max_steps = max_steps

    @one_blas_thread
    def fit(self, ballots: Ballots, texts: Sequence[str] | None = None) -> Self:
        if not ballots.annotators or np.diff(ballots.starts).max() < 2:
            # Nothing tells one worker from another.
            self.posterior_, self.converged_ = Majority().fit(ballots).posterior_, True
            return self
        ballots = without_copying(with_crews(ballots, self.seed))
        borderline, own, *subtyped = fits = self._widened(ballots)
        views = [borderline.posterior, own.posterior, np.mean([each.posterior for each in subtyped], axis=0)]
        logits = np.log(np.add(views, 1e-300)).mean(axis=0)
        scale = sharpness(logits, ballots, borderline)
        if texts is not None and any(texts):
            logits += WordModel().fit(ballots, texts, ballots.with_gold(softmax(logits))).held_out_
        # Tempering the words too keeps it from changing any label.
        self.posterior_ = ballots.with_gold(softmax(scale * logits))
        self.converged_ = all(each.converged for each in fits)
        if not self.converged_:
            log.warning(f"the true labels were still changing after {self.max_steps} steps")
        return self

    def _widened(self, ballots: Ballots) -> list[Any]:
        """The fits with borderline items, with own matrices, and with subtypes, once for each restart."""
        steps = self.max_steps
        plain = fit_attention(ballots, [CLEAR], ballots.vote_shares(), steps)
        centre, start = expected_matrices(ballots, plain), plain.posterior

        def own_matrices() -> Inference:
            workers = OwnMatrices.around(ballots, centre, ballots.pair_counts(start) + ballots.control_counts)
            return infer(ballots, workers, LabelPrior.anchored(ballots), start, steps)

        def subtypes(restart: int) -> Inference:
            rng = np.random.default_rng([self.seed, restart])
            return with_subtypes(ballots, centre, LabelPrior.anchored(ballots), start, rng, steps)

        restarts = range(affordable_restarts(ballots, self.restarts, SUBTYPES))
        borderline = partial(fit_attention, ballots, [CLEAR, BORDERLINE], start, steps)
        jobs: list[Callable] = [borderline, own_matrices, *(partial(subtypes, each) for each in restarts)]
        return parallel_map(lambda job: job(), jobs, "true labels")
