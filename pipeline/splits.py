"""The paper's Broad and Deep splits, made stable: an item's part depends on that item alone."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pipeline.copies import copy_key
from pipeline.errors import NotApplicable

PARTS = ("train", "dev", "test")
FEWEST_ITEMS = {"train": 10, "dev": 3, "test": 3}
FEWEST_DEEP_ITEMS = 20
DEEP_TRAIN_SHARE = 1500 / 1950


def unit_hash(keys: Iterable[str], purpose: str = "split") -> np.ndarray:
    """A number in [0, 1) per key. Hashes for different purposes are independent."""
    salt = purpose.encode()
    digests = b"".join(hashlib.blake2b(key.encode(), digest_size=4, person=salt).digest() for key in keys)
    return np.frombuffer(digests, "<u4") / 2**32


def split_keys(texts: pd.DataFrame) -> list[str]:
    """The text's key where there is one, so that near copies share a part; otherwise the id."""
    return [
        copy_key(text) if text else item_id for item_id, text in zip(texts["item_id"].tolist(), texts["text"].tolist())
    ]


def broad_split(keys: list[str], given: np.ndarray) -> np.ndarray:
    """50/25/25, except where `given` is not blank."""
    place = unit_hash(keys)
    parts = np.where(given != "", given, np.array(PARTS)[np.searchsorted([0.5, 0.75], place, side="right")])
    if (given == "train").any() and not (given == "dev").any():
        # Given splits often stop at train and test, but the networks choose their epoch on dev.
        parts[(given == "train") & (place >= DEEP_TRAIN_SHARE)] = "dev"
    return parts


def deep_split(keys: list[str], votes: np.ndarray, deep_votes: int) -> np.ndarray:
    """Test on the items with many votes, and divide the others 1500:450."""
    deep = votes >= deep_votes
    if deep.sum() < FEWEST_DEEP_ITEMS:
        raise NotApplicable(f"fewer than {FEWEST_DEEP_ITEMS} items have {deep_votes} votes or more")
    if deep.all() or np.median(votes[deep]) < 2 * np.median(votes[~deep]):
        raise NotApplicable("no group of items has many more votes than the rest")
    return np.where(deep, "test", np.where(unit_hash(keys) < DEEP_TRAIN_SHARE, "train", "dev"))


def require_enough(parts: np.ndarray, what: str = "items") -> None:
    for part, fewest in FEWEST_ITEMS.items():
        if (found := int((parts == part).sum())) < fewest:
            raise NotApplicable(f"too few {what} to split: {part} would have {found}, and needs {fewest}")
