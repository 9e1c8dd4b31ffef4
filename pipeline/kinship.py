"""Tell a minority from random clickers. Both stand apart from the crowd, but only a minority agrees with itself."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pipeline.counts import shares

# A link counts at the first level. With many answers, one too weak to matter must reach the second.
LEVEL, LEVEL_IF_WEAK, WEAK_CORRELATION = 0.01, 0.0001, 0.15
MOST_KIN_ON_ITEM = 20


def has_kin(apart: pd.DataFrame, workers: int, labels: int) -> np.ndarray:
    """Whether each worker agrees beyond chance with the others in `apart`, which has `worker, item, label`.

    That may be with all of them together, or with one.
    """
    apart = apart[["worker", "item", "label"]].astype(np.int64)
    cells = np.bincount(apart["worker"] * labels + apart["label"], minlength=workers * labels)
    mix = shares(cells.reshape(workers, labels))
    kin = apart.sample(frac=1, random_state=0).groupby("item").head(MOST_KIN_ON_ITEM)
    met = apart.merge(kin, on="item", suffixes=("", "_kin")).query("worker != worker_kin")
    one, other, label, theirs = (met[name].to_numpy() for name in ("worker", "worker_kin", "label", "label_kin"))
    pair, keys = pd.factorize(one * workers + other)
    owner, partner = np.divmod(keys, workers)
    by_chance = sum(column[owner] * column[partner] for column in mix.T)
    excess = (label == theirs) - mix[one, theirs] - mix[other, label] + np.asarray(by_chance)[pair]
    together = is_link(*(np.bincount(one, each, workers) for each in (excess, excess**2, np.ones(len(one)))))
    level = LEVEL_IF_WEAK / np.bincount(owner)[owner]
    close = np.bincount(pair, excess) > -ndtri(level) * np.sqrt(np.bincount(pair, excess**2)) + 1e-9
    return together | (np.bincount(owner, close, workers) > 0)


def is_link(covariance: np.ndarray, variance: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Whether a covariance over `size` answers, with this variance by chance, is clearly above zero."""
    errors = np.clip(WEAK_CORRELATION * np.sqrt(size), -ndtri(LEVEL), -ndtri(LEVEL_IF_WEAK))
    return covariance > errors * np.sqrt(variance) + 1e-6
