"""The validation step that every format feeds: one file's layout to its usable rows."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import PldlError, listing
from pipeline.ingest.choose import choose_columns, content_columns, short_name, text_candidates
from pipeline.ingest.column import Column
from pipeline.ingest.identity import Place, checked_ids, content_ids
from pipeline.ingest.labels import label_key, split_choices
from pipeline.ingest.layout import Layout
from pipeline.ingest.limits import LONGEST_TEXT, MOST_COUNT
from pipeline.ingest.options import Options
from pipeline.ingest.table import Cells, folded

GROUP = "group:"
TOTAL_NAMES = ("total", "totals", "total:", "grandtotal", "sum", "average", "mean")
SPLIT_NAMES = {"": "", "train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("dev", "development", "val", "valid", "validation"), "dev"
)


@dataclass
class FileRows:
    """One row per choice. `cells` is keyed by role, and holds `control`, the right answer, for control questions."""

    layout: Layout
    chosen: dict[str, str]
    cells: Cells
    counts: np.ndarray
    numbers: np.ndarray
    rows_read: int
    skipped: Counter[str]
    notes: list[str]
    people: pa.Array  # every annotator that the file names, also in rows that are left out
    is_multi_select: bool = False  # some cell holds several choices

    @property
    def name(self) -> str:
        return self.layout.table.name

    def place(self, row: int) -> str:
        return self.layout.table.places(self.numbers)(row)

    def take(self, rows: np.ndarray) -> None:
        self.cells = {role: column[rows] for role, column in self.cells.items()}
        self.counts, self.numbers = self.counts[rows], self.numbers[rows]

    def skip(self, reason: str, rows: np.ndarray) -> None:
        if rows.any():
            self.skipped[reason] += int(rows.sum())
            self.take(~rows)


def read_rows(layout: Layout, options: Options) -> FileRows:
    table, chosen = layout.table, choose_columns(layout, options)
    content = [] if "item" in chosen else content_columns(layout, chosen)
    filters = {table.require(name, "the filter", layout.prefixes): kept for name, kept in options.filter.items()}
    groups = [*layout.groups, *(table.require(name, "a group", layout.prefixes) for name in options.groups)]
    extras = {"control": layout.control_answers.get(chosen["label"]), "flag": layout.control_flag}
    roles = chosen | {role: column for role, column in (extras | {"record": layout.record}).items() if column}
    roles |= {GROUP + short_name(column, layout): column for column in groups}
    roles |= {"column:" + column: column for column in (*content, *filters, *layout.skips)}
    loaded, numbers = table.load(set(roles.values()))
    cells = {role: loaded[column] for role, column in roles.items()}
    counts, people = np.ones(len(numbers), np.int32), cells.get("annotator", Column.of([])).values
    rows = FileRows(layout, chosen, cells, counts, numbers, len(numbers), Counter(), [], people)

    rows.skip("blank row", np.logical_and.reduce([cells[role].blank() for role in cells.keys() - {"flag"}]))
    rows.rows_read = len(rows.numbers)
    rows.skip("repeated header", _repeats_header(rows))
    rows.skip("total row", _is_total(rows))
    for column, reasons in layout.skips.items():
        for value, reason in reasons.items():
            rows.skip(reason, rows.cells["column:" + column].where(lambda cell, v=value: cell.strip().lower() == v))  # type: ignore[misc]
    for column, kept in filters.items():
        keys = set(map(label_key, kept))
        rows.skip("filtered out", rows.cells["column:" + column].where(lambda cell, k=keys: label_key(cell) not in k))  # type: ignore[misc]
    rows.skip("no label", rows.cells["label"].blank())
    _identify(rows, content, options)
    _check_values(rows, options)
    rows.cells = {role: column for role, column in rows.cells.items() if not role.startswith("column:")}

    origins, labels = split_choices(rows.cells["label"], options.separator or layout.separator, rows.place)
    if origins is not None:
        rows.take(origins)
        rows.is_multi_select = True
    rows.cells["label"] = labels
    rows.skip("no label", labels.blank())
    if "text" not in chosen and (candidates := text_candidates(layout, chosen)):
        rows.notes.append(f"read without text; --text could be {listing(short_name(c, layout) for c in candidates)}")
    return rows


def _repeats_header(rows: FileRows) -> np.ndarray:
    """Rows that are the header again, as in files that were joined end to end."""
    repeats = np.ones(len(rows.numbers), bool)
    for role in {"label", "item", "annotator"} & rows.chosen.keys():
        heading = rows.chosen[role]
        repeats &= rows.cells[role].where_arrow(lambda values, h=heading: pc.equal(pc.utf8_trim(values, "\ufeff "), h))  # type: ignore[misc]
    return repeats


def _is_total(rows: FileRows) -> np.ndarray:
    """A spreadsheet's closing row of sums, which would read as one more item."""
    total = rows.numbers == rows.numbers.max(initial=0)
    if "item" not in rows.cells or not total.any() or not rows.layout.wide:
        return np.zeros_like(total)
    return total & (folded(rows.cells["item"].at(total.argmax())) in TOTAL_NAMES)


def _identify(rows: FileRows, content: list[str], options: Options) -> None:
    if content:
        rows.cells["item"] = content_ids([rows.cells["column:" + column] for column in content])
    else:
        rows.cells["item"] = checked_ids(rows.cells["item"], rows.place, rows.chosen["item"])
    if (missing := rows.cells["item"].blank()).any() and not content:
        raise PldlError(
            f"{rows.place(int(missing.argmax()))}: a vote with a blank {rows.chosen['item']!r}; "
            "every row needs its item, also below merged cells"
        )
    rows.skip("no item content", missing)
    if not options.item and folded(rows.chosen.get("item", "")) == "id" and "text" in rows.cells:
        ids, texts = (len(rows.cells[role].used().values) for role in ("item", "text"))
        if ids == len(rows.numbers) and texts <= ids / 2:
            raise PldlError(f"{rows.name}: column 'id' seems to number the rows, not the items; set --item")
    if "annotator" in rows.cells:
        rows.cells["annotator"] = checked_ids(rows.cells["annotator"], rows.place, rows.chosen["annotator"])
    if options.annotator_from_file or (rows.layout.annotator_from_file and not options.annotator):
        person = PurePath(rows.name.removesuffix(".gz")).stem
        own = rows.cells.get("annotator")
        if own is not None and len(own.values) > 1:
            rows.cells["annotator"] = own.map(lambda user: f"{person}/{user}")
        else:
            rows.cells["annotator"] = Column.constant(person, len(rows.numbers))
        rows.chosen["annotator"] = "(file name)"


def _check_values(rows: FileRows, options: Options) -> None:
    cells = rows.cells
    if "flag" in cells:
        flagged = cells.pop("flag").where(lambda cell: cell.strip().lower() == "true")
        right = cells.get("control", Column.constant("", len(flagged))).map(lambda cell: cell.strip() or "?")
        cells["control"] = Column.concat([Column.of([""]), right])[(np.arange(len(flagged)) + 1) * flagged]
    if "text" in cells:
        check_text_length(cells["text"], rows.place)
    if "split" in cells:
        if options.split or cells["split"].where(lambda cell: cell.strip().lower() in SPLIT_NAMES).all():
            cells["split"] = checked_splits(cells["split"], rows.place)
        else:
            del cells["split"], rows.chosen["split"]
            rows.notes.append("column 'split' is not used: it holds more than train, dev and test")
    if "count" in cells:
        column = cells.pop("count").used()
        rows.counts = np.array([_count(cell) for cell in column.values.to_pylist()], np.int32)[column.codes]
        if (wrong := rows.counts < 0).any():
            row = int(wrong.argmax())
            raise PldlError(
                f"{rows.place(row)}: the count {column.at(row)[:30]!r} is not a whole number from 0 to {MOST_COUNT:,}, "
                "written without separators"
            )


def _count(cell: str) -> int:
    # Three zeros after a separator could be thousands.
    whole = re.fullmatch(r"(\d{1,10})([.,]00?)?", cell.strip())
    return int(whole[1]) if whole and int(whole[1]) <= MOST_COUNT else -1


def check_text_length(texts: Column, place: Place) -> None:
    if (long := texts.where_arrow(lambda values: pc.greater(pc.utf8_length(values), LONGEST_TEXT))).any():
        raise PldlError(f"{place(int(long.argmax()))}: a text of over {LONGEST_TEXT:,} characters, the limit")


def checked_splits(column: Column, place: Place) -> Column:
    splits = column.map(lambda cell: SPLIT_NAMES.get(cell.strip().lower(), "?"))
    if (wrong := splits.where(lambda split: split == "?")).any():
        row = int(wrong.argmax())
        raise PldlError(f"{place(row)}: the split {column.at(row)[:30]!r} is none of train, dev and test")
    return splits
