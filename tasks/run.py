"""One run: a snapshot of the workspace, and the bookkeeping around each stage."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from pipeline.errors import PldlError, describe
from pipeline.pseudonyms import KEY_FILE, Key, ensure_key, read_key
from pipeline.runtime import log
from pipeline.store.code import CodeIndex
from pipeline.store.lock import locked
from pipeline.store.store import Store
from tasks.grid import PUBLISH, stages
from tasks.journal import Journal, failed_datasets
from tasks.settings import read_settings
from tasks.sources import (
    DATA,
    KEY_PART,
    OUTPUTS,
    STORE,
    Dataset,
    dataset_names,
    growing_files,
    key_digest,
    last_read,
    list_files,
    present_datasets,
)
from tasks.storage import note_homes

LOCK = OUTPUTS / ".lock"
RESTORE_KEY = (
    "restore it from a backup. If it is lost, `pldl run --new-key` goes on with another: every pseudonym then "
    "changes, and plans that are still out may not reach their items"
)


class Snapshot:
    """The datasets' stages, as the files and settings stand now. Making one writes nothing."""

    def __init__(self, names: Sequence[str], allow_shrink: bool = False, new_key: bool = False) -> None:
        self.settings, self.names = read_settings(), list(names)
        self.code = CodeIndex(STORE / ".code.json")
        self.datasets: dict[str, Dataset] = {}
        self.stores: dict[str, Store] = {}
        self.unreadable: dict[str, str] = {}
        secret, found = read_key() or b"", {}
        for name in names:
            with self._reading(name, (OSError, PldlError)):
                found[name] = Dataset(DATA / name, list_files(name), _checked_key(name, secret, new_key))
        for name, dataset in self._settled(found).items():
            with self._reading(name):
                self.datasets[name] = dataset
                self.stores[name] = Store(STORE / name, stages(dataset, self.settings, allow_shrink), self.code)

    def _settled(self, found: dict[str, Dataset]) -> dict[str, Dataset]:
        return found

    @contextmanager
    def _reading(self, name: str, caught: tuple[type[Exception], ...] = (OSError,)) -> Iterator[None]:
        try:
            yield
        except caught as error:
            self.unreadable[name] = describe(error)


def _checked_key(name: str, secret: bytes, is_accepted: bool) -> Key:
    earlier = last_read(name).get(KEY_PART)
    if earlier not in (None, key_digest(secret)) and not is_accepted:
        raise PldlError(f"the key that made its results is not in {KEY_FILE}; {RESTORE_KEY}")
    return Key(secret, is_known=earlier == key_digest(secret), is_accepted=is_accepted)


class Run(Snapshot):
    def __init__(self, names: Sequence[str], allow_shrink: bool = False, new_key: bool = False) -> None:
        has_results = any(OUTPUTS.glob("*/report.html")) or any(last_read(each.name) for each in STORE.glob("[!.]*"))
        if has_results and not new_key and read_key() is None:
            raise PldlError(f"{KEY_FILE} is missing, and the results here were made with it; {RESTORE_KEY}")
        ensure_key()
        note_homes()
        self.journal = Journal()
        self.journal.start(list(names))
        super().__init__(names, allow_shrink, new_key)
        self.code.remember()
        for name, problem in self.unreadable.items():
            self._fail(name, "ingest", problem)

    def _settled(self, found: dict[str, Dataset]) -> dict[str, Dataset]:
        """A new file that is still growing is left out, unless it may stand in for one that is gone.

        That, or a known one, holds back its dataset, whose results it is in.
        """
        listings, ready = [dataset.files for dataset in found.values()], {}
        growing = growing_files(listings, self.settings["sources"]["settle_seconds"])
        for name, dataset in found.items():
            ready[name] = replace(
                dataset, files={path: seen for path, seen in dataset.files.items() if path not in growing}
            )
            if growing & dataset.files.keys():
                known = {part for part in last_read(name) if part.startswith("file ")}
                if not known or known - set(map(dataset.part, ready[name].files)):
                    del ready[name]
                held = "it" if name in ready else "the dataset"
                reason = f"a file is still being written, so {held} waits for the next run"
                log.warning(f"{name}: {reason}")
                self.journal.add("waiting", dataset=name, reason=reason)
        return ready

    def update(self, dataset: str, stage: str) -> None:
        store, start = self.stores[dataset], time.perf_counter()
        try:
            reason = store.update(stage)
        except Exception as error:
            if not isinstance(error, PldlError | OSError | MemoryError):
                self._fail(dataset, stage, f"unexpected {type(error).__name__}")
                raise
            self._fail(dataset, stage, describe(error))
            raise PldlError(describe(error)) from None
        record, seconds = store.record(stage), round(time.perf_counter() - start, 3)
        assert record
        if reason and record.left_out:
            self.journal.add("left out", dataset=dataset, stage=stage, reason=record.left_out)
        elif reason:
            self.journal.add("computed", dataset=dataset, stage=stage, reason=reason.describe(), seconds=seconds)
            log.info(f"{dataset}: {stage} took {seconds:.1f} s ({reason.describe()})")

    def finished(self) -> list[str]:
        return [name for name, store in self.stores.items() if not store.staleness(PUBLISH)]

    def summary(self) -> str:
        pages = [
            f"{(OUTPUTS / name / 'summary.txt').read_text('utf-8')}\nReport: {OUTPUTS / name / 'report.html'}\n"
            for name in self.finished()
        ]
        return "\n".join(pages)

    def _fail(self, dataset: str, stage: str, message: str) -> None:
        log.error(f"error: {dataset}: {message}" if stage == "ingest" else f"error: {dataset}, {stage}: {message}")
        # A reading error can quote raw cells and annotators' names, which must stay out of outputs/.
        recorded = f"its files were not read; `pldl run {dataset}` says why" if stage == "ingest" else message
        self.journal.add("failed", dataset=dataset, stage=stage, reason=recorded)


def refresh_index() -> None:
    from pipeline.report.index import write_index

    with suppress(OSError):  # on a full disk, the stage that met it has said so
        write_index(OUTPUTS, present_datasets(), failed_datasets())


@contextmanager
def running(
    wanted: Sequence[str] = (), shared: bool = False, allow_shrink: bool = False, new_key: bool = False
) -> Iterator[Run]:
    """Workers on one scheduler share the workspace; any other run has it alone."""
    read_settings()  # outside a workspace, fail before anything is written
    with locked(LOCK, "pldl run", shared):
        start, run = time.perf_counter(), Run(dataset_names(wanted), allow_shrink, new_key)
        try:
            yield run
        finally:
            failed = sorted(run.journal.failed())
            run.journal.add(
                "ended", seconds=round(time.perf_counter() - start, 3), finished=run.finished(), failed=failed
            )
            refresh_index()
