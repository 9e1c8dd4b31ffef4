"""What `pldl inspect` prints."""

from typing import Any

from pipeline.errors import listing

MOST_FILES = 20
LEVELS = {"nominal": "none", "ordinal": "ordinal, in the order above", "interval": "interval, by the labels' values"}


def describe(found: dict[str, Any]) -> str:
    lines = []
    for file in found["files"][:MOST_FILES]:
        lines.append(f"{file['file']}: {file['format']}, {file['rows']:,} rows")
        if file["columns"]:
            lines.append("  " + ", ".join(f"{role} from {column!r}" for role, column in file["columns"].items()))
        lines += [f"  note: {note}" for note in file["notes"]]
    if len(found["files"]) > MOST_FILES:
        lines.append(f"and {len(found['files']) - MOST_FILES:,} more files; --json lists all")
    people = f"by {found['annotators']:,} annotators" if found["annotators"] else "without annotator ids"
    lines += [
        "",
        f"{found['votes']:,} votes on {found['items']:,} items, {people}",
        "Votes per item: least {min:,}, median {median:,g}, most {max:,}".format(**found["votes_per_item"]),
        f"Items with text: {found['items_with_text']:,}; items without votes: {found['items_without_votes']:,}",
        "",
        "Votes per label:",
        *(f"{votes:>12,}  {label if label.isprintable() else repr(label)}" for label, votes in found["labels"].items()),
        *_scale(**found["scale"]),
        "Rows left out:" + ("" if found["skipped"] else " none"),
        *(f"{rows:>12,}  {reason}" for reason, rows in found["skipped"].items()),
        *(f"note: {note}" for note in found["notes"]),
    ]
    return "\n".join(lines)


def _scale(level: str, reason: str, off_scale: list[str]) -> list[str]:
    lines = [f"Scale: {LEVELS[level]}; {reason}"]
    return lines + ([f"Off the scale, and so left out of alpha: {listing(off_scale)}"] if off_scale else [])
