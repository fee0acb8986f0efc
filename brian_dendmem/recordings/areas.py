"""Chooses among the brain areas that a source names."""

from collections.abc import Iterable

from brian_dendmem.errors import InputError, shorten
from brian_dendmem.recordings.cells import plain

_UNNAMED = "unnamed"


def is_chosen(name: str, area: str | None) -> bool:
    """Whether `area` takes in `name`. It is one name, several with commas, "all" or None."""
    if area is None:
        return True
    return bool({"all", plain(name or _UNNAMED)} & {*map(plain, [area, *str(area).split(",")])})


def choose_area(areas: Iterable[str], area: str | None) -> str:
    """A name for the choice of `area`, which may be None only if there is no choice to make."""
    known = {plain(name): name for name in reversed(list(dict.fromkeys(areas)))}
    listed = ", ".join(sorted(name or _UNNAMED for name in known.values()))
    if area is None and len(known) > 1:
        raise InputError(f"holds several areas. Pass --area with one of {listed}, or all.")
    if area is None or plain(area) == "all":
        return next(iter(known.values())) if len(known) == 1 else ""
    if not any(known):
        raise InputError("names no areas. Leave out --area.")
    parts = [area] if plain(area) in known else str(area).split(",")
    for part in parts:
        if not any(is_chosen(name, part) for name in known.values()):
            raise InputError(f"holds no area '{shorten(part)}', only {listed}.")
    return "+".join(known.get(plain(part), _UNNAMED) for part in parts)
