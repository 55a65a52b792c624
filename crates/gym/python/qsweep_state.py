"""Notices when the user's code keeps state in modules or classes, which one run would hand to the next."""

from __future__ import annotations

import inspect
import io
import itertools
import random
import sys
import types
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium
import numpy as np
import qsweep_reach
from qsweep_files import is_installed

DEPTH = 6
# Of a larger array, evenly spread numbers are looked at.
MOST_NUMBERS = 1 << 18


class ModuleState:
    """What the user's modules and classes held when they were first seen."""

    def __init__(self) -> None:
        self.known = set(sys.modules)
        self.imported: list[str] = []
        # Classes from a notebook say that they come from `__main__`.
        self.modules = {"__main__"}
        self.first_seen: dict[int, tuple[Any, int]] = {}

    def watch(self, objects: Iterable[Any] = ()) -> None:
        """Adds these classes and functions with their modules, and the local modules imported since the last call."""
        names = sorted(set(sys.modules) - self.known)
        self.known.update(names)
        self.imported += names
        names = [name for name in names if is_local(sys.modules[name])]
        objects = [found for found in objects if module_of(found).split(".")[0] not in ("gymnasium", "builtins")]
        names += [module_of(found) for found in objects if module_of(found) not in ("__main__", "abc", "typing")]
        self.modules.update(names)
        for root in [*objects, *(sys.modules[name] for name in names if name in sys.modules)]:
            if id(root) not in self.first_seen:
                self.first_seen[id(root)] = root, self.digest(root)

    def has_changed(self) -> bool:
        self.watch()
        return any(self.digest(root) != digest for root, digest in self.first_seen.values())

    def digest(self, root: Any) -> int:
        roots = public(root) if inspect.ismodule(root) else [root]
        summaries = map(summary, qsweep_reach.reachable(roots, DEPTH, self.attributes))
        return hash(tuple(summaries))

    def attributes(self, value: Any) -> list[Any]:
        if inspect.isclass(value):
            return public(value) if value.__module__ in self.modules else []
        if isinstance(value, (staticmethod, classmethod)):
            return [value.__func__]
        if inspect.isfunction(value):
            return function_state(value) if value.__module__ in self.modules else []
        is_plain = isinstance(value, (gymnasium.Space, gymnasium.Env, types.SimpleNamespace))
        return qsweep_reach.instance_attributes(value) if is_plain or type(value).__module__ in self.modules else []


def module_of(value: Any) -> str:
    return getattr(value, "__module__", None) or "builtins"


def is_local(module: Any) -> bool:
    path = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(path, str) and not is_installed(path)


def public(holder: Any) -> list[Any]:
    items = vars(holder).items()
    return [value for name, value in items if not name.startswith("__") and not inspect.ismodule(value)] + [
        value for name, value in items if name.startswith("__") and inspect.isfunction(value)
    ]


def function_state(function: types.FunctionType) -> list[Any]:
    """Its defaults, closure and attributes. A function from a notebook also carries its globals with it."""
    state = [function.__defaults__, function.__kwdefaults__, vars(function)]
    for cell in function.__closure__ or ():
        try:
            state.append(cell.cell_contents)
        except ValueError:
            state.append(None)
    if function.__module__ == "__main__":
        state += [function.__globals__.get(name) for name in function.__code__.co_names]
    return state


def summary(value: Any) -> Any:
    """Something hashable that changes when `value` itself does."""
    if isinstance(value, (str, bytes, int, type(None))):
        return value
    if isinstance(value, (float, np.generic, itertools.count)):
        return repr(value)
    if isinstance(value, np.ndarray):
        sample = value.flat[:: max(1, value.size // MOST_NUMBERS)]
        return value.shape, zlib.crc32(sample.tobytes())
    if isinstance(value, (dict, list, tuple, set, deque)):
        return len(value)
    if isinstance(value, np.random.Generator):
        return str(value.bit_generator.state)
    if isinstance(value, np.random.RandomState):
        return str(value.get_state())
    if type(value) is random.Random:
        return hash(value.getstate())
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        # There is no telling how far it has come, so it counts as changed.
        return next(fresh_numbers)
    return type(value)


fresh_numbers = itertools.count()
