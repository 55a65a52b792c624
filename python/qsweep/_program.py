"""The user's program: the names that its objects go by, and what child processes must know of it."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _modules
from ._errors import BadInput, Error
from ._sheltered import sheltered

if TYPE_CHECKING:
    from ._rules import Rule

MAIN = "__main__:"
# Without it, candle reads /proc/cpuinfo and nests threads in every product.
THREADS_VARIABLE = "RAYON_NUM_THREADS"
# The module that runs in each child process.
WORKER = "qsweep_worker"
LONGEST_LITERAL = 60


class Program:
    """crates/python/src/program.rs reads its attributes."""

    def __init__(self, folders: list[str] | None = None) -> None:
        self.interpreter = sys.executable
        self.search_path = [os.path.abspath(folder) for folder in sys.path if isinstance(folder, str)]
        own = [folder for folder in self.search_path if os.path.isdir(folder) and not _modules.is_installed(folder)]
        self.folders = own if folders is None else folders
        # The pickle and the identity of each object that no module could give.
        self.pickled: dict[str, tuple[str, str]] = {}
        self.objects: dict[str, Any] = {}
        self.importer = _modules.Importer()
        self.rules: dict[str, Rule] = {}
        # The user's own exception, or Numba's, that lies behind a failure.
        self.causes: list[BaseException] = []

    @contextlib.contextmanager
    def at_work(self) -> Iterator[None]:
        """Surrounds a call that trains."""
        if WORKER in sys.modules or _modules.is_importing.get():
            cure = 'put the call under `if __name__ == "__main__":`'
            raise BadInput(f"importing this module starts training, which would import it again without end; {cure}")
        usual = os.environ.get(THREADS_VARIABLE)
        os.environ[THREADS_VARIABLE] = "1"
        try:
            yield
        except Error as error:
            error.__cause__ = self.causes[0] if self.causes else error.__cause__
            raise
        finally:
            os.environ.pop(THREADS_VARIABLE, None)
            os.environ.update({} if usual is None else {THREADS_VARIABLE: usual})

    def name_rule(self, function: Any) -> str:
        """The name of an object that is used in this process."""
        name = _modules.importable_name(function) or self.unused_name(function)
        self.objects[name] = function
        return name

    def name_object(self, value: Any, key: str) -> str:
        """The name of an object that child processes need too."""
        name = self.name_rule(value)
        if name.startswith(MAIN):
            self.pickle(name, key)
        else:
            _modules.check_constants(sys.modules[value.__module__])
        return name

    def unused_name(self, value: Any) -> str:
        stem = MAIN + label(value)
        for name in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
            known = self.objects.get(name, value)
            if known is value or (is_literal(value) and repr(known) == repr(value)):
                break
        return name

    def pickle(self, name: str, key: str) -> None:
        from ._parcel import pack

        try:
            self.pickled[name] = self.pickled.get(name) or pack(self.objects[name])
        except Error:
            raise
        except Exception as error:
            cure = "make what cannot be pickled inside the class or function, or move the code into a module"
            raise BadInput(f"`{key}`: {name} cannot be sent to the training processes ({error}); {cure}") from error

    def adopt(self, text: Any) -> None:
        """Finds what a text names, if only this program has it: `__main__:name`, or an id that it has registered."""
        if not isinstance(text, str):
            return
        name = text.removeprefix("gym:").removeprefix("py:")
        if name in self.objects:
            return
        if name.startswith(MAIN):
            with contextlib.suppress(AttributeError, ValueError, SyntaxError):
                self.objects[name] = found_in_main(name.removeprefix(MAIN))
        elif text.startswith("gym:") and "gymnasium" in sys.modules:
            from ._parcel import registrations

            self.objects.update({spec.id: spec for spec in registrations() if spec.id == name})
        if name in self.objects:
            self.pickle(name, text)

    def compile_rule(self, name: str, kwargs: dict[str, Any], folders: list[Path]) -> Any:
        """The `td_target` of this name with these settings, or else the words of a refusal."""
        sheltered(lambda: importlib.import_module("._rules", __package__))
        from ._diagnosis import describe
        from ._rules import Rule

        def find(name: str) -> Any:
            return self.objects[name] if name in self.objects else self.importer.load(name, folders)

        try:
            if name not in self.rules:
                self.rules[name] = Rule(name, find(name), self.causes)
            return self.rules[name].with_settings(kwargs, find)
        except BadInput as error:
            self.causes += filter(None, [error.__cause__])
            return str(error)
        except (Exception, SystemExit) as error:
            self.causes.append(error)
            return f"`{name}` cannot be loaded: {describe(error)}"


def found_in_main(name: str) -> Any:
    if name.split(".")[0].isidentifier() and name != "None":
        return functools.reduce(getattr, name.split("."), sys.modules["__main__"])
    return ast.literal_eval(name)


def is_literal(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(is_literal, value)) and len(repr(value)) <= LONGEST_LITERAL
    return type(value) in (type(None), bool, int, float, str)


def label(value: Any) -> str:
    if is_literal(value):
        return repr(value)
    value = value.func if isinstance(value, functools.partial) else value
    return str(getattr(value, "__name__", type(value).__name__)).strip("<>")
