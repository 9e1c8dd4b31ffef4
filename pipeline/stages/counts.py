"""Empirical distributions, their statistics, and the splits."""

import numpy as np
import pandas as pd

from pipeline.copies import copies_of
from pipeline.counts import count_votes
from pipeline.errors import NotApplicable
from pipeline.evaluation.label_stats import label_stats, multi_select
from pipeline.splits import broad_split, deep_split, require_enough, split_keys
from pipeline.tables import Tables, item_table, matrix


def count(votes: pd.DataFrame, items: pd.DataFrame, labels: pd.DataFrame) -> Tables:
    counts = count_votes(votes, len(items), len(labels))
    return {
        "counts": item_table(items["item_id"], counts.astype(np.int64), labels["label"].tolist(), "n_"),
        "label_stats": label_stats(counts, int(votes["annotator"].max()) + 1),
        "multi_select": multi_select(votes),
    }


def assign(items: pd.DataFrame, texts: pd.DataFrame) -> Tables:
    return {"items": texts.assign(split=broad_split(split_keys(texts), items["split"].to_numpy(str)))}


def broad(counts: pd.DataFrame, items: pd.DataFrame) -> Tables:
    voted = matrix(counts).any(axis=1)
    return _split(counts[voted], items["split"].to_numpy(str)[voted])


def deep(counts: pd.DataFrame, items: pd.DataFrame, deep_votes: int) -> Tables:
    votes = matrix(counts).sum(axis=1)
    return _split(counts[votes > 0], deep_split(split_keys(items[votes > 0]), votes[votes > 0], deep_votes))


def _split(counts: pd.DataFrame, parts: np.ndarray) -> Tables:
    require_enough(parts)
    return {"counts": counts.assign(split=parts)}


def examples(counts: pd.DataFrame, texts: pd.DataFrame, split: str) -> Tables:
    """A split's items that have text, without the training items that are near copies of a test item."""
    item = pd.Index(texts["item_id"]).get_indexer(counts["item_id"])
    table = counts.assign(item=item, text=texts["text"].array[item])
    table = table[table["text"] != ""]
    if table.empty:
        raise NotApplicable("the items have no text")
    leaks = copies_of((table["split"] == "test").to_numpy(), table["text"].tolist())
    require_enough(table["split"][~leaks].to_numpy(), "items with text")
    return {"examples": table[~leaks], "leaks": pd.DataFrame({"split": [split], "items_left_out": [int(leaks.sum())]})}
