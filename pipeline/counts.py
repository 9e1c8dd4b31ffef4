"""Count matrices: (items, labels) arrays of votes."""

import numpy as np
import pandas as pd


def shares(counts: np.ndarray) -> np.ndarray:
    """Each row divided by its sum; a row of zeros stays zero."""
    totals = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def count_votes(votes: pd.DataFrame, items: int, labels: int) -> np.ndarray:
    cells = votes["item"].to_numpy(np.int64) * labels + votes["label"].to_numpy()
    return np.bincount(cells, votes["count"], items * labels).reshape(items, labels)


def distinct_rows(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows in sorted order, how often each occurs, and each item's index among them."""
    # Hashing first leaves only the distinct rows to sort, which are few where items have few votes.
    groups = pd.DataFrame(counts).groupby(list(range(counts.shape[1])), sort=False).ngroup().to_numpy()
    rows = np.empty((groups.max() + 1, counts.shape[1]))
    rows[groups] = counts
    order = np.lexsort(rows.T)
    return rows[order], np.bincount(groups)[order].astype(float), np.argsort(order)[groups]


def checked_counts(counts: np.ndarray | pd.DataFrame) -> np.ndarray:
    values = np.asarray(counts, dtype=np.float64)
    if values.ndim != 2 or not np.isfinite(values).all() or (values < 0).any():
        raise ValueError(f"expected an (items, labels) array of vote counts, none negative; found shape {values.shape}")
    return values


def mean_distribution(counts: np.ndarray) -> np.ndarray:
    """The mean of the items' shares. One more item, split evenly, keeps every label possible."""
    return shares(shares(counts).sum(axis=0) + 1 / counts.shape[1])


def information(counts: np.ndarray) -> np.ndarray:
    """How much each item's votes tell about its distribution, with mean 1. It rises with votes, and levels off.

    The noise in n votes' shares is the variance within items over n. That is set against the variance
    between items, of which a predictor is taken to leave half unexplained.
    """
    votes, raw = counts.sum(axis=1), shares(counts)
    several = votes > 1
    if not several.any():
        return np.ones(len(counts))
    within = np.mean((1 - (raw[several] ** 2).sum(axis=1)) * votes[several] / (votes[several] - 1))
    between = max(1 - (raw.mean(axis=0) ** 2).sum() - within, 0.01)
    weights = votes / (votes + 2 * within / between)
    return weights / weights.mean()


def summed(groups: np.ndarray | pd.Series, values: np.ndarray, size: int) -> np.ndarray:
    """The sum of each group's rows, for groups numbered below `size`."""
    from scipy.sparse import csc_array

    rows = len(groups)
    return csc_array((np.ones(rows), np.asarray(groups), np.arange(rows + 1)), (size, rows)) @ values
