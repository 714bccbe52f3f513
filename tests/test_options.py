"""The library names no flag, and each `Option` that it names instead has one."""

import ast
import functools
import re
from pathlib import Path

from tests.test_released import walk_commands

ROOT = Path(__file__).parents[1]
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")

# The flags in each file that are in no message. An f-string counts as its literal pieces.
ALLOWED = {
    "herdtag/demo/pasture.py": {"herdtag demo --lat ", " --lon "},  # stored as a fence's note
    "herdtag/shepherd/learning/pipeline.py": {"--from", "--demos"},  # stored in checkpoints
    "herdtag/shepherd/webots/project.py": {"--mode=realtime", "--mode=fast"},  # Webots's own
    "herdtag/study/search_plan.py": {  # stored in a search's identity
        *("--budget=", "--fresh-seeds=", "--max-breaches=", "--optimizer-seed=", "--where=")
    },
    "herdtag/tasks/trial_planning/__init__.py": {"--against="},  # stored in a run journal
    # Whole commands to run in a terminal, which read the same from every front end.
    "herdtag/demo/network.py": {". Run `herdtag-server --region "},
    "herdtag/study/request.py": {"herdtag keys --task "},
    "herdtag/workflows/methods/command.py": {
        *("--config-dir=", "--no-lightest", "--outcome=", "--where=")
    },
}


@functools.cache
def parse_sources():
    paths = [*ROOT.glob("herdtag/**/*.py"), *ROOT.glob("server/**/*.py")]
    return {path.relative_to(ROOT): ast.parse(path.read_text("utf-8")) for path in sorted(paths)}


def list_parameters():
    return [parameter for _, command in walk_commands() for parameter in command.params]


def find_strings(tree):
    """Yield the string literals other than docstrings, which may say what a command does."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_string and node not in docstrings:
            yield node


def test_no_string_in_the_library_names_a_flag():
    flags = {flag for each in list_parameters() for flag in (*each.opts, *each.secondary_opts)}
    found = {
        (path.as_posix(), node.value)
        for path, tree in parse_sources().items()
        if "cli" not in path.with_suffix("").parts
        for node in find_strings(tree)
        # The second case is a flag that is put together, as in f"Give --{name}".
        if flags.intersection(FLAG.findall(node.value)) or node.value.endswith(" --")
    }
    allowed = {(path, text) for path, texts in ALLOWED.items() for text in texts}
    assert not found - allowed, "Use errors.Option in place of the flag."
    assert not allowed - found, "Take what is gone out of ALLOWED."


def test_every_option_is_a_parameter_of_a_command():
    """A command words an option as its parameter of that name, and drops a cure that has none."""
    options = [
        (f"{path}:{node.lineno}", node.args[0].value)
        for path, tree in parse_sources().items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("Option", "errors.Option")
        if node.args and isinstance(node.args[0], ast.Constant)
    ]
    assert options
    names = {each.name for each in list_parameters()}
    unknown = [f"{place}: {name}" for place, name in options if name not in names]
    assert not unknown, "\n".join(["No command has a parameter of this name:", *unknown])
