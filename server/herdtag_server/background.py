"""Run a job over and over in a thread of its own."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

_AFTER_FAULT_S = 30.0

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def repeating(name: str, job: Callable[[threading.Event], float]) -> Iterator[None]:
    """Repeat `job` until the block ends, which sets its event. It returns the seconds to wait."""
    stop = threading.Event()

    def repeat() -> None:
        wait_s = 0.0
        while not stop.wait(wait_s):
            try:
                wait_s = job(stop)
            except Exception:  # such as a full disk, which may pass
                _log.exception("%s failed.", name)
                wait_s = _AFTER_FAULT_S

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
