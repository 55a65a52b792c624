"""A `td_target` and its settings. crates/python/src/rule.rs is the other end."""

from __future__ import annotations

import difflib
import functools
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from . import _diagnosis
from ._compiler import ARRAYS, SCALARS, compile_rule, is_number
from ._errors import BadInput
from ._experiment import is_plain
from ._identity import Code
from ._sheltered import sheltered

OFFERED = (*SCALARS, *ARRAYS)

# Compiling takes seconds, so a notebook's next sweep reuses it. The key is the code's identity and its fixed settings.
compiled_rules: dict[str, Any] = {}


class Rule:
    """A function whose parameters have been checked."""

    def __init__(self, name: str, function: Any, causes: list[BaseException]) -> None:
        bound = {}
        if isinstance(function, functools.partial) and not function.args:
            bound = function.keywords
            function = function.func
        self.function = getattr(function, "py_func", function)
        if not isinstance(self.function, FunctionType):
            raise BadInput(f"`{name}` must be a plain function, and is {function!r:.100}")
        self.causes = causes
        self.code = Code(self.function)
        self.takes: list[str] = []
        self.defaults: dict[str, Any] = {}
        # For each fault, the first example. Runs that fail alike are then listed together.
        self.examples: dict[str, str] = {}
        for one in inspect.signature(self.function, follow_wrapped=False).parameters.values():
            if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                raise self.refusal(f"cannot take `{one}`; name each value that it needs")
            if one.name in OFFERED:
                self.takes.append(one.name)
            elif one.name in bound or one.default is not one.empty:
                default = bound.get(one.name, one.default)
                self.defaults[one.name] = default.item() if isinstance(default, np.generic) else default
            else:
                offer = f"what qsweep passes by name is {', '.join(OFFERED)}, and any other parameter needs a default"
                raise self.refusal(f"takes `{one.name}`, but {offer}")
        self.check_names(bound)
        if "discount" not in self.takes and any(name.startswith("next_") for name in self.takes):
            code = self.function.__code__
            words = f"`{code.co_name}` does not take `discount`, so it counts the next state even after termination"
            warnings.warn_explicit(words, UserWarning, code.co_filename, code.co_firstlineno)

    def refusal(self, cause: str) -> BadInput:
        code = self.function.__code__
        return BadInput(f"`{code.co_name}` {cause}\n{_diagnosis.quote(code, code.co_firstlineno)}")

    def check_names(self, settings: dict[str, Any]) -> None:
        for name in settings:
            if name not in self.defaults:
                near = difflib.get_close_matches(name, self.defaults, 1)
                hint = (
                    f"did you mean `{near[0]}`?" if near else f"its settings are: {', '.join(self.defaults) or 'none'}"
                )
                raise self.refusal(f"has no setting `{name}`; {hint}")

    def with_settings(self, kwargs: dict[str, Any], find: Callable[[str], Any]) -> Ready:
        """`find` gives the object that a value such as `py:module:name` stands for."""
        self.check_names(kwargs)
        written = {name: default for name, default in self.defaults.items() if is_plain(default)}
        values = dict(self.defaults)
        for name, value in kwargs.items():
            default = self.defaults[name]
            is_object = isinstance(value, str) and value.startswith("py:")
            if is_number(default) and not is_object and isinstance(value, str | list | dict):
                raise self.refusal(f"needs a number for `{name}`, as its default is, and not {value!r}")
            written[name] = float(value) if type(default) is float and type(value) is int else value
            values[name] = find(value.removeprefix("py:")) if is_object else written[name]

        # Numbers are passed at each call, so that a grid or a tuning over them compiles only once.
        numbers = {name: value for name, value in values.items() if is_number(value)}
        fixed = {name: value for name, value in values.items() if name not in numbers}
        identity = Code((self.code.identity, fixed)).identity
        kinds = {name: type(value) for name, value in numbers.items()}
        key = f"{identity} {kinds}"
        if key not in compiled_rules:
            compiled_rules[key] = sheltered(lambda: compile_rule(self.function, self.code, kinds, fixed))
        address = compiled_rules[key].address
        return Ready(self, values, address, self.takes, [float(one) for one in numbers.values()], written, identity)


@dataclass
class Ready:
    """A rule with its settings, compiled."""

    rule: Rule
    values: dict[str, Any]
    address: int
    takes: list[str]
    numbers: list[float]
    settings: dict[str, Any]
    identity: str

    def explain(self, *step: Any) -> str:
        """Why the compiled rule gave no number for this step. A training thread calls it."""
        given = {name: value for name, value in zip(OFFERED, step, strict=True) if name in self.takes}
        arrays = {name: np.array(value) for name, value in given.items() if name in ARRAYS}
        fault, cause = _diagnosis.of_step(self.rule.function, given | arrays | self.values)
        self.rule.causes += filter(None, [cause])
        shown = ", ".join(f"{name}={_diagnosis.brief(value)}" for name, value in given.items())
        return self.rule.examples.setdefault(fault, f"`td_target` {fault}\n  This first happened with {shown}.")
