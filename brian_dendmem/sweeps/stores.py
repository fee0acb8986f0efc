"""Where finished chunks wait on disk until the whole is done, safe from a kill."""

import json
import shutil
import threading
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from brian_dendmem.errors import InputError, SimulationError
from brian_dendmem.result_files import check_output, whole_file
from brian_dendmem.sweeps.executors import Chunk
from brian_dendmem.sweeps.locks import locked

IDENTITY = ".identity"  # in a chunk: a digest of what its runs computed


@contextmanager
def workspace(output: Path, overwrite: bool) -> Iterator[Path]:
    """The folder for a result's chunks, held by one run at a time."""
    check_output(output, overwrite)
    folder = output.with_name(f"{output.name}.partial")
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder / "lock", wait=False))
        except BlockingIOError:
            problem = "is being written by another run. Wait for it, or choose another name."
            raise InputError(problem, place=str(output)) from None
        except OSError as error:
            problem = f"cannot be written: {error.strerror}. Choose another folder."
            raise InputError(problem, place=str(output)) from None
        stack.callback(_tidy, folder)
        check_output(output, overwrite)
        yield folder


def _tidy(folder: Path) -> None:
    """Remove what holds no finished work."""
    with suppress(OSError):
        for part in folder.glob("*/"):
            if part.is_dir() and (part / "seed").exists() and not any(part.glob("*.npz")):
                shutil.rmtree(part)
        if {path.name for path in folder.iterdir()} <= {"lock"}:
            shutil.rmtree(folder)


class ChunkFolder:
    """One file for each chunk. A chunk found there counts only if `identify` still says the same.

    Attributes
    ----------
    missing
        The runs, of `total`, that no chunk held at the start.
    widths
        The widest row of each array so far.
    """

    def __init__(self, folder: Path, total: int, identify: Callable[[range], str]) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self.done: dict[range, Path] = {}
        self.widths: dict[str, int] = {}
        for path in folder.glob("*.tmp"):
            path.unlink()
        found = {}
        for path in folder.glob("*-*-*.npz"):
            with suppress(ValueError):
                found[path] = range(*map(int, path.stem.split("-")[:2]))
        self.missing: list[range] = []
        reached = 0
        for path, runs in sorted(found.items(), key=lambda item: item[1].start):
            if runs.start < reached or not path.stem.endswith(identify(runs)):
                continue
            try:
                self._note(runs, path, _read(path))
            except OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile:
                path.unlink()  # damaged since it was written; its runs are done again
                continue
            self.missing += filter(None, [range(reached, runs.start)])
            reached = runs.stop
        self.missing += filter(None, [range(reached, total)])

    def keep(self, runs: range, chunk: Chunk) -> None:
        """Take a finished chunk."""
        arrays = {f"_{name}": rows for name, rows in chunk.items() if name != IDENTITY}
        path = self.folder / f"{runs.start}-{runs.stop}-{chunk[IDENTITY]}.npz"
        with self.writing(path, overwrite=True) as temporary, temporary.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
        self._note(runs, path, chunk)

    def chunks(self) -> Iterator[tuple[range, Chunk]]:
        """The finished chunks, read one at a time."""
        return ((runs, _read(path)) for runs, path in self.done.items())

    @contextmanager
    def writing(self, path: Path, overwrite: bool) -> Iterator[Path]:
        """A temporary name in the folder, which becomes `path` if the block succeeds."""
        try:
            with whole_file(path, overwrite, self.folder) as temporary:
                yield temporary
        except OSError as error:
            raise SimulationError(
                f"cannot write {path}: {error.strerror or error}. Finished work is kept: "
                "make room, and run the same command again."
            ) from None

    def _note(self, runs: range, path: Path, chunk: Chunk) -> None:
        with self._lock:
            for name, rows in chunk.items():
                self.widths[name] = max(self.widths.get(name, 0), *rows.shape[-1:], 0)
            self.done[runs] = path


def _read(path: Path) -> Chunk:
    """A chunk's arrays. The archive's checksums catch a file that is cut short or damaged."""
    with np.load(path) as archive:
        return {name[1:]: archive[name] for name in archive.files}


def remembered_seed(folder: Path, seed: int) -> int:
    """The seed of the chunks in `folder`, so that a protocol without one resumes too."""
    path = folder / "seed"
    with suppress(OSError, ValueError):
        return json.loads(path.read_text())["seed"]
    try:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        path.write_text(json.dumps({"seed": seed}))
    except OSError as error:
        raise SimulationError(f"cannot write {path}: {error.strerror}. Make room.") from None
    return seed
