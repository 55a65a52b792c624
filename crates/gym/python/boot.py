"""Starts a child of qsweep: takes the pipes out of everyone else's reach, then loads and runs the worker.

The first line of input holds the other sources, the folders to search for modules, and pickled objects.
"""

import sys

# Until our own imports are done, a user's `random.py` in the working directory must not shadow Python's.
sys.path[:] = [folder for folder in sys.path if folder]


def main() -> None:
    import faulthandler
    import json
    import os
    import signal
    import types

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.enable()
    if hasattr(signal, "SIGUSR1"):
        # Sent when the user's code has hung, to learn where.
        faulthandler.register(signal.SIGUSR1, all_threads=False)
    sources, folders, search_path, pickled = json.loads(sys.stdin.buffer.readline())

    requests, replies = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    if hasattr(os, "register_at_fork"):
        # A fork that kept this pipe open would hide our crash from qsweep.
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, replies))

    sys.path += [folder for folder in search_path if folder not in sys.path]
    try:
        import gymnasium  # noqa: F401
    except ImportError as error:
        sys.exit(f"{error}. Install Gymnasium with `{sys.executable} -m pip install gymnasium`, or use --python.")

    for name, source in sources:
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, f"<{name}>", "exec"), module.__dict__)  # noqa: S102

    # Cached bytecode would litter the user's folders, and it misses two edits within one second.
    sys.dont_write_bytecode = True
    sys.path[:0] = folders
    with open(requests, "rb") as reader, open(replies, "wb") as writer:
        module.serve(reader, writer, folders, pickled)


main()
