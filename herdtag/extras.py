"""Say how to install an optional extra that is missing."""

import importlib.util

from herdtag.errors import InputError, Part

_LIBRARIES = {
    "cluster": ("distributed", "Dask"),
    "learn": ("torch", "PyTorch"),
    "physics": ("mujoco", "MuJoCo"),
    "play": ("pygame", "pygame-ce"),
}


def need_extra(extra: str, purpose: Part) -> None:
    """Refuse to go on if an extra is not installed. `purpose` opens the sentence."""
    module, library = _LIBRARIES[extra]
    if importlib.util.find_spec(module) is None:
        raise InputError(
            purpose, f' needs {library}. In herdtag\'s folder, run: pip install -e ".[{extra}]"'
        )
