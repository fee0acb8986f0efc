"""What the figures of the GRU networks share."""

from collections.abc import Sequence
from functools import cache

from brian_dendmem.builtin_figures._sources import Sources

from brian_dendmem.errors import InputError
from brian_dendmem.rnn import Network, open_networks


@cache
def trained(sources: Sources) -> list[Network]:
    """Every network in the folder."""
    assert sources.networks is not None
    return open_networks(sources.networks)


def single_head(sources: Sources) -> list[Network]:
    """The Overwrite networks, by gain and seed."""
    networks = [each for each in trained(sources) if each.settings.architecture == "overwrite"]
    if not networks:
        problem = "holds no Overwrite networks. Train some, as the preset gru-quick does."
        raise InputError(problem, place=str(sources.networks))
    return networks


def caption(networks: Sequence[Network]) -> str:
    """How many networks a figure shows, how they were trained, and how many failed."""
    batches = " and ".join(map(str, sorted({each.settings.batch for each in networks})))
    failed = sum(not each.converged for each in networks)
    outcome = f"{failed} did not converge, and are included" if failed else "all converged"
    count = f"{len(networks)} networks" if len(networks) > 1 else "One network"
    return f"{count}, trained at batch {batches}; {outcome}"
