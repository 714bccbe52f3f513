"""The records from which each run's world and cows are copied."""

import functools

from herdtag.jit import Record, new_record
from herdtag.sim import engine, recovery, schedule, social_herd
from herdtag.sim.accelerometer import AccelerometerModel, new_classifier
from herdtag.sim.battery import new_power_params
from herdtag.sim.clock import NEVER_MS
from herdtag.sim.ephemeris import new_ephemeris_params
from herdtag.sim.gps import GpsModel, new_gps_params
from herdtag.sim.herd_model import HerdModel
from herdtag.sim.link import new_link_params
from herdtag.sim.movement import new_gait, new_pasture
from herdtag.sim.uplinks import new_queue_params
from herdtag.tag.config import Config
from herdtag.tag.energy import PowerModel
from herdtag.tag.fence import Fence
from herdtag.tag.guard import init_tag
from herdtag.tag.radio import RadioModel


@functools.lru_cache(maxsize=8)  # a sweep asks again for every seed
def new_world(
    herd: HerdModel,
    pull: float,
    gps: GpsModel,
    accelerometer: AccelerometerModel,
    config: Config,
    power: PowerModel,
    radio: RadioModel,
    fence: Fence,
    cows: int,
) -> Record:
    """Return the settings that all of a herd's cows share. Copy it before changing it."""
    return_after_ms = min(1000 * herd.return_after_s, NEVER_MS)
    return new_record(
        engine.WORLD,
        gait=new_gait(herd, pull, fence),
        pasture=new_pasture(fence),
        gps=new_gps_params(gps),
        classifier=new_classifier(accelerometer),
        social=social_herd.new_social_state(herd, cows),
        power=new_power_params(power, radio.uplink_s, config.uses_accelerometer),
        link=new_link_params(radio),
        queue=new_queue_params(config, radio),
        ephemeris=new_ephemeris_params(power),
        uses_accelerometer=config.uses_accelerometer,
        herd_size=cows,
        step_end_ms=schedule.STEP_MS,
        return_after_ms=round(return_after_ms),
    )


@functools.lru_cache(maxsize=8)
def new_cow(config: Config, bursts_heard: int) -> Record:
    """Return a cow that is yet to be seeded and placed. Copy it before changing it."""
    cow = new_record(engine.COW, tag=init_tag(config), bursts_heard=bursts_heard)
    cow["memory"] = (bursts_heard, recovery.HEARD_BEFORE_MS)
    cow["sensor"]["powered"] = config.uses_accelerometer
    return cow
