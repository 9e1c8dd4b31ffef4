"""Notice a delivery that looks like a broken copy, before it replaces good results."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.errors import PldlError
from pipeline.ingest.item_ids import followed
from pipeline.ingest.read import Reading
from pipeline.ingest.rows import FileRows
from pipeline.pseudonyms import Key
from pipeline.store.snapshot import file_token
from pipeline.tables import Tables

CONFIRM = "were meant to go, confirm with `pldl run --allow-shrink`"


def refuse_shrinking(
    folder: Path, files: pd.DataFrame, reading: Reading, roster: pd.DataFrame, previous: Tables, key: Key
) -> None:
    """A file may be withdrawn whole. It may not lose part of its rows, under its own name or another."""
    known = previous["known_files"]
    both = files.merge(known, on="token", suffixes=("", "_before"))
    for file in both.query("rows < rows_before and digest != digest_before").itertuples():
        raise PldlError(
            f"{file.path}: has {file.rows:,} rows, and had {file.rows_before:,}. It may be a broken copy; "
            f"if the rows {CONFIRM}"
        )
    gone = known[~known["token"].isin(files["token"])]
    if gone.empty:
        return
    left = set(gone["folders"].explode()) if "folders" in gone else set()
    for path in folder.rglob("*"):
        if path.is_dir() and file_token(key.secret, str(path.relative_to(folder))) in left and not any(path.iterdir()):
            raise PldlError(
                f"{path}: is empty, and held files. It may be storage that is not mounted; if they {CONFIRM}"
            )
    new_paths = set(files["path"][~files["token"].isin(known["token"])])
    new = [file for file in reading.files if file.name in new_paths]
    if new and {"items", "roster", "votes"} <= previous.keys():
        _refuse_cut_successor(new, int(gone["rows"].sum()), reading, roster, previous, key)


def _refuse_cut_successor(
    new: Sequence[FileRows], rows_gone: int, reading: Reading, roster: pd.DataFrame, previous: Tables, key: Key
) -> None:
    """A new file stands in for one that is gone if it repeats known answers, or is cut off above the first."""
    corpus = reading.corpus
    items, people = pd.Index(corpus.items["item_id"]), pa.array(corpus.annotators["annotator_id"])
    votes = previous["votes"]
    item = items.get_indexer(followed(previous["items"]["item_id"], items, key))[votes["item"]]
    person = pd.Index(roster["annotator_id"]).get_indexer(previous["roster"]["annotator_id"])
    person = np.append(np.where(person < 0, len(people), person), -1)[votes["annotator"]]

    def codes(item: np.ndarray, annotator: np.ndarray) -> np.ndarray:
        return item.astype(np.int64) * (len(people) + 2) + annotator + 1

    def answers(votes: pd.DataFrame) -> pd.Series:
        """One per annotator and item, whatever it was; without annotator ids, the item's votes."""
        is_first = ~votes.duplicated(["item", "annotator"])
        return votes["count"].astype(np.int64).where(votes["annotator"] < 0, is_first.astype(np.int64))

    before = answers(votes).groupby(codes(item, person)).sum()
    now = answers(corpus.votes).groupby(codes(*corpus.votes[["item", "annotator"]].to_numpy().T)).sum()
    lost = int((before - now.reindex(before.index, fill_value=0)).clip(lower=0).sum())
    # A later export may rightly leave some out, such as those that have been rejected since.
    has_all_rows = sum(file.rows_read for file in new) >= rows_gone
    if lost <= has_all_rows * sum(file.skipped.total() for file in new):
        return
    for file in new:
        ids, who = file.cells["item"], file.cells.get("annotator")
        item = items.get_indexer(followed(ids.values.to_pylist(), items, key))[ids.codes]
        person = np.full(len(item), -1) if who is None else who.positions_in(people)
        if not len(item) or np.isin(codes(item, person), before.index).any():
            raise PldlError(
                f"{file.name}: takes the place of a file that is gone, and {lost:,} earlier answers are missing. "
                f"It may be a broken copy; if they {CONFIRM}"
            )
