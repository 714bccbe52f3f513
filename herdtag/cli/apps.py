"""Make every command's help look alike."""

from typing import Any

import typer
from typer.core import TyperGroup


class _Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List each command's summary whole. Typer would cut it at the line's end."""
        for command in self.commands.values():
            command.short_help = (command.help or "").partition("\n")[0]
        super().format_commands(ctx, formatter)


def new_app(about: str | None = None) -> typer.Typer:
    """Return an app with plain help, which fits its paragraphs to the terminal."""
    return typer.Typer(
        cls=_Group,
        help=about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 120},
    )
