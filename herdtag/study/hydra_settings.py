"""Take Hydra's own settings for a study's folder and its number of jobs."""

from pathlib import Path
from typing import Any

from hydra.core.utils import setup_globals
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from herdtag.errors import InputError, Option, Part
from herdtag.preset_files import SUFFIXES, read_preset
from herdtag.study.execution import RunOptions
from herdtag.study.overrides import split_override
from herdtag.study.presets import EXPERIMENT, HYDRA_PREFIXES, Presets
from herdtag.study.runner import count_workers

_LAUNCHER, _JOBS, _FOLDER = "hydra/launcher", "hydra.launcher.n_jobs", "hydra.sweep.dir"
_CHOICES = {
    _LAUNCHER: ("joblib", "basic"),
    "hydra/sweeper": ("basic",),
    "hydra.mode": ("MULTIRUN",),
}
_HYDRAS_FOLDER = "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}"


def take_hydra_settings(
    overrides: list[str], config_dir: str | Path | None, options: RunOptions
) -> tuple[list[str], RunOptions]:
    """Return the other overrides, and the options that Hydra's settings give.

    Those that are typed must agree with `options`. Those in a saved sweep give way to either.
    """
    pairs = [split_override(text) for text in overrides]
    typed = {key: _parse(key, text) for key, text in pairs if key.startswith(HYDRA_PREFIXES)}
    others = [text for text, (key, _) in zip(overrides, pairs, strict=True) if key not in typed]
    for key, name in ((_FOLDER, "out"), (_JOBS, "jobs")):
        if key in typed and getattr(options, name) is not None:
            raise InputError(f"{key} and ", Option(name), " mean the same. Give only one.")

    given = _read_saved(dict(pairs).get(EXPERIMENT), config_dir) | typed
    if options.out is None and _FOLDER in given:
        options = options._replace(out=_fill_in(_FOLDER, given[_FOLDER]))
    if given.get(_LAUNCHER) == "basic" and _JOBS not in typed:
        given[_JOBS] = 1
    if options.jobs is None and _JOBS in given:
        options = options._replace(jobs=_count_jobs(_fill_in(_JOBS, given[_JOBS])))
    return others, options


def _parse(key: str, text: str | None) -> str:
    if key not in (*_CHOICES, _JOBS, _FOLDER) or text is None:
        raise InputError(
            f"{key} does not apply. Of Hydra's own settings, {_FOLDER}, {_LAUNCHER} and {_JOBS} do."
        )
    if key in _CHOICES and text not in _CHOICES[key]:
        cure: tuple[Part, ...] = ("For a cluster, give ", Option("scheduler"), ".")
        raise InputError(
            f"{key}={text} is not supported: give {' or '.join(_CHOICES[key])}.",
            cure=cure if key == _LAUNCHER else (),
        )
    is_quoted = text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def _read_saved(experiment: str | None, config_dir: str | Path | None) -> dict[str, Any]:
    if experiment is None or (config_dir is None and not experiment.lower().endswith(SUFFIXES)):
        return {}  # no built-in one has any, and composing is slow
    presets = Presets(config_dir, experiment)
    hydra = presets.compose({EXPERIMENT: experiment}).hydra
    saved = {_FOLDER: hydra["sweep"]["dir"], _JOBS: hydra["launcher"].get("n_jobs")}
    if _LAUNCHER in str(read_preset(presets.files[EXPERIMENT][experiment]).get("defaults")):
        saved[_LAUNCHER] = hydra["runtime"]["choices"][_LAUNCHER]  # else basic, but not by choice
    return {key: value for key, value in saved.items() if value not in (None, _HYDRAS_FOLDER)}


def _fill_in(key: str, value: object) -> str:
    """Resolve `${now:…}`, `${oc.env:…}` and the job's name."""
    if "${" not in str(value):
        return str(value)
    setup_globals()  # Hydra's resolvers
    try:
        return str(OmegaConf.create({"value": value, "hydra": {"job": {"name": "herdtag"}}}).value)
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot fill in {key}: {str(error).splitlines()[0]}.") from error


def _count_jobs(text: str) -> int:
    """Count as joblib does: −1 is every core, and −2 all but one."""
    if not text.removeprefix("-").isdecimal() or not 0 < abs(int(text)) <= 1024:
        raise InputError(f"{_JOBS}={text} is not valid: give 1 to 1,024, or -1 for every core.")
    return int(text) if int(text) > 0 else max(count_workers(None) + 1 + int(text), 1)
