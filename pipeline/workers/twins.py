"""Name the pairs who give the same answers, mistakes included: two accounts of one person, or one shared source.

Two experts also agree, but then the other voters side with them. If two people answer on their own, their kappa is
about the square of their kappa with the others, over the others' kappa among themselves.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import bdtrc

from pipeline.counts import shares

FEWEST_SHARED = 20
FEWEST_UNUSUAL = 10  # shared answers beside the pair's commonest, which two lenient people lack
LEAST_KAPPA = 0.9
MARGIN = 0.1  # of kappa: easy items make any two agree somewhat more than their skill explains
FALSE_ALARMS = 0.01  # among all pairs
RESAMPLES, MOST_RESAMPLED_ITEMS = 1000, 2000
BLOCK_WORKERS = 500


def twins(answers: pd.DataFrame, workers: int, labels: int) -> pd.DataFrame:
    """`worker, twin, shared, same`, each pair both ways round. `answers` has `worker, item, label`."""
    worker, item, label = (answers[name].to_numpy(np.int64) for name in ("worker", "item", "label"))
    given = csr_array((label + 1, (worker, item)), (workers, item.max(initial=0) + 1))
    tally = csr_array((np.ones(len(item)), (item, label)), (given.shape[1], labels))
    crowd = np.array([tally.multiply(tally).sum() - len(item), (tally.sum(axis=1) ** 2).sum() - len(item)])
    chance = (shares(tally.sum(axis=0)) ** 2).sum()
    crowd_kappa, found = float(_kappa(crowd[0] / max(crowd[1], 1), chance)), []
    level = FALSE_ALARMS / max(min(workers**2, crowd[1] / FEWEST_SHARED) / 2, 1)  # no more pairs can share so many
    for one, other, shared, same in _close_pairs(worker, item, label, given.shape, labels):
        rows = [slice(*given.indptr[each : each + 2]) for each in (one, other)]
        ours, theirs = (given.indices[each] for each in rows)
        items, *places = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
        first, second = (given.data[each][at][:MOST_RESAMPLED_ITEMS] - 1 for each, at in zip(rows, places))
        if _share_mistakes(first, second, tally, items[:MOST_RESAMPLED_ITEMS], crowd_kappa, level):
            found += [(one, other, shared, same), (other, one, shared, same)]
    return pd.DataFrame(found, columns=["worker", "twin", "shared", "same"], dtype=np.int64)


def _close_pairs(
    worker: np.ndarray, item: np.ndarray, label: np.ndarray, shape: tuple[int, int], labels: int
) -> Iterator[tuple[int, int, int, int]]:
    busy = np.bincount(worker)[worker] >= FEWEST_SHARED
    ones, cell = np.ones(busy.sum(), np.int32), pd.factorize((item * labels + label)[busy])[0]
    met = csr_array((ones, (worker[busy], item[busy])), shape)
    chose = csr_array((ones, (worker[busy], cell)), (shape[0], len(cell) + 1))
    met_by, chosen_by = met.T.tocsr(), chose.T.tocsr()
    for start in range(0, shape[0], BLOCK_WORKERS):
        block = slice(start, start + BLOCK_WORKERS)
        same = (chose[block] @ chosen_by).tocoo()
        kept = (same.data >= LEAST_KAPPA * FEWEST_SHARED) & (same.row + start < same.col)
        if kept.any():
            row, column, agreed = same.row[kept], same.col[kept], same.data[kept]
            shared = (met[block] @ met_by).sorted_indices()[row, column]
            close = (shared >= FEWEST_SHARED) & (agreed >= LEAST_KAPPA * shared)
            yield from zip(row[close] + start, column[close], shared[close], agreed[close])


def _kappa(agreement: np.ndarray | float, chance: np.ndarray | float) -> np.ndarray:
    return (agreement - chance) / np.maximum(1 - chance, 1e-9)


def _share_mistakes(
    first: np.ndarray, second: np.ndarray, tally: csr_array, items: np.ndarray, crowd_kappa: float, level: float
) -> bool:
    usage = np.bincount(np.r_[first, second], minlength=tally.shape[1]) / 2
    chance = (shares(usage) ** 2).sum()
    if len(first) - usage.max() < FEWEST_UNUSUAL or _kappa((first == second).mean(), chance) < LEAST_KAPPA:
        return False
    pair = np.eye(len(usage))[first] + np.eye(len(usage))[second]
    rest = tally[items].toarray() - pair
    voters, their_usage = rest.sum(axis=1), shares(rest.sum(axis=0))
    if voters.sum() < FEWEST_SHARED:
        return False
    # The rest's kappa is the lower of the crowd's and theirs on these items, which may be the hard ones.
    among, other_pairs = crowd_kappa, (voters * (voters - 1)).sum()
    if other_pairs >= FEWEST_SHARED:
        among = min(among, float(_kappa((rest * (rest - 1)).sum() / other_pairs, their_usage @ their_usage)))

    def are_beyond(times: np.ndarray) -> bool:
        between = _kappa(
            times @ (pair * rest).sum(axis=1) / np.maximum(times @ (2 * voters), 1), shares(usage) @ their_usage
        )
        skill = min(np.quantile(between**2, 1 - FALSE_ALARMS) / max(among, 1e-9) + MARGIN, 1)
        return bool(bdtrc((first == second).sum() - 1, len(first), chance + skill * (1 - chance)) < level)

    # Most pairs fail as they are, which spares the resamples.
    return are_beyond(np.ones(len(first))) and are_beyond(
        np.random.default_rng(0).poisson(size=(RESAMPLES, len(first)))
    )
