"""Tables of text that are stored encrypted, so that they say nothing to someone without the key."""

import hashlib
import hmac
import json

import numpy as np
import pandas as pd


def sealed(table: pd.DataFrame, key: bytes) -> pd.DataFrame:
    """The nonce is a keyed hash of the content, so an unchanged table keeps its digest and reruns nothing."""
    content = json.dumps(table.to_dict("list")).encode()
    nonce = hmac.digest(key, b"nonce\0" + content, "sha256")
    return pd.DataFrame({"nonce": [nonce.hex()], "sealed": [_masked(content, key, nonce).hex()]})


def opened(table: pd.DataFrame, key: bytes) -> pd.DataFrame:
    nonce, content = (bytes.fromhex(table[name].item()) for name in ("nonce", "sealed"))
    return pd.DataFrame(json.loads(_masked(content, key, nonce)), dtype="str")


def _masked(content: bytes, key: bytes, nonce: bytes) -> bytes:
    stream = hashlib.shake_256(key + nonce).digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()
