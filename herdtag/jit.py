"""Compile hot loops with numba, and never load a stale one from its cache."""

import ast
import functools
import hashlib
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Record: TypeAlias = Any
"""One element of a NumPy structured array. Compiled code holds it by reference, like a C struct."""

Records: TypeAlias = Any
"""A one-dimensional NumPy structured array."""

_Function = TypeVar("_Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
ENGINE_FOLDERS = ("tag", "sim", "sim/land")
# The other folders that a package's kernels call into. The first prefix that matches is used.
_CALLEE_FOLDERS = {
    "herdtag.shepherd.game.": ("shepherd/game", "shepherd/game/evolving"),
    "herdtag.shepherd.": ("shepherd", "shepherd/policies"),
}
_HELPER_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_COMPILING_ONCE = "Compiling. This happens only the first time that a command runs."
_COMPILING_ALWAYS = (
    "Compiling. This happens on every run, because no folder for the compiled code is writable. "
    "To keep the code, set NUMBA_CACHE_DIR to a folder that only you can write to."
)

# Controllers are passed as first-class functions, which numba still calls experimental.
warnings.filterwarnings("ignore", message="First-class function type feature is experimental")


def struct(**fields: Any) -> np.dtype[np.void]:
    """Return the dtype of a record with these fields, laid out as C would."""
    return np.dtype(list(fields.items()), align=True)


def new_record(dtype: np.dtype[np.void], **values: Any) -> Record:
    """Return a record that holds `values`, and zero elsewhere."""
    record = np.zeros(1, dtype)[0]
    for name, value in values.items():
        record[name] = value
    return record


def copies(record: Record, count: int) -> Records:
    """Return an array of `count` copies of a record. NumPy is far slower, going field by field."""
    return np.frombuffer(bytearray(record.tobytes()) * count, record.dtype)


@functools.cache
def source_digest(folders: tuple[str, ...] = ENGINE_FOLDERS) -> str:
    """Return a hash of the code in some of herdtag's folders, leaving out their subfolders.

    The default is all that the engine may call.
    """
    return _hash(code_digest(path.read_bytes()).encode() for path in _list_sources(folders))


def code_digest(source: str | bytes) -> str:
    """Return a hash of Python code that ignores its comments, docstrings and layout.

    It is the same in every version of Python, which `ast.dump` is not.

    >>> code_digest("x = 1") == code_digest("'Set x.'\\nx = (1)  # one") != code_digest("x = 2")
    True
    """
    return _hash([_describe(ast.parse(source)).encode()])


def _describe(node: object) -> str:
    if isinstance(node, list):
        return ",".join(filter(None, map(_describe, node)))
    if not isinstance(node, ast.AST):
        return "" if node is None else ascii(node)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ""
    fields = ((name, _describe(value)) for name, value in ast.iter_fields(node))
    return f"{type(node).__name__}({''.join(f'{name}[{text}]' for name, text in fields if text)})"


@functools.cache
def _bytes_digest(folders: tuple[str, ...] = ENGINE_FOLDERS) -> str:
    """Hash the same files without parsing them, which every command would wait for."""
    return _hash(path.read_bytes() for path in _list_sources(folders))


def _list_sources(folders: tuple[str, ...]) -> list[Path]:
    sources: list[Path] = []
    for name in folders:
        # A folder that was moved may linger for its __pycache__, so look for source in it.
        if not (found := list((_PACKAGE / name).glob("*.py"))):
            raise ValueError(f"{_PACKAGE / name} holds no Python source. Has it moved?")
        sources += found
    return [Path(__file__), *sorted(sources)]


def _hash(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def inlined(function: _Function) -> _Function:
    """Compile a small function into the kernels that call it.

    It may not allocate, because it is compiled without reference counting, for speed.
    """
    return cast(_Function, numba.njit(function, forceinline=True, **_HELPER_OPTIONS))


def called(function: _Function) -> _Function:
    """Like `inlined`, for a function that runs too seldom to be worth copying into its callers."""
    return cast(_Function, numba.njit(function, forceinline=False, **_HELPER_OPTIONS))


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def rarely(typing_context: Any) -> Any:
    """Call this first in a `called` function, to mark it `cold` and `noinline` for LLVM."""

    def mark(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.add("noinline")
        builder.function.attributes.add("cold")
        return context.get_dummy_value()

    return numba.void(), mark


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and cache the machine code on disk if possible."""
    return cast(_Function, _cached_dispatcher(function))


def hot_kernel(function: _Function) -> _Function:
    """Like `kernel`, without reference counting, for a function that allocates nothing."""
    return cast(_Function, _cached_dispatcher(function, _nrt=False))


def typed_kernel(*argument_types: Any) -> Callable[[_Function], _Function]:
    """Like `hot_kernel`, with the argument types fixed.

    A kernel that takes a function needs this: otherwise numba compiles it for that one function,
    and again in every process.
    """

    def decorate(function: _Function) -> _Function:
        @functools.cache
        def compiled() -> Any:
            dispatcher = _cached_dispatcher(function, _nrt=False)
            dispatcher.compile(argument_types)
            dispatcher.disable_compile()
            return dispatcher

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            return compiled()(*arguments)

        return cast(_Function, call)

    return decorate


def _cached_dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    # numba watches only the function's own file, not its callees'. It names cache files after
    # __qualname__, so a digest there makes an edit to any callee miss the cache.
    package = next(filter(function.__module__.startswith, _CALLEE_FOLDERS), None)
    others = _bytes_digest(_CALLEE_FOLDERS[package]) if package else ""
    function.__qualname__ = f"{function.__name__}_{others}{_bytes_digest()}"
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError as error:
        if "cannot cache function" not in str(error):
            raise
    # Neither the install nor the home is writable. The cache holds pickles, which run as code when
    # loaded, so a shared folder such as /tmp is no place for it.
    return numba.njit(function, **options)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once. numba sends this event only when its cache misses."""

    is_shown = False

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        if not self.is_shown and dispatcher.py_func.__qualname__.endswith(_bytes_digest()):
            self.is_shown = True
            is_cached = dispatcher.stats.cache_path is not None
            print(_COMPILING_ONCE if is_cached else _COMPILING_ALWAYS, file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
