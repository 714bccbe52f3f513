import pickle
from pathlib import Path
from typing import Annotated

import pytest
import typer
from typer.testing import CliRunner

from herdtag.cli.apps import new_app
from herdtag.errors import InputError, Option, warn
from herdtag.readers.files import naming

CURE = ("Name it with ", Option("columns", {"time": "Local time"}), ".")


def refuse():
    with naming("a {b} --c.csv"):
        raise InputError("no column holds the time.", cure=CURE)


def test_python_gets_keyword_arguments_and_the_option_itself():
    with pytest.raises(InputError) as caught:
        refuse()
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert error.message.options == [CURE[1]]
        assert str(error) == (
            "a {b} --c.csv: no column holds the time. Name it with columns={'time': 'Local time'}."
        )


def test_a_command_names_its_own_flag_and_never_one_that_it_lacks():
    app = new_app()

    @app.command()
    def has(columns: Annotated[str, typer.Option("--column")] = ""):
        refuse()

    @app.command()
    def lacks():
        refuse()

    cause = "Error: a {b} --c.csv: no column holds the time."
    ended = CliRunner().invoke(app, "has")
    assert ended.stderr == f"{cause} Name it with --column 'time=Local time'.\n"
    assert ended.exit_code == 2
    assert CliRunner().invoke(app, "lacks").stderr == f"{cause}\n"


@pytest.mark.parametrize(
    ("option", "python", "flag"),
    [
        (Option("out"), "`out`", "--out"),
        (Option("out", Path("my runs")), "out='my runs'", "--out 'my runs'"),
        (Option("radius_m", 15.0), "radius_m=15.0", "--radius 15"),
        (Option("day_first", True), "day_first=True", "--day-first"),
        (Option("day_first", False), "day_first=False", "--month-first"),
    ],
)
def test_a_warning_is_worded_as_an_error_is(option, python, flag):
    app = new_app()

    @app.command()
    def command(
        out: str = "",
        radius_m: Annotated[float, typer.Option("--radius")] = 0,
        day_first: Annotated[bool, typer.Option("--day-first/--month-first")] = False,
    ):
        warn("Try ", option, ".")

    assert str(option) == python
    assert CliRunner().invoke(app).stderr == f"Warning: Try {flag}.\n"
