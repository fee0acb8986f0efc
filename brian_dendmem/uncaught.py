"""Shows the package's own errors as the user's to mend, where Brian2 would ask for a bug report."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import TracebackType


@dataclass(frozen=True)
class _Hook:
    ours: type[BaseException]
    brians: Callable[..., object]

    def __call__(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        wrapper, cause = sys.modules["brian2"].BrianObjectException, error
        while isinstance(cause, wrapper) and cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, self.ours):
            sys.__excepthook__(type(cause), cause.with_traceback(trace), trace)
        else:
            self.brians(kind, error, trace)


def show_plainly(ours: type[BaseException]) -> None:
    """Take these errors from Brian2's ``sys.excepthook``. Any other hook is left alone.

    Brian2 sets its hook on import, which may follow ours. So this is called as an error is made.
    """
    logger = sys.modules.get("brian2.utils.logger")
    if sys.excepthook is getattr(logger, "brian_excepthook", None):
        sys.excepthook = _Hook(ours, sys.excepthook)
