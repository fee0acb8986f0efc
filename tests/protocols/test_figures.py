from importlib import import_module
from pathlib import Path

import pytest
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


@pytest.mark.parametrize(
    ("name", "fewer"),
    [
        ("uneven", {"trials": 3, "network": [1], "cue": [20, 200], "spread": [0, 0.4]}),
        ("serial_bias", {"trials": 4, "previous": [0, 16]}),
        ("coloured_noise", {"trials": 4, "tau_noise": ["1 ms", "50 ms"]}),
        ("local_inhibition", {"trials": 1}),
    ],
)
def test_a_figure_beyond_the_papers_shows_its_main_effect(name, fewer):
    class Fewer:
        def run(self, protocol):
            return run(protocol, **fewer)

    figure = import_module(f"brian_dendmem.builtin_figures.{name}").draw(Fewer())
    lines = {line.get_label(): line.get_ydata() for line in figure.axes[1].lines}
    match name:
        case "uneven":
            assert (
                lines["thresholds, without bistability"][1]
                > lines["thresholds, with bistability"][1]
                > 1
            )
        case "serial_bias":
            drawn, neither, repelled = (
                bars[0].get_ydata()[1] for bars in figure.axes[1].containers
            )
            assert drawn - 0.5 > neither > repelled + 0.5
        case "coloured_noise":
            assert list(lines["same variance, with bistability"]) == [0, 100]
        case "local_inhibition":
            assert lines["15°, peak 8"][9] == 10 and lines["uniform, peak 8"][9] == 0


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
