"""Every setting of one run, grouped as on the command line."""

import datetime
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import shapely

from herdtag.errors import InputError, Message, Option, Wording, warn
from herdtag.jit import Records
from herdtag.readers.columns import parse_columns
from herdtag.settings import Settings, setting
from herdtag.sim.accelerometer import AccelerometerModel
from herdtag.sim.gps import GpsModel
from herdtag.sim.herd_model import HerdModel
from herdtag.sim.land.farm import Farm, load_farm
from herdtag.sim.land.settings import FORAGE_KEYS, Grazing, Land, refuse_unused
from herdtag.sim.response import Response
from herdtag.sim.site import Site
from herdtag.sim.weather import DEFAULT_SITE, Weather, load_weather, no_weather
from herdtag.tag.config import Config
from herdtag.tag.energy import PowerModel
from herdtag.tag.fence import MAX_COORDINATE_M, Fence
from herdtag.tag.radio import RadioModel

if TYPE_CHECKING:
    from herdtag.readers.boundaries import Boundary
    from herdtag.readers.boundaries.farms import FarmMap

MAX_DAYS = 3650
DEFAULT_START = datetime.date(2027, 4, 1)


@dataclass(frozen=True, kw_only=True)
class Paddock(Settings):
    """Where the fence comes from."""

    group: ClassVar[str] = "fence"

    file: str | None = setting(None, "Boundary file (default: a notched 400 m square)")
    name: str | None = setting(None, "Which paddock of the boundary file, by name")
    index: int | None = setting(
        None, "Which paddock of the boundary file, by row from 0", 0, 10_000_000
    )
    crs: str | None = setting(None, "The boundary file's coordinate system, if it states none")
    columns: str | None = setting(
        None, "Unusual headers in a table of fence corners, as ROLE=NAME;ROLE=NAME"
    )

    def load(self) -> Fence:
        """Read the fence."""
        if self.file is not None:
            return fence_of(self.read_boundary(), _as_key)
        if self != Paddock():
            raise InputError("The other fence keys describe a boundary file. Set fence.file too.")
        return Fence.default()

    def read_boundary(self) -> "Boundary":
        """Read the paddock as its file gives it."""
        from herdtag.readers.boundaries import read_boundary

        path, columns = Path(self.file or "").expanduser(), self._headers()
        try:
            return read_boundary(path, self.name, self.index, crs=self.crs, columns=columns)
        except InputError as error:
            raise InputError(error.message.reworded(_as_key)) from error.__cause__

    def read_farm(self, names: Sequence[str], origin: tuple[float, float] | None) -> "FarmMap":
        """Read all the file's paddocks, and pick out those with these names."""
        from herdtag.readers.boundaries.farms import read_farm

        path = Path(self.file or "").expanduser()
        return read_farm(path, names, origin, crs=self.crs, columns=self._headers())

    def _headers(self) -> Mapping[str, str]:
        return parse_columns(self.columns.split(";") if self.columns else ())


def _as_key(option: Option) -> str:
    """Word a reader's option as the key that sets it."""
    value = "" if option.value is None else option.value
    if isinstance(value, Mapping):
        value = ";".join(f"{role}={header}" for role, header in value.items())
    return f"{Paddock.full_name(option.name)}={shlex.quote(str(value)) if value != '' else ''}"


def load_fence(
    path: str | Path,
    name: str | None = None,
    index: int | None = None,
    *,
    crs: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Fence:
    """Read a paddock from a boundary file. Warns of anything that it leaves out.

    Parameters
    ----------
    path
        The boundary file.
    name, index
        Which paddock, by name or by row from 0, if the file holds several.
    crs
        The coordinate system, if the file states none.
    columns
        For a table of corners, the header of each role that is not recognised.

    Returns
    -------
    Fence
        The paddock, in local metres.
    """
    from herdtag.readers.boundaries import read_boundary

    return fence_of(read_boundary(path, name, index, crs=crs, columns=columns))


def fence_of(boundary: "Boundary", wording: Wording = lambda option: option) -> Fence:
    """Return the fence that a tag would hold for a paddock, and warn of how it differs."""
    for notice in boundary.notices:
        warn(Message(f"{boundary.name}: ", notice).reworded(wording))
    polygon_m = boundary.polygon_m
    if max(map(abs, polygon_m.bounds)) > MAX_COORDINATE_M:  # a table of UTM metres, say
        x_m, y_m = shapely.get_coordinates(polygon_m.envelope.centroid)[0].round()
        polygon_m = shapely.transform(polygon_m, lambda corners_m: corners_m - (x_m, y_m))
        warn(f"{boundary.name}: Positions are measured from the file's x={x_m:.0f}, y={y_m:.0f}.")
    fence = Fence.from_polygon(polygon_m, name=boundary.name)
    fence.origin = boundary.origin
    return fence


@dataclass(frozen=True, kw_only=True)
class Scenario(Settings):
    """One run of the fence task. Its parameters are the keys and groups of `herdtag keys`."""

    cows: int = setting(20, "Size of the herd", 1, 100_000)
    days: float = setting(1.0, "Length of the run", 0.001, MAX_DAYS)
    pull: float = setting(
        0.15, "Strength of the herd's attraction to a point outside the fence", 0, 1
    )
    seed: int = setting(1, "Random seed of the cows, their sensors and the weather", 0, 2**32 - 1)
    start: str | None = setting(
        None,
        "Date at whose midnight the run begins, as YYYY-MM-DD (default: the first in grazing.file, "
        f"or else {DEFAULT_START})",
    )
    site: Site = Site()
    fence: Paddock = Paddock()
    land: Land = Land()
    grazing: Grazing = Grazing()
    controller: Config = Config()
    gps: GpsModel = GpsModel()
    accelerometer: AccelerometerModel = AccelerometerModel()
    response: Response = Response()
    herd: HerdModel = HerdModel()
    power: PowerModel = PowerModel()
    radio: RadioModel = RadioModel()

    def __post_init__(self) -> None:
        if isinstance(self.start, datetime.date):
            object.__setattr__(self, "start", f"{self.start:%Y-%m-%d}")
        super().__post_init__()
        try:
            object.__setattr__(self, "start", self.start and str(self.start_date))
        except ValueError:
            raise InputError(
                f"start={self.start} is not a date. Write it as YYYY-MM-DD, as in 2027-04-01."
            ) from None
        if not self.has_grass:
            needs = "grass. Give land.forage_kg_per_ha, or a grazing plan"
            refuse_unused(self.land, FORAGE_KEYS, needs)

    @property
    def start_date(self) -> datetime.date:
        """The run's first day, unless `grazing.file` is left to say."""
        return datetime.date.fromisoformat(self.start) if self.start else DEFAULT_START

    @property
    def has_grass(self) -> bool:
        """Whether grass is simulated, and so draws the cows in place of `pull`."""
        land = self.land
        return self.grazing.is_given or (land.forage_kg_per_ha, land.forage_file) != (None, None)

    @property
    def has_farm(self) -> bool:
        """Whether there is a grazing plan, or any wire, exclusion, water or grass."""
        return self.grazing.is_given or self.land != Scenario.land

    def load_farm(self, fence: Fence | None = None, *, whole_plan: bool = False) -> Farm | None:
        """Read and check the land and the grazing plan.

        Parameters
        ----------
        fence
            The paddock, in place of the scenario's own.
        whole_plan
            Whether to keep the rows of `grazing.file` that come after the run's end.

        Returns
        -------
        Farm or None
            None if no `land` key is set and there is no plan.
        """
        return load_farm(self, fence, whole_plan) if self.has_farm else None

    def starting_with(self, farm: Farm | None) -> Self:
        """Return the same scenario, with the start that its grazing plan gives it.

        Parameters
        ----------
        farm
            What `load_farm` returned.

        Returns
        -------
        Scenario
            A copy, or this one if the start is the same.
        """
        if farm is None or farm.start == self.start_date:
            return self
        return replace(self, start=str(farm.start))

    @property
    def lacks_site(self) -> bool:
        """Whether there is a panel, and no site to say what sun it gets."""
        return self.power.panel_cm2 > 0 and not self.site.is_given

    @property
    def weather_site(self) -> Site | None:
        """The site whose weather the tags meet. With no site and no panel, none is needed."""
        if self.lacks_site:
            return DEFAULT_SITE
        return self.site if self.site.is_given else None

    def load_weather(self) -> Weather | None:
        """Read the site's weather, if any, and check that it covers the run.

        Returns
        -------
        Weather or None
            None if there is neither a site nor a panel.
        """
        if self.weather_site is None:
            return None
        weather = load_weather(self.weather_site)
        weather.index_of(self.start_date, self.days)
        return weather

    def draw_days(self, weather: Weather | None = None, seed: int | None = None) -> Records:
        """Return a seed's weather on each day from the start, reading `weather` if need be.

        Parameters
        ----------
        weather
            What `load_weather` returned, to save reading it again.
        seed
            The seed, in place of the scenario's own.

        Returns
        -------
        numpy.ndarray
            A record for each day of whole years, with hourly irradiance and temperature. With no
            site and no panel, one dark day.
        """
        if (weather := weather or self.load_weather()) is None:
            return no_weather()
        first = weather.index_of(self.start_date, self.days)
        days = weather.draw(first, self.site.resample_days, self.seed if seed is None else seed)
        if not self.site.is_given:
            days["daylight_h"] = -1  # a panel must not change the cows
        return days

    def with_seed(self, seed: int) -> Self:
        """Return the same scenario with this seed, and so with other cows.

        Parameters
        ----------
        seed
            The new random seed.

        Returns
        -------
        Scenario
            A copy that differs only in its seed.
        """
        return replace(self, seed=seed)
