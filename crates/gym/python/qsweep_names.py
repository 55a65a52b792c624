"""From the names in an experiment to Python's objects."""

from __future__ import annotations

import base64
import functools
import importlib
import inspect
import pickle
import sys
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, get_env_id
from qsweep_faults import OLD_GYM, Refusal

# What a notebook or a script has defined, pickled, by name. No module could give these.
PICKLED: dict[str, str] = {}
GYMNASIUMS_OWN = dict(gymnasium.registry)
# The module that registers the ids which start in each of these ways.
KNOWN_PACKAGES = {
    "ALE/": "ale_py",
    "BabyAI-": "minigrid",
    "MinAtar/": "minatar.gym",
    "MiniGrid-": "minigrid",
    "highway-": "highway_env",
}


def import_module(name: str) -> ModuleType:
    if name.endswith(".py") or "/" in name or "\\" in name:
        raise Refusal(f"`{name}` is a path; name the module as `import` would, without `.py`")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name is None or not f"{name}.".startswith(f"{error.name}."):
            raise
        advice = "Keep it beside the experiment or the policy, name its folder as `env.module_folder`, or install it."
        raise Refusal(f"{error}. {advice}") from None


@functools.cache
def load(name: str) -> Any:
    """The object called `module:name`."""
    if name in PICKLED:
        return pickle.loads(base64.b64decode(PICKLED[name]))
    module, _, attribute = name.rpartition(":")
    if not module:
        parent, _, last = name.rpartition(".")
        raise Refusal(f"`{name}` must be written as module:name, such as `{parent or 'my_module'}:{last}`")
    found = import_module(module)
    try:
        return functools.reduce(getattr, attribute.split("."), found)
    except AttributeError:
        raise Refusal(f"the module `{module}` has no `{attribute}`") from None


def with_objects(value: Any) -> Any:
    """`value`, with each text of the form `py:module:name` replaced by that object."""
    if isinstance(value, dict):
        return {key: with_objects(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_objects(item) for item in value]
    return load(value[3:]) if isinstance(value, str) and value.startswith("py:") else value


@functools.cache
def find_env(name: str) -> EnvSpec:
    """The registration of `Name-v0` or `module:Name-v0`, or one made up for `module:Class` or `module:function`."""
    if name in PICKLED:
        return as_spec(load(name))
    module_name, _, last = name.rpartition(":")
    module = import_module(module_name) if module_name else None
    # A class of the user's that happens to be called CartPole is not Gymnasium's.
    added = {key: spec for key, spec in gymnasium.registry.items() if GYMNASIUMS_OWN.get(key) is not spec}
    found = gymnasium.registry.get(last) or latest(last, added)
    if found is None and callable(getattr(module, last, None)):
        return as_spec(getattr(module, last))
    if found is None and module is not None:
        register_late(module)
    found = found or latest(last, gymnasium.registry)
    if found is None:
        raise Refusal(not_found(last, module_name))
    return found


def as_spec(maker: Any) -> EnvSpec:
    return maker if isinstance(maker, EnvSpec) else EnvSpec("Unregistered-v0", entry_point=maker)


def latest(name: str, registry: dict[str, EnvSpec]) -> EnvSpec | None:
    """The registration of this name in any letter case; without a version, the latest."""
    alike = [
        spec
        for spec in registry.values()
        if name.lower() in (spec.id.lower(), get_env_id(spec.namespace, spec.name, None).lower())
    ]
    return max(alike, key=lambda spec: spec.version or 0, default=None)


def register_late(module: ModuleType) -> None:
    """Calls `register_envs()` and the like, with which some packages register their environments."""
    for name, value in list(vars(module).items()):
        is_own = inspect.isfunction(value) and value.__module__.split(".")[0] == module.__name__.split(".")[0]
        if is_own and name.startswith("register") and not inspect.signature(value).parameters:
            value()


def not_found(name: str, module: str) -> str:
    if "gym" in sys.modules and module:
        return OLD_GYM
    for start, package in KNOWN_PACKAGES.items():
        if name.startswith(start) and module != package:
            return f"name the package that registers it, as in `gym:{package}:{name}`"
    try:
        gymnasium.spec(name)
        cause = ""
    except gymnasium.error.Error as error:
        cause = f"{error} "
    if module:
        return f"{cause}Importing `{module}` registers no such id, and defines no class or function of that name."
    return f"{cause}An environment of your own is named `gym:module:Name-v0` or `gym:module:Class`."
