"""The progress bar of every long task."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    total: int, done: int = 0, unit: str = "steps", shown: bool = True
) -> Iterator[Callable[[float], None]]:
    """A function that advances a bar with the time left. In a log file it is seldom redrawn."""
    if not shown:
        yield lambda amount: None
        return
    from tqdm.auto import tqdm

    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    if done:
        print(f"Resuming: {done:,} of {total:,} {unit} are done.", file=sys.stderr)
    with tqdm(
        total=total,
        initial=done,
        unit=unit,
        delay=1,
        mininterval=0.2 if live else 10,
        smoothing=0.1,
        bar_format="{percentage:3.0f}%|{bar}| {n:,.0f}/{total:,.0f} {unit}, {remaining} left",
    ) as bar:

        def advance(amount: float) -> None:
            bar.update(min(amount, total - bar.n))

        yield advance
