import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from matplotlib.image import imread
from support import run

from brian_dendmem.plotting import plot_result

SHORT = ("fig7ab", "--set", "trials=3", "--set", "epochs.delay.duration=200 ms")


@pytest.mark.quick
def test_run_plot_and_run_again(dendmem):
    assert dendmem("run", *SHORT, "--plot").exit_code == 0
    assert imread("fig7ab.png").std() > 0.05
    assert dendmem("run", "fig7ab.nc", "-o", "dossier é/again.nc").exit_code == 0
    xr.testing.assert_identical(xr.load_dataset("dossier é/again.nc"), xr.load_dataset("fig7ab.nc"))
    assert dendmem("plot", "fig7ab.nc", "-o", "a.pdf").exit_code == 0
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")


def test_nothing_is_replaced_without_overwrite(dendmem):
    Path("fig7ab.nc").write_text("mine")
    refused = dendmem("run", *SHORT)
    assert refused.exit_code == 2 and "--overwrite" in refused.stderr
    assert Path("fig7ab.nc").read_text() == "mine"
    assert dendmem("run", *SHORT, "--overwrite").exit_code == 0
    assert xr.load_dataset("fig7ab.nc").sizes["trial"] == 3


def test_check_and_list(dendmem):
    report = dendmem("check", "fig7ab").stdout
    assert "4,400" in report and "1.9e+10" in report and "8.5 MB" in report
    assert all(name in dendmem("list").stdout for name in ("ring-linear", "fig2c", "fig7"))
    Path("mine.yaml").write_text(dendmem("list", "fig7ab").stdout)
    assert dendmem("check", "mine.yaml").stdout == report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "fig7b"), "Did you mean 'fig7ab'"),
        (("run", "missing.yaml"), "missing.yaml: cannot be read"),
        (("run", "."), "cannot be read"),
        (("run", "missing.nc"), "missing.nc: does not exist"),
        (("run", "fig7ab", "--set", "trials"), "KEY=VALUE"),
        (("run", "fig7ab", "--set", "T_down=5"), "--set T_down: model.T_down: T_down (5) is above"),
        (("run", "fig7ab", "--set", "epochs.dealy.noise=1"), "Did you mean 'delay'"),
        (("run", "fig7ab", "-o", "fig7ab.yaml"), "End it in .nc"),
        (
            (
                "run",
                "fig7ab",
                "--set",
                "trials=20000",
                "--set",
                "record.quantities=rate",
                "--set",
                "record.every=2 ms",
            ),
            "the disk has",
        ),
        (("plot", "text.nc"), "text.nc: is not a whole NetCDF"),
        (("figure", "fig9"), "unknown figure"),
    ],
)
def test_bad_input_exits_with_one_message(dendmem, arguments, message):
    Path("text.nc").write_text("not NetCDF")
    done = dendmem(*arguments)
    assert done.exit_code == 2 and message in done.stderr and done.stderr.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["text.nc"]


def test_a_plugin_defines_a_model(dendmem):
    Path("mine.py").write_text(
        "from brian_dendmem import RateAutapse\n"
        "class Biased(RateAutapse):\n    preset = 'biased'\n    extra = 'I_extra = 1 : 1'\n"
    )
    Path("p.yaml").write_text("model: biased\nepochs: [{duration: 2 s}]")
    assert dendmem("run", "p.yaml", "--plugin", "mine.py").exit_code == 0
    assert xr.load_dataset("p.nc").rate[0, -1] == pytest.approx(1)


def test_help_and_list_load_no_simulator():
    code = (
        "import sys\nfrom brian_dendmem.cli import main\n"
        "for arguments in (['--help'], ['list']): main(arguments, standalone_mode=False)\n"
        "sys.exit(bool({'brian2', 'numpy', 'xarray'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_doctor_runs_a_probe_on_each_backend(dendmem):
    lines = dendmem("doctor").stdout.splitlines()
    assert [line.split()[:2] for line in lines[:3]] == [
        [name, "works"] for name in ("cpp", "cython", "numpy")
    ]


@pytest.mark.parametrize(
    ("name", "changes", "titles"),
    [
        ("fig7c", {"trials": 20}, ["Diffusion"]),
        ("fig4c", {}, ["rate, trial 0, stimulus = 8", "rate at the end"]),
        ("fig4g", {}, ["rate_end", "n_up_end"]),
        ("fig3b", {"dt": "1 ms", "record.every": "1 ms"}, ["rate", "Multistable band"]),
        ("fig2b", {"epochs.0.repeat.f.to": 3}, ["Hysteresis"]),
        ("fig2c", {"record.epoch_means": None}, ["v_soma", "v_dend", "spike_count", "Spikes"]),
        (
            "fig6b",
            {"sweep.wait": "{from: 1 s, to: 4 s, step: 1 s}", "epochs.1.duration": "wait"},
            ["amplitude", "At the end"],
        ),
    ],
)
def test_plots_suit_the_result(name, changes, titles):
    figure = plot_result(run(name, **changes))
    panels = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
    assert [ax.get_title("left") for ax in panels] == titles
    for ax in panels:
        assert ax.get_xlabel() and ax.get_ylabel() and np.isfinite(ax.dataLim.bounds).all()
