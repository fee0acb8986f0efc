"""Writes one small file of each stored kind: ``python write.py FOLDER``.

Run it with a release, to add that release's folder. The files of a folder never change.
"""

import sys
from pathlib import Path

from click.testing import CliRunner

from brian_dendmem import Protocol, analysis, rnn
from brian_dendmem.cli import main

CUE = {"duration": "200 ms", "stimulus": {"amplitude": "A", "location": "at"}}
RESULTS = {
    "ring": {
        "model": {"preset": "ring", "n": 90, "weights": {"jitter": 0.1}},
        "sweep": {"A": [15, 25]},
        "draw": {"at": {"uniform": [0, 360]}},
        "epochs": [CUE, {"duration": "200 ms", "noise": 5, "set": {"T_down": 1.5}}],
        "record": {"every": "100 ms", "quantities": ["amplitude", "location"], "epoch_ends": "v"},
    },
    "rate-autapse": {
        "model": "rate-autapse",
        "epochs": {"duration": "300 ms", "noise": 3, "stimulus": {"amplitude": 14}},
    },
    "spiking": {
        "model": {"preset": "spiking-autapse", "n_dendrites": 3},
        "epochs": {
            "duration": "300 ms",
            "noise": "5 nA/mm**2",
            "stimulus": {"rate": "80 Hz", "poisson": True},
        },
        "record": {"every": "50 ms", "quantities": ["v_soma", "v_dend", "spike_times"]},
    },
    "task": {
        "model": {"preset": "ordinal", "n": 90},
        "task": {"noise": 4, "pairs": [[0, 90], [180, 45]]},
        "record": {"every": "500 ms"},
    },
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, keys in RESULTS.items():
        Protocol(trials=2, **keys).run(folder / f"result-{name}.nc").close()
    activity = analysis.planted_activity("Overwrite", units=12, trials=4)
    analysis.save_activity(activity, folder / "activity.nc")
    arguments = ["analyze", folder / "activity.nc", "-o", folder / "analysis.nc", "--splits", 2]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    rnn.train(units=16, batch=16, learning_rate=0.01, checkpoints=2).save(folder / "network.nc")
