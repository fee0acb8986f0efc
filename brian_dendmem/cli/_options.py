"""Options and steps that several commands share."""

import runpy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from brian_dendmem.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from brian_dendmem.running.protocol import Protocol

FILE = click.Path(path_type=Path)


def _changes(ctx: click.Context, option: click.Parameter, given: Iterable[str]) -> dict[str, str]:
    for change in given:
        if "=" not in change:
            raise InputError("expected KEY=VALUE, as in trials=10", place=f"--set {change}")
    return dict(change.split("=", 1) for change in given)


Option = Callable[[Any], Any]

backend: Option = click.option(
    "--backend",
    type=click.Choice(["cpp", "cuda", "cython", "numpy"]),
    help="By default cpp, or numpy where there is no compiler.",
)
workers: Option = click.option(
    "--workers", type=click.IntRange(min=1), help="Processes; by default one per allowed core."
)
scheduler: Option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
)
overwrite: Option = click.option("--overwrite", is_flag=True, help="Replace existing output.")
quiet: Option = click.option("-q", "--quiet", is_flag=True, help="Show no progress bar.")
changes: Option = click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_changes,
    help="Change a value, as in trials=10, T_up=4 or epochs.delay.noise=5.",
)
plugins: Option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="A Python file to run first, which defines model classes of your own.",
)


def load_protocol(source: str, changes: dict[str, str], plugins: Iterable[str]) -> "Protocol":
    """The protocol in a YAML file, in a result, or of a built-in name."""
    from brian_dendmem.running.protocol import Protocol

    for plugin in plugins:
        runpy.run_path(plugin, run_name="dendmem_plugin")
    if source.lower().endswith(".nc"):
        return Protocol.from_result(source, changes)
    return Protocol.from_yaml(source, changes)


def save_picture(figure: "Figure", path: Path) -> None:
    """Write a figure in the format of its suffix."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=130)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be written: {error}", place=str(path)) from None
    click.echo(f"Wrote {path}")
