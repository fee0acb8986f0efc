"""``dendmem figure``."""

from importlib import import_module
from pathlib import Path

import click

from brian_dendmem.builtin import builtin_files
from brian_dendmem.cli import _options as options
from brian_dendmem.errors import InputError, unknown
from brian_dendmem.extras import MissingExtraError

_HOW = {
    "recordings": "the monkey recordings: pass --recordings FOLDER",
    "networks": "trained networks: run dendmem train, and pass --networks FOLDER",
}


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...|all")
@click.option("-o", "--output", type=options.FILE, default="dendmem-figures", show_default=True)
@click.option("--recordings", type=options.FOLDER, help="The folder of the monkey recordings.")
@click.option("--networks", type=options.FOLDER, help="A folder that dendmem train has filled.")
@click.option("--splits", type=click.IntRange(min=2), help="Resamplings in population analyses.")
@options.backend
@options.workers
@options.quiet
def command(
    names: tuple[str, ...],
    output: Path,
    recordings: Path | None,
    networks: Path | None,
    splits: int | None,
    backend: str | None,
    workers: int | None,
    quiet: bool,
) -> None:
    """Draw the papers' figures, as PNG and PDF.

    With "all", a figure whose data are not given is named and passed over.
    """
    known = builtin_files("figures", "*.py")
    for name in names:
        if name != "all" and name not in known:
            raise unknown("figure", name, [*known, "all"])
    from brian_dendmem.builtin_figures._sources import Sources

    sources = Sources(recordings, networks, splits, backend, workers, progress=not quiet)
    for name in known if "all" in names else names:
        module = import_module(f"brian_dendmem.builtin_figures.{known[name].stem}")
        lacking = [
            _HOW[need] for need in getattr(module, "NEEDS", ()) if not getattr(sources, need)
        ]
        if lacking and name in names:
            raise InputError(f"needs {'; and '.join(lacking)}", place=name)
        if lacking:
            click.echo(f"Left out {name}, which needs {'; and '.join(lacking)}")
            continue
        try:
            figure = module.draw(sources)
        except MissingExtraError as error:
            if name in names:
                raise
            click.echo(f"Left out {name}: {error}")
            continue
        for suffix in ("png", "pdf"):
            options.save_picture(figure, output / f"{name}.{suffix}")
