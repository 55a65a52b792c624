"""What goes wrong in the user's code, put into words."""

from __future__ import annotations

import traceback

import gymnasium

TRACEBACK_FRAMES = 5
OLD_GYM = (
    "this environment is written for the old `gym` package. Write `import gymnasium as gym` in its module, let "
    "`reset(self, *, seed=None, options=None)` return (observation, info), and let `step` return "
    "(observation, reward, terminated, truncated, info)"
)


class Refusal(Exception):
    """A fault that its message explains in full, without a traceback. Another seed would not help."""


def explain(error: BaseException) -> str:
    """The error's own words, then the last few calls that are not ours."""
    if isinstance(error, (Refusal, gymnasium.error.Error)):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and error.name == "gym":
        return OLD_GYM
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [frame for frame in frames if not is_plumbing(frame)]
    summary = "".join(traceback.format_exception_only(type(error), error)).strip()
    return f"{summary:.2000}\n{''.join(traceback.format_list(frames[-TRACEBACK_FRAMES:]))}".rstrip()


def is_plumbing(frame: traceback.FrameSummary) -> bool:
    return frame.filename.startswith(("<qsweep", "<frozen")) or frame.name == "import_module"
