"""The entry point of the dog's controller in a Webots project.

Every written project has a script that imports `run_dog` from this module, so its name and place
are part of the project format. The work is done in `herdtag.shepherd.webots`.
"""

from pathlib import Path
from typing import Any

from herdtag.files import output_folder
from herdtag.shepherd.webots.controllers import open_project, stop
from herdtag.shepherd.webots.project import RESULTS
from herdtag.shepherd.webots.results import run_drives


def run_dog(supervisor: Any, folder: Path) -> None:
    """Run a project's drives, write its results, and stop Webots.

    Parameters
    ----------
    supervisor
        Webots's `controller.Supervisor`.
    folder
        The project's top folder.
    """
    with open_project(supervisor, folder) as project:
        paths = run_drives(supervisor, project, output_folder(folder / RESULTS))
        print(*(f"Wrote {path}" for path in paths), sep="\n", flush=True)
        stop(supervisor, project.mode)
