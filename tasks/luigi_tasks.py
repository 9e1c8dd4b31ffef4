"""The Luigi tasks. The store decides what is stale; Luigi orders and distributes the work."""

import atexit
import logging
import multiprocessing
import os
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any, ClassVar

import luigi

from pipeline.errors import PldlError, describe
from pipeline.runtime import THREADS_VARIABLE, cores, end_with_parent, log
from tasks.console import show_progress
from tasks.grid import PUBLISH
from tasks.run import Run, running

# Luigi forks for every task. These take a second to import, and start no threads that a fork would break.
IMPORTED_BEFORE_FORKING = ("pandas", "pyarrow.parquet", "scipy.optimize", "numba")
POLL_SECONDS = 0.5


class InRun(luigi.Task):
    """A task that takes the run along to its process. A forked one inherits it, but macOS starts each afresh."""

    current: ClassVar[Run]

    def __getstate__(self) -> tuple[dict[str, Any], Run]:
        return self.__dict__, InRun.current

    def __setstate__(self, state: tuple[dict[str, Any], Run]) -> None:
        attributes, InRun.current = state
        self.__dict__.update(attributes)
        show_progress()


class Stage(InRun):
    """One stage of one dataset. `snapshot` keeps a shared scheduler from mixing up workspaces or deliveries."""

    dataset = luigi.Parameter()
    stage = luigi.Parameter()
    snapshot = luigi.Parameter()

    def requires(self) -> list["Stage"]:
        upstream = self.current.stores[self.dataset].stages[self.stage].upstream()
        return [Stage(self.dataset, name, self.snapshot) for name in upstream]

    def complete(self) -> bool:
        return self.current.stores[self.dataset].staleness(self.stage) is None

    def run(self) -> None:
        if parent := multiprocessing.parent_process():
            end_with_parent(parent.pid or 0)
        self.current.update(self.dataset, self.stage)


def goals(run: Run, stages: Sequence[str] = (PUBLISH,), workers: int = 1) -> list[Stage]:
    """The tasks that are still to do, with the process made ready to run them."""
    InRun.current = run
    tasks = [
        Stage(name, stage, store.fingerprint())
        for name, store in run.stores.items()
        for stage in stages
        if store.staleness(stage)
    ]
    if tasks and workers > 1:
        os.environ[THREADS_VARIABLE] = os.environ["OMP_NUM_THREADS"] = str(max(1, cores() // workers))
        if multiprocessing.get_start_method() == "forkserver":
            # Its children are not ours, so they could not tell when this process is killed.
            multiprocessing.set_start_method("spawn", force=True)
        for module in IMPORTED_BEFORE_FORKING if multiprocessing.get_start_method() == "fork" else ():
            import_module(module)
    return tasks


def build(run: Run, stages: Sequence[str] = (PUBLISH,), workers: int = 1, scheduler: str | None = None) -> bool:
    """Whether these stages are now fresh in every dataset."""
    wanted = goals(run, stages, workers)
    options = {
        "workers": workers,
        "local_scheduler": not scheduler,
        "scheduler_url": scheduler or "",
        "log_level": "WARNING",
    }
    # Luigi lets a worker go once others hold all that is left. It stays instead, to take over from one that dies.
    while pending := [goal for goal in wanted if not goal.complete() and goal.dataset not in run.journal.failed()]:
        try:
            result = luigi.build(pending, detailed_summary=True, **options)
        except luigi.rpc.RPCError:
            raise PldlError(f"no luigid answers at {scheduler}; `make luigid` starts one") from None
        if not scheduler or not result.scheduling_succeeded:
            break
        time.sleep(POLL_SECONDS)
    for dataset in {goal.dataset for goal in wanted if not goal.complete()} - run.journal.failed():
        log.error(f"error: {dataset}: a worker process stopped before its stage was done")
    return not run.unreadable and all(goal.complete() for goal in wanted)


class EvaluateAll(InRun):
    """Bring every dataset in the workspace up to date."""

    worker = luigi.Parameter(default=f"{socket.gethostname()}-{os.getpid()}", description="Set by itself.")
    _open = ExitStack()

    def complete(self) -> bool:
        # Luigi asks this first and once, so this is where a run takes the lock and its snapshot.
        self._open.close()
        show_progress()
        try:
            run = InRun.current = self._open.enter_context(running(shared=bool(_scheduler())))
        except (PldlError, OSError) as error:
            sys.exit(f"error: {describe(error)}")
        self._goals = [] if _scheduler() else goals(run, workers=luigi.interface.core().workers)
        if run.unreadable or run.finished() != list(run.stores):
            return False
        self.run()
        return True

    def requires(self) -> list[Stage]:
        return self._goals

    def run(self) -> None:
        succeeded = build(InRun.current, workers=luigi.interface.core().workers, scheduler=_scheduler())
        print(InRun.current.summary(), end="", flush=True)
        if not multiprocessing.parent_process():
            self._open.close()
        if not succeeded:
            raise PldlError("some datasets failed")


def _scheduler() -> str | None:
    core = luigi.interface.core()
    return (
        None if core.local_scheduler else core.scheduler_url or f"http://{core.scheduler_host}:{core.scheduler_port}/"
    )


def _not_yet_reported(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], PldlError))


logging.getLogger("luigi-interface").addFilter(_not_yet_reported)
atexit.register(EvaluateAll._open.close)
