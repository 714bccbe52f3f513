"""Frozen dataclasses that refuse a mistyped key or an impossible value when they are made."""

import dataclasses
import functools
import math
import numbers
import os
import typing
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

from herdtag.errors import InputError, did_you_mean

ASSUMED = "assumed"


def setting(
    default: Any,
    meaning: str,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    source: str = ASSUMED,
    never: bool = False,
) -> Any:
    """Declare a field: its default, its meaning, its inclusive limits and the default's source.

    With `never`, a duration may also be infinite, written "never".
    """
    metadata = {"meaning": meaning, "low": low, "high": high, "source": source, "never": never}
    return dataclasses.field(default=default, metadata=metadata)


class Key(NamedTuple):
    """One field of a settings class."""

    kind: type
    optional: bool
    default: Any
    metadata: Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of every group of settings. A subclass extends `__post_init__` for joint limits."""

    group: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for name, key in self.keys().items():
            value = _checked(self.full_name(name), getattr(self, name), key)
            object.__setattr__(self, name, value)

    @classmethod
    def full_name(cls, name: str) -> str:
        """Return a field's name as it is typed on the command line."""
        return f"{cls.group}.{name}" if cls.group else name

    @classmethod
    @functools.cache
    def keys(cls) -> dict[str, Key]:
        """Return this class's fields by name."""
        hints = typing.get_type_hints(cls)
        keys = {}
        for field in dataclasses.fields(cls):
            kind, *others = typing.get_args(hints[field.name]) or [hints[field.name]]
            keys[field.name] = Key(kind, bool(others), field.default, field.metadata)
        return keys

    @classmethod
    def flat_keys(cls) -> dict[str, Key]:
        """Return every field by its full name, with those of the groups inside."""
        flat = {}
        for name, key in cls.keys().items():
            flat[cls.full_name(name)] = key
            if issubclass(key.kind, Settings):
                flat.update(key.kind.flat_keys())
        return flat

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build from nested mappings, such as YAML gives."""
        keys = cls.keys()
        arguments = dict(values)
        for name, value in values.items():
            if name not in keys:
                typed = cls.full_name(str(name))
                raise InputError(f"Unknown key {typed}. {did_you_mean(typed, cls.flat_keys())}")
            if issubclass(keys[name].kind, Settings) and isinstance(value, Mapping):
                arguments[name] = keys[name].kind.from_mapping(value)  # type: ignore[attr-defined]
        return cls(**arguments)


def _checked(name: str, value: Any, key: Key) -> Any:
    if value is None and key.optional:
        return None
    if key.kind in (int, float):
        return _checked_number(name, value, key)
    if key.kind is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, key.kind):
        return value
    wanted = {str: "text, in quotes", bool: "true or false"}.get(key.kind, "a group of settings")
    raise InputError(f"{name}={value!r} is not valid: it must be {wanted}.")


def _checked_number(name: str, value: Any, key: Key) -> float:
    low, high, never = (key.metadata[limit] for limit in ("low", "high", "never"))
    if never and value in ("never", None, math.inf):
        return math.inf
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and low <= value <= high and (key.kind is float or value == int(value)):
        return typing.cast(float, key.kind(value))
    wanted = "a whole number" if key.kind is int else "a number"
    shown = value if is_number else repr(value)
    raise InputError(
        f"{name}={shown} is not valid: it must be {wanted} from {low:,.10g} to {high:,.10g}"
        f"{', or never' if never else ''}."
    )
