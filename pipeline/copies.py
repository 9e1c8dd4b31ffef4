"""Near copies of a text. Whatever is held out takes its copies with it, or they would give its votes away.

Copies are only held out together, never merged, so a model still learns from the ways in which they differ.
"""

import html
import re
import unicodedata
from array import array
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from pipeline.words import tokens

SHORT_LETTERS = 12  # in a shorter text an emoji or a sign is much of the meaning
FEWEST_SHARED = 3  # phrases of three words; unrelated texts share one or two by chance
MOST_VERSIONS = 12  # what more texts share is a template or an idiom; this also keeps the search linear

_WRAPPING = re.compile(r"(?:\b(?:rt|mt|via|cc)\b\W{0,3})?@[a-z0-9_]+|https?://[!-~]*")


def copy_key(text: str) -> str:
    """What is left of a text without case, spacing, punctuation, emoji, Unicode form, links, mentions and "RT".

    Splits and saved models rest on these keys, so a change here needs an upgrade step.
    """
    return _key(_bare(text))


def copy_groups(texts: Iterable[str]) -> np.ndarray:
    """A number per text, from 0 in order of appearance, that near copies share.

    Those have one `copy_key`, or share half of the rare phrases of one of them, as an edit, a quote or a cut does.
    """
    versions: dict[str, int] = {}
    version_of, phrases, ends = array("q"), array("q"), array("q", [0])
    for bare in map(_bare, texts):
        version_of.append(versions.setdefault(_key(bare), len(versions)))
        if len(versions) == len(ends):
            words = [word for word in tokens(bare) if word[-1].isalnum()]
            phrases.extend(set(map(hash, zip(words, words[1:], words[2:]))))
            ends.append(len(phrases))
    return pd.factorize(_linked(np.asarray(phrases), np.asarray(ends))[np.asarray(version_of)])[0]


def shuffled(groups: np.ndarray, seed: int | np.random.Generator) -> np.ndarray:
    """Each row's place in a random order of the groups. Its remainders are folds that divide no group."""
    return np.random.default_rng(seed).permutation(groups.max() + 1)[groups]


def copies_of(chosen: np.ndarray, texts: Iterable[str]) -> np.ndarray:
    """Marks the texts that are not chosen, but are near copies of one that is."""
    groups = copy_groups(texts)
    return ~chosen & np.isin(groups, groups[chosen])


def _bare(text: str) -> str:
    folded = unicodedata.normalize("NFKC", html.unescape(text)).casefold()
    return (_WRAPPING.sub(" ", folded).strip() or folded) if "@" in folded or "://" in folded else folded


def _key(bare: str) -> str:
    key = "".join(filter(str.isalnum, bare))
    if len(key) < SHORT_LETTERS:
        key = "".join(each for each in bare if unicodedata.category(each)[0] in "LNMS")
    return key or "".join(bare.split())


def _linked(phrases: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A number per text that texts with the same rare phrases share. `ends` divides the phrases among the texts."""
    from scipy.sparse.csgraph import connected_components  # slow to import, and keys do without it

    phrase, size = pd.factorize(phrases)[0], len(ends) - 1
    uses = np.bincount(phrase, minlength=1)
    rare = csr_array(((uses <= MOST_VERSIONS)[phrase].astype(np.int32), phrase, ends), (size, len(uses)))
    rare.eliminate_zeros()
    shared, held = (rare @ rare.T).tocoo(), np.diff(rare.indptr)
    close = (shared.data >= FEWEST_SHARED) & (2 * shared.data >= held[shared.row])
    links = coo_array((shared.data[close], (shared.row[close], shared.col[close])), (size, size))
    group = connected_components(links, directed=False)[1]
    # A long chain of likenesses ends at another text altogether.
    return np.where(np.bincount(group)[group] <= MOST_VERSIONS, group, size + np.arange(size))
