"""The table of items: one text, given split and gold label each, from the vote rows and `items.csv`."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import PldlError, listing
from pipeline.ingest.anonymize import LINK, MASKS, anonymize
from pipeline.ingest.column import Column, text_array
from pipeline.ingest.formats.plain import ITEM_NAMES, item_columns
from pipeline.ingest.identity import checked_ids, content_ids
from pipeline.ingest.options import Options
from pipeline.ingest.repeats import run_starts
from pipeline.ingest.rows import check_text_length, checked_splits
from pipeline.ingest.table import Cells, Table

SAME_TEXT_SIMILARITY = 0.6
CHUNK_TEXTS = 50_000


@dataclass
class Listed:
    """The rows of `items.csv`, keyed by role."""

    cells: Cells = field(default_factory=lambda: {"item": Column.of([])})
    place: Callable[[int], str] = str
    has_ids: bool = True


def read_listed(table: Table, options: Options) -> Listed:
    chosen = item_columns(table) | {"item": table.find("item_id", options.item or "item_id", *ITEM_NAMES)}
    chosen["text"] = chosen["text"] or table.find(options.text or "text")
    chosen["gold"] = table.find("gold", "truth")
    roles = {role: column for role, column in chosen.items() if column}
    if not roles.keys() & {"item", "text"}:
        raise PldlError(f"{table.name}: no column is headed 'item_id'; the columns are {listing(table.columns)}")
    if table.find("label") and "gold" not in roles:
        raise PldlError(
            f"{table.name}: has a column 'label'. If those are votes, rename the file; if right answers, head it 'gold'"
        )
    loaded, numbers = table.load(set(roles.values()))
    filled = ~np.logical_and.reduce([column.blank() for column in loaded.values()])
    cells = {role: loaded[column][filled] for role, column in roles.items()}
    place = table.places(numbers[filled])
    cells["item"] = (
        checked_ids(cells["item"], place, roles["item"]) if "item" in cells else content_ids([cells["text"]])
    )
    if (missing := cells["item"].blank()).any():
        raise PldlError(f"{place(int(missing.argmax()))}: the item_id is blank")
    if "text" in cells:
        check_text_length(cells["text"], place)
    if "split" in cells:
        cells["split"] = checked_splits(cells["split"], place)
    return Listed(cells, place, "item" in roles)


@dataclass(frozen=True)
class Variants:
    """The distinct filled values that each owner has, as a row apiece, sorted by owner."""

    owner: np.ndarray
    row: np.ndarray
    column: Column

    @classmethod
    def of(cls, owner: np.ndarray, column: Column) -> "Variants":
        rows = np.flatnonzero(~column.blank() & (owner >= 0)).astype(np.int32)
        any_row = np.zeros(owner.max(initial=0) + 1, np.int32)
        any_row[owner[rows]] = rows
        # Nearly every row agrees with its owner's other rows, and then needs no sorting.
        chosen = any_row[owner[rows]]
        rows = rows[(chosen == rows) | (column.codes[chosen] != column.codes[rows])]
        _, first = np.unique(owner[rows].astype(np.int64) * len(column.values) + column.codes[rows], return_index=True)
        return cls(owner[rows[first]], rows[first], column[rows[first]])

    def resolved(self, owners: int, choose: Callable[[list[str], np.ndarray], str]) -> pa.Array:
        """One value per owner, blank without any. `choose` settles several, given with their rows."""
        starts = run_starts(self.owner)
        ends = np.append(starts[1:], len(self.owner))
        picks = starts.copy()
        for index in np.flatnonzero(ends[: len(starts)] - starts > 1):
            span = np.arange(starts[index], ends[index])
            values = self.column[span].tolist()
            picks[index] += values.index(choose(values, self.row[span]))
        codes = np.full(owners, -1, np.int32)
        codes[self.owner[starts]] = self.column.codes[picks]
        # In slices, so that a large column is never copied twice over.
        slices = np.array_split(codes, 1 + owners // CHUNK_TEXTS)
        return pa.chunked_array(
            [self.column.values.take(pa.array(part, mask=part < 0)).fill_null("") for part in slices]
        )


def item_texts(item: np.ndarray, texts: Column, items: int, place: Callable[[int], str], may_vary: bool) -> pa.Array:
    """Each item's anonymized text. Of near copies, the longest."""

    def choose(values: list[str], rows: np.ndarray) -> str:
        best = max(values, key=lambda text: (len(text), text))
        for value, row in zip(values, rows):
            if not (may_vary or _is_same_text(best, value)):
                raise PldlError(
                    f"{place(row)}: this item has another text at {place(rows[values.index(best)])}. "
                    "If ids start again in each batch, set --item to a column that does not, such as the text. "
                    "If this is one item, give its text in items.csv"
                )
        return best

    return published_texts(Variants.of(item, texts).resolved(items, choose))


def published_texts(texts: pa.Array) -> pa.Array:
    masked = anonymize(texts)
    is_link = pc.equal(masked, LINK)  # the address of an image or a recording is no text
    return pc.if_else(is_link, "", masked) if pc.any(is_link).as_py() else masked


def _is_same_text(longer: str, shorter: str) -> bool:
    return (
        _similar(longer, shorter)
        or _is_masked_copy(shorter, longer)
        or _is_masked_copy(longer, shorter)
        or _similar(*anonymize(text_array([longer, shorter])).to_pylist())
    )


def _is_masked_copy(masked: str, text: str) -> bool:
    """A plan's text may have been masked by earlier rules, which took more of it."""
    position = 0
    for piece in (pieces := re.split(MASKS, masked)):
        if (position := text.find(piece.strip(" '"), position)) < 0:
            return False
    return len(pieces) > 1


def _similar(longer: str, shorter: str) -> bool:
    first, second = (" ".join(text[:500].casefold().split()) for text in (longer, shorter))
    return (
        first.startswith(second) or difflib.SequenceMatcher(None, first, second, False).ratio() >= SAME_TEXT_SIMILARITY
    )


def single_values(item: np.ndarray, column: Column, items: int, place: Callable[[int], str], what: str) -> pa.Array:
    def choose(values: list[str], rows: np.ndarray) -> str:
        if len(set(values)) > 1:
            other = next(row for value, row in zip(values, rows) if value != values[0])
            raise PldlError(f"{place(other)}: another {what} than at {place(rows[0])}, for the same id")
        return values[0]

    return Variants.of(item, column).resolved(items, choose)
