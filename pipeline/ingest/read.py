"""Read files, a data folder or a DataFrame into a corpus."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from pipeline.corpus import Corpus
from pipeline.errors import PldlError, listing
from pipeline.ingest.folder import ANNOTATORS, ITEMS, SETTINGS, data_files, is_named
from pipeline.ingest.identity import cleaned
from pipeline.ingest.item_ids import concealed, recalled, strangers
from pipeline.ingest.items import Listed, read_listed
from pipeline.ingest.merge import merge
from pipeline.ingest.options import Options, read_settings
from pipeline.ingest.recognise import known_names, recognise
from pipeline.ingest.rows import FileRows, read_rows
from pipeline.ingest.source import as_table, open_source, reading
from pipeline.ingest.stream import scan
from pipeline.ingest.table import Table, from_frame
from pipeline.pseudonyms import KEY_FILE, Key, pseudonym
from pipeline.runtime import progress

Votes: TypeAlias = pd.DataFrame | str | Path | Sequence[str | Path]


class Reading(NamedTuple):
    corpus: Corpus
    files: list[FileRows]  # the raw rows that count


def read_corpus(votes: Votes, key: Key | None = None, **given: Any) -> Corpus:
    """Read a DataFrame, files, or a data folder with its side files. `given` overrides `dataset.toml`."""
    given = {name: value for name, value in given.items() if value is not None}
    if isinstance(votes, pd.DataFrame):
        options = Options.checked(given)
        rows = read_rows(recognise(from_frame("the DataFrame", votes), options), options)
        return _corpus([rows], [], options, Listed(), None, key or Key())
    paths = [Path(path) for path in ([votes] if isinstance(votes, str | Path) else votes)]
    key = key or Key(near=paths[0] if paths else Path())
    if len(paths) == 1 and paths[0].is_dir():
        return read_folder(paths[0], data_files(paths[0]), key, **given).corpus
    files = [file for path in paths for file in (data_files(path) if path.is_dir() else [path])]
    return read_folder(None, files, key, **given).corpus


def read_folder(folder: Path | None, files: Sequence[Path], key: Key, **given: Any) -> Reading:
    side: dict[str, Path] = {}
    for name in (SETTINGS, ITEMS, ANNOTATORS):
        found = [path for path in files if is_named(path, name) and (path.parent == folder or not folder)]
        if len(found) > 1:
            raise PldlError(f"{found[0]} and {found[1]} both stand for {name}; keep one")
        if found and (folder or len(files) > 1):
            side[name] = found[0]
    settings = read_settings(side[SETTINGS], str(side[SETTINGS])) if SETTINGS in side else {}
    options = Options.checked(settings | given)
    files = [path for path in files if path not in side.values()]
    if options.files and folder:
        files = [path for path in files if any(fnmatch(str(path.relative_to(folder)), glob) for glob in options.files)]
    if not files:
        raise PldlError(f"{folder or 'the input'}: no annotation files" + (" match `files`" if options.files else ""))

    rows: list[FileRows] = []
    copies: list[FileRows] = []
    seen: set[str] = set()
    for path in progress(sorted(files), "reading files"):
        with reading(str(path)):
            stream = scan(path, str(path), options.encoding)
            file = read_rows(recognise(open_source(stream, known_names(options), options.sheet), options), options)
        # Two people can give the same answers, so a copy counts if its name is the annotator.
        is_copy = stream.digest in seen and file.chosen.get("annotator") != "(file name)"
        (copies if is_copy else rows).append(file)
        seen.add(stream.digest)
    listed = Listed()
    if ITEMS in side:
        with reading(str(side[ITEMS])):
            listed = read_listed(_side_table(side[ITEMS], options), options)
    with reading(str(side.get(ANNOTATORS, folder))):
        roster = _side_table(side[ANNOTATORS], options) if ANNOTATORS in side else None
        corpus = _corpus(rows, copies, options, listed, roster, key)
        sizes = {
            ITEMS: len(listed.cells["item"]),
            ANNOTATORS: len(roster.load(roster.columns[-1:])[1]) if roster else 0,
        }
    side_files = [
        {"file": str(side[name]), "format": name, "rows": size, "columns": {}, "notes": []}
        for name, size in sizes.items()
        if name in side
    ]
    return Reading(replace(corpus, files=corpus.files + side_files), rows)


def _side_table(path: Path, options: Options) -> Table:
    return as_table(open_source(scan(path, str(path), options.encoding), known_names(options) | {"split", "gold"}))


def _corpus(
    rows: list[FileRows],
    copies: list[FileRows],
    options: Options,
    listed: Listed,
    roster: Table | None,
    key: Key,
) -> Corpus:
    cells = [*(file.cells for file in rows), listed.cells]
    for each, ids in zip(cells, recalled([each["item"] for each in cells], key)):
        each["item"] = ids
    excluded, notes = _excluded(rows, options, key)
    corpus = merge(rows, options, listed, roster, excluded.__contains__)
    is_made = [*(_has_content_as_id(file, key) for file in rows), not listed.has_ids]
    corpus = concealed(corpus, [each["item"] for each, made in zip(cells, is_made) if made], key)
    corpus.notes.extend(notes + _about_strangers(strangers([each["item"] for each in cells], corpus), key))
    skipped = corpus.skipped | ({"identical file": sum(file.rows_read for file in copies)} if copies else {})
    return replace(corpus, files=[_description(file) for file in (*rows, *copies)], skipped=skipped)


def _has_content_as_id(file: FileRows, key: Key) -> bool:
    """A workspace also keeps raw text out of its ids where the user has made the text the item."""
    return "item" not in file.chosen or (key.given is not None and file.chosen["item"] == file.chosen.get("text"))


def _excluded(rows: list[FileRows], options: Options, key: Key) -> tuple[set[str], list[str]]:
    """The ids that `exclude_annotators` stands for, and a note on any entries that match nobody."""
    if not (entries := set(options.exclude_annotators)):
        return set(), []
    columns = [file.cells["annotator"].values for file in rows if "annotator" in file.cells]
    columns += [cleaned(file.people) for file in rows]
    people = {name: name for column in columns for name in column.to_pylist()}
    if pseudonyms := {entry for entry in entries - people.keys() if re.fullmatch("a[0-9a-f]{15}", entry)}:
        people |= {pseudonym(key.secret, name): name for name in people}
        if not key.is_known and pseudonyms.isdisjoint(people):
            raise PldlError(
                f"exclude_annotators lists pseudonyms that are nobody's under this key: {listing(sorted(pseudonyms))}. "
                f"Work where {KEY_FILE} is the key that made them, or list the annotators' own ids instead"
            )
    unmatched = len(entries - people.keys())
    notes = [f"exclude_annotators matches nobody in {unmatched} of its {len(entries)} entries"] if unmatched else []
    return {people[entry] for entry in entries & people.keys()}, notes


def _about_strangers(ids: list[str], key: Key) -> list[str]:
    if not ids:
        return []
    problem = f"{len(ids):,} item ids such as {ids[0]} come from a plan, and do not reach the items with their texts"
    if key.is_known or key.is_accepted:
        return [f"{problem}; they count as items of their own"]
    raise PldlError(
        f"{problem}. Work where {KEY_FILE} is the key that made the plan; "
        "if that is lost, `pldl run --new-key` counts them as items of their own"
    )


def _description(file: FileRows) -> dict[str, Any]:
    columns = {"item": "(content)"} | file.chosen
    return {
        "file": file.name,
        "format": file.layout.format,
        "rows": file.rows_read,
        "columns": columns,
        "notes": file.notes,
    }
