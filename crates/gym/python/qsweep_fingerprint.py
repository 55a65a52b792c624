"""A digest of the code and data that make an environment or an agent, free of paths and times."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import gymnasium
from qsweep_files import Witness, is_installed, is_noise, is_standard, version

# Entries that show a folder to be a virtual environment, a cache or the results of a sweep.
FOREIGN_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG", "qsweep-store", "runs.csv", "summary.csv")


def fingerprint(own: Iterable[str], imported: Iterable[str], witness: Witness, since: float) -> tuple[str, dict]:
    """The digest, and the version of each file in it that is not installed.

    It covers the packages of the `own` modules, every `imported` package that is not installed, and the data that
    was read. Data that was saved after `since` is the code's own output.
    """
    inputs = witness.inputs(since)
    outputs = witness.written | {path for path, (_, is_new) in inputs.items() if is_new}
    witness.is_busy = True
    # Python sources come in under their packages' names, whether or not they were cached.
    files = {(Path(path).name, path) for path in inputs if not path.endswith(".py")}
    files |= set(package_files({top_level(name) for name in own}, {top_level(name) for name in imported}))
    files = {(label, path) for label, path in files if path not in outputs}
    entries = sorted({(label, version(path)) for label, path in files})
    witness.is_busy = False
    digest = hashlib.sha256(ascii((gymnasium.__version__, entries)).encode()).hexdigest()
    return digest, {path: version(path) for _, path in files if not is_installed(path)}


def package_files(own: set[str], imported: set[str]) -> Iterator[tuple[str, str]]:
    """The files of these packages and of the local ones that they import, each with a label that survives a move."""
    pending = own | imported
    seen = set()
    while pending:
        name = pending.pop()
        seen.add(name)
        for root in locations(name):
            installed = is_installed(str(root))
            if installed and (name not in own or is_standard(str(root))):
                continue
            for path in files_under(root):
                yield path.relative_to(root.parent).as_posix(), str(path) if installed else os.path.realpath(path)
                if path.suffix == ".py" and not installed:
                    pending |= imports_in(path) - seen


def top_level(module: str) -> str:
    return module.partition(".")[0]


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
