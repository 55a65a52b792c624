"""From an experiment with Python objects in it to the plain values that a file would hold."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ._errors import BadInput
from ._program import Program

Experiment: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]
Keys: TypeAlias = tuple[str, ...]

# The entries of these tables go to the user's code, so they may be any objects.
ARGUMENT_TABLES = ("kwargs", "agent_kwargs", "td_target_kwargs")
# What comes before `module:name` where these keys name a class or a function.
PREFIXES = {("env", "name"): "gym:", ("algorithm",): "py:", ("wrappers",): "", ("wrappers", "name"): ""}
LARGEST_FILE_BYTES = 1 << 20


class Request:
    """An experiment as crates/python/src/program.rs takes it."""

    def __init__(self, experiment: Experiment, changes: Mapping[str, Any]) -> None:
        self.program = Program()
        self.path: Path | None = None
        self.table: dict[str, Any] = {}
        if isinstance(experiment, Mapping):
            self.table = self.plain(experiment, ())
        elif isinstance(experiment, str | os.PathLike):
            self.path = Path(os.path.expanduser(experiment))
            self.adopt_names_in(self.path)
        else:
            raise BadInput(f"an experiment is a dict, a path or a built-in name, not {experiment!r:.100}")
        self.changes = {key: self.plain(value, tuple(key.split("."))) for key, value in changes.items()}

    def adopt_names_in(self, path: Path) -> None:
        """A results folder's experiment.toml may name what this very program has defined."""
        if os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size <= LARGEST_FILE_BYTES:
            for text in re.findall(r'"([^"\n]*:[^"\n]*)"', path.read_text("utf-8", "replace")):
                self.program.adopt(text)

    def plain(self, value: Any, keys: Keys) -> Any:
        """The value that stands at these keys."""
        setting = setting_at(keys)
        is_varied = len(setting) < len(without_names(keys))
        if any(key in ARGUMENT_TABLES for key in setting[:-1]) and not is_varied:
            return self.argument(value, keys)
        value = without_numpy(value)
        if isinstance(value, Mapping):
            return self.plain_table(value, keys)
        if isinstance(value, range) and keys == ("seeds",) and value.step == 1:
            return f"{value.start}..{value.stop}"
        if isinstance(value, list | tuple | range):
            # Each choice of a grid is a value of the setting itself.
            own_keys = keys[: len(keys) - len(without_names(keys))] + setting if is_varied else keys
            return [self.plain(item, own_keys) for item in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if is_plain(value):
            self.program.adopt(value)
            return value
        return self.name(value, keys)

    def plain_table(self, entries: Mapping[Any, Any], keys: Keys) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in entries.items():
            if keys[-1:] == ("on",) and callable(key):
                key = self.name(key, ("env", "name"))
            if not isinstance(key, str):
                raise refusal(keys, f"a key must be text, unlike {key!r:.100}")
            parts = split(key, keys)
            is_argument = any(part in ARGUMENT_TABLES for part in setting_at((*keys, *parts))[:-1])
            if value is not None or is_argument:
                put(table, parts, self.plain(value, (*keys, *parts)), keys)
        return table

    def argument(self, value: Any, keys: Keys) -> Any:
        """What TOML would alter, as it would a tuple, travels as the object that it is."""
        if getattr(value, "shape", None) == ():
            value = without_numpy(value)
        if is_plain(value):
            self.program.adopt(value)
            return value
        return "py:" + self.program.name_object(value, ".".join(keys))

    def name(self, value: Any, keys: Keys) -> str:
        setting = setting_at(keys)
        if setting == ("td_target",) and callable(value):
            return self.program.name_rule(value)
        for ending, prefix in PREFIXES.items():
            if setting[-len(ending) :] != ending:
                continue
            if hasattr(value, "step" if prefix == "gym:" else "learn") and not isinstance(value, type):
                raise refusal(keys, "each run makes its own, so give the class and not an object that was made from it")
            if callable(value):
                return prefix + self.program.name_object(value, ".".join(keys))
        if setting == ("env",):
            raise refusal(keys, 'this is a table; write "env": {"name": MyEnv}, with the class and not an object of it')
        raise refusal(keys, f"an experiment cannot hold {value!r:.100}")


def refusal(keys: Keys, cause: str) -> BadInput:
    return BadInput(f"experiment: `{'.'.join(keys)}`: {cause}" if keys else f"experiment: {cause}")


def without_names(keys: Keys) -> Keys:
    """The keys after `arm.NAME` and `on.NAME`."""
    for table in ("arm", "on"):
        keys = keys[2:] if keys[:1] == (table,) else keys
    return keys


def setting_at(keys: Keys) -> Keys:
    """Those, without `grid` or `tune`."""
    keys = without_names(keys)
    return keys[1:] if keys[:1] in (("grid",), ("tune",)) else keys


def split(key: str, above: Keys) -> list[str]:
    """A dotted key means what it does in TOML, but the name of an arm or an environment may have dots in it."""
    is_name = above == ("arm",) or (len(above) == 3 and above[::2] == ("arm", "on"))
    return [key] if is_name else key.split(".")


def put(table: dict[str, Any], parts: list[str], value: Any, above: Keys) -> None:
    key, *rest = parts
    for part in reversed(rest):
        value = {part: value}
    if key not in table:
        table[key] = value
    elif isinstance(value, dict) and isinstance(table[key], dict):
        for inner, item in value.items():
            put(table[key], [inner], item, (*above, key))
    else:
        raise refusal((*above, key), "it is given twice")


def without_numpy(value: Any) -> Any:
    return value.tolist() if type(value).__module__ == "numpy" and hasattr(value, "shape") else value


def is_plain(value: Any) -> bool:
    """Whether TOML holds it just as it is."""
    if type(value) is list:
        return all(map(is_plain, value))
    if type(value) is dict:
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    return type(value) in (bool, float, str) or (type(value) is int and -(2**63) <= value < 2**63)
