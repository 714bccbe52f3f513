"""Find the controller that a tag's settings name, and compile it if it is a user's own."""

import functools
import inspect
import linecache
import re
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from herdtag.errors import InputError
from herdtag.files import read_text
from herdtag.jit import Record
from herdtag.tag.config import PREDICTIVE, STANDARD, Config
from herdtag.tag.geometry import Geometry
from herdtag.tag.interface import CONTROLLER_TYPE, Controller
from herdtag.tag.predictive import predictive
from herdtag.tag.standard import standard

BUILT_IN: dict[str, Controller] = {STANDARD: standard, PREDICTIVE: predictive}

_FUNCTION_NAME = "step"
_SIGNATURE = f"def {_FUNCTION_NAME}(state, config, fence, given)"
_COMPILE_LOCK = threading.RLock()  # or each thread of a sweep would compile its own


def load_controller(config: Config, override: Callable[..., Any] | None = None) -> Controller:
    """Return `controller.kind`, or `override` if one is given, compiled."""
    if override is not None:
        return override if override in BUILT_IN.values() else _compile_function(override)
    if config.kind in BUILT_IN:
        return BUILT_IN[config.kind]
    return _compile_source(config.source or read_text(config.kind), config.kind)


def _compile_source(source: str, path: str) -> Controller:
    """Run a file's text, and compile its `step` with the functions that it defines beside it."""
    with _COMPILE_LOCK:
        return _compile_source_cached(source, path)


@functools.lru_cache(maxsize=64)
def _compile_source_cached(source: str, path: str) -> Controller:
    module = types.ModuleType(f"_own_controller_{hash((source, path)):x}")
    sys.modules[module.__name__] = module  # numba looks a function's module up by name
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    names = vars(module)
    try:
        exec(compile(source, path, "exec"), names)
    except Exception as error:
        raise InputError(f"{path} does not run: {type(error).__name__}: {error}.") from error
    if not callable(names.get(_FUNCTION_NAME)):
        raise InputError(f"{path} has no controller. Give it a function `{_SIGNATURE}`.")
    for name, value in list(names.items()):
        if inspect.isfunction(value) and value.__module__ == module.__name__:
            names[name] = _jit(value)
    return _compile_function(names[_FUNCTION_NAME], path)


def _compile_function(step: Callable[..., Any], name: str = "The controller") -> Controller:
    """Compile a function, unless the engine can call it as it is."""
    if not (inspect.isfunction(step) or numba.extending.is_jitted(step)):
        raise InputError(f"{name} must be a function `{_SIGNATURE}`, and is {step!r}.")
    with _COMPILE_LOCK:
        return _compile_function_cached(step, name)


@functools.lru_cache(maxsize=64)
def _compile_function_cached(step: Callable[..., Any], name: str) -> Controller:
    user_step = step if numba.extending.is_jitted(step) else _jit(step)

    def step_as_integers(state: Record, config: Record, fence: Geometry, given: Record) -> Any:
        advice, next_fix_ms = user_step(state, config, fence, given)
        return np.int64(advice), np.int64(next_fix_ms)

    try:
        compiled: Controller = numba.njit(CONTROLLER_TYPE.signature)(step_as_integers)
    except Exception as error:  # numba raises many kinds
        raise InputError(
            f"{name} cannot be compiled: {_summarise_numba_error(error)} It must be "
            f"`{_SIGNATURE}`, return (advice, milliseconds to the next fix) on every path, and "
            "use only what numba can."
        ) from error
    return compiled


def _jit(function: Callable[..., Any]) -> Any:
    # Unchecked, a slip past the end of `state.scratch` would land in the guard's own state.
    return numba.njit(function, boundscheck=True)


def _summarise_numba_error(error: Exception) -> str:
    """Pick the reason and the line from numba's long report."""
    if isinstance(error, KeyError):
        return f"{error} is not a field of what it is given."
    lines = (line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines())
    report_lines = [line for line in lines if line and not line.startswith("Failed in ")]
    places = (re.match(r'File "(.*)", line (\d+)', line) for line in report_lines)
    user_lines = [
        place[2] for place in places if place and not place[1].endswith("tag/controllers.py")
    ]
    reason = re.sub(r"Record\(.*\)", "the record", report_lines[0]).rstrip(".:")
    return f"{reason} (line {user_lines[0]})." if user_lines else f"{reason}."
