from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from brian_dendmem.builtin_figures.uneven import measures
from matplotlib.figure import Figure
from matplotlib.image import imread
from support import run

from brian_dendmem.builtin import builtin_files


@pytest.mark.parametrize(
    "name", [pytest.param("fig1b", marks=pytest.mark.quick), "fig2", "fig3", "fig4", "fig5", "fig6"]
)
def test_a_figure_is_written_in_both_formats(dendmem, name):
    assert dendmem("figure", name, "-q").exit_code == 0
    assert imread(f"dendmem-figures/{name}.png").std() > 0.05
    assert Path(f"dendmem-figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_drift_bias_and_loss_are_told_apart():
    rng, cue = np.random.default_rng(0), xr.DataArray(np.arange(0.0, 360, 0.1), dims="cue")
    error = rng.normal(0, 1, (2, len(cue), 1)) + rng.normal(0, 4, (2, len(cue), 5))
    error[0, ::2, 0], error[1, ::2, 0] = np.nan, 100
    location = (xr.DataArray(error, dims=["network", "cue", "trial"]) + cue) % 360
    found = measures(xr.Dataset({"location_end": location.expand_dims("epoch")}, {"cue": cue}))
    assert list(map(float, found.values())) == pytest.approx([4, 1, 10], abs=0.12)  # 3 SEs


def test_facilitation_attracts_and_depression_repels():
    result = run("serial-bias", trials=2, previous=[16], gap=[1.6], how={"backend": "numpy"})
    repelled, neither, drawn = result.location_end[..., -1].mean("trial").to_numpy().ravel()
    assert drawn - 0.5 > neither > repelled + 0.5


def test_coloured_noise_has_the_power_that_it_claims():
    changes = {"trials": 1, "tau_noise": ["10 ms"], "gap": [0], "record": {"quantities": "I_noise"}}
    changes["epochs"] = {"duration": "300 ms", "noise": 5, "set": {"T_up": "3 + gap"}}
    noise = run("coloured-noise", how={"backend": "numpy"}, **changes).I_noise.sel(
        time=slice(0.05, 1)
    )
    # A tenth of the way at each step leaves 0.1**2 / (1 - 0.9**2) of white noise's variance.
    assert [noise.sel(whole=k).var() for k in (0, 1)] == pytest.approx([25 / 19, 25], rel=0.05)


def test_all_names_the_figures_that_it_leaves_out(dendmem, monkeypatch):
    for path in builtin_files("figures", "*.py").values():
        monkeypatch.setattr(
            f"brian_dendmem.builtin_figures.{path.stem}.draw", lambda _: Figure((1, 1))
        )
    report = dendmem("figure", "all", "-o", "out").stdout
    drawn = {path.stem for path in Path("out").glob("*.png")}
    for name in builtin_files("figures", "*.py"):
        assert (f"Left out {name}," in report) == name.startswith("rep-") == (name not in drawn)
    assert "--recordings" in dendmem("figure", "rep-fig2").stderr
