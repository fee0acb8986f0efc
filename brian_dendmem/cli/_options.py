"""Options and steps that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from brian_dendmem.errors import InputError
from brian_dendmem.result_files import as_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from brian_dendmem.protocols.protocol import Protocol


class _Path(click.Path):
    """A shell leaves the ``~`` of ``--output=~/a.nc`` as it is."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(as_path(value), param, ctx)


FILE = _Path(path_type=Path)
FOLDER = _Path(exists=True, file_okay=False, path_type=Path)


Option = Callable[[Any], Any]


def pairs(flag: str, name: str, form: str, example: str, help: str) -> Option:
    """An option that takes any number of pairs such as KEY=VALUE, and gives them as a dict."""

    def parse(ctx: click.Context, option: click.Parameter, given: Iterable[str]) -> dict[str, str]:
        for pair in given:
            if "=" not in pair:
                raise InputError(f"expected {form}, as in {example}", place=f"{flag} {pair}")
        return dict(pair.split("=", 1) for pair in given)

    return click.option(flag, name, multiple=True, metavar=form, callback=parse, help=help)


def changes(example: str, *others: str) -> Option:
    """``--set``, with examples for its help."""
    help = f"Change a value, as in {example}, {' or '.join(others)}."
    return pairs("--set", "changes", "KEY=VALUE", example, help)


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
protocol_changes = changes("trials=10", "T_up=4", "epochs.delay.noise=5")
plugins: Option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=_Path(exists=True, dir_okay=False),
    help="A Python file to run first, which defines models of your own: classes or functions.",
)


def load_protocol(source: str, changes: dict[str, str], plugins: Iterable[str]) -> Protocol:
    """The protocol in a YAML file, in a result, or of a built-in name."""
    from brian_dendmem.protocols.presets import load_plugin
    from brian_dendmem.protocols.protocol import Protocol

    for plugin in plugins:
        load_plugin(Path(plugin))
    if source.lower().endswith(".nc"):
        return Protocol.from_result(source, changes)
    return Protocol.from_yaml(source, changes)


def save_picture(figure: Figure, path: Path) -> None:
    """Write a figure in the format of its suffix."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=130)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be written: {error}", place=str(path)) from None
    click.echo(f"Wrote {path}")
