"""Where finished chunks wait until the result is whole: in memory, or on disk beside the result."""

import io
import json
import os
import shutil
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock, Timeout

from brian_dendmem.errors import InputError, SimulationError
from brian_dendmem.protocols.plan import Plan
from brian_dendmem.result_files import check_output
from brian_dendmem.running import results
from brian_dendmem.running.executors import Chunk

if TYPE_CHECKING:
    import xarray as xr


def result_bytes(plan: Plan) -> int:
    """The size of a result's variables, less any events."""
    return plan.conditions.runs * (
        plan.trial_bytes + 8 * len({*plan.conditions.draws, *plan.scalars})
    )


class MemoryStore:
    """Fills the result's own arrays."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.missing = [range(plan.conditions.runs)]
        self.events: dict[str, list[tuple[range, np.ndarray]]] = {
            output.name: [] for output in plan.outputs if output.kind == "events"
        }
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if result_bytes(plan) > memory / 2:
            raise InputError(
                f"the result would take {result_bytes(plan) / 1e9:,.1f} GB, over half of this "
                "computer's memory. Give run() an output file, or record less often.",
                ("record", "every"),
            )
        leading = len(plan.conditions.shape) + 1
        self.rows: Chunk = {
            name: np.empty((plan.conditions.runs, *shape[leading:]))
            for name, (_, shape, _) in results.variables(plan, {}).items()
        }

    def keep(self, runs: range, chunk: Chunk) -> None:
        """Take a finished chunk."""
        for name, rows in chunk.items():
            if name in self.events:
                self.events[name].append((runs, rows))
            else:
                self.rows[name][runs.start : runs.stop] = rows  # free if they are that very view

    def finish(self, skeleton: results.Labels) -> "xr.Dataset":
        """The whole result."""
        import xarray as xr

        longest = {
            name: max(rows.shape[1] for _, rows in parts) for name, parts in self.events.items()
        }
        layout = results.variables(self.plan, longest)
        for name, parts in self.events.items():
            self.rows[name] = np.full((self.plan.conditions.runs, layout[name][1][-1]), np.nan)
            for runs, rows in parts:
                self.rows[name][runs.start : runs.stop, : rows.shape[1]] = rows
        variables = {
            name: (dims, self.rows[name].reshape(shape), {"units": units})
            for name, (dims, shape, units) in layout.items()
        }
        return xr.Dataset(coords=skeleton.coords, attrs=skeleton.attrs).assign(variables)


@contextmanager
def workspace(output: Path, overwrite: bool) -> Iterator[Path]:
    """The folder for a result's chunks, held by one run at a time."""
    check_output(output, overwrite)
    folder = output.with_name(f"{output.name}.partial")
    lock = FileLock(folder / "lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        problem = "is being written by another run. Wait for it, or choose another name."
        raise InputError(problem, place=str(output)) from None
    except OSError as error:
        problem = f"cannot be written: {error.strerror}. Choose another folder."
        raise InputError(problem, place=str(output)) from None
    try:
        check_output(output, overwrite)
        yield folder
    finally:
        with suppress(OSError):
            for part in folder.glob("*/"):
                if part.is_dir() and (part / "seed").exists() and not any(part.glob("*.npz")):
                    shutil.rmtree(part)
            if [path.name for path in folder.iterdir()] == ["lock"]:
                shutil.rmtree(folder)
        lock.release()


class DiskStore:
    """One file per chunk, in a folder for one protocol, backend and version of the code."""

    def __init__(self, plan: Plan, folder: Path, output: Path) -> None:
        self.plan, self.folder, self.output = plan, folder, output
        self.longest = {output.name: 0 for output in plan.outputs if output.kind == "events"}
        self.done: list[range] = []
        self.rows: Chunk = {}  # none are held in memory
        self._lock = threading.Lock()
        for path in folder.glob("*.tmp"):
            path.unlink()
        for path in folder.glob("*-*.npz"):
            try:
                self._note(range(*map(int, path.stem.split("-"))), _read(path))
            except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile):
                path.unlink()  # damaged since it was written; its runs are done again
        self.missing, reached = [], 0
        for runs in [
            *sorted(self.done, key=lambda runs: runs.start),
            range(plan.conditions.runs, 0),
        ]:
            if runs.start > reached:
                self.missing.append(range(reached, runs.start))
            reached = max(reached, runs.stop)

        needed = result_bytes(plan) * (1 + sum(map(len, self.missing)) / plan.conditions.runs)
        if needed + 2**20 > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"{output} and its chunks need {needed / 1e9:,.3f} GB, but the disk has "
                f"{free / 1e9:,.3f} GB free. Record less often, lower trials, or write elsewhere.",
                ("record", "every"),
            )

    def keep(self, runs: range, chunk: Chunk) -> None:
        """Take a finished chunk."""
        buffer = io.BytesIO()
        np.savez(buffer, **{f"_{name}": rows for name, rows in chunk.items()})  # type: ignore[arg-type]
        with self._writing(self._path(runs)) as temporary:
            temporary.write_bytes(buffer.getbuffer())
        self._note(runs, chunk)

    def finish(self, skeleton: results.Labels) -> None:
        """Put the whole result in its place."""
        layout = results.variables(self.plan, self.longest)
        with self._writing(self.output) as temporary:
            chunks = ((runs, _read(self._path(runs))) for runs in self.done)
            results.write_file(temporary, skeleton, layout, chunks)
        shutil.rmtree(self.folder)

    def _path(self, runs: range) -> Path:
        return self.folder / f"{runs.start}-{runs.stop}.npz"

    def _note(self, runs: range, chunk: Chunk) -> None:
        with self._lock:
            self.longest = {name: max(n, chunk[name].shape[1]) for name, n in self.longest.items()}
            self.done.append(runs)

    @contextmanager
    def _writing(self, path: Path) -> Iterator[Path]:
        """A temporary name, which becomes `path` if the block succeeds."""
        temporary = self.folder / f"{path.name}.{os.getpid()}.tmp"
        try:
            yield temporary
            temporary.replace(path)
        except OSError as error:
            raise SimulationError(
                f"cannot write {self.output}: {error.strerror or error}. Finished work is kept: "
                "make room, and run the same command again."
            ) from None
        finally:
            temporary.unlink(missing_ok=True)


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
