"""Frozen dataclasses that refuse a mistyped key or an impossible value when they are made."""

import contextlib
import dataclasses
import functools
import math
import numbers
import os
import typing
from collections.abc import Collection, Mapping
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


class ByKind(float):
    """A default that depends on the group's `kind`: the usual number, and each kind's own.

    It also marks a key as not given. Settings never hold one, so a number read from them counts
    as given.
    """

    exceptions: Mapping[str, float]

    def __new__(cls, usual: float, **exceptions: float) -> Self:
        """Declare it, as `ByKind(2, predictive=1)`."""
        default = super().__new__(cls, usual)
        default.exceptions = exceptions
        return default

    def for_kind(self, kind: object) -> float:
        """Return this kind's default."""
        return float(self.exceptions.get(str(kind), self))


class Rows(tuple[tuple[float, ...], ...]):
    """A setting that is a table of numbers."""


_EXPECTED = {str: "text, in quotes", bool: "true or false", Rows: "a list of lists of numbers"}


class Numbers(tuple[float, ...]):
    """A setting that is one number, or a list of them."""

    def __str__(self) -> str:
        typed = ",".join(f"{number:.10g}" for number in self)
        return typed if len(self) == 1 else f"[{typed}]"


class Key(NamedTuple):
    """One field of a settings class."""

    kind: type
    optional: bool
    default: Any
    metadata: Mapping[str, Any]

    def checked(self, name: str, value: Any) -> Any:
        """Return `value` in this field's type, or refuse it."""
        if value is None and self.optional:
            return None
        if self.kind in (int, float):
            return _checked_number(name, value, self)
        if self.kind is Numbers:
            items = value if isinstance(value, list | tuple) else [value]
            return Numbers(self._replace(kind=float).checked(name, item) for item in items)
        if self.kind is str and isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, self.kind):
            return value
        if self.kind is Rows and isinstance(value, list | tuple):
            with contextlib.suppress(TypeError, ValueError):
                return Rows(tuple(map(float, row)) for row in value)
        expected = _EXPECTED.get(
            self.kind, f"a {self.kind.__name__}, or in YAML a mapping of its keys"
        )
        raise InputError(f"{name}={value!r} is not valid: it must be {expected}.")


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of every group of settings. A subclass extends `__post_init__` for joint limits."""

    group: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for name, key in self.keys().items():
            value = getattr(self, name)
            if isinstance(value, ByKind):
                value = value.for_kind(vars(self)["kind"])
            if value is not key.default:
                object.__setattr__(self, name, key.checked(self.full_name(name), value))

    @classmethod
    def full_name(cls, name: str) -> str:
        """Return a field's name as it is typed on the command line.

        Parameters
        ----------
        name
            A field of this class, such as `battery_mah`.

        Returns
        -------
        str
            The name with its group, such as `power.battery_mah`.
        """
        return f"{cls.group}.{name}" if cls.group else name

    @classmethod
    @functools.cache
    def keys(cls) -> dict[str, Key]:
        """Return this class's fields by name.

        Returns
        -------
        dict
            Each field's `Key`, with its default, limits and meaning.
        """
        hints = typing.get_type_hints(cls)
        keys = {}
        for field in dataclasses.fields(cls):
            kind, *others = typing.get_args(hints[field.name]) or [hints[field.name]]
            keys[field.name] = Key(kind, bool(others), field.default, field.metadata)
        return keys

    @classmethod
    def flat_keys(cls) -> dict[str, Key]:
        """Return every field by its full name, with those of the groups inside.

        Returns
        -------
        dict
            Each field's `Key`, by a name such as `power.battery_mah`.
        """
        flat = {}
        for name, key in cls.keys().items():
            flat[cls.full_name(name)] = key
            if issubclass(key.kind, Settings):
                flat.update(key.kind.flat_keys())
        return flat

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build from nested mappings, such as YAML gives.

        Parameters
        ----------
        values
            Values by field name, with a mapping for each group. The rest keep their defaults.

        Returns
        -------
        Settings
            An instance of this class, with every value checked.
        """
        keys = cls.keys()
        arguments = dict(values)
        for name, value in values.items():
            if name not in keys:
                raise unknown_key(cls.full_name(str(name)), cls.flat_keys())
            if issubclass(group := keys[name].kind, Settings) and isinstance(value, Mapping):
                # Checked from here, since an unknown key may belong to a neighbouring group.
                for unknown in (inner for inner in value if inner not in group.keys()):  # noqa: SIM118
                    raise unknown_key(group.full_name(str(unknown)), cls.flat_keys())
                arguments[name] = group.from_mapping(value)
        return cls(**arguments)


def unknown_key(typed: str, keys: Collection[str], listing: str = "herdtag keys") -> InputError:
    """Return the error for a mistyped key, which offers the nearest one."""
    # `warning_m` and `gps.warning_m` are far from `controller.warning_m` by their letters.
    same_ending = [key for key in keys if key.endswith("." + typed.rpartition(".")[2])]
    if same_ending:
        return InputError(f"Unknown key {typed}. Did you mean {' or '.join(same_ending)}?")
    hint = did_you_mean(typed, keys, otherwise=f"`{listing}` lists them all.")
    return InputError(f"Unknown key {typed}. {hint}")


def _checked_number(name: str, value: Any, key: Key) -> float:
    low, high, never = (key.metadata[limit] for limit in ("low", "high", "never"))
    if never and value in ("never", None, math.inf):
        return math.inf
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and low <= value <= high and (key.kind is float or value == int(value)):
        return typing.cast(float, key.kind(value))
    expected = "a whole number" if key.kind is int else "a number"
    shown = value if is_number else f"{value!r}{' (text)' * isinstance(value, str)}"
    raise InputError(
        f"{name}={shown} is not valid: it must be {expected} from {low:,.10g} to {high:,.10g}"
        f"{', or never' if never else ''}."
    )
