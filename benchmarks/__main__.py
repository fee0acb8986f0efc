"""Time the named benchmarks, or all. With ``--write``, put the tables in docs/performance.md."""

import argparse
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from benchmarks._timing import Row

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs" / "performance.md"
HEADER = "| Job | Ours | Peer | Peer's | Ratio | Target |\n|---|--:|---|--:|--:|---|"


def line(row: Row) -> str:
    """One row of a table."""
    ratio = row.peer_seconds / row.seconds
    verdict = "met" if ratio >= row.target else "**missed**"
    ours, theirs, shown = (
        f"{float(f'{x:.3g}'):,g}" for x in (row.seconds, row.peer_seconds, ratio)
    )
    cells = row.job, f"{ours} {row.unit}", row.peer, f"{theirs} {row.unit}", shown
    return f"| {' | '.join(cells)} | {row.target:.2g}, {verdict} |"


def main() -> None:
    """Run from the command line."""
    modules = pkgutil.iter_modules([str(FOLDER)])
    known = [module.name for module in modules if module.name[0] != "_" and not module.ispkg]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.names or known:
        lines = [HEADER]
        print(f"\n{name}\n{HEADER}")
        for row in import_module(f"benchmarks.{name}").rows():
            lines.append(line(row))
            print(lines[-1], flush=True)
        if arguments.write and len(lines) > 1:
            before, _, after = re.split(f"(?s)(<!-- {name} -->.*?<!-- end -->)", PAGE.read_text())
            table = "\n".join(lines)
            PAGE.write_text(f"{before}<!-- {name} -->\n{table}\n<!-- end -->{after}")


if __name__ == "__main__":
    main()
