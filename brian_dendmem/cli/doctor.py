"""``dendmem doctor``."""

import sys
import textwrap
from importlib.util import find_spec

import click

from brian_dendmem.errors import DendmemError

_EXTRAS = {"analysis": "sklearn", "cluster": "distributed", "rnn": "jax"}


@click.command()
def command() -> None:
    """Try each backend, and say how to mend those that fail.

    The exit status is 1 if none works.
    """
    from brian_dendmem.cores import allowed_cpus
    from brian_dendmem.engine.cache import cache_folder
    from brian_dendmem.protocols.job import BACKENDS
    from brian_dendmem.protocols.probe import probe

    working = 0
    for backend in BACKENDS:
        try:
            probe(backend)
        except DendmemError as error:
            reason = textwrap.indent(getattr(error, "problem", str(error)), " " * 9).lstrip()
            click.echo(f"{backend:<8} fails: {reason}")
        else:
            working += 1
            click.echo(f"{backend:<8} works")
    for extra, module in _EXTRAS.items():
        state = "is installed" if find_spec(module) else f"needs: pip install '.[{extra}]'"
        click.echo(f"{extra:<8} {state}")
    click.echo(f"cores    {allowed_cpus()}\ncache    {cache_folder().parent}")
    sys.exit(0 if working else 1)
