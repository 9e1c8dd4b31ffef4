"""One dataset's stages: which are stale and why, and how one is brought up to date."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from pipeline.errors import NotApplicable, PldlError
from pipeline.store.atomic import drafts_of, remove, replacing
from pipeline.store.code import CodeIndex
from pipeline.store.digests import file_digest, json_digest, table_digest
from pipeline.store.lock import locked
from pipeline.store.published import publish, published_files
from pipeline.store.record import RECORD_FILE, Output, Record
from pipeline.store.stage import Input, Saved, Stage

LOCK_FILE = ".lock"


class Staleness(NamedTuple):
    """The one reason value behind `complete()`, `status` and the log."""

    cause: str
    parts: tuple[str, ...] = ()

    def describe(self, file_names: Mapping[str, str] | None = None) -> str:
        """Files are named only where `file_names` is given, since a file's name can be a person's."""
        files = [part for part in self.parts if part.startswith("file ")]
        parts = [part for part in self.parts if not part.startswith("file ")]
        if file_names is not None:
            parts += [file_names.get(part, "a removed file") for part in files]
        elif files:
            parts.append(f"{len(files)} data file{'s' * (len(files) > 1)}")
        shown = ", ".join(parts[:4]) + (f" and {len(parts) - 4} more" if len(parts) > 4 else "")
        return f"{self.cause} {shown}".strip()


class Store:
    def __init__(self, folder: Path, stages: Iterable[Stage], code: CodeIndex) -> None:
        self.folder = folder
        self.stages = {stage.name: stage for stage in stages}
        self._code = {name: code.parts(stage.modules()) for name, stage in self.stages.items()}
        # Only freshness is remembered: a stale stage may be mended at any moment by another process.
        self._fresh: dict[str, Record] = {}

    def staleness(self, name: str) -> Staleness | None:
        """None if this stage and all that it depends on are up to date."""
        if name in self._fresh:
            return None
        stage, record = self.stages[name], self.record(name)
        waiting = next((before for before in stage.upstream() if self.staleness(before)), None)
        if record is None:
            return Staleness("not computed yet")
        parts = self._own_parts(stage) if waiting else self._parts(stage)
        earlier = {part: value for part, value in record.parts.items() if not (waiting and part.startswith("input "))}
        if changed := sorted(part for part in parts.keys() | earlier.keys() if parts.get(part) != earlier.get(part)):
            return Staleness("changed:", tuple(changed))
        if waiting:
            return Staleness("waits for", (waiting,))
        if damaged := [key for key, output in record.outputs.items() if not output.intact_in(self._home(stage))]:
            return Staleness("damaged or missing:", tuple(damaged))
        self._fresh[name] = record
        return None

    def fingerprint(self) -> str:
        """Of all the sources, settings and code."""
        return json_digest([self._own_parts(stage) for stage in self.stages.values()])[:16]

    def record(self, name: str) -> Record | None:
        return self._fresh.get(name) or Record.read(self.folder / name)

    def read(self, name: str, output: str) -> Any:
        """An output of a fresh stage, or None if it has none by that name."""
        assert not self.staleness(name)
        return self._value(Input(name, output, optional=True))

    def update(self, name: str) -> Staleness | None:
        """Compute the stage if it is still stale now that its inputs are final; returns why it was."""
        stage, folder = self.stages[name], self.folder / name
        with locked(folder / LOCK_FILE, f"stage {name}"):
            if not (reason := self.staleness(name)):
                return None
            if any(map(self.staleness, stage.upstream())):
                raise PldlError("a worker with other data, settings or code has replaced its inputs; run again")
            parts, previous = self._parts(stage), self.record(name)
            try:
                outputs = self._publish(stage, previous) if stage.destination else self._compute(stage, previous)
                record = Record(parts, outputs)
            except NotApplicable as why:
                record = Record(parts, left_out=str(why))
            record.write(folder)
            self._fresh[name] = record
            for path in self._unused_in(name):
                remove(path)
            return reason

    def unused(self) -> list[Path]:
        """Debris of interrupted runs, and stages that the pipeline no longer has."""
        folders = sorted(self.folder.glob("*"))
        return [
            path for each in folders for path in (self._unused_in(each.name) if each.name in self.stages else [each])
        ]

    def _unused_in(self, name: str) -> list[Path]:
        record, destination = self.record(name), self.stages[name].destination
        kept = {RECORD_FILE, LOCK_FILE, *(output.file for output in (record.outputs.values() if record else ()))}
        debris = drafts_of(destination) if destination else []
        return debris + [path for path in (self.folder / name).iterdir() if path.name not in kept]

    def _home(self, stage: Stage) -> Path:
        return stage.destination or self.folder / stage.name

    def _own_parts(self, stage: Stage) -> dict[str, str]:
        settings = {f"setting {key}": json.dumps(value) for key, value in stage.settings.items()}
        return settings | dict(stage.sources) | self._code[stage.name]

    def _parts(self, stage: Stage) -> dict[str, str]:
        parts = self._own_parts(stage)
        for source in stage.all_inputs():
            record = self._fresh[source.stage]
            output = record.outputs.get(source.output or "")
            absence = "left out" if source.optional else str(record.left_out)
            parts[f"input {source.stage}/{source.output or 'status'}"] = output.digest if output else absence
        return parts

    def _path(self, source: Input) -> Path | None:
        record = self._fresh[source.stage]
        if source.output in record.outputs:
            return self.folder / source.stage / record.outputs[source.output].file
        if source.optional:
            return None
        raise NotApplicable(record.left_out)

    def _value(self, source: Input) -> Any:
        return _load(self._path(source)) if source.output else self._fresh[source.stage].left_out

    def _compute(self, stage: Stage, previous: Record | None) -> dict[str, Output]:
        for source in stage.all_inputs():
            if source.output:
                self._path(source)  # a stage that is left out loads nothing, and imports nothing
        folder = self._home(stage)
        intact = {
            key: output for key, output in (previous.outputs if previous else {}).items() if output.intact_in(folder)
        }
        arguments = {**stage.settings, **stage.context}
        for argument, wanted in stage.inputs.items():
            if isinstance(wanted, Input):
                arguments[argument] = self._value(wanted)
            else:
                values = {key: self._value(source) for key, source in wanted.items()}
                arguments[argument] = {key: value for key, value in values.items() if value is not None}
        if stage.previous:
            is_current = previous and self._own_parts(stage).items() <= previous.parts.items()
            usable = intact if is_current or not stage.is_cache else {}
            arguments["previous"] = {key: _load(folder / usable[key].file) for key in stage.previous if key in usable}
        assert stage.function
        results = resolve_name(stage.function)(**arguments)
        return {key: _save(folder, key, value, intact.get(key)) for key, value in results.items()}

    def _publish(self, stage: Stage, previous: Record | None) -> dict[str, Output]:
        sources = {name: path for name, source in zip(stage.inputs, stage.all_inputs()) if (path := self._path(source))}
        return publish(self._home(stage), sources, published_files(self._home(stage), previous, stage.inputs))


def _load(path: Path | None) -> Any:
    if path is None or path.suffix != ".parquet":
        return path
    import pyarrow.parquet as pq

    return pq.ParquetFile(path).read().to_pandas()


def _save(folder: Path, name: str, value: Any, previous: Output | None) -> Output:
    if not isinstance(value, Saved):
        import pyarrow as pa
        import pyarrow.parquet as pq

        table = pa.Table.from_pandas(value, preserve_index=False).replace_schema_metadata()
        value = Saved(lambda path: pq.write_table(table, path), table_digest(table), ".parquet")
    if previous and previous.digest == value.digest:
        return previous
    path = folder / f"{name}.{value.digest[:16]}{value.suffix}"
    with replacing(path) as draft:
        value.write(draft)
    return Output(path.name, value.digest, file_digest(path))
