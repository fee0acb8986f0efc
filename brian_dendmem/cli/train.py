"""``dendmem train``."""

from pathlib import Path

import click

from brian_dendmem.cli import _options as options


@click.command()
@click.argument("preset")
@click.option("-o", "--output", type=options.FILE, help="A folder; by default the preset's name.")
@click.option("--check", is_flag=True, help="Only validate, and list the networks.")
@options.changes("seed=3", "'gain=[0.2, 3]'", "comparison.steps=2000")
@options.workers
@options.scheduler
@options.overwrite
@options.quiet
def command(
    preset: str,
    output: Path | None,
    check: bool,
    changes: dict[str, str],
    workers: int | None,
    scheduler: str | None,
    overwrite: bool,
    quiet: bool,
) -> None:
    """Train GRU networks, and write one file for each.

    PRESET is a YAML file or a built-in name, such as gru, gru-quick or gru-paper. Networks that
    the folder already holds are kept, so the same command resumes, and more seeds extend it.
    """
    from brian_dendmem.rnn import Sweep, overview

    sweep = Sweep.from_yaml(preset, changes)
    if check:
        click.echo(", ".join(f"{key}: {value}" for key, value in sweep.recipe().items()))
        for settings in sweep.networks():
            further = f", and on to step {settings.continue_to}" if settings.continue_to else ""
            click.echo(settings.name + further)
        return
    output = output or Path(Path(preset).stem)
    networks = sweep.run(
        output, workers=workers, scheduler=scheduler, overwrite=overwrite, progress=not quiet
    )
    click.echo(f"{'Architecture':<13}{'Gain':>5}  {'Converged':<11}Steps to stop")
    for (name, gain), rows in overview(networks).to_dataframe().groupby(["architecture", "gain"]):
        steps = rows.stop_step[rows.converged]
        span = " to ".join(
            f"{step:,}" for step in sorted({*steps.nsmallest(1), *steps.nlargest(1)})
        )
        click.echo(f"{name:<13}{gain:>5g}  {f'{len(steps)} of {len(rows)}':<11}{span}")
    click.echo(f"{len(networks)} network(s) are in {output}")
