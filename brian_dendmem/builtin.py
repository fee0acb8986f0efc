"""The models, protocols and figures that ship with the package."""

from importlib.resources import files
from pathlib import Path


def builtin_files(kind: str, pattern: str = "*.yaml") -> dict[str, Path]:
    """The file of each built-in name, among the "models", "protocols" or "figures"."""
    folder = Path(str(files(f"brian_dendmem.builtin_{kind}")))
    paths = sorted(folder.glob(pattern), key=lambda path: path.stem)
    return {path.stem.replace("_", "-"): path for path in paths if not path.name.startswith("_")}
