"""``dendmem run``."""

from pathlib import Path

import click

from brian_dendmem.cli import _options as options
from brian_dendmem.errors import InputError
from brian_dendmem.result_files import check_output


@click.command()
@click.argument("protocol")
@click.option("-o", "--output", type=options.FILE, help="By default the protocol's name + .nc.")
@click.option("--plot", is_flag=True, help="Also draw the result, as a PNG beside it.")
@options.backend
@click.option(
    "--build-only",
    "capability",
    type=float,
    metavar="CAPABILITY",
    help="Only compile, for a GPU of this compute capability. It needs no GPU.",
)
@options.workers
@options.scheduler
@options.protocol_changes
@options.plugins
@options.overwrite
@options.quiet
def command(
    protocol: str,
    output: Path | None,
    plot: bool,
    backend: str | None,
    capability: float | None,
    workers: int | None,
    scheduler: str | None,
    changes: dict[str, str],
    plugins: tuple[str, ...],
    overwrite: bool,
    quiet: bool,
) -> None:
    """Run a protocol, and write its result as NetCDF.

    PROTOCOL is a YAML file, a built-in name, or an earlier result to run again.
    """
    loaded = options.load_protocol(protocol, changes, plugins)
    if capability is not None:
        if backend not in (None, "cuda"):
            raise InputError(f"builds for CUDA, not for {backend}. Drop one.", place="--build-only")
        for entry in loaded.build_for_gpu(capability):
            click.echo(f"Built {entry}")
        return
    output = output or Path(f"{Path(protocol).stem}.nc")
    if output.suffix.lower() in (".yaml", ".yml", ".png") or not output.name:
        raise InputError("is not a name for a result. End it in .nc.", place=str(output))
    if plot:
        check_output(output.with_suffix(".png"), overwrite)
    with loaded.simulator(backend=backend, workers=workers, scheduler=scheduler) as simulator:
        simulator.write(output, overwrite, progress=not quiet)
    click.echo(f"Wrote {output}")
    if plot:
        from brian_dendmem.plotting import plot_result
        from brian_dendmem.result_files import open_result

        check_output(output.with_suffix(".png"), overwrite)  # it may have appeared since
        with open_result(output) as result:
            options.save_picture(plot_result(result), output.with_suffix(".png"))
