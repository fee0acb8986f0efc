"""A process of the runner's own, in which Brian2's global state can be changed freely.

It reads the calls of `PythonChild.ask` on standard input, and answers on standard output.
"""

import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from typing import Any, BinaryIO


def _listen(messages: "queue.Queue[bytes]") -> None:
    """When the runner is gone, for whatever reason, so are this process and its compilers."""
    try:
        while True:
            messages.put(pickle.load(sys.stdin.buffer))
    except (EOFError, OSError, pickle.UnpicklingError):
        if os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


def _work(messages: "queue.Queue[bytes]", replies: BinaryIO) -> None:
    from brian2 import BrianLogger, prefs
    from brian2.core.base import BrianObjectException
    from brian2.utils.logger import clean_up_logging

    from brian_dendmem.errors import DendmemError, InputError, SimulationError

    # The runner ends this process by a signal, which would leave Brian2's log files behind.
    prefs.logging.file_log = prefs.logging.save_script = False
    clean_up_logging()
    BrianLogger.initialize()
    kept: Any = None
    while True:
        try:
            function, arguments, keep = pickle.loads(messages.get())
            reply = (getattr(kept, function) if isinstance(function, str) else function)(*arguments)
            if keep:
                kept, reply = reply, None
        except DendmemError as error:
            reply = error
        except BrianObjectException as error:
            reply = InputError(f"Brian2 refuses it: {error.__cause__}", ("model",))
        except Exception:
            reply = SimulationError(f"a worker failed:\n{traceback.format_exc()}")
        pickle.dump(reply, replies)
        replies.flush()


def main() -> None:
    """Serve until standard input closes."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever else prints must not reach the runner as a reply
    sys.path[:] = pickle.load(sys.stdin.buffer)
    sys.modules["pylab"] = None  # type: ignore[assignment]  # Brian2 starts faster without
    messages: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(messages,), daemon=True).start()
    _work(messages, replies)


if __name__ == "__main__":
    main()
