"""Make every command's help, warnings, errors and exit codes alike."""

import contextlib
import contextvars
import re
import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from herdtag.errors import HerdtagWarning, InputError, Message, Option

BAD_INPUT = 2
FAILED = 1
INTERRUPTED = 130

_PARAMETERS: contextvars.ContextVar[Sequence[Any]] = contextvars.ContextVar("parameters")
"""Those of the command that is running."""

_HYDRA_FLAGS = ("-m", "--multirun", "--cfg", "-c", "--config-name", "-cn")

# `sim` takes these as flags, so people try them on other commands.
_KEY_AS_FLAG = re.compile(r"--(cows|days|pull|seed|response|\w+\.[\w.]+)")


def with_flags(text: str) -> str:
    """Return a library's message with its options written as the running command's flags.

    An option is the command's parameter of the same name.
    """
    return str(Message(text).reworded(_as_flag))


def _as_flag(option: Option) -> str | None:
    found = (each for each in _PARAMETERS.get(()) if each.name == option.name)
    if (parameter := next(found, None)) is None:
        return None
    flag = min(parameter.opts, key=lambda each: not each.startswith("--"))
    value = option.value
    if not flag.startswith("-"):  # an argument
        flag = parameter.human_readable_name
    if value is None or value is True:
        return str(flag)
    if value is False:
        return next(iter(parameter.secondary_opts), None)
    if isinstance(value, Mapping):
        return " ".join(f"{flag} {shlex.quote(f'{key}={each}')}" for key, each in value.items())
    return (
        f"{flag} {value:.12g}" if isinstance(value, float) else f"{flag} {shlex.quote(str(value))}"
    )


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    """Print warnings and expected errors as sentences, and exit with the right code."""
    from herdtag.console import print_notice

    printed: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in printed:
            printed.add(str(message))
            text = message.args[0] if isinstance(message, HerdtagWarning) else str(message)
            print_notice(f"Warning: {with_flags(text)}", "yellow")

    def print_notes(error: BaseException) -> None:
        for note in getattr(error, "__notes__", ()):
            print_notice(with_flags(note))

    with warnings.catch_warnings():
        warnings.simplefilter("always", HerdtagWarning)
        warnings.showwarning = show
        try:
            yield
        except InputError as error:
            print_notice(f"Error: {with_flags(error.message)}", "red")
            raise typer.Exit(BAD_INPUT) from None
        except BrokenPipeError:
            raise  # typer leaves quietly
        except OSError as error:
            print_notice(f"Error: {error.filename or 'a file'}: {error.strerror or error}.", "red")
            print_notes(error)
            raise typer.Exit(FAILED) from None
        except KeyboardInterrupt as error:
            print_notice("Stopped.")
            print_notes(error)
            raise typer.Exit(INTERRUPTED) from None


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        """Run the command, and word what goes wrong in its own terms."""
        _PARAMETERS.set(self.params)
        with _plain_errors():
            return super().invoke(ctx)

    def get_help(self, ctx: Any) -> str:
        """Leave out the Python type that Typer gives a repeated argument."""
        return re.sub(r" <list\[\w+\]>", "", super().get_help(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Say how to write a setting that was given as a flag."""
        if any(each.name == "overrides" for each in self.params):
            flags = {flag for each in self.params for flag in each.opts}
            for word in (each.partition("=")[0] for each in args):
                if word not in flags and (key := _KEY_AS_FLAG.fullmatch(word)):
                    ctx.fail(f"No such option: {word}. It is a setting: write {key[1]}=VALUE.")
        return super().parse_args(ctx, args)


class _Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Take Hydra's flags, with no command, for a sweep."""
        has_flag = any(word.partition("=")[0] in _HYDRA_FLAGS for word in args)
        if has_flag and ctx.parent is None and args[0] not in self.commands:
            args = ["sweep", *args]
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List each command's summary whole. Typer would cut it at the line's end."""
        for command in self.commands.values():
            command.short_help = (command.help or "").partition("\n")[0]
        super().format_commands(ctx, formatter)


class _App(typer.Typer):
    def command(self, name: str | None = None, **options: Any) -> Any:
        """Add a command whose errors, warnings and help are handled here."""
        return super().command(name, cls=_Command, **options)


def new_app(about: str | None = None) -> typer.Typer:
    """Return an app with plain help, which fits its paragraphs to the terminal."""
    return _App(
        cls=_Group,
        help=about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 120},
    )
