"""The package's errors. Each message says what is wrong, where, and how to mend it."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral

from brian_dendmem.uncaught import show_plainly

Key = tuple[str | int, ...]


class DendmemError(Exception):
    """Base of every error that the package raises on purpose."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        show_plainly(DendmemError)


class InputError(DendmemError, ValueError):
    """A parameter, protocol or file that cannot be used.

    Attributes
    ----------
    problem : str
        What is wrong, and the mend.
    key : tuple
        The path to the value, such as ``("epochs", 2, "duration")``.
    place : str
        The file and line, where there is one.
    """

    def __init__(self, problem: str, key: Key = (), place: str = "") -> None:
        super().__init__(problem, key, place)
        self.problem, self.key, self.place = problem, key, place

    def __str__(self) -> str:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.key)
        return ": ".join(filter(None, [self.place, path.removeprefix("."), self.problem]))


class SimulationError(DendmemError, RuntimeError):
    """A run that could not finish, or whose state stopped making sense."""


class under:
    """Report an `InputError` raised inside this block as lying under `key`."""

    def __init__(self, *key: str | int) -> None:
        self.key = key

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, InputError) and not error.place:
            raise InputError(error.problem, self.key + error.key) from None


def suggestion(name: object, known: Iterable[str]) -> str:
    """The question "Did you mean ...?", or nothing if no known name is close."""
    choices = {choice.lower(): choice for choice in known}
    close = get_close_matches(str(name).lower(), choices, n=1)
    return f"Did you mean '{choices[close[0]]}'?" if close else ""


def choice_among(name: object, known: Iterable[str]) -> str:
    """The closest known name, or else all of them; nothing if there are none."""
    known = list(known)
    return suggestion(name, known) or (f"Choose from: {', '.join(known)}." if known else "")


def unknown(what: str, name: object, known: Iterable[str], key: Key = ()) -> InputError:
    """The error for a name that is not among the known ones."""
    mend = choice_among(name, known) or "Remove it."
    return InputError(f"unknown {what} '{shorten(name)}'. {mend}", key)


def at_least(least: int, **counts: object) -> None:
    """Raise unless each count is a whole number, `least` or more."""
    for name, count in counts.items():
        if not isinstance(count, Integral) or int(count) < least:
            raise InputError(f"must be a whole number, {least} or more, not {count}", (name,))


def shorten(value: object) -> str:
    """A user's value, cut to fit in a message."""
    text = str(value)
    return text if len(text) <= 60 else text[:57] + "..."
