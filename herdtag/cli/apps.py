"""Make every command's help and usage errors look alike."""

import re
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

# `sim` takes these as flags, so people try them on other commands.
_KEY_AS_FLAG = re.compile(r"--(cows|days|pull|seed|response|\w+\.[\w.]+)")


class _Command(TyperCommand):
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
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List each command's summary whole. Typer would cut it at the line's end."""
        for command in self.commands.values():
            command.short_help = (command.help or "").partition("\n")[0]
        super().format_commands(ctx, formatter)


class _App(typer.Typer):
    def command(self, name: str | None = None, **options: Any) -> Any:
        """Add a command that has this module's manners."""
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
