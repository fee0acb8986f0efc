"""What is particular to tables, NWB, Phy, pynapple, Neo and pandas, and the command's options."""

from pathlib import Path

import neo
import numpy as np
import pandas as pd
import pynapple as nap
import pytest
import quantities as pq
from made_up import (
    EPOCHS,
    ONSETS,
    RATE,
    TASK,
    TRAINS,
    TRIALS,
    histograms,
    neo_trains,
    saved,
    spike_rows,
    trial_rows,
    ts_group,
    write_nwb,
    write_phy,
)
from numpy.testing import assert_array_equal

from brian_dendmem import InputError
from brian_dendmem.recordings import from_spike_times, load_nwb, load_phy, load_table

EXPECTED = histograms()
STARTS = ONSETS[:, None] + np.linspace(-0.5, 1.45, 40)  # of the bins
LABELLED = {"labels": ["direction", "rule"], "epochs": EPOCHS}
LISTED = TRIALS.drop(columns="cue").rename_axis("trial")


def until(stop):
    return np.where(stop < STARTS + 0.05, np.nan, EXPECTED)


def test_spikes_that_name_their_trial():
    rows = trial_rows().sample(frac=1, random_state=0)
    running = rows.assign(time=rows.time + ONSETS[rows.trial])
    for activity in (
        load_table(rows, trials=LISTED, **LABELLED),
        load_table(rows.join(LISTED, on="trial"), **LABELLED),
        load_table(running.join(TRIALS, on="trial"), **TASK),
        load_table(running, trials=TRIALS, **TASK),
        load_table(
            rows.assign(trial="t" + rows.trial.astype(str)).join(
                LISTED.rename(lambda n: f"t{n}"), on="trial"
            ),
            **LABELLED,
        ),
    ):
        assert_array_equal(activity.sortby("unit"), EXPECTED)
        assert activity.trial_order.values.tolist() == list(range(48))


def test_a_unit_without_rows_in_a_listed_trial_was_silent():
    rows = trial_rows().query("unit != 21 or trial != 5")
    assert load_table(rows, trials=LISTED, **LABELLED)[2, 5].values.tolist() == [0] * 40
    alone = load_table(rows.join(LISTED, on="trial"), **LABELLED)
    assert alone.notnull().all("time").sum("trial").values.tolist() == [48, 48, 47]


def test_a_table_whose_spikes_break_off_in_aborted_trials():
    rng = np.random.default_rng(2)
    trains = {unit: np.sort(rng.uniform(0, 196, 2000)) for unit in range(12)}
    rows = trial_rows(trains).query("trial % 4 > 0 or time < 0.2")
    activity = load_table(rows.join(LISTED, on="trial"), **LABELLED)
    lost = (activity.trial % 4 == 0) & (activity.time > 0.2)
    assert (activity.isnull() >= lost).all()
    assert activity.mean() == pytest.approx(2000 / 196, rel=0.03)


@pytest.mark.parametrize(("silent", "rate"), [([47], 0), ([9, 10], 0), (range(38, 48), np.nan)])
def test_trials_listed_as_silent_are_believed_unless_they_go_on(silent, rate):
    empty = pd.DataFrame([(unit, n) for unit in TRAINS for n in silent], columns=["unit", "trial"])
    rows = pd.concat([trial_rows().query("trial not in @silent"), empty])
    activity = load_table(rows.join(LISTED, on="trial"), **LABELLED)
    assert_array_equal(activity[:, list(silent)], rate)
    assert_array_equal(activity[:, :9], EXPECTED[:, :9])


def test_running_times_without_their_onsets():
    rows = trial_rows(trials=TRIALS[:20]).join(LISTED, on="trial")
    with pytest.raises(InputError, match="--align"):
        load_table(rows.assign(time=rows.time + 4 * rows.trial), **LABELLED)


def test_spikes_between_trials_need_no_trial():
    rows = spike_rows().join(trial_rows().trial)
    assert_array_equal(load_table(saved(rows, "s.csv"), trials=TRIALS, **TASK), EXPECTED)


def test_sessions_are_pooled_with_their_order():
    spikes = pd.concat([spike_rows().assign(session=day) for day in ("mon", "tue")])
    trials = pd.concat([TRIALS.assign(session="mon"), TRIALS[:29:-1].assign(session="tue")])
    Path("days").mkdir()
    files = [write_nwb(name="days/mon.nwb"), write_nwb(trials=TRIALS[:29:-1], name="days/tue.nwb")]
    for activity in (load_table(spikes, trials=trials, **TASK), load_nwb(files, **TASK)):
        assert activity.session.values.tolist() == ["mon"] * 3 + ["tue"] * 3
        own = activity.sel(unit="tue/8").dropna("trial").sortby("trial_order")
        assert_array_equal(own, EXPECTED[1, 30:])
        assert_array_equal(own.direction, TRIALS.direction[30:])
    observed = pd.DataFrame({"session": ["mon"], "unit": [8], "start_time": [0], "stop_time": [99]})
    activity = load_table(spikes, trials=trials, observed=observed, **TASK)
    assert_array_equal(activity.sel(unit="mon/8").sortby("trial_order")[:48], until(99)[1])


def test_one_session_among_several_whose_trials_are_shorter():
    rows = trial_rows().join(LISTED, on="trial")
    table = pd.concat([rows.assign(session="mon"), rows.query("time < 1").assign(session="tue")])
    with pytest.raises(InputError, match=r"trials of tue were recorded only from -0\.5 to 1 s"):
        load_table(table, **LABELLED)
    activity = load_table(table, labels=["rule"], epochs={"delay": (0.5, 1.1)})
    assert (activity.isnull() == ((activity.session == "tue") & (activity.time > 1))).all()


def test_units_whose_trials_disagree_are_of_different_sessions():
    table = trial_rows().join(LISTED, on="trial")
    table.loc[table.unit == 8, "direction"] = (table.direction + 60) % 360
    activity = load_table(table, **LABELLED)
    assert (activity.simultaneous, activity.session.values.tolist()) == (0, ["3", "8", "3"])


def test_unit_names_that_look_like_numbers():
    names = {3: "1.1", 8: "1.10", 21: "1.0"}
    rows = spike_rows().assign(unit=lambda table: table.unit.map(names))
    activity = load_table(saved(rows, "s.csv"), trials=TRIALS, **TASK)
    assert_array_equal(activity.sel(unit=list(names.values())), EXPECTED)


def test_labels_keep_their_kind():
    cells = {
        "dose": ["0,5", "NA"],
        "drug": ["none", "low"],
        "on": ["TRUE", "false"],
        "id": ["01", "1"],
    }
    TRIALS.assign(**{key: own * 24 for key, own in cells.items()}).to_csv("t.csv", sep=";")
    activity = from_spike_times(TRAINS, "t.csv", **TASK | {"labels": list(cells)})[:, :2]
    assert_array_equal(activity.dose, [0.5, np.nan])
    assert [activity[key].values.tolist() for key in ("drug", "on", "id")] == [
        ["none", "low"],
        [True, False],
        ["01", "1"],
    ]


@pytest.mark.parametrize(
    ("spikes", "trials", "message"),
    [
        (trial_rows(), LISTED[:40], r"s.csv: trial: line \d+ has '40', which the trials do not"),
        (trial_rows(), pd.concat([LISTED] * 2), "s.csv: trial: the trials list 0 twice"),
        (trial_rows(), LISTED.assign(onset=ONSETS), "s.csv: time: a typical spike lies"),
        (spike_rows(), LISTED.assign(onset="soon"), "t.csv: onset: line 2 has 'soon'"),
        (spike_rows(), LISTED.assign(session=ONSETS > 9), "only the trials have this column"),
        (trial_rows(), LISTED.replace("anti", "Pro."), "rule: line 26 has 'Pro.'.* has 'pro'"),
        (trial_rows(), LISTED.assign(rule=""), "t.csv: rule: is empty in every row"),
        (LISTED, spike_rows(), "s.csv: unit: no such column"),
    ],
)
def test_tables_that_do_not_fit_each_other(spikes, trials, message):
    trials.to_csv("t.csv")
    with pytest.raises(InputError, match=message):
        load_table(saved(spikes, "s.csv"), trials="t.csv", **LABELLED)


def test_nwb_observed_and_invalid_times():
    spans = [[[0.0, 31.5], [31.5, 200.0]], [[0.0, 99.0]], np.c_[ONSETS - 1, ONSETS + 2]]
    invalid = [(40.0, 47.7), (ONSETS[3] + 0.11, ONSETS[3] + 0.12)]
    expected = np.stack([EXPECTED[0], until(99)[1], EXPECTED[2]])
    for start, stop in invalid:
        expected[:, (start < STARTS + 0.05) & (stop > STARTS)] = np.nan
    assert_array_equal(load_nwb(write_nwb(invalid=invalid, obs_intervals=spans), **TASK), expected)


@pytest.mark.parametrize("by", ["electrodes", "electrode_group"])
def test_nwb_areas(by):
    def more(file):
        device = file.create_device(name="probe")
        groups = [
            file.create_electrode_group(name=area, description="", location=area, device=device)
            for area in ("V4", "LIP")
        ]
        for area in ("V4", "V4", "LIP"):
            file.add_electrode(location=area, group=groups[0])
        return {by: [[2], [0, 1], [2]] if by == "electrodes" else [groups[1], *groups]}

    path = write_nwb(more=more)
    assert_array_equal(load_nwb(path, "lip", **TASK), EXPECTED[[0, 2]])
    assert load_nwb(path, "all", **TASK).area.values.tolist() == ["LIP", "V4", "LIP"]
    with pytest.raises(InputError, match="--area with one of LIP, V4, or all"):
        load_nwb(path, **TASK)
    both = load_nwb([path, write_nwb(name="b.nwb")], "V4", **TASK)
    assert both.unit.values.tolist() == ["a/8"]
    assert "Sessions without a unit in V4: b" in both.notes


def test_nwb_trials_from_elsewhere_and_own_unit_names():
    def more(file):
        table = file.create_time_intervals("flashes", "")
        table.add_column("side", "")
        for at, onset in enumerate(ONSETS):
            table.add_row(start_time=onset, stop_time=onset + 0.1, side=at % 2)
        file.add_unit_column("nick", "")
        return {"nick": ["a", "b", "c"]}

    path = write_nwb(trials=TRIALS[:5], more=more)
    flashes = load_nwb(path, trials="flashes", labels=["side"], epochs=EPOCHS)
    assert_array_equal(flashes, EXPECTED)
    assert "from each trial's start" in flashes.notes
    named = load_nwb(path, trials=saved(TRIALS, "t.csv"), columns={"unit": "nick"}, **TASK)
    assert_array_equal(named.sel(unit="b"), EXPECTED[1])
    with pytest.raises(InputError, match=r"no table 'flash'.*flashes"):
        load_nwb(path, trials="flash", **TASK)
    with pytest.raises(InputError, match=r"a\.nwb: tags: must hold one value"):
        load_nwb(path, **TASK | {"labels": ["tags"]})


def test_phy_curation_and_samples():
    folder = write_phy(groups="cluster_id\tgroup\r\n3\tnoise\r\n8\tgood\r\n", shape=(-1, 1))
    (folder / "cluster_KSLabel.tsv").write_text("cluster_id\tKSLabel\n3\tgood\n8\tmua\n21\tgood\n")
    (folder / "params.py").write_text("open('ran', 'w')\nsample_rate = 3e4  # Hz\n")
    activity = load_phy(folder, TRIALS.assign(cue=ONSETS * RATE), time_unit="samples", **TASK)
    assert_array_equal(activity, EXPECTED[1:])
    assert activity.notes == "Clusters taken: 1 good, 1 unsorted; left out 1 noise."
    assert not Path("ran").exists()
    assert load_phy(folder, TRIALS, quality="good", **TASK).unit.values.tolist() == [8]
    (folder / "cluster_group.tsv").unlink()
    (folder / "spike_clusters.npy").rename(folder / "spike_templates.npy")
    assert load_phy(folder, TRIALS, quality="good", **TASK).unit.values.tolist() == [3, 21]


DAMAGE = {
    "params.py: needs a line such as": ("params.py", lambda p: p.write_text("sample_rate = f()")),
    "spike_times.npy: is not a whole array": ("spike_times.npy", lambda p: np.save(p, [{}])),
    "spike_clusters.npy: is not a whole": ("spike_clusters.npy", lambda p: p.write_bytes(b"")),
    "--time-unit spikes=s": ("spike_times.npy", lambda p: np.save(p, np.load(p) / RATE)),
    "spike_clusters.npy has 2": ("spike_clusters.npy", lambda p: np.save(p, [1, 2])),
    "cluster_group.tsv: must hold": ("cluster_group.tsv", lambda p: p.write_text("a,b\n1,good")),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_phy_folder(message):
    name, damage = DAMAGE[message]
    damage(write_phy() / name)
    with pytest.raises(InputError, match=message):
        load_phy("sorted", TRIALS, **TASK)


def test_pynapple_objects():
    group = ts_group(time_support=nap.IntervalSet(0, 99))
    group.set_info(area=["V4", "LIP", "V4"])
    trials = nap.IntervalSet(ONSETS - 1, ONSETS + 2, metadata=TRIALS.assign(cue=ONSETS * 1000))
    activity = from_spike_times(group, trials, area="V4", time_unit="ms", **TASK)
    assert_array_equal(activity, until(99)[[0, 2]])
    # The support that pynapple makes up, from the first spike to the last, hides nothing.
    sparse = TRAINS | {21: np.array([90.0, 91.0])}
    apart = from_spike_times({name: nap.Ts(t) for name, t in sparse.items()}, TRIALS, **TASK)
    assert_array_equal(apart, histograms(sparse))


def test_neo_objects():
    annotations = {"cue": ONSETS * 1e3 * pq.ms, "rule": TRIALS.rule.to_numpy(str)}
    trials = neo.Epoch((ONSETS - 1) / 60 * pq.min, [3] * 48 * pq.s, array_annotations=annotations)
    segment = neo.Segment()
    segment.spiketrains.extend(neo_trains({name: t[t < 99] for name, t in TRAINS.items()}, 99))
    assert_array_equal(from_spike_times(segment, trials, **TASK | {"labels": ["rule"]}), until(99))
    events = neo.Event(ONSETS * pq.s, labels=TRIALS.rule.to_numpy(str))
    activity = from_spike_times(neo_trains(), events, labels=["label"], epochs=EPOCHS)
    assert_array_equal(activity, EXPECTED)
    assert_array_equal(activity.label, TRIALS.rule)
    epochs = {"all": (-500 * pq.ms, 1.5 * pq.s)}
    bare = from_spike_times(TRAINS, ONSETS * 1e3 * pq.ms, labels=TRIALS[["rule"]], epochs=epochs)
    assert_array_equal(bare, EXPECTED)


def test_a_neo_block_with_a_segment_for_each_trial():
    block, stops = neo.Block(), np.where(np.arange(48) == 7, 0.71, 2)
    for onset, stop in zip(ONSETS, stops, strict=True):
        block.segments.append(neo.Segment())
        for name, train in TRAINS.items():
            own = (train - onset)[(train > onset - 1) & (train < onset + stop)]
            limits = {"t_start": -1 * pq.s, "t_stop": stop * pq.s}
            block.segments[-1].spiketrains.append(neo.SpikeTrain(own * pq.s, name=name, **limits))
    assert_array_equal(
        from_spike_times(block, LISTED, **LABELLED), until((ONSETS + stops)[:, None])
    )
    with pytest.raises(InputError, match="48 segments, but 40 trials"):
        from_spike_times(block, LISTED[:40], **LABELLED)


@pytest.mark.parametrize("zero", [pd.Timedelta(0), pd.Timestamp("2024-05-01 12:00", tz="CET")])
def test_pandas_times(zero):
    def timed(seconds):
        return zero + pd.to_timedelta(seconds, unit="s")

    trials, rows = TRIALS.assign(cue=timed(ONSETS)), spike_rows()
    for spikes in (
        rows.assign(time=timed(rows.time)),
        rows.assign(time=timed(rows.time)).groupby("unit").time.agg(list),
        {name: timed(train) for name, train in TRAINS.items()},
        pd.DataFrame({"spike_times": [list(timed(t)) for t in TRAINS.values()]}, list(TRAINS)),
    ):
        activity = from_spike_times(spikes, trials, **TASK)
        assert_array_equal(activity.sel(unit=list(TRAINS)), EXPECTED)
