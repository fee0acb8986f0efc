"""``dendmem plot``."""

from pathlib import Path

import click

from brian_dendmem.cli import _options as options
from brian_dendmem.errors import InputError
from brian_dendmem.result_files import check_output


@click.command()
@click.argument("result", type=options.FILE)
@click.option("-o", "--output", type=options.FILE, help="By default the result's name + .png.")
@options.overwrite
def command(result: Path, output: Path | None, overwrite: bool) -> None:
    """Draw the plots that suit a result or an analysis."""
    from brian_dendmem.result_files import kind_of, open_result

    output = output or result.with_suffix(".png")
    if output.suffix.lower() == ".nc":
        raise InputError("is not a name for a picture. End it in .png.", place=str(output))
    check_output(output, overwrite)
    if kind_of(result) == "analysis":
        from brian_dendmem.analysis import open_analysis
        from brian_dendmem.plotting.population_summary import plot_analysis

        options.save_picture(plot_analysis(open_analysis(result)), output)
        return
    from brian_dendmem.plotting import plot_result

    with open_result(result) as opened:
        options.save_picture(plot_result(opened), output)
