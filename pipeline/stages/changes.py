"""What has changed since the previous data. The one stage that remembers: it is given its own earlier outputs."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.counts import shares
from pipeline.estimates.base import Context
from pipeline.estimates.posterior import Posterior
from pipeline.evaluation.drift import DRIFTED, drift
from pipeline.evaluation.metrics import total_variation
from pipeline.pseudonyms import Key
from pipeline.stages.remembered import in_todays_terms, key_table
from pipeline.store.digests import table_digest
from pipeline.tables import Tables, labels_of, matrix

HISTORY_FORMAT = 1
MOST_MOVED = 50
LEAST_MOVE = 0.005


def changes(
    counts: pd.DataFrame,
    distributions: pd.DataFrame,
    texts: pd.DataFrame,
    roster: pd.DataFrame,
    verdict: pd.DataFrame | None,
    prediction: pd.DataFrame | None,
    predicted: pd.DataFrame | None,
    predictor: str,
    seed: int,
    published_history: Path,
    key: Key,
    previous: Tables,
) -> Tables:
    data = table_digest(pa.Table.from_pandas(counts, preserve_index=False))[:16]
    previous = in_todays_terms(previous, counts, data, key)
    now = counts.join(distributions.filter(regex="^p_"))
    history = previous.get("history", _published(published_history))
    is_new_data = history.empty or history["data"].iloc[-1] != data
    time = datetime.now(UTC).isoformat(timespec="seconds") if is_new_data else history["time"].iloc[-1]
    earlier = history if is_new_data else history[:-1]
    row = {"format": HISTORY_FORMAT, "time": time, "data": data, "annotators": len(roster)}
    row |= _totals(counts) | _scores(verdict, prediction, predictor)
    tables = {"history": pd.concat([earlier, pd.DataFrame([row])]), "now": now, "roster_now": roster}
    tables["key"] = key_table(key)

    when = "now" if is_new_data else "before"
    if earlier.empty or not {when, f"roster_{when}"} <= previous.keys():
        return tables
    # Whatever has been withdrawn is dropped from the remembered state too.
    before, known = previous[when], previous[f"roster_{when}"]
    before = before[before["item_id"].isin(counts["item_id"])].reset_index(drop=True)
    known = known[known["annotator_id"].isin(roster["annotator_id"])].reset_index(drop=True)
    last, kept = earlier.iloc[-1], _totals(before)
    change = {
        "since": last["time"],
        "items_added": row["items"] - kept["items"],
        "items_removed": last["items"] - kept["items"],
        "votes_added": row["votes"] - last["votes"],
        "new_annotators": len(roster) - len(known),
        "new_labels": len(set(labels_of(counts)) - set(labels_of(before))),
    }
    # The plan chooses items by their texts too, so what is expected of them must allow for the texts.
    drifts = _drift(before, now, Context(predicted=None if predicted is None else matrix(predicted, "p_")), seed)
    found = {"changes": pd.DataFrame([change]), "moved": _moved(before, now, texts), "label_drift": drifts}
    return tables | found | {"before": before, "roster_before": known}


def _published(path: Path) -> pd.DataFrame:
    """History cannot be recomputed, so its published copy stands in for a damaged one."""
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError):
        return pd.DataFrame()


def _totals(counts: pd.DataFrame) -> dict:
    votes = matrix(counts).sum(axis=1)
    return {"items": int((votes > 0).sum()), "votes": int(votes.sum())}


def _scores(verdict: pd.DataFrame | None, prediction: pd.DataFrame | None, predictor: str) -> dict:
    scores = dict.fromkeys(("estimate_kl", "predictor_kl", "constant_kl"), np.nan)
    if verdict is not None:
        scores["estimate_kl"] = verdict.query("estimate == compared_with")["kl"].item()
    if prediction is not None:
        broad = prediction.query("split == 'broad' and strategy == 'raw'").set_index("predictor")["kl_raw"]
        scores |= {"predictor_kl": broad.get(predictor, np.nan), "constant_kl": broad.get("constant", np.nan)}
    return scores


def _aligned(before: pd.DataFrame, now: pd.DataFrame, prefix: str) -> np.ndarray:
    """The earlier values in today's columns."""
    return matrix(before.reindex(columns=[prefix + label for label in labels_of(now)], fill_value=0), prefix)


def _moved(before: pd.DataFrame, now: pd.DataFrame, texts: pd.DataFrame) -> pd.DataFrame:
    rows = pd.Index(now["item_id"]).get_indexer(before["item_id"])
    old, new = _aligned(before, now, "p_"), matrix(now, "p_")[rows]
    label, each = (new - old).argmax(axis=1), np.arange(len(rows))
    table = texts.iloc[rows].assign(
        moved=total_variation(old, new),
        label=pd.array(labels_of(now), dtype="str")[label],
        share_before=old[each, label],
        share_now=new[each, label],
        votes_before=matrix(before).sum(axis=1).astype(np.int64),
        votes_now=matrix(now).sum(axis=1).astype(np.int64)[rows],
    )
    return table[table["moved"] >= LEAST_MOVE].nlargest(MOST_MOVED, "moved")


def _drift(before: pd.DataFrame, now: pd.DataFrame, context: Context, seed: int) -> pd.DataFrame:
    """Each label's mean share in the earlier votes and in the added ones, and whether more than chance lies between."""
    counts = matrix(now)
    old = np.zeros(counts.shape)
    old[pd.Index(now["item_id"]).get_indexer(before["item_id"])] = _aligned(before, now, "n_")
    sides = [pd.DataFrame(shares(side[side.any(axis=1)])) for side in (old, np.maximum(counts - old, 0))]
    found = drift(old, counts, Posterior(seed).fit(counts, context))
    return pd.DataFrame(
        {
            "label": labels_of(now),
            "is_new": ~np.isin(labels_of(now), labels_of(before)),
            "share_before": sides[0].mean(),
            "share_added": sides[1].mean(),
            "drifted": (np.array(found) == DRIFTED).any(axis=0),
            **found._asdict(),
        }
    )
