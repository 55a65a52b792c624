"""The user's own modules, as against installed ones."""

from __future__ import annotations

import ast
import collections
import contextvars
import functools
import importlib
import os
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Any

from ._errors import BadInput, is_ours

STANDARD_LIBRARY = os.path.realpath(sysconfig.get_path("stdlib")) + os.sep

is_importing = contextvars.ContextVar("is_importing", default=False)


def is_installed(path: str) -> bool:
    is_standard = path.startswith("<frozen") or (os.path.realpath(path) + os.sep).startswith(STANDARD_LIBRARY)
    return is_standard or "site-packages" in path or "dist-packages" in path or is_ours(path)


def is_local(module: Any) -> bool:
    """Whether it is a module that the user may edit."""
    contents = getattr(module, "__dict__", {})
    # A folder without `__init__.py` has no file, but its path is in its spec.
    folders = getattr(contents.get("__spec__"), "submodule_search_locations", None)
    place = contents.get("__file__") or next(iter(folders or []), None)
    return contents.get("__name__") == "__main__" or (isinstance(place, str) and not is_installed(place))


def importable_name(value: Any) -> str | None:
    """`module:name`, if another process would find this very object there."""
    module_name = getattr(value, "__module__", None)
    name = getattr(value, "__name__", None)
    module = sys.modules.get(module_name or "")
    if module_name == "__main__" or not isinstance(name, str) or getattr(module, name, None) is not value:
        return None
    return f"{module_name}:{name}" if getattr(module, "__spec__", None) else None


def check_constants(module: ModuleType) -> None:
    """Refuses a module whose constants are not those of its file, which is all that child processes will see."""
    path = getattr(module, "__file__", None) or ""
    if not is_local(module) or not path.endswith(".py") or not os.path.isfile(path):
        return
    tree = ast.parse(Path(path).read_bytes(), path)
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    assignments = collections.Counter(node.id for node in names)
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                try:
                    written = ast.literal_eval(value)
                    hash(written)
                except (ValueError, TypeError):
                    continue
                held = vars(module).get(name, written)
                if assignments[name] == 1 and repr(held) != repr(written):
                    raise BadInput(
                        f"{path}:{statement.lineno}: `{name}` is {written!r:.60} in this file, which is what training "
                        f"reads, but {held!r:.60} in this program; reload the module, or pass the value as an argument"
                    )


class Importer:
    """Imports the user's modules as their files are now, and leaves those that the program has imported alone."""

    def __init__(self) -> None:
        self.modules: dict[str, ModuleType] = {}

    def load(self, name: str, folders: list[Path]) -> Any:
        """The object called `module:name`."""
        module_name, _, attribute = name.rpartition(":")
        if module_name == "__main__":
            raise BadInput(f"`{attribute}` is defined in a script or notebook; run it there, or move it into a module")
        if not all(part.isidentifier() for part in module_name.split(".")) or module_name.endswith(".py"):
            raise BadInput(f"`{name}` must be written as module:function, such as `my_rules:my_rule` for my_rules.py")
        try:
            module = self.import_module(module_name, [str(folder) for folder in folders])
        except ModuleNotFoundError as error:
            if not f"{module_name}.".startswith(f"{error.name}."):
                raise
            cure = "keep it beside the experiment file, name its folder as `module_folder`, or install it"
            raise BadInput(f"there is no module `{module_name}`; {cure}") from None
        try:
            return functools.reduce(getattr, attribute.split("."), module)
        except AttributeError:
            raise BadInput(f"the module `{module_name}` has no `{attribute}`") from None

    def import_module(self, name: str, folders: list[str]) -> ModuleType:
        programs_own = take_local_modules()
        usual = sys.path[:], sys.dont_write_bytecode
        sys.modules.update(self.modules)
        sys.path[:0] = folders
        # Cached bytecode would litter the user's folders, and it misses two edits within one second.
        sys.dont_write_bytecode = True
        importlib.invalidate_caches()
        is_importing.set(True)
        try:
            return importlib.import_module(name)
        finally:
            is_importing.set(False)
            sys.path[:], sys.dont_write_bytecode = usual
            self.modules = take_local_modules()
            sys.modules.update(programs_own)


def take_local_modules() -> dict[str, ModuleType]:
    """Removes them from `sys.modules`. A package with compiled parts stays, since those cannot be loaded twice."""
    local = [name for name, module in list(sys.modules.items()) if not name.startswith("__") and is_local(module)]
    files = {name: getattr(sys.modules[name], "__file__", None) or ".py" for name in local}
    compiled = {name.split(".")[0] for name, file in files.items() if not file.endswith(".py")}
    return {name: sys.modules.pop(name) for name in local if name.split(".")[0] not in compiled}
