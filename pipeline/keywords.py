"""The keywords that the public functions share, and the checks on them."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TypedDict

from pipeline.errors import PldlError

SEEDS = range(2**31)  # what every library's generator takes
TIMES = SEEDS[1:]


class Reading(TypedDict, total=False):
    """How to read the votes: the keys of `dataset.toml`, which these override. What is not given is detected."""

    files: Sequence[str] | None  # globs; only these files of a folder are read
    item: str | None  # this and the next seven name the column that has that role
    annotator: str | None
    label: str | None
    text: str | None
    count: str | None
    time: str | None
    split: str | None
    gold: str | None
    annotator_columns: str | None  # a wide table's columns, one per annotator, as globs
    count_columns: str | None  # a wide table's columns of votes per label, as globs
    groups: Sequence[str] | None  # columns that describe the annotator
    filter: Mapping[str, Sequence[str | float]] | None  # keep the rows with one of these values in the column
    labels: Sequence[str | float] | None  # every label, in order
    aliases: Mapping[str, str] | None  # other spellings of a label
    ordinal: bool | None  # whether the labels' order is a scale
    separator: str | None  # what joins the choices of a multi-select answer
    annotator_from_file: bool | None  # each file's name is its annotator
    exclude_annotators: Sequence[str] | None
    cumulative: bool | None  # whether later files repeat earlier ones' votes
    sheet: str | None  # of a workbook
    encoding: str | None  # for text that is not UTF-8, UTF-16 or Windows-1252


def check_whole(allowed: range, **numbers: int | None) -> None:
    """Refuse any number that is given and is not among those allowed."""
    for name, number in numbers.items():
        if number is not None and not (isinstance(number, Integral) and int(number) in allowed):
            raise PldlError(f"{name}: expected a whole number from {allowed[0]} to {allowed[-1]:,}, found {number!r}")
