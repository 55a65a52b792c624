"""Finds the line of the user's at which a rule goes wrong."""

from __future__ import annotations

import dis
import inspect
import linecache
import math
import numbers
import os
import re
import textwrap
import traceback
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from ._identity import codes_in
from ._modules import is_installed

WRONG_RESULT = "the result is "
TRACEBACK_FRAMES = 5
MOST_NUMBERS_SHOWN = 8
# The two ways in which Numba names a place.
PLACE = re.compile(r'File "(.+?)", line (\d+)| (?:at|Raised from) (.+?) \((\d+)\)')
# Numba's words, and plainer ones.
GISTS = {
    r"NameError: (name .*)": r"\1",
    r"Untyped global name '(\w+)'": r"Numba cannot use `\1`",
    r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'": r"Numba cannot use `\2.\1`",
    r"opcode \(IMPORT_NAME\)": "an import must stand outside the function",
    r"opcode \(STORE_GLOBAL\)": "a rule cannot change a global",
    r"yield in a closure": "Numba has no generators; write the loop in square brackets",
    r"Resolution failure for literal arguments:\n(.*\n){0,3}? *>>> (.*)": r"Numba has no \2",
    r"Resolution failure for literal arguments:\n(.*)": r"\1",
    r">>> (.*)": r"Numba has no \1",
}
KINDS = {"Tuple": "a tuple", "array(": "an array", "unicode": "text", "none": "None"}
COLOUR = re.compile(r"\x1b\[[\d;]*m")
ADVICE = "A rule may use numbers, arrays, loops, most of NumPy and `math`, and plain functions of your own."


def quote(code: CodeType, line: int) -> str:
    """As a traceback would."""
    text = linecache.getline(code.co_filename, line).strip()
    return "".join(traceback.format_list([(code.co_filename, line, code.co_name, text)])).rstrip()


def describe(error: BaseException) -> str:
    """The error's own words, and the last few calls in the user's code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not is_installed(frame.filename)] or frames[1:]
    summary = "".join(traceback.format_exception_only(error)).strip()
    return f"{summary}\n{''.join(traceback.format_list(own[-TRACEBACK_FRAMES:]))}".rstrip()


def brief(value: Any) -> str:
    if not isinstance(value, list):
        return f"{value:.6g}"
    return f"[{', '.join(map(brief, value[:MOST_NUMBERS_SHOWN]))}{', ...' * (len(value) > MOST_NUMBERS_SHOWN)}]"


def quote_result(function: FunctionType) -> str:
    """Its last `return`, or else its last line."""
    code = function.__code__
    lines = [line for _, line in dis.findlinestarts(code) if line]
    returns = [line for line in lines if linecache.getline(code.co_filename, line).lstrip().startswith("return")]
    return quote(code, max(returns or lines))


def of_compilation(error: Exception, rule: FunctionType, functions: list[FunctionType]) -> str:
    """Numba's message runs to pages. This is its gist, with the innermost of the user's lines that it names."""
    message = COLOUR.sub("", str(error))
    if wrong := re.search(f"{WRONG_RESULT}(.*)", message):
        kind = next((words for sign, words in KINDS.items() if sign in wrong[1]), wrong[1])
        return f"`{rule.__name__}` must return one number, and returns {kind}\n{quote_result(rule)}"

    codes = [code for function in functions for code in codes_in(function.__code__)]
    places = [(found[1] or found[3], int(found[2] or found[4])) for found in PLACE.finditer(message)]
    if unknown := re.search(r"NameError: name '(\w+)'", message):
        places = [(code.co_filename, line) for code in codes for line in lines_reading(code, unknown[1])]
    quotes = (quote(code, line) for file, line in places for code in codes if holds(code, file, line))
    place = next(quotes, quote(rule.__code__, rule.__code__.co_firstlineno))
    return f"`{rule.__name__}` does not compile: {textwrap.shorten(gist(message), 300)}\n{place}\n{ADVICE}"


def gist(message: str) -> str:
    for pattern, words in GISTS.items():
        if found := re.search(pattern, message):
            return found.expand(words)
    return next((line for line in message.splitlines() if line.strip() and "Failed in nopython mode" not in line), "")


def lines_reading(code: CodeType, name: str) -> list[int]:
    offsets = [one.offset for one in dis.get_instructions(code) if one.opname == "LOAD_GLOBAL" and one.argval == name]
    return [line for start, end, line in code.co_lines() if line and any(start <= at < end for at in offsets)]


def holds(code: CodeType, file: str, line: int) -> bool:
    is_same_file = os.path.basename(file) == os.path.basename(code.co_filename)
    return is_same_file and any(line == own for _, own in dis.findlinestarts(code))


def of_step(function: FunctionType, arguments: dict[str, Any]) -> tuple[str, BaseException | None]:
    """Runs the plain function on a step that the compiled one has failed on. The words complete "`td_target` ..."."""

    def call(on_overflow: Any) -> Any:
        copies = {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in arguments.items()}
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
        in_order = [copies.pop(one.name) for one in parameters if one.kind != one.KEYWORD_ONLY]
        with np.errstate(all=on_overflow, under="ignore"):
            return function(*in_order, **copies)

    try:
        result = call("ignore")
    except Exception as error:
        return f"raised {describe(error)}", error
    is_fine = isinstance(result, numbers.Real) and math.isfinite(result)
    outcome = "gave no number" if is_fine else f"gave {result}"
    try:
        call("raise")
    except FloatingPointError as error:
        return f"{outcome}, after {describe(error).removeprefix('FloatingPointError: ')}", error
    return f"{outcome}\n{quote_result(function)}", None
