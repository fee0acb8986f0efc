"""``dendmem list``."""

import ast

import click
import yaml

from brian_dendmem.builtin import builtin_files


@click.command()
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the built-in models, protocols and figures.

    With the NAME of a model or protocol, print its file, ready to be copied and edited.
    """
    sections = {
        "Models": builtin_files("models"),
        "Networks to train": builtin_files("models", "rnn/*.yaml"),
        "Protocols": builtin_files("protocols"),
    }
    if name is not None:
        from brian_dendmem.errors import unknown

        files = {key: path for section in sections.values() for key, path in section.items()}
        if name not in files:
            raise unknown("model or protocol", name, files)
        click.echo(files[name].read_text(encoding="utf-8"), nl=False)
        return
    for title, files in {**sections, "Figures": builtin_files("figures", "*.py")}.items():
        if files:
            click.echo(f"{title}:")
        for key, path in files.items():
            if path.suffix == ".py":
                about = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
            else:
                about = yaml.safe_load(path.read_bytes()).get("description", "")
            click.echo(f"  {key:<20} {about}")
