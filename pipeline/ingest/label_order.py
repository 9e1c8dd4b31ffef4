"""Put labels that the user has not listed into the order of their scale."""

import numpy as np
import pandas as pd

from pipeline.counts import count_votes
from pipeline.errors import PldlError, listing
from pipeline.ingest.labels import LabelSet
from pipeline.scale import FEWEST_POINTS, in_order, scale_of, wording
from pipeline.scale_words import is_no_answer


def in_scale_order(labels: LabelSet, ordinal: bool | None, is_files_order: bool, where: str) -> LabelSet:
    """From low to high, then those that are off the scale. The alphabet is never taken for a scale's order."""
    if ordinal is False:
        return labels
    if found := wording(labels.keys):
        if is_files_order and in_order(found.points):
            return labels
        return LabelSet([labels.keys[index] for index in np.argsort(found.points, kind="stable")], labels.aliases)
    if not ordinal or is_files_order:
        return labels
    if sum(not is_no_answer(key) for key in labels.keys) >= FEWEST_POINTS:
        raise PldlError(
            f"{where}: the labels are declared ordinal, but their order is not known: {listing(labels.keys)}. "
            "List them from low to high, with --labels A,B,... or `labels` in dataset.toml"
        )
    return LabelSet(sorted(labels.keys, key=is_no_answer), labels.aliases)


def scale_notes(labels: pd.DataFrame, votes: pd.DataFrame) -> list[str]:
    """Numbers are not taken for mere codes in silence."""
    found = wording(labels["label"].tolist())
    if labels["ordinal"].notna().all() or not found or found.reason:
        return []
    scale = scale_of(labels, count_votes(votes, votes["item"].max() + 1, len(labels)))
    advice = "Set --ordinal if they are a scale, or --nominal if not (`ordinal` in dataset.toml)"
    return [f"read as unordered, since {scale.reason}. {advice}"] if scale.level == "nominal" else []
