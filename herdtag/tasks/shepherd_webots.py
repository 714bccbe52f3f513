"""What a Webots project's dog does with its drives: report them, note them, or judge its LiDAR."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from herdtag.files import output_folder, unused_path, write_atomically, write_csv
from herdtag.plots.style import to_png
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.field import STEP_S
from herdtag.shepherd.learning.demonstrations import Demonstrations, Notes
from herdtag.shepherd.physics.minds import Minds
from herdtag.shepherd.plots.lidar import plot_lidar_errors
from herdtag.shepherd.review.perception import judge
from herdtag.shepherd.review.recording import Recording, Tape
from herdtag.shepherd.webots.controllers import Body, running, stop
from herdtag.shepherd.webots.project import COLLECT, LIDAR, RESULTS, Project
from herdtag.words import counted


def run_dog(supervisor: Any, folder: Path) -> None:
    """Play a project's drives, write its results, and stop Webots."""
    with running(supervisor, folder) as project:
        drives, results = _Drives(supervisor, project), output_folder(folder / RESULTS)
        paths = []
        if project.mode == COLLECT:
            noted = Demonstrations.joined(list(drives.noted()))
            paths.append(noted.save(unused_path(results / "demonstrations.npz")))
        elif project.mode == LIDAR:
            paths += _write_diagnostic(project, drives.recorded(), results)
        else:
            drives.play()
        paths.append(write_csv(unused_path(results / "drives.csv"), pd.DataFrame(drives.ends)))
        print(*(f"Wrote {path}" for path in paths), sep="\n", flush=True)
        stop(supervisor, project.mode)


class _Drives:
    """Plays each in turn, and keeps how it ended."""

    def __init__(self, supervisor: Any, project: Project) -> None:
        drive, teacher = project.drive, project.teacher if project.mode == COLLECT else None
        self._project, self._body = project, Body(supervisor, drive)
        self._dog = Dog(drive.policy, drive.lidar, drive.flock.radius_m, teacher)
        self.ends: list[dict[str, float]] = []

    def play(self) -> None:
        for _, scans in self._each():
            list(scans)

    def noted(self) -> Iterator[Demonstrations]:
        project = self._project
        made = {"teacher": project.teacher, "driver": Path(project.drive.policy).name}
        for minds, scans in self._each():
            notes = Notes(project.frames, project.every_steps)
            for _ in scans:
                if not minds.is_over:
                    notes.add(self._dog)
            yield notes.finish(**made, simulator="webots")

    def recorded(self) -> Iterator[Recording]:
        for minds, scans in self._each():
            tape = Tape(minds.drive, minds.worlds, self._dog)
            for _ in scans:
                tape.add()
            yield tape.finish()

    def _each(self) -> Iterator[tuple[Minds, Iterator[None]]]:
        for drive in self._project.each_drive():
            self._dog.reset()
            yield (minds := Minds(drive)), self._body.each_scan(minds, self._dog)
            penned, time_s = minds.penned, round(int(minds.worlds["steps"][0]) * STEP_S, 6)
            end = {"success": int(penned == drive.sheep), "penned": penned, "time_s": time_s}
            self.ends.append({"seed": drive.seed, "sheep": drive.sheep, **end})
            told = f"Seed {drive.seed}: {penned} of {drive.sheep} simulated sheep penned"
            print(f"{told} in {time_s:g} s.", flush=True)


def _write_diagnostic(project: Project, drives: Iterator[Recording], folder: Path) -> list[Path]:
    perception, noise_m = judge(drives), project.drive.lidar.noise_m
    caption = f"Simulated in Webots (experimental): {counted(project.drives, 'drive')}."
    png = to_png(plot_lidar_errors({noise_m: perception}, caption=caption))
    row = {"noise_m": noise_m, **perception.figures()}
    table = write_csv(unused_path(folder / "lidar.csv"), pd.DataFrame([row]))
    return [table, write_atomically(unused_path(table.with_suffix(".png")), png)]
