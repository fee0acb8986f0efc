"""A made-up session of a task with six directions and two rules, in every form that we read."""

from datetime import UTC, datetime
from pathlib import Path

import neo
import numpy as np
import pandas as pd
import pynapple as nap
import quantities as pq
from pynwb import NWBHDF5IO, NWBFile

from brian_dendmem.recordings import from_spike_times, load_nwb, load_phy, load_table

RATE = 30_000  # samples a second
_RNG = np.random.default_rng(1)
ONSETS = np.round(3 + 4 * np.arange(48) + _RNG.uniform(0, 0.4, 48), 3) + 0.25 / RATE
TRIALS = pd.DataFrame(
    {
        "cue": ONSETS,
        "direction": _RNG.permutation(np.arange(48) % 6 * 60),
        "rule": np.repeat(["pro", "anti"], 24),
    }
)
TRAINS = {
    name: np.unique(_RNG.integers(0, 196 * RATE, 196 * rate)) / RATE
    for name, rate in ((3, 20), (8, 12), (21, 5))
}
EPOCHS = {"baseline": (-0.5, 0), "delay": (0.5, 1.5)}
TASK = {"labels": ["direction", "rule"], "epochs": EPOCHS, "align": "cue"}


def histograms(trains=TRAINS, onsets=ONSETS, start=-0.5, stop=1.5, width=0.05):
    edges = np.linspace(start, stop, round((stop - start) / width) + 1)
    return (
        np.array([[np.histogram(t - at, edges)[0] for at in onsets] for t in trains.values()])
        / width
    )


def spike_rows(trains=TRAINS):
    rows = [pd.DataFrame({"unit": name, "time": train}) for name, train in trains.items()]
    return pd.concat(rows, ignore_index=True)


def trial_rows(trains=TRAINS, trials=TRIALS):
    """The spikes from 1 s before each trial's true onset to 2 s after it, counted from there."""
    rows = spike_rows(trains)
    rows["trial"] = np.searchsorted(ONSETS - 1, rows.time) - 1
    rows["time"] -= ONSETS[rows.trial]
    return rows[rows.time.between(-1, 2) & rows.trial.isin(trials.index)]


def write_nwb(trains=TRAINS, trials=TRIALS, name="a.nwb", invalid=(), more=None, **columns):
    file = NWBFile("made up", name, datetime(2020, 1, 1, tzinfo=UTC))
    limits = {"start_time": ONSETS[trials.index] - 1, "stop_time": ONSETS[trials.index] + 2}
    table = trials.assign(**{key: value for key, value in limits.items() if key not in trials})
    for key in table.columns.difference(limits):
        file.add_trial_column(key, key)
    for row in table.to_dict("records"):
        file.add_trial(**row, tags=["a", "b"])
    for interval in invalid:
        file.add_invalid_time_interval(*interval)
    columns |= more(file) if more else {}
    for at, (unit, train) in enumerate(trains.items()):
        file.add_unit(id=unit, spike_times=train, **{key: own[at] for key, own in columns.items()})
    with NWBHDF5IO(name, "w") as io:
        io.write(file)
    return name


def write_phy(trains=TRAINS, groups="", shape=(-1,)):
    rows, folder = spike_rows(trains).sort_values("time"), Path("sorted")
    folder.mkdir(exist_ok=True)
    np.save(folder / "spike_times.npy", np.rint(rows.time * RATE).to_numpy("u8").reshape(shape))
    np.save(folder / "spike_clusters.npy", rows.unit.to_numpy("i4").reshape(shape))
    (folder / "params.py").write_text(f"dat_path = 'C:\\Users\\x.bin'\nsample_rate = {RATE}.\n")
    if groups:
        (folder / "cluster_group.tsv").write_text(groups)
    return folder


def saved(table, name):
    table.to_csv(name, index=False)
    return name


def neo_trains(trains=TRAINS, stop=1e6):
    return [
        neo.SpikeTrain(train * 1000 * pq.ms, t_stop=stop * pq.s, name=name)
        for name, train in trains.items()
    ]


def ts_group(trains=TRAINS, **options):
    return nap.TsGroup({name: nap.Ts(train) for name, train in trains.items()}, **options)


# Each takes (trains, trials, **options), on one clock.
SOURCES = {
    "arrays": from_spike_times,
    "series": lambda s, t, **o: from_spike_times(pd.Series(s), t, **o),
    "frames": lambda s, t, **o: from_spike_times(spike_rows(s), t, **o),
    "files": lambda s, t, **o: load_table(
        saved(spike_rows(s), "spikes.csv"), trials=saved(t, "trials.csv"), **o
    ),
    "nwb": lambda s, t, **o: load_nwb(write_nwb(s, t), **o),
    "phy": lambda s, t, **o: load_phy(write_phy(s), saved(t, "trials.csv"), **o),
    "pynapple": lambda s, t, **o: from_spike_times(ts_group(s), t, **o),
    "neo": lambda s, t, **o: from_spike_times(neo_trains(s), t, **o),
}
