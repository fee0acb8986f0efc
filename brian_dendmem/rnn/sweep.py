"""A set of networks to train, as users write it in YAML."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from brian_dendmem.builtin import builtin_files, file_or_builtin
from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters.frozen import Frozen
from brian_dendmem.parameters.units import require_dimension
from brian_dendmem.protocols.editing import with_change
from brian_dendmem.protocols.ranges import Series, listed, series_values
from brian_dendmem.protocols.yaml_io import read_file
from brian_dendmem.result_files import as_path
from brian_dendmem.rnn.settings import ARCHITECTURES, Architecture, Gain, Recipe, Settings, Steps

if TYPE_CHECKING:
    from brian_dendmem.rnn.network import Network

_MOST_NETWORKS = 10_000


class Comparison(Frozen):
    """All three architectures at one `gain`, each trained to its own stop and to `steps`."""

    gain: Gain = 1.0
    steps: Steps = 4000


class Sweep(Recipe):
    """Networks that share a `Recipe`: one for each architecture, gain and seed.

    Attributes
    ----------
    architecture : str or list of str
    gain, seed : number, list or Range
    comparison : Comparison, optional
        Adds the three architectures at every seed, for a comparison at equal training.

    Examples
    --------
    >>> Sweep(gain=[0.2, 3], seed=range(5), batch=16).run("networks")
    """

    description: str = ""
    architecture: Annotated[tuple[Architecture, ...], BeforeValidator(listed)] = Field(
        ("overwrite",), min_length=1
    )
    gain: Series = (1.0,)
    seed: Series = (0,)
    comparison: Comparison | None = None

    @model_validator(mode="after")
    def _check_sweep(self) -> Self:
        if self.comparison:
            self.require_checked(self.comparison.steps, "comparison", "steps")
        self.networks()
        return self

    @classmethod
    def from_yaml(cls, source: str | Path, changes: Mapping[str, Any] | None = None) -> Self:
        """Read a YAML file, or a built-in preset by its name.

        `changes` replaces keys, as in ``{"seed": "[0, 1]", "comparison.steps": 2000}``. Texts are
        read as YAML, and None removes a key.
        """
        presets = builtin_files("models", "rnn/*.yaml")
        document, places = read_file(file_or_builtin(source, presets, "preset"))
        for key, value in (changes or {}).items():
            keys, place = key.strip().split("."), f"--set {key.strip()}"
            document = with_change(document, keys, value, place, places)
            places.lines.setdefault((keys[0],), place)
        try:
            return cls(**document)
        except InputError as error:
            raise places.locate(error) from None

    def networks(self) -> list[Settings]:
        """Every network's settings, seed by seed, so that a sweep cut short is still balanced."""
        gains, seeds = self._values("gain"), self._values("seed")
        kinds = {}
        if self.comparison:
            kinds = {(name, self.comparison.gain): self.comparison.steps for name in ARCHITECTURES}
        for kind in itertools.product(self.architecture, gains):
            kinds.setdefault(kind, 0)
        if len(kinds) * len(seeds) > _MOST_NETWORKS:
            raise InputError(
                f"makes {len(kinds) * len(seeds):,} networks, over the limit of "
                f"{_MOST_NETWORKS:,}. Use fewer seeds or gains.",
                ("seed" if len(seeds) > len(gains) else "gain",),
            )
        recipe = self.recipe()
        return [
            Settings(**recipe, architecture=name, gain=gain, seed=seed, continue_to=steps)
            for seed in seeds
            for (name, gain), steps in kinds.items()
        ]

    def _values(self, key: str) -> list[float]:
        with under(key):
            values = np.asarray(require_dimension(series_values(getattr(self, key)), 1)).round(9)
            distinct, counts = np.unique(values, return_counts=True)
            if counts.max() > 1:
                raise InputError(
                    f"holds {distinct[counts.argmax()]:g} twice. Keep one, and write decimals "
                    "with a point."
                )
        return values.tolist()

    def run(
        self,
        folder: str | Path,
        *,
        workers: int | None = None,
        scheduler: Any = None,
        overwrite: bool = False,
        progress: bool = True,
    ) -> list[Network]:
        """Train the networks that `folder` lacks, one file each, and return all of the sweep's.

        Parameters
        ----------
        workers
            Processes on this computer; by default one for each core that may be used.
        scheduler
            A Dask client, cluster or scheduler address, in place of local workers.
        overwrite
            Replace files of the sweep's names that are damaged or have other settings.
        """
        from brian_dendmem.rnn.running import train_into

        folder = as_path(folder)
        options = {"workers": workers, "scheduler": scheduler, "progress": progress}
        return train_into(folder, self.networks(), overwrite, options)
