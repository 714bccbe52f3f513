"""Run the trainers in order, each from the last one's policy, with validation and checkpoints."""

import dataclasses
import functools
import hashlib
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from herdtag.console import print_notice, progress_bar
from herdtag.errors import InputError, Option
from herdtag.readers.files import naming
from herdtag.shepherd.learning import imitation
from herdtag.shepherd.learning.archives import Archive, read_archive, write_archive
from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.network import Network
from herdtag.shepherd.learning.policy import LearntPolicy, load_policy
from herdtag.shepherd.learning.ppo import PpoTrainer
from herdtag.shepherd.learning.rollouts import validate
from herdtag.shepherd.learning.settings import BC, DAGGER, TRAINERS, LearningSettings
from herdtag.shepherd.learning.trainer import Trainer, limit_library_threads
from herdtag.shepherd.settings import RobotModel

_History = list[dict[str, Any]]

_KIND = "training checkpoint"
_MAX_VALIDATIONS = 30
_START_KEY, _DEMOS_KEY = "--from", "--demos"  # as checkpoints and policies store them
_OPTIONS = {_START_KEY: Option("start"), _DEMOS_KEY: Option("demos")}
_IMPLIED_BY_VERSION_1 = {
    "extended_observation": False,
    **{f"robot.{key}": value for key, value in dataclasses.asdict(RobotModel()).items()},
    **{"randomise.real_share": 0, "randomise.flock_factor": 1, "randomise.faulty_share": 0},
}


@dataclasses.dataclass(frozen=True)
class _TrainerRun:
    """One trainer's work in a folder. `recipe` is all that decides its result, by key."""

    name: str
    folder: Path
    settings: LearningSettings
    recipe: Mapping[str, Any]

    @property
    def policy_path(self) -> Path:
        """Where the result goes."""
        return self.folder / f"{self.name}.npz"

    @property
    def _checkpoint_path(self) -> Path:
        return self.folder / f"{self.name}-checkpoint.npz"

    def load_checkpoint(self) -> Archive | None:
        """Return the work so far, and refuse a folder that holds other work."""
        if not self._checkpoint_path.exists():
            if self.policy_path.exists():
                raise InputError(
                    f"{self.policy_path} would be replaced. Choose another ", Option("out"), "."
                )
            return None
        with naming(self._checkpoint_path):
            checkpoint = read_archive(self._checkpoint_path, _KIND)
            stored, current = checkpoint.about.get("recipe"), json.loads(json.dumps(self.recipe))
            if not isinstance(stored, dict) or not checkpoint.about.get("history"):
                raise InputError("the file is damaged. Delete it, to start this stage again.")
            stored = _IMPLIED_BY_VERSION_1 | stored
            for key in (key for key in current | stored if current.get(key) != stored.get(key)):
                raise InputError(
                    "it was made with ",
                    _OPTIONS.get(key, key),
                    f"={stored.get(key)}, and this is {current.get(key)}. "
                    "Give the same settings to go on, or choose another ",
                    Option("out"),
                    ".",
                )
        return checkpoint

    def finish(self, make_trainer: Callable[[], Trainer], jobs: int) -> _History:
        """Run the steps that the checkpoint lacks, and write the policy. Return the history."""
        checkpoint = self.load_checkpoint()
        history: _History = checkpoint.about["history"] if checkpoint else []
        if checkpoint and self.policy_path.exists():
            return history
        trainer = make_trainer()
        if checkpoint:
            self._restore(trainer, checkpoint)
            print_notice(
                f"Resuming {self.name} after step {history[-1]['step']:,} of {trainer.steps:,}."
            )
        self._run_steps(trainer, history, jobs)
        made = {
            "trainer": self.name,
            "settings": self.recipe,
            "validation": {key: history[-1][key] for key in ("success", "time_s")},
            "versions": {name: version(name) for name in ("herdtag", "numpy", "torch")},
        }
        timing = self.settings.frames, self.settings.every_steps
        LearntPolicy(trainer.model.network(), *timing, made).save(self.policy_path)
        return history

    def _restore(self, trainer: Trainer, checkpoint: Archive) -> None:
        try:
            trainer.restore(checkpoint.arrays)
        except (KeyError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"{self._checkpoint_path} does not fit this herdtag's trainer. Delete it, to start "
                "this stage again."
            ) from error

    def _run_steps(self, trainer: Trainer, history: _History, jobs: int) -> None:
        done, spent_s = (history[-1]["step"], history[-1]["spent_s"]) if history else (0, 0.0)
        started_s = time.perf_counter() - spent_s
        with progress_bar(self.name, trainer.steps, done) as advance:
            for step in range(done + 1, trainer.steps + 1):
                figures = trainer.run_step(step - 1)
                if not all(map(math.isfinite, figures.values())):
                    raise InputError(f"Training diverged. Lower {self.name}.learning_rate.")
                if step % math.ceil(trainer.steps / _MAX_VALIDATIONS) == 0 or step == trainer.steps:
                    score = validate(self.settings, trainer.model.network(), jobs)._asdict()
                    spent_s = round(time.perf_counter() - started_s, 1)
                    history.append({"step": step, **score, **figures, "spent_s": spent_s})
                    about = {"recipe": self.recipe, "history": history}
                    write_archive(self._checkpoint_path, _KIND, Archive(trainer.state(), about))
                advance(1)


def run_trainers(
    settings: LearningSettings,
    trainers: Sequence[str],
    folder: Path,
    jobs: int,
    start: LearntPolicy | None = None,
    given: Sequence[Demonstrations] = (),
) -> pd.DataFrame:
    """Write `<trainer>.npz` for each, and return the curves. The first goes on from `start`."""
    runs = [
        _TrainerRun(name, folder, settings, _build_recipe(settings, trainers[:count], start, given))
        for count, name in enumerate(trainers, 1)
    ]
    for run in runs:
        run.load_checkpoint()  # refuses other work now, and not after an hour
    demos = functools.cache(lambda: imitation.gather_demonstrations(settings, given, jobs))

    def make_trainer(name: str, clone: Network | None) -> Trainer:
        if name == BC:
            return imitation.CloningTrainer(settings, demos())
        assert clone is not None
        if name == DAGGER:
            return imitation.DaggerTrainer(settings, clone, demos(), folder, jobs)
        demos.cache_clear()
        return PpoTrainer(settings, clone, jobs)

    rows, clone = [], start.network if start else None
    with limit_library_threads():
        for run in runs:
            history = run.finish(functools.partial(make_trainer, run.name, clone), jobs)
            rows += [{"trainer": run.name, **row} for row in history]
            clone = load_policy(run.policy_path).network
        teacher = validate(settings, None, jobs)
    return pd.DataFrame(rows).assign(
        teacher=settings.teacher, teacher_success=teacher.success, teacher_time_s=teacher.time_s
    )


def _build_recipe(
    settings: LearningSettings,
    trainers: Sequence[str],
    start: LearntPolicy | None,
    given: Sequence[Demonstrations],
) -> dict[str, Any]:
    """Return what decides the last trainer's result, as the overrides that would give it."""
    later = TRAINERS[TRAINERS.index(trainers[-1]) + 1 :]
    recipe: dict[str, Any] = {"trainers": ",".join(trainers)}
    for key in LearningSettings.flat_keys():
        value = functools.reduce(getattr, key.split("."), settings)
        if key.partition(".")[0] not in later and isinstance(value, int | float | str):
            recipe[key] = value
    if start:
        recipe[_START_KEY] = start.digest
    if given:
        digest = hashlib.sha256()
        for each in given:
            digest.update(each.observations.tobytes() + each.actions.tobytes())
        recipe[_DEMOS_KEY] = digest.hexdigest()[:16]
    return recipe
