"""The exceptions, which carry the command line's words."""

import functools
import os
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Error(Exception):
    """Any error of qsweep's. Its message names the cause and the place."""


class BadInput(Error, ValueError):
    """What was asked for is wrong, and nothing was written."""


class Failure(Error, RuntimeError):
    """Something went wrong on the way. The runs that were finished are stored."""


def with_short_tracebacks(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Leaves our own calls out of the traceback of an `Error`, whose message has the place."""

    @functools.wraps(function)
    def call(*values: Parameters.args, **named: Parameters.kwargs) -> Result:
        try:
            return function(*values, **named)
        except Error as error:
            error.__traceback__ = None
            raise

    return call


def warn(text: str) -> None:
    """Warns at the user's line."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and is_ours(frame.f_code.co_filename):
        frame = frame.f_back
        level += 1
    warnings.warn(text, stacklevel=level)


def is_ours(filename: str) -> bool:
    return os.path.dirname(filename) == os.path.dirname(__file__)
