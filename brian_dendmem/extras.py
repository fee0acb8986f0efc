"""Optional dependencies, imported on use."""

from importlib import import_module
from types import ModuleType

from brian_dendmem.errors import InputError


class MissingExtraError(InputError):
    """An optional dependency is not installed."""


def need(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtraError(
            f"{module.partition('.')[0]} is not installed. In the project's folder, run: "
            f"pip install '.[{extra}]'"
        ) from None
