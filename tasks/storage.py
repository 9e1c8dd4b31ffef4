"""Tell a dataset that was deleted from one whose storage is not mounted. Both are simply absent."""

import json
from contextlib import suppress

from pipeline.store.atomic import replacing
from tasks.sources import DATA, STORE, is_present, present_datasets

HOMES = STORE / ".homes.json"
UNRECORDED = 0  # stands for wherever the datasets were before homes were noted


def note_homes() -> None:
    """Remember which directory `data/` is, by inode, for each dataset in it. A mount point is another directory."""
    before, here = _homes(), DATA.stat().st_ino
    homes = before | {name: sorted({*before.get(name, ()), here}) for name in present_datasets()}
    if homes != before:
        with suppress(OSError), replacing(HOMES) as draft:  # without it, gc only asks more often
            draft.write_text(json.dumps(homes))


def absent_datasets() -> dict[str, bool]:
    """The datasets that have results and no folder, and whether it is evident that the folder was deleted.

    It is if `data/` is the very directory that held the dataset, or holds another that was once beside it.
    """
    homes = {name: each for name, each in _homes().items() if (STORE / name).is_dir()}
    reachable = {home for name in present_datasets() if (DATA / name).is_dir() for home in homes.get(name, ())}
    if DATA.is_dir() and not DATA.is_symlink():
        reachable.add(DATA.stat().st_ino)
    return {name: not reachable.isdisjoint(each) for name, each in sorted(homes.items()) if not is_present(name)}


def _homes() -> dict[str, list[int]]:
    homes = {folder.name: [UNRECORDED] for folder in STORE.glob("[!.]*")}
    with suppress(OSError, ValueError, AttributeError):
        homes |= {name: each for name, each in json.loads(HOMES.read_bytes()).items() if name in homes}
    return homes
