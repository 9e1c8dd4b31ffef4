"""List and hash the datasets' files, once per run."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline.errors import PldlError, unknown
from pipeline.ingest.folder import data_files
from pipeline.pseudonyms import Key, pseudonym
from pipeline.store.digests import file_digest, json_digest
from pipeline.store.record import Record
from pipeline.store.snapshot import Seen, file_token

DATA, OUTPUTS = Path("data"), Path("outputs")
STORE = OUTPUTS / "_store"
KEY_PART = "pseudonym key"
Listing = dict[Path, Seen]


@dataclass(frozen=True)
class Dataset:
    folder: Path
    files: Listing
    key: Key

    @property
    def name(self) -> str:
        return self.folder.name

    def part(self, path: Path) -> str:
        return "file " + file_token(self.key.secret, str(path.relative_to(self.folder)))

    @cached_property
    def digests(self) -> dict[str, str]:
        """Keyed, since a small file's plain digest would confirm a guess at its content."""
        files = {self.part(path): pseudonym(self.key.secret, file_digest(path), prefix="") for path in self.files}
        return {KEY_PART: key_digest(self.key.secret)} | files


def key_digest(secret: bytes) -> str:
    return json_digest(secret.hex())


def last_read(name: str) -> dict[str, str]:
    """The digests of the key and the files from which the dataset was last read."""
    return (Record.read(STORE / name / "ingest") or Record({})).parts


def present_datasets() -> list[str]:
    """The folders in `data/`, and links to storage that is not mounted. A leading dot or underscore sets one aside."""
    paths = DATA.iterdir() if DATA.is_dir() else ()
    return sorted(path.name for path in paths if path.name[0] not in "._" and (path.is_dir() or not path.exists()))


def is_present(name: str) -> bool:
    """Also if it is set aside."""
    return any(os.path.lexists(DATA / (prefix + name)) for prefix in ("", "_", "."))


def check_reachable(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise PldlError(f"{path} links to {path.readlink()}, which is not there; mount it, or remove the link")


def dataset_names(wanted: Sequence[str] = ()) -> list[str]:
    check_reachable(DATA)
    names, wanted = present_datasets(), [Path(name).name for name in wanted]
    if not names and any(STORE.glob("[!.]*")):
        raise PldlError(f"no datasets in {DATA}/, though some have results; if it is other storage, mount it")
    if not names:
        raise PldlError(f"no datasets: put annotation files in a folder of their own, {DATA}/<name>/")
    for name in set(wanted) - set(names):
        raise PldlError(unknown("dataset", name, names))
    return [name for name in names if name in wanted or not wanted]


def list_files(name: str) -> Listing:
    check_reachable(DATA / name)
    return {path: Seen.now(path) for path in data_files(DATA / name)}


def growing_files(listings: Iterable[Listing], settle_seconds: float) -> set[Path]:
    """The files that change again within the settling time. Only a recent change makes this wait."""
    files, now = {path: seen for listing in listings for path, seen in listing.items()}, time.time()
    ages = [max(now - seen.modified_ns / 1e9, 0) for seen in files.values()]
    time.sleep(max(settle_seconds - min(ages, default=settle_seconds), 0))
    return {path for path, seen in files.items() if not seen.still_describes(path)}
