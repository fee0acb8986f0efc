"""A process of the runner's own, in which global state can be changed freely.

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


def _listen(messages: queue.Queue[bytes]) -> None:
    """When the runner is gone, for whatever reason, so are this process and its compilers."""
    try:
        while True:
            messages.put(pickle.load(sys.stdin.buffer))
    except EOFError, OSError, pickle.UnpicklingError:
        if os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


def _work(messages: queue.Queue[bytes], replies: BinaryIO) -> None:
    from brian_dendmem.errors import DendmemError, SimulationError

    kept: Any = None
    while True:
        try:
            function, arguments, keep = pickle.loads(messages.get())
            reply = (getattr(kept, function) if isinstance(function, str) else function)(*arguments)
            if keep:
                kept, reply = reply, None
        except DendmemError as error:
            reply = error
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
