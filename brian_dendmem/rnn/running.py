"""Trains a sweep's networks on all cores or on Dask, into a folder from which it can resume."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any, ClassVar

from brian_dendmem.errors import InputError
from brian_dendmem.extras import need
from brian_dendmem.rnn.network import (
    ForeignFileError,
    Network,
    network_files,
    read_network,
    warn_unconverged,
)
from brian_dendmem.rnn.settings import Settings
from brian_dendmem.rnn.training import Trainer
from brian_dendmem.rnn.weights import shapes
from brian_dendmem.sweeps.children import Brood, PythonChild
from brian_dendmem.sweeps.executors import Chunk, Tick, execute
from brian_dendmem.sweeps.stores import workspace

_TICK_SECONDS = 0.5


def train_into(
    folder: Path, wanted: list[Settings], overwrite: bool, options: dict[str, Any]
) -> list[Network]:
    """See `Sweep.run`. `options` go to `execute`."""
    for module in ("jax", "optax"):
        if options["scheduler"] is None and find_spec(module) is None:
            need(module, "rnn")
    paths = [folder / f"{settings.name}.nc" for settings in wanted]
    writing = threading.Lock()

    def keep(runs: range, chunk: Chunk) -> None:
        history = {name: rows[0] for name, rows in chunk.items()}
        with writing:
            Network.from_history(wanted[runs.start], history).save(paths[runs.start], overwrite)
            networks[paths[runs.start]] = read_network(paths[runs.start])

    with _held(folder):
        networks = _finished(folder, dict(zip(paths, wanted, strict=True)), overwrite)
        missing = [range(run, run + 1) for run, path in enumerate(paths) if path not in networks]
        job = TrainingJob(wanted)
        needed, free = len(missing) * job.run_bytes, shutil.disk_usage(folder).free
        if needed > free:
            raise InputError(
                f"needs {needed / 1e9:,.2f} GB, but the disk has {free / 1e9:,.2f} GB free. "
                "Lower checkpoints, or write elsewhere.",
                place=str(folder),
            )
        execute(job, missing, len(wanted), keep, unit="networks", **options)
    warn_unconverged(networks[path] for path in paths)
    return [networks[path] for path in paths]


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`."""
    if folder.suffix == ".nc" or (folder.exists() and not folder.is_dir()):
        raise InputError("names a file. Give a folder for the networks.", place=str(folder))
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace(folder / ".training", overwrite=True))
        except InputError as error:
            raise InputError(error.problem, place=str(folder)) from None
        yield


def _finished(folder: Path, wanted: dict[Path, Settings], overwrite: bool) -> dict[Path, Network]:
    """The wanted networks that `folder` holds. Raises if training would replace or mix others."""
    found, recipe = {}, next(iter(wanted.values())).recipe()
    for path in network_files(folder):
        try:
            network = read_network(path)
        except InputError as error:
            if overwrite if path in wanted else isinstance(error, ForeignFileError):
                continue
            raise
        given = dict(wanted[path]) if path in wanted else dict(recipe)
        if given.get("continue_to") == 0:
            del given["continue_to"]  # training on past the stop takes nothing away
        if network.converged and network.stop_step <= given["max_steps"]:
            del given["max_steps"]  # so a higher cap retrains only the networks that failed
        stored = dict(network.settings)
        key = next((key for key in given if given[key] != stored[key]), None)
        if key is None:
            found[path] = network
        elif not (overwrite and path in wanted):
            mend = ", or pass --overwrite" if path in wanted else ", so that the two do not mix"
            raise InputError(
                f"was trained with {key} = {stored[key]}, not {given[key]}. "
                f"Choose another folder{mend}.",
                place=str(path),
            )
    return found


class TrainingJob:
    """The `Work` of a sweep. Each run is one network, and a chunk of its own."""

    grain = 1
    modules: tuple[str, ...] = ()
    definitions: ClassVar[list[Any]] = []
    run_seconds = 10.0

    def __init__(self, wanted: list[Settings]) -> None:
        self.wanted = wanted
        self.run_bytes = 4 * sum(map(prod, shapes(wanted[0]))) * (wanted[0].checkpoints + 2)
        self._brood = Brood()
        self._idle: list[PythonChild] = []  # they have compiled the training step

    def __reduce__(self) -> tuple[Any, ...]:
        return TrainingJob, (self.wanted,)

    def run(self, runs: range, tick: Tick) -> Chunk:
        """Train one network in a child process."""
        (settings,) = (self.wanted[run] for run in runs)
        with self._brood.start(lambda: self._take_idle() or PythonChild()) as child:
            child.ask(_trainer_on_one_core, settings, keep=True)
            shown, finished = 0.0, False
            while not finished:
                step, finished = child.ask("work", _TICK_SECONDS)
                share = 1.0 if finished else min(step / _likely_steps(settings), 0.95)
                tick(share - shown)
                shown = share
            history = child.ask("history")
        self._idle.append(child)
        return {name: array[None] for name, array in history.items()}

    def interrupt(self) -> None:
        """End every child."""
        self._brood.interrupt()

    def close(self) -> None:
        """End the idle children."""
        while child := self._take_idle():
            self._brood.release(child)

    def _take_idle(self) -> PythonChild | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


def _likely_steps(settings: Settings) -> float:
    """A guess for the progress bar."""
    stop = 200 + 130 * settings.gain if settings.architecture == "overwrite" else 3500
    return max(min(stop, settings.max_steps), settings.continue_to, 1)


def _trainer_on_one_core(settings: Settings) -> Trainer:
    """The matrices are too small to share among cores, so each worker gets one thread."""
    os.environ["PJRT_NPROC"] = "1"
    os.environ.setdefault("JAX_PLATFORMS", "cpu")  # or each worker would claim the whole GPU
    return Trainer(settings)
