"""How likely a cow is to turn at a burst, given how many it has heard before."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.preset_files import built_in_preset
from herdtag.settings import Rows, Settings, setting

DRAW_KEY = "response.draw"
PRESETS = ("none", "naive", "trained")
INVENTED = ("naive", "trained")
SOUND = "sound"
DRAWN = ("p_initial", "p_asymptote", "tau_bursts", "animal_sd")  # the columns of `draws`


@dataclass(frozen=True, kw_only=True)
class Response(Settings):
    """p(n) = p_asymptote + (p_initial − p_asymptote)·exp(−n / tau_bursts).

    That is the median cow, where they differ. The default never responds. The `naive` and
    `trained` presets are invented: no figures on habituation to sound alone have been found.
    Its parameters are the `response.*` keys, which `herdtag keys response` describes.
    """

    group: ClassVar[str] = "response"

    label: str = setting("custom", "Name of the response curve in reports")
    p_initial: float = setting(0.0, "Chance of turning at the first burst", 0, 1)
    p_asymptote: float = setting(0.0, "Chance of turning after very many bursts", 0, 1)
    tau_bursts: float = setting(
        40.0, "Bursts that take the chance of turning 63% of the way to its asymptote", 1e-3, 1e6
    )
    bursts_heard: int = setting(0, "Bursts each cow has heard before the run", 0, 1_000_000)
    animal_sd: float = setting(0.0, "Spread of the log-odds of responding, between cows", 0, 10)
    stimulus: str = setting(SOUND, "What the cows behind a fitted curve were cued with")
    undetermined: str = setting(
        "", "Parameters of a fitted curve that its trial could not determine"
    )
    draws: Rows = setting(Rows(), "Plausible response curves, drawn from a fit's uncertainty")
    draw: int | None = setting(
        None, "Which of response.draws to use, counting from 0", 0, 1_000_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.draw is None or (not self.draws and self.label in PRESETS):
            return  # a preset is certain of itself, and may be swept beside a fit's draws
        if self.draw >= len(self.draws) or len(self.draws[self.draw]) != len(DRAWN):
            held = f"draws 0 to {len(self.draws) - 1}" if self.draws else "no draws"
            raise InputError(
                f"response.draw={self.draw} is not valid: response {self.label} has {held}. "
                "Draws come with the response.yaml that `herdtag fit` writes."
            )
        for name, value in zip(DRAWN, self.draws[self.draw], strict=True):
            object.__setattr__(self, name, self.keys()[name].checked(self.full_name(name), value))

    @classmethod
    @functools.cache
    def preset(cls, name: str) -> Self:
        """Return the curve that `response=NAME` selects.

        Parameters
        ----------
        name
            "naive", "trained" or "none".

        Returns
        -------
        Response
            The preset's curve.
        """
        return cls.from_mapping({"label": name, **built_in_preset(cls.group, name)})

    def __call__(self, bursts: Any) -> Any:
        """Return p(n), for a number or an array."""
        fading = np.exp(-np.asarray(bursts) / self.tau_bursts)
        return self.p_asymptote + (self.p_initial - self.p_asymptote) * fading


Curve: TypeAlias = Callable[[int], float]


def as_curve(response: str | Curve) -> Curve:
    """Return the preset of that name, or the user's own function of n."""
    if isinstance(response, str):
        return Response.preset(response)
    if not callable(response):
        raise InputError(
            f"response={response!r} is not valid. Give a preset's name ({', '.join(PRESETS)}), "
            "a Response, or a function of the number of bursts heard."
        )
    return response


def tabulate(curve: Curve, start: int, stop: int) -> NDArray[np.float64]:
    """Return p(n) for n from `start` up to `stop`, so that compiled code can look it up."""
    if isinstance(curve, Response):
        return np.asarray(curve(np.arange(start, stop)))
    table = np.array([curve(n) for n in range(start, stop)], dtype=float)
    wrong = np.flatnonzero(~((table >= 0) & (table <= 1)))
    if len(wrong):
        raise InputError(
            f"The response function gives {table[wrong[0]]} for n={start + wrong[0]}. "
            "It must give a probability, from 0 to 1, for every n."
        )
    return table
