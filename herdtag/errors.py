"""How herdtag tells a user that something is wrong, in the words of whichever front end they use.

The library names no flag. A message holds an `Option` where it means one, which reads as a keyword
argument in Python, and which the command line and the server's pages word for themselves.
"""

import dataclasses
import difflib
import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Self, TypeAlias

_OWN_MODULES = ("herdtag.", "contextlib", "functools")


@dataclasses.dataclass(frozen=True)
class Option:
    """An argument that the user gave or could give, by its keyword in Python, and maybe its value.

    >>> print(Option("jobs", 0), Option("timezone"), Option("columns", {"time": "NAME"}))
    jobs=0 `timezone` columns={'time': 'NAME'}
    """

    name: str
    value: object = None

    def __str__(self) -> str:
        if self.value is None:
            return f"`{self.name}`"
        is_plain = isinstance(self.value, str | Mapping | int | float)
        return f"{self.name}={self.value if is_plain else str(self.value)!r}"


Part: TypeAlias = str | Option
Parts: TypeAlias = Part | tuple[Part, ...]

Wording: TypeAlias = Callable[[Option], Part | None]
"""Gives a front end's text for an option, or another option, or None if it has no such thing."""


class Message(str):
    """Text for a user that reads in Python's terms, and keeps its options for other front ends.

    `cure` is one or more sentences that are worth saying only where their options can be given.

    >>> cure = ("Name it with ", Option("columns", {"time": "NAME"}), ".")
    >>> message = Message("No column holds the time.", cure=cure)
    >>> print(message)
    No column holds the time. Name it with columns={'time': 'NAME'}.
    >>> print(message.reworded(lambda option: None))
    No column holds the time.
    """

    parts: tuple[Part, ...]
    cure: tuple[Part, ...]

    def __new__(cls, *parts: Part, cure: Parts = ()) -> Self:
        """Join the parts, of which any may be a message itself."""
        cure = cure if isinstance(cure, tuple) else (cure,)
        texts = ("".join(map(str, each)) for each in (parts, cure))
        message = super().__new__(cls, " ".join(filter(None, texts)))
        message.parts, message.cure = parts, cure
        return message

    @property
    def options(self) -> list[Option]:
        """The options that it names, in order."""
        found = []
        for part in (*self.parts, *self.cure):
            if isinstance(part, Message):
                found += part.options
            elif isinstance(part, Option):
                found.append(part)
        return found

    def reworded(self, wording: Wording) -> "Message":
        """Return it in a front end's words, without any cure that could not be followed there."""

        def reword(part: Part) -> Part:
            if isinstance(part, Message):
                return part.reworded(wording)
            return wording(part) or part if isinstance(part, Option) else part

        can_cure = all(map(wording, Message(*self.cure).options))
        return Message(*map(reword, self.parts), cure=tuple(map(reword, self.cure)) * can_cure)


class InputError(ValueError):
    """Bad input. The message names the file, row or key, the cause and the cure.

    Parameters
    ----------
    *parts
        What is wrong: text, and any `Option` that it names.
    cure
        What to do about it, if that needs an `Option`.

    Attributes
    ----------
    message
        All of that as text, with `options` to list what would cure it.
    """

    def __init__(self, *parts: Part, cure: Parts = ()) -> None:
        self.message = Message(*parts, cure=cure)
        super().__init__(self.message)


class InfeasibleError(InputError):
    """Settings that are each valid cannot be run together. A search tries others."""


class HerdtagWarning(UserWarning):
    """A result stands, but may not mean what it seems to."""


def warn(*parts: Part, cure: Parts = ()) -> None:
    """Tell the user, through Python's warnings. The arguments are those of `InputError`."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_OWN_MODULES):
        frame, level = frame.f_back, level + 1  # so that it names the user's own line
    warnings.warn(HerdtagWarning(Message(*parts, cure=cure)), stacklevel=level)


def check_format_version(subject: object, version: object, newest: int) -> None:
    """Refuse a file whose format is none from 1 to the `newest` known. `subject` names it."""
    if version not in range(1, newest + 1):
        raise InputError(
            f"{subject} has format version {version!r}, and this herdtag reads up to {newest}. "
            "Upgrade herdtag."
        )


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Return a sentence that offers the choice nearest to `word`, or by default lists them all."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]}?"
    return otherwise or f"Choose from: {', '.join(by_folded.values())}."
