"""Join the rows of all files into one corpus."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.corpus import Corpus, order_by_votes
from pipeline.errors import PldlError, listing, unknown
from pipeline.ingest.annotators import groups_from_table, groups_from_votes
from pipeline.ingest.column import Column, text_array
from pipeline.ingest.items import Listed, Variants, item_texts, single_values
from pipeline.ingest.label_order import in_scale_order, scale_notes
from pipeline.ingest.labels import (
    LabelSet,
    commonest_spellings,
    label_key,
    label_set,
    suspicious_labels,
    too_many_labels,
)
from pipeline.ingest.limits import MOST_LABELS
from pipeline.ingest.options import Options
from pipeline.ingest.repeats import standing_votes, summed_votes
from pipeline.ingest.rows import GROUP, FileRows
from pipeline.ingest.table import Table


class Joined:
    """The rows of all files, end to end."""

    def __init__(self, files: Sequence[FileRows]) -> None:
        self.files = files
        sizes = [len(file.numbers) for file in files]
        self.starts = np.cumsum([0, *sizes])
        self.file = np.repeat(np.arange(len(files), dtype=np.int32), sizes)
        self.counts = np.concatenate([file.counts for file in files])

    def has(self, role: str) -> bool:
        return any(role in file.cells for file in self.files)

    def column(self, role: str) -> Column:
        return Column.concat([file.cells.get(role) or Column.constant("", len(file.numbers)) for file in self.files])

    def place(self, row: int) -> str:
        index = self.file[row]
        return self.files[index].place(row - self.starts[index])


def merge(
    files: Sequence[FileRows],
    options: Options,
    listed: Listed,
    roster: Table | None,
    is_excluded: Callable[[str], bool],
) -> Corpus:
    for file in files:
        if "annotator" in file.cells and options.exclude_annotators:
            file.skip("excluded annotator", file.cells["annotator"].where(is_excluded))
    controls = [answers for file in files if (answers := _take_controls(file)) is not None]
    rows = Joined(files)
    skipped = sum((file.skipped for file in files), Counter[str]())
    if not rows.counts.any():
        reasons = ", ".join(f"{reason}: {count}" for reason, count in skipped.items())
        raise PldlError(f"{files[0].name}: holds no votes" + (f" (rows left out: {reasons})" if reasons else ""))

    spelling = rows.column("label").compact()
    labels, is_files_order = _labels(spelling, rows, options)
    label = labels.indices(spelling)
    both = Column.concat([rows.column("item"), listed.cells["item"]]).compact()
    item_ids, item, listed_item = both.values, both.codes[: len(label)], both.codes[len(label) :]
    person = rows.column("annotator").compact()
    annotator = np.where(person.blank(), -1, person.codes)

    named, unnamed = _counted_rows(rows, item, annotator, label, spelling.codes, skipped)
    counted = np.concatenate([named, unnamed])
    if not options.labels:  # a label that only replaced answers used is none of the set's
        used = np.bincount(np.r_[label[counted], label[rows.counts == 0]], minlength=len(labels.keys)) > 0
        labels = LabelSet([key for key, kept in zip(labels.keys, used) if kept], labels.aliases)
        labels = in_scale_order(labels, options.ordinal, is_files_order, files[0].name)
        label = labels.indices(spelling)
    cell = item.astype(np.int64) * len(labels.keys) + label
    may_repeat = np.array([file.layout.record is None for file in files])
    names = [file.name for file in files]
    sums = summed_votes(
        cell[unnamed],
        rows.counts[unnamed].astype(np.int64),
        rows.file[unnamed],
        names,
        may_repeat,
        options.cumulative,
        skipped,
    )
    order = order_by_votes(annotator[named], cell[named], len(person.values))
    position = np.full(len(person.values) + 1, -1, np.int32)  # the extra cell answers for annotator -1
    position[order] = np.arange(len(order))
    votes = _vote_table(
        np.concatenate([cell[named], sums.index.to_numpy()]),
        np.concatenate([position[annotator[named]], np.full(len(sums), -1, np.int32)]),
        np.concatenate([rows.counts[named], sums.to_numpy()]),
        len(labels.keys),
    )

    spelled = np.bincount(spelling.codes[counted], rows.counts[counted], len(spelling.values))
    preferred = dict(zip(spelling.values.to_pylist(), spelled)) | dict.fromkeys(options.aliases.values(), 10**15)
    label_names = options.labels or commonest_spellings(labels.keys, preferred)
    per_label = np.bincount(votes["label"], votes["count"], len(label_names)).astype(int)

    annotator_ids = person.values.take(order)
    roles = sorted({role for file in files for role in file.cells if role.startswith(GROUP)})
    groups = groups_from_votes(position[annotator], {r.removeprefix(GROUP): rows.column(r) for r in roles}, len(order))
    groups |= groups_from_table(roster, annotator_ids) if roster else {}
    del cell, named, counted, annotator  # makes room for the texts
    items, texts, notes = _items(rows, item, listed, listed_item, item_ids, labels, options)
    ordinal = pd.array([options.ordinal] * len(label_names), dtype="boolean")
    label_table = pd.DataFrame({"label": pd.array(label_names, dtype="str"), "ordinal": ordinal})
    if any(files[index].is_multi_select for index in np.unique(rows.file[unnamed])):
        label_table["loose_ticks"] = True
    return Corpus(
        labels=label_table,
        items=items,
        texts=texts,
        votes=votes,
        controls=_control_table(controls, annotator_ids, labels),
        annotators=pa.table({"annotator_id": annotator_ids} | groups).to_pandas(),
        skipped={reason: count for reason, count in sorted(skipped.items()) if count},
        notes=notes + suspicious_labels(dict(zip(label_names, per_label))) + scale_notes(label_table, votes),
    )


def _take_controls(file: FileRows) -> dict[str, Column] | None:
    if "control" not in file.cells:
        return None
    is_control = ~file.cells["control"].blank()
    answers = {role: column[is_control] for role, column in file.cells.items()}
    file.skip("control question", is_control)
    return answers if "annotator" in answers else None


def _labels(spelling: Column, rows: Joined, options: Options) -> tuple[LabelSet, bool]:
    """The labels, and whether the files themselves gave their order, as a table of counts may; not the alphabet's."""
    labels = label_set(spelling.values.to_pylist(), options.labels, options.aliases)
    if len(labels.keys) > MOST_LABELS:
        raise too_many_labels(rows.files[0].name)
    if (undeclared := labels.indices(spelling) < 0).any():
        row = int(undeclared.argmax())
        raise PldlError(f"{rows.place(row)}: {unknown('label', spelling.at(row), options.labels)}")
    orders = {tuple(map(label_key, file.layout.label_order)) for file in rows.files}
    if not options.labels and len(orders) == 1 and sorted(own := orders.pop()) == sorted(labels.keys):
        return LabelSet(list(own), labels.aliases), list(own) != sorted(own)
    return labels, False


def _counted_rows(
    rows: Joined,
    item: np.ndarray,
    annotator: np.ndarray,
    label: np.ndarray,
    spelling: np.ndarray,
    skipped: Counter[str],
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that count: those with an annotator, and those without."""
    named = np.flatnonzero((annotator >= 0) & (rows.counts > 0)).astype(np.int32)
    unnamed = np.flatnonzero((annotator < 0) & (rows.counts > 0)).astype(np.int32)
    response = item[named].astype(np.int64) * (annotator.max() + 1) + annotator[named]
    times = rows.column("time")[named] if rows.has("time") and len(named) else None
    month_first = all(file.layout.month_first for file in rows.files if "time" in file.cells)
    standing = standing_votes(
        response,
        label[named],
        spelling[named],
        rows.counts[named],
        times,
        month_first,
        lambda row: rows.place(named[row]),
        skipped,
    )
    if rows.has("record"):
        record = rows.column("record")[unnamed]
        repeated = pd.DataFrame({"record": record.codes, "label": label[unnamed]}).duplicated() & ~record.blank()
        skipped["repeated record"] += len(set(zip(rows.file[unnamed[repeated]], record.codes[repeated])))
        unnamed = unnamed[~repeated]
    return named[standing], unnamed


def _vote_table(cell: np.ndarray, annotator: np.ndarray, counts: np.ndarray, labels: int) -> pd.DataFrame:
    item, label = (cell // labels).astype(np.int32), (cell % labels).astype(np.int16)
    order = np.argsort((item * np.int64(annotator.max() + 2) + annotator + 1) * labels + label)
    columns = {"item": item, "annotator": annotator, "label": label, "count": counts}
    return pd.DataFrame({name: values[order] for name, values in columns.items()}, copy=False)


def _control_table(controls: list[dict[str, Column]], annotator_ids: pa.Array, labels: LabelSet) -> pd.DataFrame:
    cells = {
        role: Column.concat([each[role] for each in controls]) for role in ("item", "annotator", "label", "control")
    }
    table = pd.DataFrame(
        {
            "item": cells["item"].compact().codes,
            "annotator": cells["annotator"].positions_in(annotator_ids),
            "label": labels.indices(cells["label"]),
            "gold": labels.indices(cells["control"]),
        }
    )
    table = table[(table >= 0).all(axis=1)].drop_duplicates().sort_values(list(table.columns), ignore_index=True)
    return table.drop(columns="item")


def _items(
    rows: Joined,
    item: np.ndarray,
    listed: Listed,
    listed_item: np.ndarray,
    item_ids: pa.Array,
    labels: LabelSet,
    options: Options,
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """What `items.csv` says of an item wins over what its vote rows say."""
    size, notes = len(item_ids), []
    if len(listed_item) > 1 and not np.isin(listed_item, item).any():
        notes.append("no item_id in items.csv occurs in the votes; if they should, check that both write ids alike")
    text = split = gold = text_array([""]).take(np.zeros(size, np.int32))

    def with_listed(values: pa.Array, fallback: Callable[[np.ndarray], pa.Array], role: str) -> pa.Array:
        if not rows.has(role):
            return values
        missing = pc.equal(values, "")
        if pc.all(missing).as_py():
            return fallback(item)
        return pc.if_else(missing, fallback(np.where(missing.to_numpy(zero_copy_only=False)[item], item, -1)), values)

    def gold_keys(column: Column, place: Callable[[int], str]) -> Column:
        index = labels.indices(column)
        if (strange := (index < 0) & ~column.blank()).any():
            if options.labels:
                row = int(strange.argmax())
                raise PldlError(f"{place(row)}: {unknown('gold label', column.at(row), options.labels)}")
            notes.append(f"gold labels that no vote has are not used: {listing(column[strange].compact().values)}")
        return Column(index.astype(np.int32) + 1, text_array(["", *labels.keys]))

    if "text" in listed.cells:
        text = item_texts(listed_item, listed.cells["text"], size, listed.place, may_vary=False)
    if "split" in listed.cells:
        split = single_values(listed_item, listed.cells["split"], size, listed.place, "split")
    if "gold" in listed.cells:
        gold = single_values(
            listed_item, gold_keys(listed.cells["gold"], listed.place), size, listed.place, "gold label"
        )
    may_vary = any(file.layout.texts_vary for file in rows.files)
    text = with_listed(text, lambda owner: item_texts(owner, rows.column("text"), size, rows.place, may_vary), "text")
    split = with_listed(
        split, lambda owner: Variants.of(owner, rows.column("split")).resolved(size, _held_out), "split"
    )
    gold = with_listed(
        gold,
        lambda owner: single_values(owner, gold_keys(rows.column("gold"), rows.place), size, rows.place, "gold label"),
        "gold",
    )
    gold_index = Column.from_arrow(gold).positions_in(text_array(labels.keys)).astype(np.int16)
    items = pa.table({"item_id": item_ids, "split": split, "gold": gold_index}).to_pandas()
    return items, pa.table({"item_id": item_ids, "text": text}).to_pandas(), notes


def _held_out(splits: list[str], _: np.ndarray) -> str:
    """An item that is listed in two parts goes to the one that trains least."""
    return max(splits, key=["train", "dev", "test"].index)
