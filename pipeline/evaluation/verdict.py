"""Every estimate, scored on the same held-out votes."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from pipeline.counts import mean_distribution, shares
from pipeline.evaluation.bootstrap import difference_intervals, interval, resampled_means
from pipeline.evaluation.metrics import jensen_shannon, kl, log_loss, total_variation, wasserstein
from pipeline.evaluation.noise import plausible_truths

NOISE_FLOOR = "noise floor"
FEWEST_ITEMS = 30


def verdict(
    estimates: Mapping[str, np.ndarray], shown: np.ndarray, hidden: np.ndarray, reference: str, ordinal: bool, seed: int
) -> pd.DataFrame:
    """One row per estimate, then the constant and the noise floor. `reference` was fixed before any score was seen."""
    scored = np.flatnonzero(np.minimum(shown.sum(axis=1), hidden.sum(axis=1)) > 0)
    constant = np.tile(mean_distribution(shown[shown.any(axis=1)]), (len(shown), 1))
    candidates = {name: estimate[scored] for name, estimate in {**estimates, "constant": constant}.items()}
    observed, minority = shares(hidden[scored]), shown[scored] < shown[scored].max(axis=1, keepdims=True)
    rows, truth = plausible_truths(shown + hidden, scored, seed)
    metrics: dict[str, Callable] = {
        "log_loss": log_loss,
        "kl": kl,
        "jensen_shannon": jensen_shannon,
        "total_variation": total_variation,
    }
    metrics |= {"wasserstein": wasserstein} if ordinal else {}
    scores = {name: [metric(observed, each) for each in candidates.values()] for name, metric in metrics.items()}
    floors = {name: metric(shares(hidden[rows]), truth).mean() for name, metric in metrics.items()}
    # A perfect estimate keeps as much mass on the minority labels as the held-out votes put there.
    scores["minority_mass"] = [(each * minority).sum(axis=1) for each in candidates.values()]
    floors["minority_mass"] = (observed * minority).sum(axis=1).mean()

    table, resampled = pd.DataFrame({"estimate": list(candidates)}), {}
    for name, per_item in scores.items():
        resampled[name] = resampled_means(np.column_stack(per_item), seed)
        table[name] = np.mean(per_item, axis=1)
        table[f"{name}_lo"], table[f"{name}_hi"] = interval(resampled[name])
    base = list(candidates).index(reference)
    low, high = difference_intervals(resampled["kl"], base)
    table = table.assign(
        compared_with=reference, difference=table["kl"] - table["kl"][base], difference_lo=low, difference_hi=high
    )
    cases = [np.full(len(table), len(scored) < FEWEST_ITEMS), table.index == base, low > 0, high < 0]
    table["verdict"] = np.select(cases, ["too few votes to tell", "reference", "worse", "better"], "within noise")
    floor = pd.DataFrame([{"estimate": NOISE_FLOOR, "compared_with": "", "verdict": "", **floors}])
    return pd.concat([table, floor]).assign(items=len(scored), held_out_votes=int(hidden[scored].sum()))
