"""`model.json`: what a saved model is, and which files in its folder are its own."""

import json
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from pipeline.errors import PldlError, listing

FORMAT_VERSION = 1
MANIFEST = "model.json"
FIELDS = {"predictor": str, "labels": list, "scores": dict, "anonymization": list, "files": list}
# Earlier versions listed a subfolder, and not the files that they put in it.
UNLISTED = ("*/tokenizer*.json", "*/model*.onnx*", "*/model*.safetensors*", "*/config.json")


def write_manifest(folder: Path, **fields: Any) -> None:
    """Written last, since it lists all that the folder holds."""
    manifest = {"format_version": FORMAT_VERSION, **fields, "files": _contents(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest, with every field present and of its type."""
    if not (folder / MANIFEST).is_file():
        raise PldlError(f"{folder}: not a saved model, since it has no {MANIFEST}; `pldl train` makes one")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError:
        raise damaged(folder, f"{MANIFEST} is not valid JSON") from None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format_version"), int):
        raise damaged(folder, f"{MANIFEST} has no valid 'format_version'")
    if manifest["format_version"] > FORMAT_VERSION:
        raise PldlError(f"{folder}: saved by a later pldl, in format {manifest['format_version']}; upgrade")
    for name, kind in FIELDS.items():
        if not isinstance(manifest.get(name), kind):
            raise damaged(folder, f"{MANIFEST} has no valid {name!r}")
    for name in ("labels", "files"):
        if len({each for each in manifest[name] if isinstance(each, str)}) < len(manifest[name]):
            raise damaged(folder, f"the {name} in {MANIFEST} are not distinct strings")
    return manifest


def damaged(folder: Path, cause: str) -> PldlError:
    return PldlError(
        f"{folder}: the saved model is damaged or incomplete: {cause}; copy the whole folder again, or train anew"
    )


def check_model_destination(folder: Path) -> None:
    """Saving replaces the whole folder, so it must hold nothing but an earlier model."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise PldlError(f"{folder}: is a file, and a model is a folder; choose another place")
    try:
        ours = {MANIFEST, *read_manifest(folder)["files"]}
    except PldlError:
        ours = set()
    patterns = () if any("/" in name for name in ours) else UNLISTED
    others = [
        name
        for name in _contents(folder)
        if name not in ours and Path(name).name != ".DS_Store" and not any(fnmatch(name, each) for each in patterns)
    ]
    if others:
        raise PldlError(
            f"{folder}: exists and holds more than a saved model ({listing(others, 3)}); "
            "move that away, or choose another place"
        )


def _contents(folder: Path) -> list[str]:
    """Two levels, which is as deep as a model goes; the folder may be a whole disk."""
    return sorted(path.relative_to(folder).as_posix() for level in ("*", "*/*") for path in folder.glob(level))
