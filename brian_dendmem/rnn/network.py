"""A trained network, and its file: NetCDF with the settings, training curves and checkpoints."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xarray as xr

from brian_dendmem.analysis.files import FORMAT_VERSIONS, write_dataset
from brian_dendmem.errors import InputError
from brian_dendmem.result_files import as_path, newer_format
from brian_dendmem.rnn.settings import ARCHITECTURES, Settings
from brian_dendmem.rnn.weights import AXES, Weights, shapes
from brian_dendmem.tasks import CONTEXTS

_KIND = "network"
_CURVES = ["loss", "overlap", "accuracy"]


class ConvergenceWarning(UserWarning):
    """A network did not meet the stopping rule."""


class ForeignFileError(InputError):
    """A whole NetCDF file that holds something other than a network."""


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A trained network. Get one from `train`, `Sweep.run`, `open_network` or `open_networks`."""

    settings: Settings
    data: xr.Dataset
    path: Path | None = None

    @classmethod
    def from_history(cls, settings: Settings, history: Mapping[str, np.ndarray]) -> Self:
        """Label what `Trainer.history` gives."""
        dims = {name: ("checkpoint", *axes) for name, axes in AXES._asdict().items()}
        dims.update(loss=("step",), overlap=("step",), accuracy=("step", "context"))
        data = xr.Dataset(
            {name: (axes, history[name], {"units": "1"}) for name, axes in dims.items()},
            coords={
                "step": np.arange(len(history["loss"])) * settings.check_every,
                "checkpoint": history["checkpoint"],
                "context": list(CONTEXTS),
                "gate": ["u", "r", "h"],
            },
            attrs={
                "settings": settings.model_dump_json(),
                "stop_step": int(history["stop_step"]),
                "diverged": int(history["diverged"]),
            },
        )
        return cls(settings, data)

    def __repr__(self) -> str:
        return f"<Network {self.settings.name}: {self.outcome}>"

    @property
    def converged(self) -> bool:
        """Whether it met the stopping rule."""
        return bool(self.data.attrs["stop_step"] >= 0)

    @property
    def stop_step(self) -> int:
        """The step at which it met the stopping rule, or else its last."""
        return int(self.data.attrs["stop_step"]) if self.converged else self.checkpoints[-1]

    @property
    def outcome(self) -> str:
        """How training ended, in words."""
        parts = [f"stopped at step {self.stop_step:,}" if self.converged else "did not converge"]
        if self.data.attrs["diverged"]:
            parts.append(f"overflowed after step {self.checkpoints[-1]:,}")
        elif not self.converged:
            parts[0] += f" in {self.settings.max_steps:,} steps"
        return ", ".join(parts)

    @property
    def checkpoints(self) -> list[int]:
        """The steps whose weights were kept."""
        return self.data["checkpoint"].values.tolist()

    @property
    def curves(self) -> xr.Dataset:
        """`loss`, the heads' `overlap` and `accuracy` by context, on the fixed trials, by step."""
        return self.data[_CURVES]

    def weights(self, step: int | None = None) -> Weights:
        """The weights at one of the `checkpoints`; by default at `stop_step`."""
        step = self.stop_step if step is None else step
        if step not in self.checkpoints:
            problem = f"no weights were kept at step {step}. Choose from {self.checkpoints}."
            raise InputError(problem, place=str(self.path or self.settings.name))
        index = self.checkpoints.index(step)
        try:
            return Weights(*(self.data.variables[name][index].values for name in Weights._fields))
        except OSError:
            problem = "is damaged or gone. Remove it, and run dendmem train again."
            raise InputError(problem, place=str(self.path)) from None

    def load(self) -> Self:
        """A copy with all checkpoints in memory, for work that visits many."""
        with self.data:
            return type(self)(self.settings, self.data.compute(), self.path)

    def save(self, path: Path | str, overwrite: bool = False) -> None:
        """Write the network as one NetCDF file, which appears whole or not at all."""
        write_dataset(self.data.compute().drop_encoding(), path, _KIND, overwrite)


def open_network(path: Path | str) -> Network:
    """Open one network's file. Its weights are read as they are needed."""
    network = read_network(as_path(path))
    warn_unconverged([network])
    return network


def open_networks(path: Path | str) -> list[Network]:
    """Every network in a folder, by architecture, gain and seed. A file gives a list of one.

    Networks that did not converge are included, and named in a warning.
    """
    path = as_path(path)
    networks = []
    if not path.is_dir():
        networks.append(read_network(path))
    for file in network_files(path):
        try:
            networks.append(read_network(file))
        except ForeignFileError:
            warnings.warn(f"Passed over {file}, which holds no network.", stacklevel=2)
    if not networks:
        raise InputError(
            "holds no networks. Fill it with dendmem train -o FOLDER.", place=str(path)
        )
    networks.sort(key=_rank)
    warn_unconverged(networks)
    return networks


def _rank(network: Network) -> tuple[int, float, int]:
    settings = network.settings
    return ARCHITECTURES.index(settings.architecture), settings.gain, settings.seed


def network_files(folder: Path) -> list[Path]:
    """The NetCDF files in a folder, less hidden ones such as macOS's ``._`` companions."""
    return sorted(path for path in folder.glob("*.nc") if not path.name.startswith("."))


def read_network(path: Path) -> Network:
    """`open_network` without its warning."""
    mend, place = "Give what dendmem train wrote.", str(path)
    if not path.is_file():
        problem = "is a folder. Use open_networks." if path.is_dir() else f"does not exist. {mend}"
        raise InputError(problem, place=place)
    damaged = InputError("is not a whole network file. Remove it, and train again.", place=place)
    try:
        with xr.open_dataset(path, engine="h5netcdf") as data:
            if data.attrs.get("kind") != _KIND:
                raise ForeignFileError(f"holds no network. {mend}", place=place)
            if (version := data.attrs.get("format_version")) != FORMAT_VERSIONS[_KIND]:
                raise newer_format(version, path)
            for name in _CURVES:
                data.variables[name].load()
            network = Network(Settings(**json.loads(data.attrs["settings"])), data, path)
            stored = tuple(data[name].shape[1:] for name in Weights._fields)
            if stored != shapes(network.settings) or network.stop_step not in network.checkpoints:
                raise damaged
    except InputError as error:
        raise (error if error.place else damaged) from None
    except OSError, ValueError, KeyError, TypeError:
        raise damaged from None
    return network


def warn_unconverged(networks: Iterable[Network]) -> None:
    """Name every network that did not meet the stopping rule, or that overflowed later."""
    failed = [each for each in networks if not each.converged or each.data.attrs["diverged"]]
    if failed:
        lines = "".join(f"\n  {each.settings.name} {each.outcome}" for each in failed)
        warnings.warn(
            f"{len(failed)} network(s) did not train as planned, and are kept with a flag. Raise "
            f"max_steps, or lower gain, noise or learning_rate.{lines}",
            ConvergenceWarning,
            stacklevel=3,
        )


def overview(networks: Iterable[Network]) -> xr.Dataset:
    """`architecture`, `gain`, `seed`, `converged` and `stop_step`, along `network`."""
    networks = list(networks)
    labels = {
        key: ("network", [getattr(each.settings, key) for each in networks])
        for key in ("architecture", "gain", "seed")
    }
    outcomes = {
        key: ("network", [getattr(each, key) for each in networks])
        for key in ("converged", "stop_step")
    }
    return xr.Dataset(outcomes, {"network": [each.settings.name for each in networks], **labels})
