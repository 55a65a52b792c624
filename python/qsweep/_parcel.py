"""Sends what a script or a notebook has defined to the child processes that train."""

from __future__ import annotations

import base64
import dataclasses
import functools
import io
import linecache
import marshal
import os
import sys
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from ._identity import Code, names_used
from ._modules import check_constants

CACHED_FUNCTION = type(functools.cache(len))

# The user's classes by their addresses in the program, and in a child process the reverse.
sent: dict[int, type] = {}
arrived: dict[type, int] = {}


class Parcel:
    """Unpickles as what `unpack` gives."""

    def __init__(self, *contents: Any) -> None:
        self.contents = contents

    def __reduce__(self) -> tuple[Any, ...]:
        return unpack, self.contents


class Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Cloudpickle's own way with code drops the name of its file, which a traceback needs.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        # Unpickling a class would overwrite the program's own with methods that no longer see its globals.
        if isinstance(value, type) and value in arrived:
            return sent_class, (arrived[value],)
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, CACHED_FUNCTION) and value.__module__ == "__main__":
            return empty_cache, (value.cache_parameters(),), value.__wrapped__, None, None, fill_cache
        return super().reducer_override(value)


def as_text(value: Any) -> str:
    """Its pickle, in Base64."""
    pickled = io.BytesIO()
    Pickler(pickled).dump(value)
    return base64.b64encode(pickled.getvalue()).decode()


def sent_class(address: int) -> type:
    return sent[address]


def empty_cache(parameters: dict[str, Any]) -> Any:
    """Its function comes later, since that may refer to it."""
    cached: Any = functools.lru_cache(**parameters)(lambda *values, **named: cached.__wrapped__(*values, **named))
    return cached


def fill_cache(cached: Any, function: Any) -> None:
    functools.update_wrapper(cached, function)


def pack(value: Any) -> tuple[str, str]:
    """The object's pickle in Base64, and its identity."""
    code = Code(value)
    specs = []
    if any("make" in names_used(function) for function in code.functions):
        # It may call `gymnasium.make` with an id that this program has registered.
        specs = registrations()
        code = Code((value, specs))
    for module in code.modules:
        check_constants(module)
    files = {function.__code__.co_filename for function in code.functions}
    cells = {file: linecache.getlines(file) for file in files if not os.path.exists(file)}
    classes = {id(kind): kind for kind in code.classes}
    sent.update(classes)
    return as_text(Parcel(value, specs, cells, classes)), code.identity


def unpack(value: Any, specs: list[Any], cells: dict[str, list[str]], classes: dict[int, type]) -> Any:
    arrived.update({kind: address for address, kind in classes.items()})
    for spec in specs:
        sys.modules["gymnasium"].registry[spec.id] = spec
    # Tracebacks can then quote a notebook's lines.
    linecache.cache.update({file: (0, None, lines, file) for file, lines in cells.items()})
    return value


def registrations() -> list[Any]:
    """What has been added to Gymnasium's registry in this process."""
    if "gymnasium" not in sys.modules:
        return []
    # Gymnasium keeps no record of which ids are its own, but the file that registers them spells them out.
    own = Path(sys.modules["gymnasium.envs"].__file__ or "").read_text("utf-8")
    return [with_class(spec) for spec in sys.modules["gymnasium"].registry.values() if f'"{spec.id}"' not in own]


def with_class(spec: Any) -> Any:
    """A child process could not look up an entry point that is written as `__main__:Name`."""
    module, _, name = str(spec.entry_point).partition(":")
    if module != "__main__":
        return spec
    return dataclasses.replace(spec, entry_point=getattr(sys.modules[module], name, spec.entry_point))
