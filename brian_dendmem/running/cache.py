"""Compiled programs, kept between runs and shared by concurrent processes.

An entry is a folder named by its key. It is made under another name and then renamed, and it is
trusted only while its files match their recorded digest.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType

import platformdirs
from filelock import FileLock

from brian_dendmem.errors import InputError
from brian_dendmem.result_files import as_path

_DIGEST = "digest"
_DEFAULT_MB = 500
_ABANDONED_SECONDS = 6 * 3600
_IN_USE_SECONDS = 10  # an entry is loaded into memory well within this time of being found


def digest(*parts: object) -> str:
    """A short fingerprint of texts and bytes."""
    state = hashlib.blake2b(digest_size=16)
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        state.update(len(data).to_bytes(8, "little") + data)
    return state.hexdigest()


def folder_digest(folder: Path, *suffixes: str) -> str:
    """A fingerprint of the files in `folder`, or of those with these suffixes."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != _DIGEST]
    chosen = [path for path in files if not suffixes or path.suffix in suffixes]
    return digest(*(digest(path.relative_to(folder).parts, path.read_bytes()) for path in chosen))


@cache
def package_digest() -> str:
    """A fingerprint of the code that decides a result's numbers."""
    package = Path(__file__).parent.parent
    parts = ("parameters", "codegen", "models", "protocols", "running")
    return digest(
        *(folder_digest(package / part, ".py", ".h", ".cpp", ".cu", ".pyx") for part in parts)
    )


def class_digest(*classes: type) -> str:
    """A fingerprint of the methods that users' subclasses add, wherever they were defined."""

    def body(code: CodeType) -> list[object]:
        constants = [body(each) if isinstance(each, CodeType) else each for each in code.co_consts]
        return [code.co_code, code.co_names, constants]

    methods = [
        getattr(member, "__func__", member)
        for cls in classes
        for base in cls.__mro__
        if base.__module__.partition(".")[0] not in ("brian_dendmem", "brian2", "pydantic")
        for member in vars(base).values()
    ]
    return digest([body(each.__code__) for each in methods if isinstance(each, FunctionType)])


def cache_folder() -> Path:
    """Where builds are kept: ``DENDMEM_CACHE``, or the user's cache folder."""
    chosen = os.environ.get("DENDMEM_CACHE") or platformdirs.user_cache_dir("brian_dendmem")
    return as_path(chosen).absolute() / "builds"


def find(key: str) -> Path | None:
    """The entry under `key`, if it is whole."""
    entry = cache_folder() / key
    with suppress(OSError):
        if (entry / _DIGEST).read_bytes() == folder_digest(entry).encode():
            with suppress(OSError):  # a read-only cache still serves
                os.utime(entry)
            return entry
    return None


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder beside the entries, removed afterwards."""
    root = cache_folder()
    try:
        root.mkdir(parents=True, exist_ok=True)
        temporary = tempfile.TemporaryDirectory(".tmp", dir=root, ignore_cleanup_errors=True)
    except OSError as error:
        problem = f"cannot hold builds: {error.strerror}. Set DENDMEM_CACHE to a writable folder."
        raise InputError(problem, place=str(root)) from None
    with temporary as name:
        yield Path(name)


def lock(key: str) -> FileLock:
    """Held while an entry is built, so that others wait for it. Keys share a few lock files."""
    return FileLock(cache_folder() / f"{key[0]}.lock")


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
