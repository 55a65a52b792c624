"""Has Numba compile a plain function, and those that it calls, into one that Rust can call."""

from __future__ import annotations

import argparse
import dataclasses
import inspect
import math
import warnings
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import overload

from . import _diagnosis
from ._errors import BadInput
from ._identity import Code, closure, globals_read, names_used

SCALARS = ("reward", "discount", "action")
ARRAYS = ("online", "target", "next_online", "next_target")
# `Entry` in crates/python/src/rule.rs.
SIGNATURE = types.float64(
    types.float64,
    types.float64,
    types.intp,
    types.CPointer(types.float64),
    types.CPointer(types.intp),
    types.CPointer(types.float64),
)
ENTRY = """
def entry(reward, discount, action, pointer, lengths, numbers):
    first = lengths[0]
    second = first + lengths[1]
    third = second + lengths[2]
    values = carray(pointer, third + lengths[3])
    online, target = values[:first], values[first:second]
    next_online, next_target = values[second:third], values[third:]
    try:
        return as_float(rule({arguments}))
    except Exception:
        return nan
"""
# Every draw in compiled code goes through a function with such a name.
SIGN_OF_CHANCE = "_random_state"
# A float holds every whole number up to here.
LARGEST_EXACT = 2**53


def is_number(value: Any) -> bool:
    return type(value) in (bool, float) or (type(value) is int and abs(value) <= LARGEST_EXACT)


def as_float(value: Any) -> float:
    return float(value)


@overload(as_float)
def compiled_as_float(value):  # type: ignore[no-untyped-def]
    """Numba wants the signatures of this and its results to be the same, annotations included."""
    if isinstance(value, types.Array) and value.ndim == 0:
        return lambda value: float(value.item())
    if isinstance(value, types.Optional):
        return lambda value: math.nan if value is None else float(value + 0)
    if isinstance(value, types.Float | types.Integer | types.Boolean):
        return lambda value: float(value)
    raise numba.errors.TypingError(f"{_diagnosis.WRONG_RESULT}{value}")


@overload(np.clip)
def clip_a_number(a, a_min, a_max):  # type: ignore[no-untyped-def]
    """Numba's own takes only arrays."""
    if not isinstance(a, types.Number):
        return None
    if isinstance(a_min, types.NoneType):
        return lambda a, a_min, a_max: np.minimum(a, a_max)
    if isinstance(a_max, types.NoneType):
        return lambda a, a_min, a_max: np.maximum(a, a_min)
    return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)


def compile_rule(function: FunctionType, code: Code, numbers: dict[str, type], fixed: dict[str, Any]) -> Any:
    """Gives a `cfunc`. The settings in `numbers` will be passed in that order, and the `fixed` ones are built in."""
    copier = Copier(code)
    scope = {"rule": copier.copy(function), "carray": numba.carray, "as_float": as_float, "nan": math.nan}
    sources = {name: f"{kind.__name__}(numbers[{place}])" for place, (name, kind) in enumerate(numbers.items())}
    for name, value in fixed.items():
        sources[name] = f"fixed_{name}"
        scope[sources[name]] = copier.copy(value, names_used(function))
    arguments = [sources.get(name, name) for name in inspect.signature(function, follow_wrapped=False).parameters]
    exec(compile(ENTRY.format(arguments=", ".join(arguments)), "<qsweep>", "exec"), scope)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", numba.errors.NumbaWarning)
            compiled = numba.cfunc(SIGNATURE)(scope["entry"])
    except Exception as error:
        raise BadInput(_diagnosis.of_compilation(error, function, copier.functions)) from None
    if SIGN_OF_CHANCE in compiled.inspect_llvm():
        cause = "draws random numbers, which would not follow from the run's seed; write an agent class for that"
        raise BadInput(f"`{function.__name__}` {cause}")
    return compiled


def without_keyword_only(function: FunctionType) -> tuple[CodeType, tuple[Any, ...]]:
    """Its code and its defaults, with the `*` gone. Numba can mix up the arguments on either side of one."""
    code = function.__code__
    defaults = function.__defaults__ or ()
    if code.co_flags & inspect.CO_VARARGS:
        return code, defaults
    count = code.co_argcount + code.co_kwonlyargcount
    defaults += tuple((function.__kwdefaults__ or {}).get(name) for name in code.co_varnames[code.co_argcount : count])
    return code.replace(co_argcount=count, co_kwonlyargcount=0), defaults


class Copier:
    """Makes compiled copies of the user's functions. Numba takes globals as constants, so none is ever used again."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.functions: list[FunctionType] = []
        self.copies: dict[Any, Any] = {}

    def copy(self, value: Any, names: frozenset[str] = frozenset()) -> Any:
        """What compiled code can use in place of `value`, of which it reads at most the attributes of these `names`."""
        plain = value.py_func if numba.extending.is_jitted(value) else value
        if isinstance(plain, FunctionType) and self.code.is_users(plain):
            return self.copies.get(plain) or self.copy_function(plain)
        if type(value) in (list, tuple):
            is_mixed = {type(item) for item in value} == {int, float}
            # Only a tuple of one type can be indexed by a variable.
            return tuple(float(item) if is_mixed and type(value) is list else self.copy(item, names) for item in value)
        if isinstance(value, np.ndarray):
            return value.copy()
        if type(value) is dict and value and all(type(key) is str and is_number(item) for key, item in value.items()):
            # Numba has no constant dicts, but a record is read in the same way.
            return np.array(tuple(value.values()), [(key, type(item)) for key, item in value.items()])[()]
        is_plain_class = type(value) is type and value.__bases__ == (object,)
        is_namespace = (isinstance(value, ModuleType) or is_plain_class) and self.code.is_users(value)
        if is_namespace or isinstance(value, SimpleNamespace | argparse.Namespace) or dataclasses.is_dataclass(value):
            return self.copies.get((id(value), names)) or self.copy_attributes(value, names)
        return value

    def copy_function(self, function: FunctionType) -> Any:
        self.functions.append(function)
        scope = {"__builtins__": function.__builtins__, "__name__": "__main__"}
        cells = {name: CellType() for name in function.__code__.co_freevars}
        code, defaults = without_keyword_only(function)
        copy = FunctionType(code, scope, function.__name__, defaults, tuple(cells.values()))
        # Without the check, an index out of range would quietly read other memory.
        self.copies[function] = numba.njit(copy, boundscheck=True, forceinline=True)
        names = names_used(function)
        scope.update({name: self.copy(value, names) for name, value in globals_read(function).items()})
        for name, value in closure(function).items():
            cells[name].cell_contents = self.copy(value, names)
        return self.copies[function]

    def copy_attributes(self, holder: Any, names: frozenset[str]) -> ModuleType:
        """Numba reads attributes only from modules."""
        module = self.copies[id(holder), names] = ModuleType(getattr(holder, "__name__", type(holder).__name__))
        vars(module).update({name: self.copy(getattr(holder, name), names) for name in names if hasattr(holder, name)})
        return module
