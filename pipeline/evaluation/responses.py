"""The votes as answers: one per person and item, however many boxes it ticks."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pipeline.scale import Scale

# The share of answers with several labels from which a question is multi-select. Fewer are people who were asked
# twice and changed their mind, which on a scale is common.
MULTI_SELECT_SHARE, MULTI_SELECT_SHARE_ON_A_SCALE = 0.02, 0.2
MOST_COLUMNS = 250


class Answers(NamedTuple):
    counts: csr_array  # (items, distinct answers): how many people gave each
    level: str  # nominal, ordinal, interval or set
    points: np.ndarray  # each answer's place on the scale, or NaN
    level_reason: str = ""
    are_ticks: bool = False  # multi-select without annotator ids: nothing says which ticks are one person's

    @property
    def is_ordinal(self) -> bool:
        return not np.isnan(self.points).any()

    def dense(self) -> np.ndarray:
        """`counts` for a model. Sets of ticks can be countless, so rare ones, which seldom meet, share columns."""
        if (width := self.counts.shape[1]) <= MOST_COLUMNS:
            return self.counts.toarray()
        rank, half = np.argsort(np.argsort(-self.counts.sum(axis=0), kind="stable")), MOST_COLUMNS // 2
        column = np.where(rank < half, rank, half + rank % half)
        return (self.counts @ csr_array((np.ones(width), (np.arange(width), column)))).toarray()


def answers_of(votes: pd.DataFrame, labels: pd.DataFrame, items: int, scale: Scale, seed: int = 0) -> Answers:
    """`votes` and `labels` are a corpus's. Without an annotator id, each vote is taken for another person's."""
    item, annotator, label, count = (votes[name].to_numpy() for name in ("item", "annotator", "label", "count"))
    is_first = np.r_[True, (item[1:] != item[:-1]) | (annotator[1:] != annotator[:-1])] | (annotator < 0)
    starts = np.flatnonzero(is_first)
    ticks = np.diff(starts, append=len(item))
    people = np.where(annotator < 0, count, 1)[starts].astype(float)
    are_ticks = "loose_ticks" in labels
    least = MULTI_SELECT_SHARE if scale.level == "nominal" else MULTI_SELECT_SHARE_ON_A_SCALE
    if are_ticks or np.average(ticks > 1, weights=people) >= least:
        digests = np.add.reduceat(pd.util.hash_array(np.arange(1, len(labels) + 1))[label], starts)
        answer = np.unique(digests, return_inverse=True)[1]
        scale = Scale("set", "an answer may tick several boxes", np.full(answer.max() + 1, np.nan))
    else:
        answer = label[starts + np.random.default_rng(seed).integers(ticks)]
    counts = csr_array((people, (item[starts], answer)), (items, len(scale.points)))
    return Answers(counts, scale.level, scale.points, scale.reason, are_ticks)
