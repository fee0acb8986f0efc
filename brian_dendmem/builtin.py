"""The models, protocols and figures that ship with the package."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from brian_dendmem.errors import unknown
from brian_dendmem.result_files import as_path


@cache
def builtin_files(kind: str, pattern: str = "*.yaml") -> dict[str, Path]:
    """The file of each built-in name, among the "models", "protocols" or "figures"."""
    folder = Path(str(files(f"brian_dendmem.builtin_{kind}")))
    paths = sorted(folder.glob(pattern), key=lambda path: path.stem)
    return {path.stem.replace("_", "-"): path for path in paths if not path.name.startswith("_")}


def file_or_builtin(source: Path | str, files: dict[str, Path], kind: str) -> Path:
    """The file at `source`, or else the one of `files` with that name. `kind` is for the error."""
    path = as_path(source)
    if not path.is_file() and str(source) in files:
        return files[str(source)]
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown(f"file or {kind}", source, files)
    return path
