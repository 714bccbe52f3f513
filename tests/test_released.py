"""All that released.yaml lists is still there. Names may be added, but not removed or changed."""

import ast
import functools
import importlib
import inspect
import json
import multiprocessing
import re
import sys
import textwrap
import typing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import typer
import yaml
from typer.testing import CliRunner

RELEASED = yaml.safe_load(Path(__file__).with_name("released.yaml").read_text())
PROGRAMS = {"herdtag": "herdtag.cli", "herdtag-server": "herdtag_server.cli"}


@pytest.mark.parametrize("path", RELEASED["python"])
def test_python_names_are_kept(path):
    module = importlib.import_module(path)
    faults = []
    for name, released in RELEASED["python"][path].items():
        if hasattr(module, name):
            faults += find_breaks(f"{path}.{name}", getattr(module, name), released or {})
        else:
            faults.append(f"{path}.{name} is gone")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("path", RELEASED["star imports"])
def test_star_imports_are_kept(path):
    assert not set(RELEASED["star imports"][path]) - set(importlib.import_module(path).__all__)


def test_commands_and_flags_are_kept():
    assert not find_missing(RELEASED["commands"], list_commands())


@pytest.mark.parametrize("task", RELEASED["keys"])
def test_keys_are_kept(task):
    assert not set(RELEASED["keys"][task]) - set(describe_keys("--task", task))


def test_presets_are_kept():
    assert not find_missing(RELEASED["presets"], list_presets())


def test_routes_are_kept(tmp_path):
    # NiceGUI is a singleton, so the pages get a process of their own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        routes = pool.submit(list_routes, tmp_path).result()
    unnamed = functools.partial(re.sub, r"\{.*?\}", "{}")
    assert not set(map(unnamed, RELEASED["routes"])) - set(map(unnamed, routes))


@pytest.mark.parametrize(
    ("function", "is_kept"),
    [
        (lambda a, b=1, *, c=2: None, True),
        (lambda a=0, b=1, c=2, d=3, *, e=4: None, True),
        (lambda a, renamed=1, *, c=2: None, False),
        (lambda a, inserted=0, b=1, *, c=2: None, False),
        (lambda a, *, b=1, c=2: None, False),
        (lambda a, b, *, c=2: None, False),
        (lambda a, b=1: None, False),
        (lambda a, b=1, *, c=2, required: None, False),
    ],
)
def test_a_signature_may_only_grow(function, is_kept):
    assert (not find_breaks("f", function, {"takes": "a, b=, *, c="})) == is_kept


def test_a_lost_attribute_or_method_is_found():
    class Cow:
        def __init__(self):
            self.mass_kg = 500

    released = {"attributes": ["mass_kg", "age_d"], "methods": {"graze": {"takes": ""}}}
    assert find_breaks("Cow", Cow, released) == ["Cow.age_d is gone", "Cow.graze is gone"]


def find_missing(released, present):
    """Return what the lists in one mapping hold and those in the other lack."""
    return [
        *(name for name in released if name not in present),
        *(
            f"{name} {item}"
            for name, items in released.items()
            for item in items
            if item not in present.get(name, items)
        ),
    ]


def find_breaks(path, value, released):
    """Return a line for each way in which a function or class falls short of its released form."""
    faults = []
    if "takes" in released and not accepts_calls(list_parameters(value), released["takes"]):
        faults.append(f"{path} took ({released['takes']}), and takes ({list_parameters(value)})")
    methods = released.get("methods", {})
    for name in [*released.get("attributes", ()), *methods]:
        if name not in list_members(value):
            faults.append(f"{path}.{name} is gone")
        elif name in methods:
            faults += find_breaks(f"{path}.{name}", getattr(value, name), methods[name])
    for returned in released.get("returns", ()):
        found = (find_breaks(f"{path}()", each, returned) for each in list_returned_classes(value))
        faults += min(found, key=len, default=[f"{path} does not say which class it returns"])
    return faults


def list_parameters(function):
    """Return a signature as released.yaml writes it: `a, b=, *, c=` has defaults for b and c."""
    parameters = inspect.signature(getattr(function, "py_func", function)).parameters.values()
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0)
        for each in parameters
        if each.name != "self"
    ]
    text = str(inspect.Signature(bare))[1:-1].replace("=0", "=")
    return re.sub(r"\*\*\w+", "**kwargs", re.sub(r"(?<!\*)\*\w+", "*args", text))


def accepts_calls(signature, released):
    """Whether every call that fitted the released signature fits this one."""
    new, old = (re.findall(r"[^, ]+", each) for each in (signature, released))
    new_order, old_order = (
        re.findall(r"\w+", each.partition("*")[0]) for each in (signature, released)
    )
    return (
        new_order[: len(old_order)] == old_order
        and all(each in new or f"{each}=" in new for each in old if each not in ("*", "/"))
        and all(each in old for each in new if each.isidentifier())
    )


@functools.cache
def list_members(cls):
    """Return a class's public names, with its fields and all that its methods set on `self`."""
    names = set(dir(cls))
    for base in cls.__mro__:
        names |= set(inspect.get_annotations(base))
        if base is cls or base.__module__.startswith("herdtag."):
            names |= {
                node.attr
                for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base))))
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
                if ast.unparse(node.value) == "self"
            }
    return {name for name in names if not name.startswith("_")}


def list_returned_classes(function):
    """Return herdtag's own classes among those that a function is annotated to return."""
    function = inspect.unwrap(getattr(function, "py_func", function))
    hints = [function.__annotations__.get("return")]
    classes = []
    while hints:
        hint = hints.pop(0)
        if isinstance(hint, typing.ForwardRef):
            hint = hint.__forward_arg__
        if isinstance(hint, str):
            namespace = typing_namespace(function.__module__)
            hints += [eval(name, namespace) for name in re.findall(r"[A-Za-z_][\w.]*", hint)]
        elif inspect.isclass(hint) and hint.__module__.startswith("herdtag."):
            classes.append(hint)
        elif typing.get_origin(hint) is not typing.Literal:
            hints += typing.get_args(hint)
    return classes


@functools.cache
def typing_namespace(module_name):
    """Return a module's names as a type checker sees them."""
    module = sys.modules[module_name]
    names = dict(vars(module))
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            exec(compile(ast.Module(node.body, []), module.__file__, "exec"), names)
    return names


def walk_commands():
    """Yield each command and group of both programs, with the words that call it."""

    def walk(words, command):
        yield words, command
        if hasattr(command, "list_commands"):
            context = typer.Context(command)
            for name in command.list_commands(context):
                yield from walk(f"{words} {name}", command.get_command(context, name))

    for program, module in PROGRAMS.items():
        yield from walk(program, typer.main.get_command(importlib.import_module(module).app))


def list_commands():
    """Return each command's flags, and its arguments by number."""
    commands = {}
    for words, command in walk_commands():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each not in arguments]
        commands[words] = [
            *(f"ARG{number}" for number, _ in enumerate(arguments, 1)),
            *(flag for each in options for flag in (*each.opts, *each.secondary_opts)),
        ]
    return commands


def describe_keys(*arguments):
    app = importlib.import_module(PROGRAMS["herdtag"]).app
    result = CliRunner().invoke(app, ["keys", "--json", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def list_presets():
    return {name: key["presets"] for name, key in describe_keys().items() if "presets" in key}


def list_routes(folder):
    """Return the routes of the API and the pages, each as `METHOD /path`."""
    from herdtag_server.app import create_app
    from herdtag_server.settings import Settings
    from herdtag_server.store.database import Database
    from nicegui import app as pages

    def walk(routes):
        for route in routes:
            if included := getattr(route, "original_router", None):
                yield from walk(included.routes)
            for method in getattr(route, "methods", None) or ():
                yield f"{method} {route.path}"

    app = create_app(Database(folder / "herd.db", Settings()))
    routes = {*walk(app.routes), *walk(pages.routes)}
    return sorted(routes, key=lambda route: route.split()[::-1])
