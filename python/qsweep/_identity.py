"""A digest of an object's code and of all that the code refers to, free of paths, line numbers and addresses."""

from __future__ import annotations

import contextlib
import copyreg
import dis
import functools
import hashlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from ._modules import is_installed, is_local

ATOMS = (type(None), type(...), bool, int, float, complex, str, range, slice)
# What Python keeps in a class for its own purposes, or adds to it later.
BOOKKEEPING = frozenset(
    ["__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__", "_abc_impl"]
    + ["__annotations__", "__annotate_func__", "__annotations_cache__", "__orig_bases__", "__parameters__"]
)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def operands(function: FunctionType, *operations: str) -> list[str]:
    instructions = (one for code in codes_in(function.__code__) for one in dis.get_instructions(code))
    return sorted({one.argval for one in instructions if one.opname in operations})


def globals_read(function: FunctionType) -> dict[str, Any]:
    names = operands(function, "LOAD_GLOBAL", "LOAD_NAME")
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def names_used(function: FunctionType) -> frozenset[str]:
    """Among them are all the attributes that it reads."""
    return frozenset(name for code in codes_in(function.__code__) for name in code.co_names)


def closure(function: FunctionType) -> dict[str, Any]:
    held = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            held[name] = cell.cell_contents
    return held


class Code:
    """The user's code that can be reached from one object."""

    def __init__(self, root: Any) -> None:
        # Even an installed package is the user's if the object itself comes from it.
        self.package = package_of(root) if isinstance(root, FunctionType) else None
        self.functions: list[FunctionType] = []
        self.classes: list[type] = []
        self.modules: list[ModuleType] = []
        # By address. Holding the objects keeps their addresses from being used again.
        self.known: dict[tuple[int, frozenset[str] | None], tuple[Any, str]] = {}
        self.identity = self.digest(root)

    def is_users(self, value: Any) -> bool:
        """For a function, a class or a module."""
        if package_of(value) == self.package:
            return True
        if isinstance(value, FunctionType):
            return not is_installed(value.__code__.co_filename)
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        return module is None or is_local(module)

    def digest(self, value: Any, names: frozenset[str] | None = None) -> str:
        """Of a module, only the attributes of these `names` count."""
        if type(value) in ATOMS:
            return repr(value)
        if type(value) in (bytes, bytearray):
            return hashlib.sha256(value).hexdigest()
        key = id(value), names if isinstance(value, ModuleType) else None
        if key not in self.known:
            self.known[key] = value, f"back to {getattr(value, '__name__', '') if callable(value) else ''}"
            parts = [type(value).__name__, *(self.digest(part, key[1]) for part in self.parts(value, key[1]))]
            self.known[key] = value, hashlib.sha256(ascii(parts).encode()).hexdigest()
        return self.known[key][1]

    def parts(self, value: Any, names: frozenset[str] | None) -> Iterable[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, CodeType):
            counts = value.co_argcount, value.co_kwonlyargcount
            variables = value.co_names, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_consts, counts, variables, getattr(value, "co_exceptiontable", b"")]
        if isinstance(value, FunctionType):
            return self.function_parts(value)
        if isinstance(value, ModuleType):
            return self.module_parts(value, names)
        if isinstance(value, type):
            if not self.is_users(value):
                return [value.__module__, value.__qualname__, version(value)]
            self.classes.append(value)
            return [value.__bases__, sorted(item for item in vars(value).items() if item[0] not in BOOKKEEPING)]
        return object_parts(value)

    def function_parts(self, function: FunctionType) -> list[Any]:
        if not self.is_users(function):
            # A library's decorator holds the user's function.
            return [function.__module__, function.__qualname__, version(function), closure(function)]
        self.functions.append(function)
        names = names_used(function)
        read = [*globals_read(function).items(), *closure(function).items()]
        imported = [local_sources(name) for name in operands(function, "IMPORT_NAME")]
        own = [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)]
        return [*own, imported, [(name, self.digest(value, names)) for name, value in read]]

    def module_parts(self, module: ModuleType, names: frozenset[str] | None) -> list[Any]:
        if not self.is_users(module):
            return [module.__name__, version(module)]
        self.modules.append(module)
        # `getattr` could read any of them.
        if names is None or "getattr" in names:
            names = frozenset(name for name in vars(module) if not name.startswith("__"))
        return [part for name in sorted(names.intersection(vars(module))) for part in (name, vars(module)[name])]


def object_parts(value: Any) -> list[Any]:
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, functools.cached_property):
        return [value.func]
    held = getattr(value, "__dict__", {})
    if "__wrapped__" in held:
        return [held["__wrapped__"]]
    if package_of(type(value)) == "torch" and hasattr(value, "detach"):
        # A tensor's pickle has an address in it.
        return [value.detach().cpu().numpy(), value.requires_grad]
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:
        return [type(value), held]
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) and place > 2 else part for place, part in enumerate(reduced)]


def package_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return str(name).split(".")[0]


def version(value: Any) -> str:
    found = getattr(sys.modules.get(package_of(value)), "__dict__", {}).get("__version__")
    return str(found)


def local_sources(module_name: str) -> list[bytes]:
    """The files of a package that a function imports when it runs, unless that is installed."""
    try:
        spec = importlib.util.find_spec(module_name.split(".")[0])
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    folders = [folder for folder in spec.submodule_search_locations or [] if not is_installed(folder)]
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    if spec.has_location and spec.origin and not is_installed(spec.origin):
        files.append(Path(spec.origin))
    return [file.read_bytes() for file in files]
