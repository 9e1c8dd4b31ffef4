"""Read and anonymize in one stage, so that raw text and ids are never stored."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pipeline.errors import PldlError
from pipeline.ingest.file_names import is_harmless
from pipeline.ingest.folder import ANNOTATORS, ITEMS
from pipeline.ingest.read import Reading, read_folder
from pipeline.pseudonyms import Key, pseudonym
from pipeline.stages.shrinking import refuse_shrinking
from pipeline.store.sealed import sealed
from pipeline.store.snapshot import Seen, file_token
from pipeline.tables import Tables


def ingest(
    folder: Path,
    files: Mapping[Path, Seen],
    digests: Mapping[str, str],
    key: Key,
    smallest_group: int,
    allow_shrink: bool,
    previous: Tables,
) -> Tables:
    try:
        reading = read_folder(folder, list(files), key)
    finally:
        for path in (path for path, seen in files.items() if not seen.still_describes(path)):
            raise PldlError(f"{path}: changed while it was being read; run again")
    corpus, described = reading.corpus, _files(reading, folder, digests, key.secret)
    ids = corpus.annotators["annotator_id"]
    roster = pd.DataFrame({"annotator_id": pd.array([pseudonym(key.secret, name) for name in ids], dtype="str")})
    if "known_files" in previous and key.is_known and not allow_shrink:
        refuse_shrinking(folder, described, reading, roster, previous, key)
    corpus.check_and_warn()
    return {
        "labels": corpus.labels,
        "items": corpus.items,
        "texts": corpus.texts,
        "votes": corpus.votes,
        "controls": corpus.controls,
        "roster": roster,
        "groups": sealed(corpus.attributes(smallest_group), key.secret),
        "skipped": pd.DataFrame(list(corpus.skipped.items()), columns=["reason", "rows"]).astype({"reason": "str"}),
        "files": described[["file", "format", "rows"]],
        "known_files": described[["token", "rows", "digest", "folders"]],
    }


def _files(reading: Reading, folder: Path, digests: Mapping[str, str], key: bytes) -> pd.DataFrame:
    """One row per file. Unless its name is plainly harmless, it is listed under a pseudonym."""
    people = {name.strip().casefold() for file in reading.files for name in file.people.to_pylist()}
    rows = []
    for file in reading.corpus.files:
        path = Path(file["file"]).relative_to(folder)
        token = file_token(key, str(path))
        is_shown = file["columns"].get("annotator") != "(file name)" and is_harmless(str(path), folder.name, people)
        rows.append(
            {
                "file": str(path) if is_shown else token,
                "path": file["file"],
                # A side file is the same one in any format.
                "token": file_token(key, file["format"]) if file["format"] in (ITEMS, ANNOTATORS) else token,
                "folders": [file_token(key, str(parent)) for parent in path.parents],
                "digest": digests[f"file {token}"],
                "format": file["format"],
                "rows": file["rows"],
            }
        )
    return pd.DataFrame(rows).sort_values("file", ignore_index=True)
