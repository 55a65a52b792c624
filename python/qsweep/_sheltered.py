"""Work that an interrupt must not cut short, although the caller should hear of the interrupt at once."""

from collections.abc import Callable
from concurrent import futures
from typing import TypeVar

Result = TypeVar("Result")

# On Windows, an interrupt does not end a wait.
SECONDS_A_WAIT = 0.05


def sheltered(work: Callable[[], Result]) -> Result:
    """Does it on another thread. A half-imported Numba would stay broken until the notebook was restarted."""
    executor = futures.ThreadPoolExecutor(1)
    future = executor.submit(work)
    executor.shutdown(wait=False)
    while not future.done():
        futures.wait([future], SECONDS_A_WAIT)
    return future.result()
