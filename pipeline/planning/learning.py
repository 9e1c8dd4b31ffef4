"""Learning curves: would the predictor gain more from further items, or from further votes on its items?"""

import numpy as np
import pandas as pd

from pipeline.copies import copy_groups
from pipeline.counts import mean_distribution, shares
from pipeline.errors import NotApplicable
from pipeline.evaluation.bootstrap import interval, resampled_means
from pipeline.evaluation.metrics import kl
from pipeline.predictors.base import Extras
from pipeline.predictors.blend import Joint
from pipeline.runtime import parallel_map

BUDGET_SHARES = (0.25, 0.5)
FEWEST_ITEMS = 60
MOST_ITEMS = 12_000


def learning_curves(
    model: Joint, texts: np.ndarray, counts: np.ndarray, embeddings: np.ndarray | None, tested: np.ndarray, seed: int
) -> pd.DataFrame:
    """Test KL when part of the training votes is kept, by keeping fewer items or fewer votes on each.

    Whichever costs more to halve is taken to gain more from growing. The caller leaves out copies of tested texts.
    """
    rng = np.random.default_rng(seed)
    known, test = rng.permutation(np.flatnonzero(~tested))[:MOST_ITEMS], np.flatnonzero(tested)[:MOST_ITEMS]
    if len(set(copy_groups(texts[known]))) < FEWEST_ITEMS:
        raise NotApplicable(f"learning curves need {FEWEST_ITEMS} training texts, counting near copies as one")
    runs = {("all", 1.0): (known, counts[known])}
    start = 0
    for share in BUDGET_SHARES:
        # The quarter and the half share no items, so that one lucky draw cannot decide both.
        fewer = known[start : start + round(share * len(known))]
        start += len(fewer)
        kept = np.maximum(np.floor(counts[known].sum(axis=1) * share + rng.random(len(known))), 1).astype(int)
        thinned = [rng.multivariate_hypergeometric(row, size) for row, size in zip(counts[known].astype(int), kept)]
        runs |= {
            ("fewer items", share): (fewer, counts[fewer]),
            ("fewer votes", share): (known, np.array(thinned, float)),
        }

    def score(run: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        rows, votes = run
        own, others = (None, None) if embeddings is None else (embeddings[rows], embeddings[test])
        fitted = type(model)(**model.get_params()).fit(list(texts[rows]), votes, Extras(embeddings=own))
        return kl(shares(counts[test]), fitted.predict_proba(list(texts[test]), others))

    scores = np.column_stack(parallel_map(score, runs.values(), "learning curves"))
    table = pd.DataFrame(list(runs), columns=["kept", "share"])
    table["items"], table["votes"] = zip(*((len(rows), int(votes.sum())) for rows, votes in runs.values()))
    means = resampled_means(scores, seed)
    table["kl"], (table["kl_lo"], table["kl_hi"]) = scores.mean(axis=0), interval(means)
    if counts[known].sum() < 2 * len(known):  # there are no votes to halve
        return table.assign(advice="untested")
    return table.assign(advice=_advice(scores, kl(shares(counts[test]), mean_distribution(counts[known])), seed))


def _advice(scores: np.ndarray, constant: np.ndarray, seed: int) -> str:
    """`scores` are per test item: with all the votes, then with fewer items and fewer votes at each share.

    Resampling test items misses the luck of which training votes were kept. So advice also needs a predictor that
    beats the constant, and the same sign at every share.
    """
    items_cost_more = scores[:, 1::2] - scores[:, 2::2]
    signs = np.sign(items_cost_more.mean(axis=0))
    claims = np.column_stack([constant - scores[:, 0], signs[-1] * items_cost_more[:, -1]])
    if (interval(resampled_means(claims, seed))[0] <= 0).any() or (signs != signs[-1]).any():
        return "unclear"
    return "more items" if signs[-1] > 0 else "more votes"
