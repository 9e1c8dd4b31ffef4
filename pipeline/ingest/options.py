"""How to read one dataset: the contents of `dataset.toml`, and the matching command options."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args, get_origin

from pipeline.errors import PldlError, unknown
from pipeline.ingest.stream import check_encoding

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Options:
    files: list[str] = field(default_factory=list)
    item: str | None = None
    annotator: str | None = None
    label: str | None = None
    text: str | None = None
    count: str | None = None
    time: str | None = None
    split: str | None = None
    gold: str | None = None
    annotator_columns: str | None = None
    count_columns: str | None = None
    groups: list[str] = field(default_factory=list)
    filter: dict[str, list[str]] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    ordinal: bool | None = None
    separator: str | None = None
    annotator_from_file: bool = False
    exclude_annotators: list[str] = field(default_factory=list)
    cumulative: bool | None = None
    sheet: str | None = None
    encoding: str | None = None

    @classmethod
    def checked(cls, values: dict[str, Any], origin: str = "options") -> "Options":
        kinds = {option.name: option.type for option in fields(cls)}
        for key in values.keys() - kinds.keys():
            raise PldlError(f"{origin}: {unknown('key', key, kinds)}")
        given = {key: value for key, value in values.items() if value is not None}
        options = cls(**{key: _converted(value, kinds[key], f"{origin}: {key}") for key, value in given.items()})
        check_encoding(options.encoding, origin)
        return options

    def named_columns(self) -> list[str]:
        return [name for name in (self.item, self.annotator, self.label, self.text, self.count) if name]


def _converted(value: Any, kind: Any, where: str) -> Any:
    """Numbers stand for their text, and one value for a list of one."""
    if get_origin(kind) is list:
        return [_converted(each, str, where) for each in (value if isinstance(value, list | tuple) else [value])]
    if get_origin(kind) is dict:
        if not isinstance(value, dict):
            raise PldlError(f'{where} must be a table of name = "value" lines')
        return {str(key): _converted(each, get_args(kind)[1], where) for key, each in value.items()}
    if bool in (kind, *get_args(kind)):
        if not isinstance(value, bool):
            raise PldlError(f"{where} must be true or false")
        return value
    if isinstance(value, list | tuple | dict):
        raise PldlError(f"{where} must be one value")
    return str(value).lower() if isinstance(value, bool) else str(value)


def read_settings(path: Path, name: str) -> dict[str, Any]:
    """The file's keys. Column choices may stand at the top, or under [columns]."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise PldlError(f"{name}: not valid TOML in UTF-8: {error}") from None
    if values.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise PldlError(f"{name}: written for a later pldl; this one reads version = {FORMAT_VERSION}")
    if isinstance(values.get("columns"), dict):
        values |= values.pop("columns")
    Options.checked(values, name)
    return values
