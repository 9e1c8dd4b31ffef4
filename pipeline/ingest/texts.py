"""Texts to predict for, in batches, so that a file need not fit in memory."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from pipeline.errors import PldlError, listing
from pipeline.ingest.column import Column
from pipeline.ingest.delimited import Delimited
from pipeline.ingest.document import Document
from pipeline.ingest.formats.plain import ITEM_NAMES, TEXT_NAMES
from pipeline.ingest.identity import checked_ids, content_ids
from pipeline.ingest.item_ids import keyed_id
from pipeline.ingest.items import published_texts
from pipeline.ingest.source import PARQUET, Source, open_container, reading
from pipeline.ingest.stream import open_bytes, scan
from pipeline.ingest.table import Loaded, Table, folded, from_frame, from_records
from pipeline.pseudonyms import Key

BATCH_ROWS = 10_000
Batch = tuple[list[str], list[str]]  # item ids, and raw texts


def text_batches(
    source: pd.DataFrame | str | Path, item: str | None = None, text: str | None = None, encoding: str | None = None
) -> Iterator[Batch]:
    """Without an id column, an item's id is made from its text, as on reading votes."""
    name = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)
    key = Key() if isinstance(source, pd.DataFrame) else Key(near=Path(source))
    with reading(name):
        for table, (cells, numbers), columns in _loaded(source, name, item, text, encoding):
            for start in range(0, len(numbers), BATCH_ROWS):
                rows = np.arange(start, min(start + BATCH_ROWS, len(numbers)))
                rows = rows[~np.logical_and.reduce([cells[column][rows].blank() for column in columns])]
                if len(rows):
                    texts = cells[columns[0]][rows]
                    place = table.places(numbers[rows])
                    if columns[1:]:
                        ids = checked_ids(cells[columns[1]][rows], place, columns[1]).tolist()
                    else:
                        shown = published_texts(texts.values.take(texts.codes)).to_pylist()
                        ids = [keyed_id(each, text, key) for each, text in zip(content_ids([texts]).tolist(), shown)]
                    yield ids, texts.tolist()


def _columns(table: Table, item: str | None, text: str | None) -> list[str]:
    """The text column, then the id column if there is one."""
    found = table.require(text, "the text") if text else table.find(*TEXT_NAMES)
    if not found:
        raise PldlError(
            f"{table.name}: no column is headed 'text'; the columns are {listing(table.columns)}. Set --text"
        )
    key = table.require(item, "the item") if item else table.find(*ITEM_NAMES)
    return [found, key] if key else [found]


def _loaded(
    source: pd.DataFrame | str | Path, name: str, item: str | None, text: str | None, encoding: str | None
) -> Iterator[tuple[Table, Loaded, list[str]]]:
    if isinstance(source, pd.DataFrame):
        stream = None
        opened: Source | Delimited = from_frame(name, source)
    else:
        stream = scan(Path(source), name, encoding)
        names = {folded(each) for each in (*ITEM_NAMES, *TEXT_NAMES, item, text) if each}
        opened = open_container(stream, names)
    if isinstance(opened, Delimited):
        columns = _columns(opened.table(), item, text)
        yield from ((opened.table(), batch, columns) for batch in opened.batches(columns))
    elif isinstance(opened, Document):
        records = opened.records()
        blank = dict.fromkeys(chain.from_iterable(opened.sample()))
        while rows := [(number, blank | record) for number, record in islice(records, BATCH_ROWS)]:
            table = from_records(name, rows, opened.unit)
            yield table, table.load(columns := _columns(table, item, text)), columns
    elif stream and stream.head.startswith(PARQUET):
        columns, first = _columns(opened, item, text), 1
        with open_bytes(stream.path) as file:
            for part in pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False).iter_batches(
                BATCH_ROWS, columns=columns
            ):
                yield opened, ({c: Column.from_arrow(part[c]) for c in columns}, np.arange(len(part)) + first), columns
                first += len(part)
    else:
        yield opened, opened.load(columns := _columns(opened, item, text)), columns
