"""Remove what no current result needs."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.errors import PldlError, listing, unknown
from pipeline.runtime import log
from pipeline.store.atomic import remove
from pipeline.store.lock import locked
from pipeline.store.published import published_files, remove_emptied
from pipeline.store.record import Record
from tasks.grid import PUBLISH
from tasks.run import LOCK, Snapshot, refresh_index
from tasks.settings import read_settings
from tasks.sources import DATA, OUTPUTS, STORE, check_reachable, is_present, present_datasets
from tasks.storage import absent_datasets


def collect_garbage(confirmed: Sequence[str] = ()) -> int:
    """Returns the bytes freed. `confirmed` names datasets whose folders the user says were deleted."""
    read_settings()
    with locked(LOCK, "pldl gc"):
        withdrawn = _withdrawn([Path(name).name for name in confirmed])
        snapshot = Snapshot(present_datasets())
        garbage = [*OUTPUTS.glob(".draft-*"), *STORE.glob(".draft-*")]
        for name, problem in snapshot.unreadable.items():
            log.warning(f"{name} is left as it is: {problem}")
        for name, store in snapshot.stores.items():
            garbage += store.unused()
            if store.record("ingest") and store.staleness(PUBLISH):
                log.warning(f"{name} is stale, so its results may still hold withdrawn items; `pldl run` comes first")
        published = [
            path for name in withdrawn for path in published_files(OUTPUTS / name, Record.read(STORE / name / PUBLISH))
        ]
        garbage += [*published, *(STORE / name for name in withdrawn)]
        freed = sum(map(_size, set(garbage)))
        for path in garbage:
            remove(path)
        remove_emptied(OUTPUTS, published)
        refresh_index()
    return freed


def _withdrawn(confirmed: Sequence[str]) -> list[str]:
    check_reachable(DATA)
    absent = absent_datasets()
    for name in set(confirmed) - absent.keys():
        if is_present(name):
            raise PldlError(f"{name} still has a folder in {DATA}/; to withdraw it, delete that first")
        raise PldlError(unknown("dataset", name, absent) if absent else f"{name} has no results to remove")
    if doubtful := [name for name, is_deleted in absent.items() if not is_deleted and name not in confirmed]:
        raise PldlError(
            f"{DATA}/ lacks {listing(doubtful)}, and may be storage that is not mounted, so nothing was removed. "
            f"If they were deleted on purpose, name them: `pldl gc {' '.join(doubtful)}`"
        )
    return list(absent)


def _size(path: Path) -> int:
    return sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file())
