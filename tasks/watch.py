"""Run again whenever the files have changed, and then stopped changing."""

import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from pipeline.errors import PldlError
from pipeline.runtime import log
from pipeline.store.snapshot import Seen
from tasks.settings import FILE, read_settings
from tasks.sources import DATA, Listing, list_files, present_datasets

LEAST_QUIET_SECONDS = 2


def watch(datasets: Sequence[str], arguments: Sequence[str], first_arguments: Sequence[str]) -> None:
    """Polls, because shared storage sends no notice of changes. Each run is a new process, and may fail."""
    quiet = max(read_settings()["sources"]["settle_seconds"], LEAST_QUIET_SECONDS)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # lets `subprocess.run` take its child along
    done, seen = None, _state(datasets)
    while True:
        if (now := _state(datasets)) == seen != done:
            subprocess.run([sys.executable, "-P", "-m", "tasks", "run", *arguments, *first_arguments, "--", *datasets])
            log.info(f"watching {DATA}/ and {FILE}; Ctrl-C stops")
            done, first_arguments = now, ()
        seen = now
        time.sleep(quiet)


def _state(datasets: Sequence[str]) -> Listing:
    files: Listing = {}
    for name in present_datasets():
        if not datasets or name in datasets:
            with suppress(OSError, PldlError):  # renamed or unmounted under us; the next look settles it
                files |= list_files(name)
    return files | ({FILE: Seen.now(FILE)} if FILE.exists() else {})
