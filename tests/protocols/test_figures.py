from pathlib import Path

import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from brian_dendmem.builtin import builtin_files


@pytest.mark.parametrize(
    "name", [pytest.param("fig1b", marks=pytest.mark.quick), "fig2", "fig3", "fig4", "fig5", "fig6"]
)
def test_a_figure_is_written_in_both_formats(dendmem, name):
    assert dendmem("figure", name, "-q").exit_code == 0
    assert imread(f"dendmem-figures/{name}.png").std() > 0.05
    assert Path(f"dendmem-figures/{name}.pdf").read_bytes().startswith(b"%PDF")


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
