"""``KEY=VALUE`` changes to a protocol, as the command line's ``--set`` makes them."""

from collections.abc import Mapping
from typing import Any

from brian_dendmem.errors import InputError
from brian_dendmem.protocols.description import Description
from brian_dendmem.protocols.editing import with_change
from brian_dendmem.protocols.yaml_io import Places


def overridden(
    document: dict[str, Any], changes: Mapping[str, Any], places: Places
) -> dict[str, Any]:
    """A copy of `document` with each dotted key changed. Text values are read as YAML.

    An epoch is picked by its name or its number. A bare name that is not a key of the protocol
    is a swept name, or else a model parameter.
    """
    for dotted, value in changes.items():
        place, path = f"--set {dotted}", dotted.strip().split(".")
        sweep = document.get("sweep")
        swept = sweep if isinstance(sweep, dict) else {}
        if path[0] not in Description.model_fields:
            path.insert(0, "sweep" if path[0] in swept else "model")
        if path[0] == "model" and len(path) > 1:
            if path[1] in swept:
                raise InputError(f"is swept. Set sweep.{path[1]} instead.", place=place)
            if not isinstance(document.get("model", {}), dict):
                document = {**document, "model": {"preset": document["model"]}}
        document = with_change(document, path, value, place, places)
    return document
