"""Keyed pseudonyms. Without the key, nobody can test a guess at who is behind one."""

import hmac
import os
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline.errors import PldlError

KEY_FILE = Path(".pldl/pseudonym.key")
KEY_BYTES = 32


def pseudonym(key: bytes, name: str, prefix: str = "a") -> str:
    return prefix + hmac.digest(key, name.encode(errors="replace"), "sha256").hex()[:15]


@dataclass
class Key:
    """The key for one reading.

    given : the workspace's. Without it, that of a workspace around `near` or the working folder, or the user's own.
    is_known : this dataset was read under it before, so a pseudonym that matches nobody is no sign of a wrong key.
    is_accepted : the user has said to go on with it, though it is not the earlier one.
    """

    given: bytes | None = None
    near: Path = Path()
    is_known: bool = False
    is_accepted: bool = False

    @cached_property
    def secret(self) -> bytes:
        """Looked for only when needed, which for most files is never."""
        if self.given is not None:
            return self.given
        for start in (Path(os.path.normpath(self.near.absolute())), Path.cwd()):
            for folder in (start, *start.parents):
                if os.access(folder / KEY_FILE, os.R_OK):
                    return ensure_key(folder / KEY_FILE)
        import platformdirs

        try:
            return ensure_key(platformdirs.user_data_path("pldl") / KEY_FILE.name)
        except OSError:  # a read-only home costs only that ids differ from one command to the next
            return secrets.token_bytes(KEY_BYTES)


def read_key(path: Path = KEY_FILE) -> bytes | None:
    if not path.exists():
        return None
    try:
        key = bytes.fromhex(path.read_text())
    except ValueError:
        key = b""
    if len(key) != KEY_BYTES:
        raise PldlError(f"{path} is damaged; restore it from a backup or, failing that, delete it")
    return key


def ensure_key(path: Path = KEY_FILE) -> bytes:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n")
        draft = path.with_name(f".{secrets.token_hex(4)}")
        try:
            with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(secrets.token_hex(KEY_BYTES) + "\n")
                file.flush()
                os.fsync(file.fileno())
            path.hardlink_to(draft)  # unlike a rename, never replaces a key that another worker has just made
        except FileExistsError:
            pass
        finally:
            draft.unlink(missing_ok=True)
    if (key := read_key(path)) is None:
        raise PldlError(f"{path} is a link that leads nowhere; mount its storage, or remove it")
    return key
