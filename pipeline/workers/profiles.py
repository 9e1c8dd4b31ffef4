"""Who each annotator is. Nobody's vote vouches for itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from pipeline.counts import shares
from pipeline.runtime import one_blas_thread
from pipeline.workers.ballots import Ballots
from pipeline.workers.checked import Answers
from pipeline.workers.community import Community
from pipeline.workers.crews import with_crews
from pipeline.workers.flags import reasons
from pipeline.workers.following import Following
from pipeline.workers.twins import twins

LEVEL = 0.9
STRENGTH = 10.0  # votes of their community's matrix that a worker's own starts with
MOST_CONFUSION_CELLS = 2e7
MOST_NAMED_TWINS = 5


class Profiles(NamedTuple):
    table: pd.DataFrame  # one row per annotator, in the ballots' order
    twins: pd.DataFrame
    matrices: np.ndarray  # (communities, true, voted)


@one_blas_thread
def profiles(ballots: Ballots, labels: Sequence[str], ordinal: bool = False, seed: int = 0) -> Profiles:
    ballots, people = with_crews(ballots, seed), ballots.annotators
    model, answers = Community(seed=seed).fit(ballots), Answers(ballots, seed)
    unflagged = pd.Series([""] * people, dtype="str")
    reason = reasons(Following(answers, ordinal), labels) if len(answers.table) else unflagged
    columns = {
        **_agreement(ballots),
        **_ability(answers),
        "community": model.members_.argmax(axis=1)[:people],
        "community_probability": model.members_.max(axis=1)[:people],
        "uninformative": reason != "",
        "reason": reason,
    }
    table = pd.DataFrame(columns)
    if people * ballots.labels**2 <= MOST_CONFUSION_CELLS:
        matrices = STRENGTH * np.tensordot(model.members_, model.matrices_, 1)
        matrices[ballots.pair_worker, :, ballots.pair_label] += model.inference_.counts
        table["confusion"] = shares(matrices)[:people].tolist()
    return Profiles(table, twins(answers.table, people, ballots.labels), model.matrices_)


def named(table: pd.DataFrame, pairs: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    """The profiles in the order of their ids, with `copies`: whether someone else gives the same answers."""
    table, names = table.copy(), ids.to_numpy(object)
    for worker, rows in pairs.assign(name=names[pairs["twin"]]).sort_values("name").groupby("worker"):
        shown = [f"{row.name} ({row.same:,} of {row.shared:,} shared items)" for row in rows.itertuples()]
        more = f" and {len(shown) - MOST_NAMED_TWINS:,} more" if len(shown) > MOST_NAMED_TWINS else ""
        words = f"gave the same answers as {', '.join(shown[:MOST_NAMED_TWINS])}{more}, even where others disagree"
        table.loc[worker, "reason"] = "; ".join(filter(None, [table.loc[worker, "reason"], words]))
    table.insert(table.columns.get_loc("reason"), "copies", table.index.isin(pairs["worker"]))
    table.insert(0, "annotator_id", ids)
    return table.sort_values("annotator_id", ignore_index=True)


def _agreement(ballots: Ballots) -> dict[str, np.ndarray]:
    """How often a worker's vote equals another on the same item, and how often two of those others' are equal."""

    def per_worker(values: np.ndarray) -> np.ndarray:
        return np.bincount(ballots.worker, values, ballots.workers)[: ballots.annotators]

    tally, weight = ballots.tally(), ballots.weight
    others = tally.sum(axis=1)[ballots.item] - 1  # an answer weighs one in all
    alike, compared = tally[ballots.item, ballots.label] - weight, weight * (others > 1e-6)
    # Counts without annotators are so many separate votes.
    with_itself = np.where(ballots.worker < ballots.annotators, weight**2, weight)
    alike_pairs = ((tally**2).sum(axis=1) - np.bincount(ballots.item, with_itself, ballots.items))[ballots.item]
    other_pairs = others * (others - 1) * (others > 1.5)
    usual = per_worker((weight * alike_pairs - 2 * weight * alike) * (other_pairs > 0) / np.maximum(other_pairs, 1))
    items = per_worker(weight * (other_pairs > 0))
    return {
        "votes": per_worker(np.ones(len(weight))).astype(np.int64),
        **_rate("agreement", per_worker(compared * alike / np.maximum(others, 1e-6)), per_worker(compared)),
        "usual_agreement": np.where(items > 0, usual / np.maximum(items, 1e-9), np.nan),
    }


def _ability(answers: Answers) -> dict[str, np.ndarray]:
    """The share of right answers. An answer tells less of that the more its item's true label is in doubt."""
    right, worker = answers.chance_right(), answers.table["worker"].to_numpy()
    size, hits, doubt = (np.bincount(worker, each, answers.workers) for each in (None, right, right * (1 - right)))
    known = np.clip(1 - doubt * size / np.maximum(hits * (size - hits), 1e-9), 1e-3, 1)
    return _rate("ability", hits * known, size * known)


def _rate(name: str, hits: np.ndarray, trials: np.ndarray) -> dict[str, np.ndarray]:
    """The share of hits, with Jeffreys' interval."""
    rate = np.where(trials > 0, hits / np.maximum(trials, 1e-9), np.nan)
    low, high = (betaincinv(hits + 0.5, np.maximum(trials - hits, 0) + 0.5, (1 + side * LEVEL) / 2) for side in (-1, 1))
    return {name: rate, f"{name}_lo": np.fmin(low, rate), f"{name}_hi": np.fmax(high, rate)}
