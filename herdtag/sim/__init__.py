"""The world round a tag: cows, GPS error, responses to the cue, and the engine that runs them."""

from herdtag.sim.accelerometer import AccelerometerModel
from herdtag.sim.gps import GpsModel
from herdtag.sim.herd import Herd, advance
from herdtag.sim.herd_model import HerdModel
from herdtag.sim.land.settings import Grazing, Land
from herdtag.sim.response import Response
from herdtag.sim.result import SimResult
from herdtag.sim.running import run
from herdtag.sim.scenario import Scenario, load_fence
from herdtag.sim.site import Site
from herdtag.sim.vitals import Vitals
from herdtag.tag.config import Config
from herdtag.tag.energy import PowerModel, Usage
from herdtag.tag.fence import Fence
from herdtag.tag.fence_controller import FenceController
from herdtag.tag.radio import RadioModel

__all__ = [
    "AccelerometerModel",
    "Config",
    "Fence",
    "FenceController",
    "GpsModel",
    "Grazing",
    "Herd",
    "HerdModel",
    "Land",
    "PowerModel",
    "RadioModel",
    "Response",
    "Scenario",
    "SimResult",
    "Site",
    "Usage",
    "Vitals",
    "advance",
    "load_fence",
    "run",
]
