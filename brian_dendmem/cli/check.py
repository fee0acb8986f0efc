"""``dendmem check``."""

import click

from brian_dendmem.cli import _options as options


@click.command()
@click.argument("protocol")
@options.protocol_changes
@options.plugins
def command(protocol: str, changes: dict[str, str], plugins: tuple[str, ...]) -> None:
    """Validate a protocol, and print its work and size."""
    click.echo(options.load_protocol(protocol, changes, plugins).summary())
