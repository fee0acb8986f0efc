"""Short digests by which equal things know each other, across processes."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np


def digest(*parts: object) -> str:
    """A fingerprint of bytes, of arrays, and of anything else by its text."""
    state = hashlib.blake2b(digest_size=16)
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.tobytes()
        data = part if isinstance(part, bytes) else repr(part).encode()
        state.update(len(data).to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()


def folder_digest(folder: Path, *suffixes: str, skipping: str = "") -> str:
    """A fingerprint of the files in `folder`, or of those with these suffixes."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != skipping]
    chosen = [path for path in files if not suffixes or path.suffix in suffixes]
    return digest(*(digest(path.relative_to(folder).parts, path.read_bytes()) for path in chosen))


@cache
def package_digest() -> str:
    """A fingerprint of the code that decides a result's numbers."""
    package = Path(__file__).parent.parent
    parts = ("parameters", "codegen", "models", "engine", "protocols", "sweeps")
    return digest(
        *(folder_digest(package / part, ".py", ".h", ".cpp", ".cu", ".pyx") for part in parts)
    )
