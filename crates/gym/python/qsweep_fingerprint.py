"""A digest of the code and data that make an environment, free of paths and times."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium

STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
# Entries that show a folder to be a virtual environment, a cache or the results of a sweep.
FOREIGN_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG", "qsweep-store", "runs.csv", "summary.csv")


class Witness:
    """Notes what is imported and read from now on. It is for a process that loads one environment."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = [Path(folder).resolve() for folder in folders]
        self.known = set(sys.modules)
        self.read: set[str] = set()
        self.written: set[str] = set()
        sys.addaudithook(self.note)

    def note(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(details[0], (str, os.PathLike)):
            writes = details[2] & (os.O_WRONLY | os.O_RDWR)
            (self.written if writes else self.read).add(os.path.abspath(details[0]))

    def data_files(self) -> list[Path]:
        """The files in the user's folders that were only read, such as a level that a constructor loads."""
        paths = [Path(name).resolve() for name in self.read - self.written]
        return [
            path
            for path in paths
            for folder in self.folders
            if folder.name and folder in path.parents and path.is_file() and not is_installed(path)
            if not any(map(is_noise, path.relative_to(folder).parts))
        ]

    def fingerprint(self, own_modules: Iterable[str]) -> str:
        """Covers the packages of `own_modules`, and every package that they import and that is not installed."""
        # Python sources come in below under their packages' names, whether or not they were cached.
        files = {(path.name, path) for path in self.data_files() if path.suffix != ".py"}
        written = {Path(name).resolve() for name in self.written}
        own = {top_level(name) for name in own_modules}
        pending, seen = own | {top_level(name) for name in set(sys.modules) - self.known}, set()
        while pending:
            name = pending.pop()
            seen.add(name)
            for root in locations(name):
                installed = is_installed(root)
                if installed and (name not in own or is_standard(root)):
                    continue
                for path in files_under(root):
                    if path not in written:
                        files.add((path.relative_to(root.parent).as_posix(), path))
                    if path.suffix == ".py" and not installed:
                        pending |= imports_in(path) - seen
        entries = sorted({(label, digest(path)) for label, path in files})
        return hashlib.sha256(ascii((gymnasium.__version__, entries)).encode()).hexdigest()


def top_level(module: str) -> str:
    return module.partition(".")[0]


def in_site_packages(path: Path) -> bool:
    return "site-packages" in path.parts or "dist-packages" in path.parts


def is_standard(path: Path) -> bool:
    return STANDARD_LIBRARY in path.parents and not in_site_packages(path)


def is_installed(path: Path) -> bool:
    return in_site_packages(path) or is_standard(path)


def is_noise(name: str) -> bool:
    return name.startswith(".") or name.endswith(("~", ".pyc")) or name == "__pycache__"


def locations(name: str) -> list[Path]:
    """The file of a top-level module or the folders of a package, found without importing it."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
    return [Path(place).parent.resolve() / Path(place).name for place in places]


def files_under(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    visited = set()
    for name, folders, files in os.walk(root, followlinks=True):
        folder = Path(name)
        is_code = folder == root or any(file.endswith(".py") for file in files)
        is_foreign = not is_code and (
            folder.name == "results" or any(sign in files + folders for sign in FOREIGN_SIGNS)
        )
        if is_foreign or folder.resolve() in visited:
            folders.clear()
            continue
        visited.add(folder.resolve())
        folders[:] = sorted(entry for entry in folders if not is_noise(entry))
        yield from (folder / file for file in files if not is_noise(file) and (folder / file).is_file())


def imports_in(path: Path) -> set[str]:
    """What a source file imports anywhere, since an import inside `step` has not run yet."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    return set(map(top_level, names))


def digest(path: Path) -> str:
    running = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            running.update(block)
    return running.hexdigest()
