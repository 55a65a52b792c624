"""A bounded walk over the objects that other objects hold."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

MOST_OBJECTS = 50_000
MOST_ITEMS = 2000


def reachable(roots: Iterable[Any], depth: int, attributes: Callable[[Any], Iterable[Any]]) -> Iterator[Any]:
    """The roots and what they hold, nearest first. `attributes` opens whatever is not a plain container."""
    waiting = deque((root, 0) for root in roots)
    # Holding the objects keeps their addresses from being used again.
    opened: dict[int, Any] = {}
    for _ in range(MOST_OBJECTS):
        if not waiting:
            return
        value, level = waiting.popleft()
        if isinstance(value, (str, bytes, int, float, type(None))):
            yield value
        elif id(value) not in opened:
            opened[id(value)] = value
            yield value
            if level < depth:
                is_container = isinstance(value, (dict, list, tuple, deque))
                held = value.values() if isinstance(value, dict) else value if is_container else attributes(value)
                waiting.extend((item, level + 1) for item in itertools.islice(held, MOST_ITEMS))


def instance_attributes(value: Any) -> list[Any]:
    held = getattr(value, "__dict__", None)
    return list(held.values()) if isinstance(held, dict) else []
