"""A published folder, which pldl shares with the user. It is managed file by file, so that theirs are never touched."""

import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pipeline.store.atomic import replacing
from pipeline.store.digests import file_digest
from pipeline.store.record import Output, Record


def publish(destination: Path, sources: Mapping[str, Path], outdated: set[Path]) -> dict[str, Output]:
    """Swap in a folder that has `sources` under their names, and all else that is there but the `outdated` files."""
    files = {
        str(name / path.relative_to(source)): path for name, source in sources.items() for path in _files_in(source)
    }
    left_behind = outdated | {destination / name for name in files}
    with replacing(destination) as draft:
        draft.mkdir()
        if destination.is_dir():
            skip = lambda folder, names: [name for name in names if Path(folder, name) in left_behind]  # noqa: E731
            shutil.copytree(destination, draft, symlinks=True, ignore=skip, dirs_exist_ok=True)
        for name, path in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, draft / name)
        remove_emptied(draft, (draft / path.relative_to(destination) for path in outdated))
    return {name: Output(name, checksum := file_digest(path), checksum) for name, path in files.items()}


def published_files(destination: Path, record: Record | None, names: Iterable[str] = ()) -> set[Path]:
    """The files that pldl has put there: those in the record, and under `names`, in case a crash lost that."""
    outputs, ours = record.outputs if record else {}, set()
    for name in {*names, *outputs}:
        path = destination / name
        if path.is_symlink() or not path.is_dir():
            ours.add(path)
        elif name in outputs and outputs[name].intact_in(destination):  # version 0.1 recorded a folder as a whole
            ours.update(_files_in(path))
        else:
            ours.update(_listed_in(path))
    return ours


def remove_emptied(destination: Path, removed: Iterable[Path]) -> None:
    """Remove the folders that held nothing but these files, up to and without `destination`."""
    folders = {folder for path in removed for folder in path.parents if destination in folder.parents}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _files_in(path: Path) -> list[Path]:
    return sorted(each for each in (path, *path.rglob("*")) if each.is_file())


def _listed_in(folder: Path) -> list[Path]:
    """A folder `x` may list its own files in `x/x.json`, as a saved model does."""
    manifest = folder / f"{folder.name}.json"
    try:
        names = {manifest.name, *json.loads(manifest.read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [path for path in folder.iterdir() if path.name in names and path.is_file()]
