"""The project that `tests/formats` holds, in each version of the format."""

import shutil
from pathlib import Path

from herdtag.shepherd.settings import Drive, FlockModel
from herdtag.shepherd.webots.project import Project, write_project

FORMATS = Path(__file__).parents[2] / "formats"
SAMPLE = Project(
    drive=Drive(sheep=3, policy="strombom", seed=7, flock=FlockModel(flee_m=9)),
    mode="collect",
    drives=2,
)


def write_version_1(folder):
    """Write the sample as 0.1.0 did, and return its world. Only two files have changed since."""
    world = write_project(SAMPLE, folder)
    shutil.copy(FORMATS / "webots-project-v1.json", folder / "herdtag.json")
    shutil.copy(FORMATS / "webots-dog-v1.proto", folder / "protos/Dog.proto")
    return world
