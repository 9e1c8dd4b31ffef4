"""Which texts a model was trained on, remembered without the texts."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.copies import copy_key
from pipeline.runtime import log

FILE = "seen.npy"


class Seen:
    """Sorted digests of the anonymized texts' keys.

    At 64 bits no new text matches by chance. They can confirm a guess at a whole text, but not at its masked parts.
    """

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.digests = np.unique(_digests(texts))

    def count(self, texts: Sequence[str]) -> int:
        """How many of these anonymized texts were trained on."""
        if not len(self.digests):
            return 0
        digests = _digests(texts)
        return int((self.digests.take(np.searchsorted(self.digests, digests), mode="clip") == digests).sum())

    def save(self, folder: Path) -> None:
        np.save(folder / FILE, self.digests)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Earlier versions saved none, and their models know no text."""
        seen = cls()
        if (folder / FILE).exists():
            seen.digests = np.load(folder / FILE)
        return seen


def warn_of_seen(seen: int, texts: int) -> None:
    if seen:
        log.warning(
            f"note: the model was trained on {seen:,} of these {texts:,} texts, or on near copies, so a score on them "
            "flatters it; to test it, train without them"
        )


def _digests(texts: Iterable[str]) -> np.ndarray:
    digests = (hashlib.blake2b(copy_key(text).encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")
