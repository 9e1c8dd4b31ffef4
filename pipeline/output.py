"""Write a result as CSV or Parquet, whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from pipeline.errors import PldlError
from pipeline.store.atomic import replacing

ENDINGS = (".csv", ".parquet")


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Called before the work, so that a slip costs no time and no data."""
    if path.suffix.lower() not in ENDINGS or path.is_dir():
        raise PldlError(f"{path}: the output must be a file that ends in .csv or .parquet")
    # The first is where the file is put, and the second where a link at that place leads.
    places = (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path)))
    touched = {_identity(each) for place in places for each in (place, *place.parents)}
    for source in _reached(inputs):
        if _identity(source) in touched:
            raise PldlError(f"{path}: the output would overwrite or join the input {source}; choose another place")


def _reached(inputs: Iterable[Path]) -> Iterator[Path]:
    """The inputs and all that is in them, through any links."""
    pending, seen = list(inputs), set()
    while pending:
        if (identity := _identity(path := pending.pop())) not in seen:
            seen.add(identity)
            yield path
            with suppress(OSError):  # a file, or a folder that reading will complain of
                pending += path.iterdir()


def _identity(path: Path) -> tuple[int, int] | str:
    """The same for every name of one file: links, hard links, and other case where the disk ignores it."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def write_table(parts: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    frames = [parts] if isinstance(parts, pd.DataFrame) else parts
    is_csv = path.suffix.lower() == ".csv"
    tables = (pa.Table.from_pandas(_flat(frame) if is_csv else frame, preserve_index=False) for frame in frames)
    first = next(tables)
    with (
        replacing(path) as draft,
        (pyarrow.csv.CSVWriter if is_csv else pq.ParquetWriter)(draft, first.schema) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(without_formulas(table) if is_csv else table)


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """A cell of CSV cannot hold a list, so that is written as JSON."""
    nested = (name for name, column in frame[:1].items() if len(column) and isinstance(column.iloc[0], list))
    return frame.assign(**{name: frame[name].map(json.dumps) for name in nested})


def csv_text(frame: pd.DataFrame) -> str:
    return without_formulas(pa.Table.from_pandas(frame, preserve_index=False)).to_pandas().to_csv(index=False)


def without_formulas(table: pa.Table) -> pa.Table:
    """Put an apostrophe before text that a spreadsheet would evaluate. pldl removes it on reading."""
    for index, column in enumerate(table.columns):
        if pa.types.is_large_string(column.type) or pa.types.is_string(column.type):
            risky = pc.match_substring_regex(column, r"^'*\s*[=+\-@]")
            if pc.any(risky).as_py():
                is_number = pc.match_substring_regex(column, r"^[+\-]?(\d+([.,]\d+)?)?$")
                guarded = pc.replace_substring_regex(column, r"^('*\s*[=+\-@])", r"'\1")
                table = table.set_column(index, table.field(index), pc.if_else(is_number, column, guarded))
    return table
