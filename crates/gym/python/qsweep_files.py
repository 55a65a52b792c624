"""The files that the user's code depends on, and their versions."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import stat
import sys
import sysconfig
import time
from pathlib import PurePath
from typing import Any

STANDARD_LIBRARY = os.path.realpath(sysconfig.get_path("stdlib")) + os.sep
SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/", "/Library/", "/System/", "C:\\Windows\\")
MOST_FILES = 2000
BLOCK_BYTES = 1 << 20
# Of a larger file, this many blocks are read, evenly spread.
MOST_BLOCKS = 64

digests: dict[tuple[str, int, int], str] = {}


def in_site_packages(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def is_standard(path: str) -> bool:
    return os.path.realpath(path).startswith(STANDARD_LIBRARY) and not in_site_packages(path)


def is_installed(path: str) -> bool:
    return in_site_packages(path) or is_standard(path)


def is_noise(name: str) -> bool:
    return name.startswith(".") or name.endswith(("~", ".pyc")) or name == "__pycache__"


def version(path: str) -> str:
    """A digest of the file's contents; empty if it is no plain file."""
    try:
        status = os.stat(path)
        key = (path, status.st_mtime_ns, status.st_size)
        if key not in digests and stat.S_ISREG(status.st_mode):
            running = hashlib.sha256(str(status.st_size).encode())
            with open(path, "rb") as file:
                for start in range(0, status.st_size, max(BLOCK_BYTES, status.st_size // MOST_BLOCKS)):
                    file.seek(start)
                    running.update(file.read(BLOCK_BYTES))
            digests[key] = running.hexdigest()
        return digests.get(key, "")
    except OSError:
        return ""


class Witness:
    """Notes which files are read from now on, and in which versions."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = [PurePath(os.path.realpath(folder)) for folder in folders]
        self.read: dict[str, set[str]] = {}
        self.written: set[str] = set()
        self.is_busy = False
        sys.addaudithook(self.note)

    def note(self, event: str, details: tuple[Any, ...]) -> None:
        if event != "open" or self.is_busy or not isinstance(details[0], (str, os.PathLike)):
            return
        name = os.fsdecode(details[0])
        if in_site_packages(name):
            return
        self.is_busy = True
        try:
            if name.endswith(".pyc") and "__pycache__" in name:
                name = importlib.util.source_from_cache(name)
            path = os.path.realpath(name)
            if details[2] & (os.O_WRONLY | os.O_RDWR):
                self.written.add(path)
            elif path in self.read or (len(self.read) < MOST_FILES and self.is_users(path)):
                self.read.setdefault(path, set()).add(version(path))
        except ValueError:
            pass
        finally:
            self.is_busy = False

    def is_users(self, path: str) -> bool:
        inner = [PurePath(path).relative_to(folder) for folder in self.folders if folder in PurePath(path).parents]
        if is_installed(path) or (not inner and path.startswith(SYSTEM_FOLDERS)) or not os.path.isfile(path):
            return False
        return any(not any(map(is_noise, place.parts)) for place in inner or [PurePath(path)])

    def inputs(self, since: float) -> dict[str, tuple[list[str], bool]]:
        """The versions of each file that was only read, and whether it has been saved since that time."""
        self.is_busy = True
        found = {}
        for path, versions in self.read.items():
            is_code = path.endswith(".py")
            if path not in self.written:
                # Imported code stays as it was, but data may be mapped into memory.
                now = set() if is_code else {version(path)}
                is_new = not os.path.exists(path) or since < os.path.getmtime(path) < time.time() + 2
                found[path] = sorted(versions | now), is_new and not is_code
        self.is_busy = False
        return found
