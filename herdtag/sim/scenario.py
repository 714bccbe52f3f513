"""Every setting of one run, grouped as on the command line."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from herdtag.errors import InputError, warn
from herdtag.settings import Settings, setting
from herdtag.sim.gps import GpsModel
from herdtag.sim.movement import HerdModel
from herdtag.sim.response import Response
from herdtag.tag.config import Config
from herdtag.tag.energy import PowerModel
from herdtag.tag.fence import Fence
from herdtag.tag.radio import RadioModel

MAX_DAYS = 3650


@dataclass(frozen=True, kw_only=True)
class Paddock(Settings):
    """Where the fence comes from."""

    group: ClassVar[str] = "fence"

    file: str | None = setting(None, "Boundary file (default: a notched 400 m square)")
    name: str | None = setting(None, "Which paddock in it, by name")
    index: int | None = setting(None, "Which paddock in it, by row from 0", 0, 10_000_000)
    crs: str | None = setting(None, "Its coordinate system, if it states none")

    def load(self) -> Fence:
        """Read the fence."""
        if self.file is not None:
            return load_fence(self.file, self.name, self.index, crs=self.crs)
        if self != Paddock():
            raise InputError("fence.name, fence.index and fence.crs need a file. Set fence.file.")
        return Fence.default()


def load_fence(
    path: str | Path, name: str | None = None, index: int | None = None, *, crs: str | None = None
) -> Fence:
    """Read a paddock from a boundary file. Warns of anything that it leaves out."""
    from herdtag.readers.boundaries import read_boundary

    boundary = read_boundary(path, name, index, crs=crs)
    for notice in boundary.notices:
        warn(notice)
    return Fence.from_polygon(boundary.polygon_m, name=boundary.name)


@dataclass(frozen=True, kw_only=True)
class Scenario(Settings):
    """One run of the fence task."""

    cows: int = setting(20, "Size of the herd", 1, 100_000)
    days: float = setting(1.0, "Length of the run", 0.001, MAX_DAYS)
    pull: float = setting(0.15, "Strength of the attraction outside the fence", 0, 1)
    seed: int = setting(1, "Same seed, same cows", 0, 2**32 - 1)
    fence: Paddock = Paddock()
    controller: Config = Config()
    gps: GpsModel = GpsModel()
    response: Response = Response()
    herd: HerdModel = HerdModel()
    power: PowerModel = PowerModel()
    radio: RadioModel = RadioModel()
