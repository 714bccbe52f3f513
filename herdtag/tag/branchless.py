"""Choose between two values without a branch, where a processor could not predict one."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Value = TypeVar("_Value")


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _select(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))  # or LLVM may branch
        return chosen

    kind = typing_context.unify_types(*map(numba.types.unliteral, (if_true, if_false)))
    return kind(numba.boolean, kind, kind), emit


select = cast(Callable[[bool, _Value, _Value], _Value], _select)
"""`select(condition, a, b)` is `a if condition else b`, in compiled code."""
