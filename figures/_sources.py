"""Where a figure's data come from."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Sources:
    """The options of ``dendmem figure``."""

    recordings: Path | None = None
    networks: Path | None = None
    splits: int | None = None
    backend: str | None = None
    workers: int | None = None
    progress: bool = True

    @property
    def how(self) -> dict[str, Any]:
        """Options of ``Protocol.run`` for a series of short runs."""
        return {"backend": self.backend, "workers": self.workers, "progress": False}

    def run(self, name: str, changes: dict[str, Any] | None = None) -> xr.Dataset:
        """The result of a built-in protocol."""
        from brian_dendmem import Protocol

        protocol = Protocol.from_yaml(name, changes)
        return protocol.run(**{**self.how, "progress": self.progress})
