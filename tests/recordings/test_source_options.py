"""The options of ``dendmem analyze`` reach every loader."""

from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from made_up import (
    EPOCHS,
    ONSETS,
    RATE,
    TRIALS,
    histograms,
    saved,
    spike_rows,
    write_nwb,
    write_phy,
)

from brian_dendmem import InputError
from brian_dendmem.analysis import planted_activity, save_activity
from brian_dendmem.analysis.activity import epochs_of
from brian_dendmem.cli._sources import find_activity, source_options
from brian_dendmem.recordings import virtual_recording

TASK = "--align cue --epoch baseline=-0.5:0 --epoch delay=0.5:1.5"


def read(source, arguments):
    """The activity that the command would analyse."""

    @click.command()
    @source_options
    def command(**given):
        given = {name: value for name, value in given.items() if value not in (None, {})}
        return find_activity(Path(source), given | {"labels": ["rule"]}, 0)

    return command(arguments.split(), standalone_mode=False)


def test_two_tables_in_other_units():
    saved(
        spike_rows().assign(time=lambda rows: rows.time * RATE).rename(columns={"unit": "k"}),
        "s.csv",
    )
    saved(TRIALS.assign(cue=ONSETS * 1000), "t.csv")
    units = "--time-unit spikes=30kHz --time-unit trials=ms"
    activity = read("s.csv", f"--trials t.csv --column unit=k --bin-width 0.1 {units} {TASK}")
    np.testing.assert_array_equal(activity, histograms(width=0.1))
    assert epochs_of(activity) == EPOCHS
    save_activity(activity, "a.nc")
    assert epochs_of(read("a.nc", "--epoch late=1:1.5")) == {"late": (1, 1.5)}


def test_a_phy_folder_with_observed_intervals():
    write_phy(groups="cluster_id\tgroup\n3\tmua\n8\tgood\n21\tgood\n")
    saved(TRIALS.assign(cue=ONSETS * 1000), "t.csv")
    saved(pd.DataFrame({"unit": [21], "start_time": [0], "stop_time": [98_000]}), "seen.csv")
    options = "--trials t.csv --time-unit ms --quality good --observed seen.csv"
    expected = histograms()[1:]
    expected[1, 24:] = np.nan
    np.testing.assert_array_equal(read("sorted", f"{options} {TASK}"), expected)


def test_a_folder_of_nwb_files():
    Path("days").mkdir()
    for day in ("mon", "tue"):
        write_nwb(name=f"days/{day}.nwb")
    assert read("days", TASK).session.values.tolist() == ["mon"] * 3 + ["tue"] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sorted", "sorted: holds spikes but no trials. Pass --trials"),
        ("sorted --trials t.csv --quality god", "unknown quality 'god'. Did you mean 'good'"),
        ("sorted --trials u.csv", "u.csv: cannot be read"),
        ("t.csv --quality good", "--quality does not apply"),
        ("t.csv --epoch delay=1-2", "--epoch delay=1-2: expected NAME=START:STOP"),
        ("t.csv --time-unit ms --time-unit s", "--time-unit: expected one unit"),
        ("empty", "empty: holds no recordings"),
    ],
)
def test_bad_source_options(dendmem, arguments, message):
    write_phy()
    saved(TRIALS, "t.csv")
    Path("empty").mkdir()
    done = dendmem("analyze", *arguments.split())
    assert done.exit_code == 2
    assert message in done.stderr


def test_a_virtual_recording_cannot_be_like_another_design():
    whole = planted_activity("Ordinal", units=6, trials=3)
    with pytest.raises(InputError, match="like: has 14 conditions"):
        virtual_recording(whole, whole.sel(trial=whole["second"] != 315))
