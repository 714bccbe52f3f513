"""Read the files that scenarios name, once for all their runs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from herdtag.files import read_text
from herdtag.jit import code_digest
from herdtag.settings import Settings
from herdtag.sim.batch import Batch
from herdtag.sim.chances import Chances
from herdtag.sim.herd import Herd
from herdtag.sim.land.farm import Farm
from herdtag.sim.land.settings import FILE_KEYS
from herdtag.sim.land.stages import margin_m
from herdtag.sim.movement import new_pasture
from herdtag.sim.response import Response
from herdtag.sim.scenario import Paddock, Scenario
from herdtag.sim.weather import Weather
from herdtag.tag.controllers import load_controller
from herdtag.tag.fence import Fence


class Setup(NamedTuple):
    """A scenario with all its files read, so that a run touches none."""

    scenario: Scenario
    fence: Fence
    weather: Weather | None = None
    farm: Farm | None = None

    def new_herd(self, scenario: Scenario, record: Collection[str] = ()) -> Herd:
        """Return a herd for a scenario that names the same files, such as another seed's."""
        return Herd(scenario, fence=self.fence, weather=self.weather, farm=self.farm, record=record)

    def new_batch(self, seeds: Sequence[int], responses: Sequence[Response]) -> Batch:
        """Return a run for each seed, with that seed's response."""
        usual = Chances(self.scenario.response)
        chances = [usual if each is usual.response else Chances(each) for each in responses]
        return Batch(*self, load_controller(self.scenario.controller), seeds, chances)

    def identity(self) -> str:
        """Return text that knows each file by its contents, since it may be moved or edited."""
        scenario = self.scenario
        unnamed = {
            "site": _unnamed(scenario.site, "weather"),
            "land": _unnamed(scenario.land, *FILE_KEYS),
            "grazing": _unnamed(scenario.grazing, "file"),
        }
        if source := scenario.controller.source:
            unnamed["controller"] = replace(scenario.controller, source=code_digest(source))
        settings = repr(replace(scenario, fence=Paddock(), **unnamed))
        files = (self.fence, self.weather, self.farm)
        return settings + "".join(each.digest for each in files if each)


def _unnamed(group: Settings, *file_keys: str) -> Any:
    return replace(group, **{key: getattr(group, key) and "file" for key in file_keys})


class SetupLoader:
    """Reads the files that scenarios name, and each paddock and farm only once."""

    def __init__(self) -> None:
        self._fences: dict[Paddock, Fence] = {}
        self._farms: dict[object, Farm | None] = {}

    def load(self, scenario: Scenario) -> Setup:
        """Read a scenario's land and weather, and compile its controller if a user wrote it."""
        if scenario.fence not in self._fences and scenario.grazing.file is None:
            self._fences[scenario.fence] = loaded = scenario.fence.load()
            new_pasture(loaded)  # refuses a paddock with no room for a cow
        farm = self._load_farm(scenario) if scenario.has_farm else None
        scenario = scenario.starting_with(farm)
        if (config := scenario.controller).is_own:
            if config.source is None:  # in the settings, resuming and other machines see it
                config = replace(config, source=read_text(config.kind))
            load_controller(config)  # refuses one that does not compile
            scenario = replace(scenario, controller=config)
        fence = farm.fence if farm else self._fences[scenario.fence]
        return Setup(scenario, fence, scenario.load_weather(), farm)

    def _load_farm(self, scenario: Scenario) -> Farm | None:
        files = (scenario.fence, *(getattr(scenario.land, key) for key in FILE_KEYS))
        tag = (margin_m(scenario), scenario.land.water and scenario.controller.warning_m)
        key = (*files, *tag, scenario.grazing, scenario.start, scenario.days)
        if key not in self._farms:
            fence = None if scenario.grazing.file else self._fences[scenario.fence]
            self._farms[key] = scenario.load_farm(fence)
        return self._farms[key]
