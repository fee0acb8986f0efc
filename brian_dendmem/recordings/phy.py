"""Reads the folder that Kilosort writes and Phy curates."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis.activity import Epochs
from brian_dendmem.analysis.files import reading
from brian_dendmem.errors import InputError, unknown
from brian_dendmem.recordings.request import Labels, Options, Request, make_request
from brian_dendmem.recordings.sessions import Unit, split
from brian_dendmem.recordings.spikes import one_session
from brian_dendmem.recordings.times import SAMPLES
from brian_dendmem.result_files import as_path

TIMES = "spike_times.npy"
QUALITIES = ("good", "mua", "unsorted", "noise")
_MEND = "Give the folder that Kilosort wrote."


def load_phy(
    folder: Path | str,
    trials: Any,
    area: str | None = None,
    *,
    quality: str | Iterable[str] | None = None,
    labels: Labels = (),
    epochs: Epochs | None = None,
    observed: Any = None,
    **options: Unpack[Options],
) -> xr.DataArray:
    """Activity from a Kilosort or Phy folder. Units are named by their cluster's number.

    Parameters
    ----------
    trials
        As for `from_spike_times`, with times from the recording's first sample. They may also be
        given with ``time_unit="samples"``.
    area : str, optional
        Which to take, if the clusters have a label `area` that names several; or "all".
    quality : str or list of str, optional
        The groups of clusters to take, such as "good". By default all but "noise".
    labels, epochs, observed, **options
        As for `from_spike_times`.
    """
    request, folder = make_request(labels, epochs, options), as_path(folder)
    # The folder knows the unit of its spikes, so one unit for all is that of the trials.
    if not isinstance(options.get("time_unit"), Mapping):
        request.time_unit["spikes"] = None
    request.time_unit["spikes"] = request.time_unit["spikes"] or SAMPLES
    with reading(folder):
        trains = _trains(folder, whole=request.time_unit["spikes"] == SAMPLES)
        for part, unit in request.time_unit.items():
            request.time_unit[part] = _sample_rate(folder) if unit == SAMPLES else unit
        kept = _of_quality(folder, list(trains), quality, request)
        field = request.columns.get("area", "area")
        areas = _field(folder / f"cluster_{field}.tsv", needed=bool(request.columns.get("area")))
        length = request.length("spikes")
        units = [Unit(number, trains[number] * length, areas.get(number, "")) for number in kept]
        del trains  # as large again as the units
        return one_session(units, trials, observed, area, folder.resolve().name, request)


def _trains(folder: Path, whole: bool) -> dict[int, np.ndarray]:
    """Each cluster's spikes. Until Phy has run, a cluster may be only a template."""
    curated = (folder / "spike_clusters.npy").exists()
    owners = "spike_clusters.npy" if curated else "spike_templates.npy"
    stamps, clusters = _vector(folder / TIMES, whole), _vector(folder / owners, True)
    if len(stamps) != len(clusters):
        problem = f"{TIMES} has {len(stamps):,} spikes, but {owners} has {len(clusters):,}."
        raise InputError(f"{problem} They must be of one sorting.")
    clusters, numbers = pd.factorize(clusters, sort=True)
    return dict(zip(map(int, numbers), split(stamps, clusters, len(numbers)), strict=True))


def _vector(path: Path, whole: bool) -> np.ndarray:
    with reading(path):
        if not path.is_file():
            raise InputError(f"does not exist. {_MEND}")
        try:
            values = np.load(path, allow_pickle=False)
        except OSError, ValueError, EOFError:
            raise InputError(f"is not a whole array of numbers. {_MEND}") from None
        # Kilosort's MATLAB versions write columns.
        if np.asarray(values).dtype.kind not in "iuf" or values.squeeze().ndim > 1:
            raise InputError(f"must hold one number for each spike. {_MEND}")
        if values.dtype.kind != "f":
            return values.ravel()
        if not np.isfinite(values).all() or (whole and (values % 1).any()):
            mend = (
                "If they are seconds, pass --time-unit spikes=s." if path.name == TIMES else _MEND
            )
            raise InputError(f"holds numbers that are not whole. {mend}")
        return values.ravel().astype(float)


def _sample_rate(folder: Path) -> str:
    """The rate in params.py, which is read as text and never run."""
    path = folder / "params.py"
    text = path.read_bytes() if path.is_file() else b""
    number = rb"^sample_rate *= *(?:[\w.]*float\d*\()?([\d_.]+(?:e\+?\d+)?)\)?\s*(?:#.*)?$"
    try:
        return f"{float(re.findall(number, text, re.MULTILINE | re.IGNORECASE)[-1]):.9f} Hz"
    except IndexError, ValueError:
        raise InputError(
            "needs a line such as 'sample_rate = 30000'. Or pass --time-unit spikes=30kHz.",
            place=str(path),
        ) from None


def _field(path: Path, needed: bool = False) -> dict[int, str]:
    """One of Phy's labels, by cluster."""
    if not path.exists() and not needed:
        return {}
    with reading(path):
        try:
            table = pd.read_csv(
                path, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8-sig"
            ).fillna("")
            pairs = table.iloc[:, [0, 1]].to_numpy()
            return {int(number): text.strip() for number, text in pairs if text.strip()}
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        except ValueError, IndexError:
            raise InputError("must hold a cluster_id, a tab and a label on each line") from None


def _of_quality(
    folder: Path, numbers: list[int], quality: str | Iterable[str] | None, request: Request
) -> list[int]:
    """The clusters of these groups. Phy's curation, if any, replaces Kilosort's own labels."""
    files = ("cluster_group.tsv", "cluster_groups.csv", "cluster_KSLabel.tsv")
    found = next(filter(None, (_field(folder / name) for name in files)), {})
    groups = {number: found.get(number, "unsorted").lower() for number in numbers}
    known = list(dict.fromkeys([*QUALITIES, *groups.values()]))
    if quality is None:
        quality = [name for name in known if name != "noise"]
    wanted = [
        q.strip().lower() for q in (quality.split(",") if isinstance(quality, str) else quality)
    ]
    for name in {*wanted} - {*known}:
        raise unknown("quality", name, known, ("quality",))
    counts = Counter(groups.values())

    def listed(taken: bool) -> str:
        return ", ".join(f"{n} {name}" for name, n in counts.items() if (name in wanted) == taken)

    if not listed(True):
        problem = f"has no cluster of quality {', '.join(wanted)}"
        raise InputError(f"{problem}, only: {listed(False) or 'none'}. Change --quality.")
    left = f"; left out {listed(False)}" if listed(False) else ""
    request.notes.append(f"Clusters taken: {listed(True)}{left}.")
    return [number for number in numbers if groups[number] in wanted]
