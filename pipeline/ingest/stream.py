"""A file's bytes, unpacked if gzipped, and their text encoding."""

import gzip
import hashlib
import io
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pipeline.errors import PldlError
from pipeline.ingest.limits import unpacked_limit

BLOCK_BYTES = 2**20


def open_bytes(path: Path) -> Any:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")


@dataclass(frozen=True)
class Stream:
    path: Path
    name: str
    digest: str
    size: int
    head: bytes
    encoding: str

    def text(self) -> IO[str]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(open_bytes(self.path), encoding, newline="")


def check_encoding(encoding: str | None, origin: str) -> None:
    try:
        "a".encode(encoding or "utf-8")  # unlike a look-up, refuses codecs such as hex and zip
    except (LookupError, ValueError):
        raise PldlError(
            f"{origin}: unknown encoding {encoding!r}; name one for text, such as utf-8, cp1251 or shift-jis"
        ) from None


def scan(path: Path, name: str, encoding: str | None = None) -> Stream:
    """Read the file once, for its digest, its unpacked size and a sample that shows its encoding."""
    check_encoding(encoding, name)
    digest, size, head, sample = hashlib.sha256(), 0, b"", b""
    limit = unpacked_limit(path.stat().st_size)
    with open_bytes(path) as file:
        while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
            digest.update(block)
            size, head = size + len(block), head or block
            if not sample and not block.isascii():
                sample = block
            if size > limit:
                raise PldlError(f"{name}: unpacks to over {limit >> 20:,} MB, the limit for a file of its size")
    return Stream(path, name, digest.hexdigest(), size, head, encoding or _encoding(sample))


def _encoding(sample: bytes) -> str:
    if not sample:
        return "utf-8"
    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # bytes that do not decode are refused on reading
    found = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"
    as_utf8 = sample.decode(errors="replace")
    if found == "windows-1252" and sum(character > "\x7f" for character in as_utf8) > 2 * as_utf8.count("\ufffd"):
        return (
            "utf-8"  # UTF-8 with a broken byte, which reading refuses; as Windows-1252 all its accents would be garbled
        )
    return "utf-16" if sample.startswith((b"\xff\xfe", b"\xfe\xff")) else found
