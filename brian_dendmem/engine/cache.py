"""Compiled programs, kept between runs and shared by concurrent processes.

An entry is a folder named by its key. It is made under another name and then renamed, and it is
trusted only while its files match their recorded digest.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from brian_dendmem.errors import InputError
from brian_dendmem.result_files import as_path
from brian_dendmem.sweeps.fingerprints import folder_digest
from brian_dendmem.sweeps.locks import locked

_DIGEST = "digest"
_DEFAULT_MB = 500
_ABANDONED_SECONDS = 6 * 3600
_IN_USE_SECONDS = 10  # an entry is loaded into memory well within this time of being found


def cache_folder() -> Path:
    """Where builds are kept: ``DENDMEM_CACHE``, or the user's cache folder."""
    chosen = os.environ.get("DENDMEM_CACHE") or platformdirs.user_cache_dir("brian_dendmem")
    return as_path(chosen).absolute() / "builds"


def find(key: str) -> Path | None:
    """The entry under `key`, if it is whole."""
    entry = cache_folder() / key
    with suppress(OSError):
        if (entry / _DIGEST).read_bytes() == folder_digest(entry, skipping=_DIGEST).encode():
            with suppress(OSError):  # a read-only cache still serves
                os.utime(entry)
            return entry
    return None


@contextmanager
def building(key: str) -> Iterator[Path]:
    """A folder beside the entries, removed afterwards. Others who want `key` wait meanwhile."""
    root = cache_folder()
    try:
        root.mkdir(parents=True, exist_ok=True)
        with (
            locked(root / f"{key[0]}.lock", wait=True),  # keys share a few lock files
            tempfile.TemporaryDirectory(".tmp", dir=root, ignore_cleanup_errors=True) as name,
        ):
            yield Path(name)
    except OSError as error:
        problem = f"cannot hold builds: {error.strerror}. Set DENDMEM_CACHE to another folder."
        raise InputError(problem, place=str(root)) from None


def publish(key: str, folder: Path) -> Path:
    """Make `folder` the entry under `key`, and drop the least used beyond the size limit."""
    entry = cache_folder() / key
    (folder / _DIGEST).write_text(folder_digest(folder))
    shutil.rmtree(entry, ignore_errors=True)
    folder.rename(entry)
    _trim(keep=entry)
    return entry


def _trim(keep: Path) -> None:
    limit = os.environ.get("DENDMEM_CACHE_MB", str(_DEFAULT_MB))
    if not limit.isdecimal():
        raise InputError(f"must be a whole number, but is '{limit}'", ("DENDMEM_CACHE_MB",))
    entries = []
    for path in keep.parent.iterdir():
        with suppress(OSError):  # another process may be trimming too
            if path.is_dir():
                size = sum(file.stat().st_size for file in path.rglob("*"))
                entries.append((time.time() - path.stat().st_mtime, size, path))
    room = int(limit) * 10**6
    for age, size, path in sorted(entries):
        if path.suffix == ".tmp":
            unwanted = age > _ABANDONED_SECONDS
        else:
            room -= size
            unwanted = room < 0 and path != keep and age > _IN_USE_SECONDS
        if unwanted:
            shutil.rmtree(path, ignore_errors=True)
