"""From a user's presets and boundaries to what goes on a tag."""

from collections.abc import Sequence
from pathlib import Path

import shapely

from herdtag.errors import InputError, warn
from herdtag.readers.boundaries import Boundary
from herdtag.study.overrides import split_override
from herdtag.tag.config import Config
from herdtag.tag.wire import FittedFence, fit_to_tag
from herdtag.tag.wire.fence_message import MAX_CORNERS
from herdtag.tag.wire.simplify import MAX_ERROR_M
from herdtag.tasks.fence import plan_one_herd


def controller_from(words: Sequence[str], config_dir: str | Path | None = None) -> Config:
    """Return the settings for a YAML file or a preset's name, and `controller.*` overrides."""
    is_override = [
        ("=" in word or word.startswith("~")) and not Path(word).is_file() for word in words
    ]
    overrides = [
        word if override else f"controller={word}"
        for word, override in zip(words, is_override, strict=True)
    ]
    for key, _ in map(split_override, overrides):
        if key in Config.keys():  # noqa: SIM118 (it is no mapping)
            raise InputError(f"{key} needs its group. Write {Config.group}.{key}.")
        if key.partition(".")[0] != Config.group:
            raise InputError(f"{key} does not go on a tag. Only controller.* keys do.")
    config: Config = plan_one_herd(overrides, config_dir, defaults=()).setups[0].scenario.controller
    return config


def fence_for_tag(
    boundary: Boundary,
    fence_id: int = 1,
    *,
    max_corners: int = MAX_CORNERS,
    max_error_m: float = MAX_ERROR_M,
) -> FittedFence:
    """Fit a paddock that `read_boundary` gave, and warn of what the reader left out."""
    if boundary.origin is None:
        raise InputError(
            f"{boundary.name} is in local metres, and a tag needs a place on Earth. Give a file in "
            "degrees, or its --crs."
        )
    for notice in boundary.notices:
        warn(f"{boundary.name}: {notice}")
    paddock_m: shapely.Polygon = boundary.polygon_m
    try:
        return fit_to_tag(
            paddock_m, boundary.origin, fence_id, max_corners=max_corners, max_error_m=max_error_m
        )
    except InputError as error:
        raise InputError(f"{boundary.name}: {error}") from error
