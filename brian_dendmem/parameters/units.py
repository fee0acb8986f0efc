"""The units that protocols may name, and how a quantity is shown and written."""

from typing import Any

import numpy as np
from brian2 import units as brian
from brian2.units.allunits import kelvin, kilogram, mole
from brian2.units.fundamentalunits import DIMENSIONLESS, Quantity, get_dimensions

from brian_dendmem.errors import InputError

_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3}
_PREFIXED = {
    ("s", "sec", "second"): brian.second,
    ("V", "volt"): brian.volt,
    ("A", "amp"): brian.amp,
    ("S", "siemens"): brian.siemens,
    ("F", "farad"): brian.farad,
    ("m", "meter", "metre"): brian.meter,
    ("M", "molar"): brian.molar,
}
# Without a prefix, short names such as A, m and amp are left free for sweeps.
UNITS: dict[str, Any] = {
    **{
        prefix + name: factor * unit
        for names, unit in _PREFIXED.items()
        for name in names
        for prefix, factor in _PREFIXES.items()
    },
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1.0 * brian.second),
    **dict.fromkeys(["min", "minute", "minutes"], 60.0 * brian.second),
    **dict.fromkeys(["Hz", "hertz"], 1.0 * brian.Hz),
    **dict.fromkeys(["V", "volt"], 1.0 * brian.volt),
    **dict.fromkeys(["meter", "metre"], 1.0 * brian.meter),
    **dict.fromkeys(["deg", "degree", "degrees"], 1.0),
    "kHz": 1.0 * brian.kHz,
    "cm": 1.0 * brian.cm,
    "ampere": 1.0 * brian.amp,
    "siemens": 1.0 * brian.siemens,
    "farad": 1.0 * brian.farad,
    "kilogram": 1.0 * kilogram,
    "kelvin": 1.0 * kelvin,
    "mole": 1.0 * mole,
}

_AREA = UNITS["mm"] ** 2
_SHOWN = {
    get_dimensions(unit): (name, float(unit))
    for name, unit in {
        "1": 1.0,
        "s": UNITS["s"],
        "Hz": UNITS["Hz"],
        "mV": UNITS["mV"],
        "mV**-1": 1 / UNITS["mV"],
        "uS/mm**2": UNITS["uS"] / _AREA,
        "nA/mm**2": UNITS["nA"] / _AREA,
        "nF/mm**2": UNITS["nF"] / _AREA,
    }.items()
}
_SI_BASE = {"m": "meter", "kg": "kilogram", "s": "s", "A": "ampere", "K": "kelvin", "mol": "mole"}


def si_name(dimension: Any) -> str:
    """A dimension in SI base units; nothing for a plain number."""
    powers = {name: dimension.get_dimension(symbol) for symbol, name in _SI_BASE.items()}
    return "*".join(
        name if power == 1 else f"{name}**{power:g}" for name, power in powers.items() if power
    )


def shown_unit(dimension: Any) -> tuple[str, float]:
    """The name and SI size of the unit in which results give values of this dimension."""
    return _SHOWN.get(dimension) or (si_name(dimension), 1.0)


def tidy(value: float) -> float:
    """Drop the last digits' rounding error, so that 700 ms is the 0.7 that people type."""
    return float(f"{value:.14g}")


def as_text(value: Any) -> str:
    """A scalar quantity as protocol arithmetic."""
    name, size = shown_unit(get_dimensions(value))
    number = f"{float(value) / size:.14g}"
    return number if name == "1" else f"{number} {name}"


def require_dimension(value: Any, like: Any) -> Any:
    """Return `value` if it is finite and has the dimension of `like`; zero needs no unit."""
    if type(value) in (int, float) and abs(value) < 1e308 and get_dimensions(like) is DIMENSIONLESS:
        return value
    like = np.ravel(like)[0] if np.size(like) else Quantity(1.0, dim=get_dimensions(like))
    if not isinstance(value, int | float | np.number | np.ndarray):
        raise InputError(f"expected a number, such as {as_text(like)}")
    if not np.all(np.isfinite(np.asarray(value))):
        raise InputError(f"must be a finite number, but is {value}")
    wanted, given = get_dimensions(like), get_dimensions(value)
    if given is wanted:
        return value
    if given is DIMENSIONLESS and not np.any(value):
        return Quantity(value, dim=wanted, dtype=float)
    first = as_text(np.ravel(value)[0])
    if wanted is DIMENSIONLESS:
        raise InputError(f"must be a plain number, but is {first}. Remove the unit.")
    problem = "has no unit" if given is DIMENSIONLESS else "has the wrong unit"
    raise InputError(f"{first} {problem}. Give it one, as in {as_text(like)}.")
