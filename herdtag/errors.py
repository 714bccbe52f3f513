"""How herdtag tells a user that something is wrong."""

import difflib
import inspect
import warnings
from collections.abc import Iterable

_OWN_MODULES = ("herdtag.", "contextlib", "functools")


class InputError(ValueError):
    """Bad input. The message names the file, row or key, the cause and the cure."""


class HerdtagWarning(UserWarning):
    """A result stands, but may not mean what it seems to."""


def warn(message: str) -> None:
    """Tell the user, through Python's warnings. Commands print these on standard error."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_OWN_MODULES):
        frame, level = frame.f_back, level + 1  # so that it names the user's own line
    warnings.warn(message, HerdtagWarning, stacklevel=level)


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
