"""A Webots project: its settings, its files, and how Webots is started on it."""

import contextlib
import dataclasses
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from herdtag.errors import InputError, check_format_version, did_you_mean
from herdtag.files import write_atomically
from herdtag.readers.files import naming, read_bytes
from herdtag.settings import Settings, setting
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.learning.policy import MAX_EVERY_STEPS, MAX_FRAMES, SHIPPED, load_policy
from herdtag.shepherd.learning.settings import LearningSettings
from herdtag.shepherd.settings import Drive
from herdtag.shepherd.webots import nodes

MODES = DRIVE, COLLECT, LIDAR = ("drive", "collect", "lidar")
WORLD, RESULTS = "worlds/field.wbt", "results"

_SETTINGS, _POLICY, _DOG_PROTO = "herdtag.json", "policy.npz", "protos/Dog.proto"
_FORMAT, _FORMAT_VERSION = "herdtag webots project", 2
_LIMIT_BYTES = 100_000
# Projects already written import these, so neither function may move.
_ENTRY_POINTS = {
    "dog": ("herdtag.tasks.shepherd_webots", "run_dog"),
    "flock": ("herdtag.shepherd.webots.controllers", "run_flock"),
}
_CONTROLLER = '''\
"""Written by herdtag. The settings are in {settings}, at the top of the project."""

from pathlib import Path

from controller import Supervisor

from {module} import {function}

{function}(Supervisor(), Path(__file__).resolve().parents[2])
'''

_FOLDERS_IN_HOME = (".", "Contents/MacOS", "msys64/mingw64/bin")  # Linux, macOS, Windows
_MACOS_HOME = "/Applications/Webots.app"
_STANDARD_ERROR = 2


@dataclasses.dataclass(frozen=True, kw_only=True)
class Project(Settings):
    """What the controllers do."""

    format_version: int = setting(_FORMAT_VERSION, "Format of the files", 1, _FORMAT_VERSION)
    mode: str = setting(DRIVE, "What the dog's controller does: drive, collect or lidar")
    drives: int = setting(1, "Number of drives, each with the next seed", 1, 1000)
    teacher: str = setting(LearningSettings.teacher, "The analytic dog whose advice is collected")
    frames: int = setting(
        LearningSettings.frames, "Observations stacked as one input", 1, MAX_FRAMES
    )
    every_steps: int = setting(
        LearningSettings.every_steps, "Steps of 0.1 s between recorded frames", 1, MAX_EVERY_STEPS
    )
    drive: Drive = Drive()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode not in MODES:
            raise InputError(f"There is no mode {self.mode!r}. {did_you_mean(self.mode, MODES)}")
        if self.teacher not in POLICIES:
            hint = did_you_mean(self.teacher, POLICIES)
            raise InputError(f"The teacher {self.teacher!r} is not an analytic dog. {hint}")
        if self.mode == LIDAR and self.drive.lidar.true_positions:
            raise InputError("With lidar.true_positions there is no scan to measure. Drop it.")
        lidar = self.drive.lidar.in_physics()
        object.__setattr__(self, "drive", dataclasses.replace(self.drive, lidar=lidar))
        self.list_drives()  # checks the last seed

    @property
    def has_noise_in_world(self) -> bool:
        """Whether Webots adds the LiDAR's noise. A controller cannot change that inside a PROTO."""
        return self.format_version == 1

    def list_drives(self) -> list[Drive]:
        """Return the drives, in order."""
        return [self.drive.with_seed(self.drive.seed + number) for number in range(self.drives)]


def write_project(project: Project, folder: Path) -> Path:
    """Write all of a project or none of it, and return its world. No file is ever replaced."""
    files = {folder / name: content for name, content in _render_files(project).items()}
    if _is_written_in_version_1(project, folder):  # which differs only in these files
        del files[folder / _SETTINGS], files[folder / _DOG_PROTO]
    for path, content in files.items():
        _check_free(path, content)
    with contextlib.ExitStack() as undo:
        try:
            for path, content in files.items():
                for parent in (each for each in path.parents[::-1] if not each.is_dir()):
                    parent.mkdir()
                    undo.callback(parent.rmdir)
                if not path.exists():
                    undo.callback(write_atomically(path, content).unlink)
        except (FileExistsError, PermissionError) as error:
            cause = f"Cannot make {error.filename} ({error.strerror})"
            raise InputError(f"{cause}. Choose another folder.") from error
        undo.pop_all()
    return folder / WORLD


def read_project(folder: Path) -> Project:
    """Read a project's settings. A policy's file is found from the folder, wherever that now is."""
    with naming(path := folder / _SETTINGS):
        try:
            values = json.loads(read_bytes(path, _LIMIT_BYTES))
        except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"this is not JSON ({error}). Write the project again.") from error
        if not isinstance(values, dict) or values.pop("format", None) != _FORMAT:
            raise InputError("these are not a project's settings. Write the project again.")
        check_format_version("it", values.get("format_version"), _FORMAT_VERSION)
        project = Project.from_mapping(values)
    if _is_file(policy := project.drive.policy):
        project = _with_policy(project, str(folder / policy))
    return project


def find_webots() -> str | None:
    """Return the program, from `WEBOTS_HOME` or else the path, if it is installed."""
    home = Path(os.environ.get("WEBOTS_HOME") or _MACOS_HOME)
    folders = os.pathsep.join(str(home / folder) for folder in _FOLDERS_IN_HOME)
    return shutil.which("webots", path=folders) or shutil.which("webots")


def run_webots(program: str, world: Path, mode: str) -> int:
    """Run it until it closes, with all that it prints on standard error. Return its status."""
    pace = ["--mode=realtime"] if mode == DRIVE else ["--mode=fast", "--batch"]
    command = [program, "--stdout", "--stderr", *pace, str(world.resolve())]
    return subprocess.run(command, stdout=_STANDARD_ERROR, check=False).returncode


def _render_files(project: Project) -> Mapping[str, bytes]:
    drive, copied = project.drive, {}
    if _is_file(drive.policy):  # a copy, so that the project holds no path and can be moved
        load_policy(drive.policy)
        copied[_POLICY] = Path(drive.policy).expanduser().read_bytes()
        project = _with_policy(project, _POLICY)
    values = {"format": _FORMAT, **dataclasses.asdict(project), "format_version": _FORMAT_VERSION}
    del values["drive"]["simulator"]
    texts = {
        _SETTINGS: json.dumps(values, indent=2) + "\n",
        WORLD: nodes.world(drive),
        _DOG_PROTO: nodes.dog_proto(drive.lidar),
        "protos/Sheep.proto": nodes.sheep_proto(drive.flock.radius_m),
    }
    for name, (module, function) in _ENTRY_POINTS.items():
        script = _CONTROLLER.format(settings=_SETTINGS, module=module, function=function)
        texts[f"controllers/{name}/{name}.py"] = script
        texts[f"controllers/{name}/runtime.ini"] = _runtime_ini()
    return {name: os.fsencode(text) for name, text in texts.items()} | copied


def _runtime_ini() -> str:
    """Point Webots at the Python that has herdtag. In quotes, a semicolon starts no comment."""
    if not sys.executable.isprintable():
        raise InputError(f"Webots cannot be given the path {sys.executable!r}. Move that Python.")
    return f'[python]\nCOMMAND = "{sys.executable}"\n'


def _is_written_in_version_1(project: Project, folder: Path) -> bool:
    try:
        found = read_project(folder)
    except InputError:
        return False
    if _is_file(project.drive.policy):
        project = _with_policy(project, str(folder / _POLICY))
    is_same = found == dataclasses.replace(project, format_version=1)
    return is_same and (folder / _DOG_PROTO).is_file()


def _check_free(path: Path, content: bytes) -> None:
    if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
        raise InputError(
            f"{path} exists, and is not what would be written. Choose another folder, or move it."
        )


def _is_file(policy: str) -> bool:
    return policy not in (*POLICIES, *SHIPPED)


def _with_policy(project: Project, policy: str) -> Project:
    return dataclasses.replace(project, drive=dataclasses.replace(project.drive, policy=policy))
