"""Arrays, tables and NWB files of one made-up session, against plain histograms."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pynwb import NWBHDF5IO, NWBFile

from brian_dendmem import InputError
from brian_dendmem.analysis import sample_sizes
from brian_dendmem.recordings import from_spike_times, load_nwb, load_table
from brian_dendmem.tasks import balanced_trials

TRIALS = pd.DataFrame(balanced_trials(2)._asdict()).assign(
    correct=np.arange(32) != 5,
    first_onset=2.00005 + 7 * np.arange(32),
    second_onset=4.03005 + 7 * np.arange(32) + np.arange(32) % 3 * 0.02,
)
RNG = np.random.default_rng(0)
SPIKES = [np.sort(RNG.uniform(0, 224, count)).round(4) for count in (900, 500, 30)]


def histogram(train, trial):
    before = np.histogram(train - trial.first_onset, np.linspace(-1, 2, 61))[0]
    return np.append(before, np.histogram(train - trial.second_onset, np.linspace(0, 2, 41))[0])


EXPECTED = np.array([[histogram(train, t) for t in TRIALS.itertuples()] for train in SPIKES]) * 20
TABLE = pd.DataFrame(
    {"unit": f"u{unit}", "trial": trial, "time": time, **row}
    for unit, train in enumerate(SPIKES)
    for trial, row in enumerate(TRIALS.to_dict("records"))
    for time in train[train // 7 == trial].tolist() or [np.nan]
)
CSV = TABLE.to_csv(index=False)


def check(activity):
    np.testing.assert_array_equal(activity, EXPECTED)
    for label in ("context", "first", "second", "correct"):
        np.testing.assert_array_equal(activity[label], TRIALS[label])
    assert (activity.simultaneous, activity.notes) == (1, "")


def test_arrays_and_frames():
    check(from_spike_times([train[::-1] for train in SPIKES], TRIALS))
    check(load_table(TABLE))
    mixed = load_table(TABLE.sample(frac=1, random_state=0)).sortby("unit")
    np.testing.assert_array_equal(mixed.sum("trial"), EXPECTED.sum(axis=1))


@settings(max_examples=25)
@given(st.floats(0.8, 3), st.floats(0.8, 3))
def test_no_bin_holds_spikes_of_another_epoch(delay1, delay2):
    edges = np.cumsum([0, 1, 0.5, delay1, 0.5, delay2, 1])
    rates = [1000, 4000, 2000, 6000, 3000, 9000]
    train = np.concatenate([np.arange(*edges[i : i + 2], 1 / r) for i, r in enumerate(rates)])
    onsets = dict(zip(("first_onset", "second_onset", "response_onset"), edges[1::2], strict=True))
    activity = from_spike_times([train], {"context": ["R1"], "first": 0, "second": 0, **onsets})
    np.testing.assert_allclose(activity[0, 0], np.repeat(rates[:5], [20, 10, 30, 10, 30]), atol=45)
    uneven = np.abs(np.diff(edges[1::2]) - 0.5 - 1.5).max() > 0.1
    assert ("Cut or stretched 1 trials" in activity.notes) == uneven


def test_trials_with_unusable_times_are_reported():
    trials = TRIALS.copy()
    trials.loc[[0, 1, 2], "second_onset"] = np.nan, 0, np.nan
    trials.loc[2, "second"] = np.nan  # not shown, so it needs no onset
    activity = from_spike_times({"a": SPIKES[0]}, trials)
    assert activity.sizes["trial"] == 30
    assert "1 trials that lack a stimulus's onset, in units: a" in activity.notes
    assert "1 trials with a delay under half" in activity.notes


@pytest.mark.parametrize("scaled", [["first_onset"], ["first_onset", "second_onset"]])
def test_milliseconds_are_refused(scaled):
    trials = TRIALS[["context", "first", "second"]].join(TRIALS[scaled] * 1000)
    with pytest.raises(InputError, match="in seconds"):
        from_spike_times([train * 1000 for train in SPIKES], trials)


SAVED = {
    "plain": CSV,
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "european": CSV.replace(",", ";").replace(".", ","),
    "tabs": CSV.replace(",", "\t"),
    "spaced": CSV.replace(",", " , "),
    "title": "Spikes, session 3\n\n" + CSV + "\n,,,,,,,,\n",
    "spelling": CSV.replace("first_onset", "First Onset").replace("True", "1").replace("R2", "r2"),
    "index": TABLE.to_csv(na_rep="NA", quoting=1),
    "ruled": CSV.replace("\n", "\n---,---,-\n", 1),
    "trailing": CSV.replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(form, tmp_path):
    (tmp_path / "t.csv").write_bytes(SAVED[form].encode())
    check(load_table(tmp_path / "t.csv"))


def test_own_names_areas_labels_and_sessions():
    table = TABLE.rename(columns={"first": "cue"}).assign(
        first="ignored", area="PFC", Stim=TABLE.trial > 15, session=1
    )
    both = pd.concat([table, table.assign(area="PPC"), table[table.trial < 20].assign(session=2)])
    activity = load_table(both, "pfc", columns={"first": "cue"}, labels=["Stim"])
    assert activity.unit.values.tolist() == ["1/u0", "1/u1", "1/u2", "2/u0", "2/u1", "2/u2"]
    assert (activity.simultaneous, activity.source, activity.Stim.sum()) == (
        0,
        "PFC",
        16,
    )
    assert sample_sizes(activity).trials.sum("condition").values.tolist() == [31] * 3 + [19] * 3
    with pytest.raises(InputError, match="--area with one of PFC, PPC"):
        load_table(both, columns={"first": "cue"})


def edited(column, value):
    table = TABLE.astype({column: object})
    table.loc[3, column] = value
    return table.to_csv(index=False)


BROKEN = {
    "time: no such column.*--column time=NAME": CSV.replace("time", "t"),
    "time: line 5 has 'soon'": edited("time", "soon"),
    "time: line 5 has '1,234'.*decimals or thousands": edited("time", "1,234"),
    "context: line 5 has 'R3'. Write R1 or R2": edited("context", "R3"),
    "correct: line 5 has 'maybe'": edited("correct", "maybe"),
    "unit: line 5 has ''": edited("unit", ""),
    "second: lines 2 and 5 differ": edited("second", 90),
    "time: a typical spike.*in seconds": TABLE.assign(time=TABLE.time * 1e3).to_csv(),
    "first: is the name of two columns": CSV.replace("correct", "First"),
    "line 1": CSV[:-42],
    "is not a whole table": CSV + "1," * 20,
    "has no rows": CSV.splitlines()[0],
    "has no header": "",
}


@pytest.mark.parametrize("message", BROKEN)
def test_broken_tables_name_the_cause(message, tmp_path):
    (tmp_path / "t.csv").write_text(BROKEN[message])
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        load_table(tmp_path / "t.csv")


def write_nwb(path, until=(300.0, 300.0, 300.0)):
    file = NWBFile("made up", "test", datetime(2020, 1, 1, tzinfo=UTC))
    for name in TRIALS:
        file.add_trial_column(name, name)
    for row in TRIALS.to_dict("records"):
        file.add_trial(start_time=row["first_onset"] - 1, stop_time=row["first_onset"] + 5, **row)
    file.add_unit_column("area", "area")
    for train, end in zip(SPIKES, until, strict=True):
        file.add_unit(spike_times=train, obs_intervals=[[0.0, end]], area="PFC")
    file.add_unit(spike_times=[1.0], obs_intervals=[[0.0, 300.0]], area="PPC")
    with NWBHDF5IO(path, "w") as io:
        io.write(file)
    return path


def test_nwb(tmp_path):
    whole = write_nwb(tmp_path / "whole.nwb")
    check(load_nwb(whole, "PFC"))
    lost = load_nwb(write_nwb(tmp_path / "lost.nwb", (300.0, 71.0, 300.0)), "PFC")
    assert lost.notnull().all("time").sum("trial").values.tolist() == [32, 10, 32]
    assert "Left out 22 trials" in lost.notes
    (tmp_path / "cut.nwb").write_bytes(whole.read_bytes()[:20_000])
    for name, problem in (("cut", "is not a whole NWB"), ("absent", "does not exist")):
        with pytest.raises(InputError, match=f"{name}.nwb: {problem}"):
            load_nwb(tmp_path / f"{name}.nwb")
