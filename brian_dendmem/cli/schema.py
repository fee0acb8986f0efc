"""``dendmem schema``."""

import json

import click


@click.command()
def command() -> None:
    """Print the JSON Schema of protocol files, for editors."""
    from brian_dendmem.protocols.schema import protocol_schema

    click.echo(json.dumps(protocol_schema(), separators=(",", ":")))
