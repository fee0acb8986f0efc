"""What the figures of the monkey recordings share."""

from functools import cache

import xarray as xr
from brian_dendmem.builtin_figures._sources import Sources

from brian_dendmem.analysis import analyze
from brian_dendmem.recordings import areas_in, load_recordings


@cache
def analyses(sources: Sources) -> dict[str, xr.Dataset]:
    """The analysis of each area in the folder, by the paper's recipe."""
    assert sources.recordings is not None
    return {
        area: analyze(
            load_recordings(sources.recordings, area),
            sources.splits or 100,
            recipe="paper",
            workers=sources.workers,
            progress=sources.progress,
        )
        for area in areas_in(sources.recordings)
    }
