"""The ``dendmem`` command. Each module here defines the ``command`` of its name.

They import the rest of the package only when they run, so that help and lists come at once.
"""

import atexit
import gc
import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from brian_dendmem import __version__
from brian_dendmem.errors import DendmemError, InputError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: click.echo(message, err=True)
                return super().invoke(ctx)
        except DendmemError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            resumes = ctx.invoked_subcommand in ("run", "train")
            click.echo("\nInterrupted." + " The same command resumes it." * resumes, err=True)
            sys.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="dendmem")
def main() -> None:
    """Working memory with bistable dendrites."""


def script() -> None:
    """The command as a process of its own."""
    # Brian2 imports these for interactive use if it can, which is a third of its start-up.
    sys.modules["pylab"] = sys.modules["pytest"] = None  # type: ignore[assignment]
    # Another third goes to the collector, which searches the imported modules over and over.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main()
