"""Run a project's drives with its dog, and write what its mode asks for."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from herdtag.console import print_notice
from herdtag.files import unused_path, write_atomically, write_csv
from herdtag.plots.style import to_png
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.field import STEP_S
from herdtag.shepherd.learning.demonstrations import Demonstrations, Notes
from herdtag.shepherd.physics.minds import Minds
from herdtag.shepherd.plots.lidar import plot_lidar_errors
from herdtag.shepherd.review.perception import measure_perception
from herdtag.shepherd.review.recording import DriveRecorder, Recording
from herdtag.shepherd.webots.controllers import DogDevices
from herdtag.shepherd.webots.project import COLLECT, LIDAR, Project
from herdtag.words import counted


def run_drives(supervisor: Any, project: Project, folder: Path) -> list[Path]:
    """Run every drive, and return the files written to `folder`."""
    drives, paths = _Drives(supervisor, project), []
    if project.has_noise_in_world and (lidar := project.drive.lidar).noise_m:
        print_notice(
            f"This project is of format 1, so Webots may give its LiDAR only "
            f"{lidar.noise_m / lidar.range_m:.2g} m of noise, not {lidar.noise_m:g} m. "
            "Write it again in a new folder."
        )
    if project.mode == COLLECT:
        demos = Demonstrations.joined(list(drives.demonstrate()))
        paths.append(demos.save(unused_path(folder / "demonstrations.npz")))
    elif project.mode == LIDAR:
        paths += _write_diagnostic(project, drives.record(), folder)
    else:
        drives.run()
    return [*paths, write_csv(unused_path(folder / "drives.csv"), pd.DataFrame(drives.outcomes))]


class _Drives:
    """Runs each drive in turn, and keeps its outcome."""

    def __init__(self, supervisor: Any, project: Project) -> None:
        drive, teacher = project.drive, project.teacher if project.mode == COLLECT else None
        self._project, self._body = project, DogDevices(supervisor, drive)
        self._dog = Dog(drive.policy, drive.lidar, drive.flock.radius_m, teacher, drive.robot)
        self.outcomes: list[dict[str, float]] = []

    def run(self) -> None:
        for _, scans in self._iter_drives():
            list(scans)

    def demonstrate(self) -> Iterator[Demonstrations]:
        project = self._project
        made = {"teacher": project.teacher, "driver": Path(project.drive.policy).name}
        for minds, scans in self._iter_drives():
            notes = Notes(project.frames, project.every_steps)
            for _ in scans:
                if not minds.is_over:
                    notes.add(self._dog)
            yield notes.finish(**made, simulator="webots")

    def record(self) -> Iterator[Recording]:
        for minds, scans in self._iter_drives():
            recorder = DriveRecorder(minds.drive, minds.worlds, self._dog)
            for _ in scans:
                recorder.add()
            yield recorder.finish()

    def _iter_drives(self) -> Iterator[tuple[Minds, Iterator[None]]]:
        for drive in self._project.list_drives():
            self._dog.reset()
            minds = Minds(drive)
            yield minds, self._body.iter_scans(minds, self._dog, self._project.has_noise_in_world)
            penned, time_s = minds.penned, round(int(minds.worlds["steps"][0]) * STEP_S, 6)
            end = {"success": int(penned == drive.sheep), "penned": penned, "time_s": time_s}
            self.outcomes.append({"seed": drive.seed, "sheep": drive.sheep, **end})
            summary = f"Seed {drive.seed}: {penned} of {drive.sheep} simulated sheep penned"
            print(f"{summary} in {time_s:g} s.", flush=True)


def _write_diagnostic(project: Project, drives: Iterator[Recording], folder: Path) -> list[Path]:
    perception, noise_m = measure_perception(drives), project.drive.lidar.noise_m
    caption = f"Simulated in Webots (experimental): {counted(project.drives, 'drive')}."
    png = to_png(plot_lidar_errors({noise_m: perception}, caption=caption))
    row = {"noise_m": noise_m, **perception.figures()}
    table = write_csv(unused_path(folder / "lidar.csv"), pd.DataFrame([row]))
    return [table, write_atomically(unused_path(table.with_suffix(".png")), png)]
