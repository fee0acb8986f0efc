"""Reads the units and trials of an NWB file."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from brian_dendmem.analysis.files import reading
from brian_dendmem.errors import InputError
from brian_dendmem.extras import need
from brian_dendmem.recordings.columns import choose_area, plain
from brian_dendmem.recordings.spikes import from_spike_times
from brian_dendmem.result_files import as_path
from brian_dendmem.tasks import TIMING, Timing


def load_nwb(
    path: Path | str,
    area: str | None = None,
    *,
    labels: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    timing: Timing = TIMING,
) -> xr.DataArray:
    """Activity from an NWB file, whose trials table has the columns of `from_spike_times`.

    A unit with `obs_intervals` takes part in the trials that lie wholly within one of them.

    Parameters
    ----------
    area : str, optional
        Which to take, if the units table has an `area` column that names several.
    labels, columns
        As for `from_spike_times`.
    """
    pynwb, columns = need("pynwb", "analysis"), dict(columns or {})
    area_column, path = columns.pop("area", "area"), as_path(path)
    with reading(path):
        try:
            with pynwb.NWBHDF5IO(str(path), "r") as io:
                file = io.read()
                tables = {"units": file.units, "trials": file.trials}
                wanted = {"spike_times", "obs_intervals", area_column}
                found = {
                    name: table.to_dataframe(
                        exclude={*table.colnames} - wanted if name == "units" else {"timeseries"},
                        index=True,
                    )
                    for name, table in tables.items()
                    if table is not None
                }
        # pynwb, HDMF and h5py each raise errors of their own kinds for a foreign file.
        except Exception as error:
            if not path.exists():
                raise InputError("does not exist") from None
            raise InputError(f"is not a whole NWB file: {error}") from None
        if len(found) < 2 or "spike_times" not in found["units"]:
            raise InputError("needs a trials table, and a units table with spike_times")
        units, trials = found["units"], found["trials"]
        if area := choose_area(units.get(area_column, ()), area):
            units = units[units[area_column].map(plain) == plain(area)]
        if not units.index.is_unique:
            raise InputError("has two units with the same id", ("units",))
        observed = None
        if "obs_intervals" in units:
            start, stop = (trials[key].to_numpy()[:, None] for key in ("start_time", "stop_time"))
            spans = [np.reshape(each, (-1, 2)).T for each in units.obs_intervals]
            observed = np.array([((start >= a) & (stop <= b)).any(axis=1) for a, b in spans])
        return from_spike_times(
            units.spike_times.to_dict(),
            trials,
            observed=observed,
            labels=labels,
            columns=columns,
            timing=timing,
            name=area or path.stem,
        )
