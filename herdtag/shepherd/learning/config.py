"""Compose the settings of `herdtag shepherd collect` and `train` from Hydra's groups."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path

from herdtag.errors import InputError
from herdtag.settings import Settings
from herdtag.shepherd.game.evolving.settings import Evolution
from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.policy import LearntPolicy
from herdtag.shepherd.learning.settings import LearningSettings
from herdtag.shepherd.task import ShepherdTask
from herdtag.study.request import OPTIONS, SEED, Request

TRAINING = "training"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Training(LearningSettings):
    """The settings of every trainer."""

    evolve: Evolution = Evolution()


class TrainingKeys(ShepherdTask):
    """Lets `Request` and `herdtag keys` read the training settings as they do a task's."""

    settings: type[Settings] = Training


def read_training_settings(
    overrides: list[str],
    config_dir: str | Path | None,
    sources: Mapping[str, LearntPolicy | Demonstrations],
    defaults: Iterable[str] = (),
) -> Training:
    """Return checked settings. The first of `sources`, by name, gives the frames' defaults."""
    defaults = list(defaults)
    for first in list(sources.values())[:1]:
        defaults += [f"frames={first.frames}", f"every_steps={first.every_steps}"]
    if any(source.width < LearningSettings().width for source in sources.values()):
        defaults += ["extended_observation=false"]
    request = Request(overrides, {TRAINING: TrainingKeys}, config_dir, defaults)
    request.refuse_options(OPTIONS, "a training is not a sweep.")
    seeds = request.seeds or []
    for key in (*request.lists, *request.spans, *[SEED] * (len(seeds) > 1)):
        raise InputError(f"{key} has several values. Give one, and train once for each.")
    settings = request.settings({SEED: seeds[0]} if seeds else {})
    assert isinstance(settings, Training)
    for name, source in sources.items():
        if source.width < settings.width:
            raise InputError(f"{name} lacks the extended observation. Drop extended_observation.")
        if source.width > settings.width and isinstance(source, LearntPolicy):
            raise InputError(
                f"{name} needs the extended observation, which the settings or demonstrations lack."
            )
        # Demonstrations can be stacked anew, and a network cannot.
        for key in ("every_steps", *["frames"] * isinstance(source, LearntPolicy)):
            if (stored := getattr(source, key)) != (current := getattr(settings, key)):
                raise InputError(
                    f"{name} was made with {key}={stored}, and this has {current}. They must agree."
                )
    return settings
