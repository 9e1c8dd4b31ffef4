"""Keyed ids for items whose content says more than their anonymized text.

A hash of raw content would let anyone test guesses at what was masked or dropped. So an item keeps that hash only if
its published text gives the same one. Any other is `k`, a hash of the published text, and a keyed signature of the
hash. Items are sorted by id, and the first part keeps their order, and so the results, the same under every key.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.corpus import Corpus, order_by_votes
from pipeline.ingest.anonymize import MASKS
from pipeline.ingest.column import Column
from pipeline.ingest.identity import content_id
from pipeline.pseudonyms import Key, pseudonym

PUBLIC = 9  # the characters of a keyed id that come before its signature
_HASHED, _KEYED = re.compile("t[0-9a-f]{16}"), re.compile("k[0-9a-f]{23}")


def keyed_id(item_id: str, text: str, key: Key) -> str:
    """What an id that was made from an item's content is published as, beside this anonymized text."""
    hashed = content_id([text])
    if hashed == (item_id if _HASHED.fullmatch(item_id) else content_id([item_id])):
        return item_id
    return "k" + hashlib.sha256(hashed.encode()).hexdigest()[: PUBLIC - 1] + _signature(item_id, key)


def followed(ids: Iterable[str], current: Collection[str], key: Key) -> list[str]:
    """Each id in the form, keyed or not, in which `current` has it; unchanged if it has neither."""
    ids, present = list(ids), set(current)
    missing = set(ids) - present
    has_keyed = [any(map(_KEYED.fullmatch, side)) for side in (missing, present)]
    if not (missing and any(has_keyed)):
        return ids
    forms = {_signature(each, key): each for each in sorted(present) if has_keyed[0] or _KEYED.fullmatch(each)}
    return [forms.get(_signature(each, key), each) if each in missing else each for each in ids]


def recalled(columns: Sequence[Column], key: Key) -> list[Column]:
    """The files' item columns, with the keyed ids of plans that have come back replaced by those they stand for."""
    if not any(pc.any(_matches(column.values, _KEYED)).as_py() for column in columns):
        return list(columns)
    ids = Column.concat(columns).values.to_pylist()
    # An item that is known only by keyed ids may have several, if its text has changed.
    forms = {_signature(each, key): each for each in sorted(ids, key=lambda each: (not _KEYED.fullmatch(each), each))}
    return [
        column.map(lambda each: forms[_signature(each, key)] if _KEYED.fullmatch(each) else each) for column in columns
    ]


def concealed(corpus: Corpus, made: Sequence[Column], key: Key) -> Corpus:
    """The corpus with keyed ids, where they are needed, for the items whose ids were `made` from their content."""
    ids, texts = (pa.array(corpus.texts[name]) for name in ("item_id", "text"))
    # A plan that version 0.1 sent out has plain hashes, and may have outlived the export that it came from.
    if pc.any(is_made := _matches(ids, _HASHED)).as_py():
        is_made = pc.and_(is_made, pc.match_substring_regex(texts, MASKS))
    if made:
        is_made = pc.or_(is_made, pc.is_in(ids, Column.concat(made).values))
    if not len(rows := np.flatnonzero(is_made)):
        return corpus
    old = ids.take(rows).to_pylist()
    new = [keyed_id(each, text, key) for each, text in zip(old, texts.take(rows).to_pylist())]
    if new == old:
        return corpus
    renamed = corpus.items["item_id"].copy()
    renamed.iloc[rows] = new
    return _sorted_by(renamed, corpus)


def strangers(columns: Sequence[Column], corpus: Corpus) -> list[str]:
    """The keyed ids in the files' item columns that reached no item, though one has their text."""
    keyed = {each for column in columns for each in column.values.filter(_matches(column.values, _KEYED)).to_pylist()}
    own = {each[:PUBLIC] for each in corpus.items["item_id"] if each not in keyed} if keyed else set()
    return sorted(each for each in keyed if each[:PUBLIC] in own)


def _signature(item_id: str, key: Key) -> str:
    """The part that all forms of an id share."""
    return item_id[PUBLIC:] if _KEYED.fullmatch(item_id) else pseudonym(key.secret, f"item\0{item_id}", prefix="")


def _matches(values: pa.Array, shape: re.Pattern) -> pa.Array:
    return pc.match_substring_regex(values, f"^{shape.pattern}$")


def _sorted_by(ids: pd.Series, corpus: Corpus) -> Corpus:
    """Ordered anew, since the order of the plain hashes would give away part of them."""
    order, votes = pc.sort_indices(pa.array(ids)).to_numpy(), corpus.votes
    item, annotator = np.argsort(order)[votes["item"]], votes["annotator"].to_numpy()
    cell, named = item * len(corpus.labels) + votes["label"].to_numpy(), annotator >= 0
    people = order_by_votes(annotator[named], cell[named], len(corpus.annotators))
    position = np.append(np.argsort(people), -1).astype(np.int32)  # the extra cell answers for annotator -1
    votes = votes.assign(item=item.astype(np.int32), annotator=position[annotator])
    return replace(
        corpus,
        items=corpus.items.assign(item_id=ids).iloc[order].reset_index(drop=True),
        texts=corpus.texts.assign(item_id=ids).iloc[order].reset_index(drop=True),
        votes=votes.sort_values(["item", "annotator", "label"], ignore_index=True),
        controls=corpus.controls.assign(annotator=position[corpus.controls["annotator"]]),
        annotators=corpus.annotators.iloc[people].reset_index(drop=True),
    )
