"""How likely a cow is to turn at a burst, given how many it has heard before."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError
from herdtag.preset_files import FORMAT_VERSIONS, built_in_preset
from herdtag.settings import Key, Numbers, Rows, Settings, setting

DRAW_KEY = "response.draw"
BEST: Literal["best"] = "best"
FORMAT_VERSION = FORMAT_VERSIONS["response"]
COMPARED = ("none", "naive", "trained")  # what `herdtag sim` runs if no response is named
INVENTED = ("naive", "trained", "learning", "recovery")
PRESETS = ("none", *INVENTED)
SOUND = "sound"
SHAPES = ("flat", "exponential", "learning", "recovery", "smooth")

DRAWN = (
    *("p_initial", "p_asymptote", "tau_bursts", "animal_sd"),
    *("learning_gain", "learning_tau_bursts", "recovery_h", "overnight_recovery"),
)
"""The columns of `draws`. A row may end after the first four, or go on with its `table_p`."""
EXPONENTIAL_COLUMNS = 4
_FORMULA = ("p_initial", "p_asymptote", "tau_bursts", "learning_gain", "learning_tau_bursts")
_TABLE = "table_p"


class _DrawKey(Key):
    """The number of a draw, or the word for none of them."""

    def checked(self, name: str, value: Any) -> Any:
        try:
            return value if value == BEST else super().checked(name, value)
        except InputError as error:
            raise InputError(error.message, f" For the best curve, give {name}={BEST}.") from None


@dataclass(frozen=True, kw_only=True)
class Response(Settings):
    """p(n) = p_asymptote + (p_initial − p_asymptote + learnt(n))·exp(−n / tau_bursts).

    learnt(n) = learning_gain·(1 − exp(−n / learning_tau_bursts)), and p is at most 1. A table of
    points may replace the formula. Where cows recover, n is the bursts that have not worn off.

    That is the median cow, where they differ. The default never responds. The presets are
    invented: no figures on habituation to sound alone have been found.
    Its parameters are the `response.*` keys, which `herdtag keys response` describes.
    """

    group: ClassVar[str] = "response"

    label: str = setting("custom", "Name of the response curve in reports")
    p_initial: float = setting(0.0, "Chance of turning at the first burst", 0, 1)
    p_asymptote: float = setting(0.0, "Chance of turning after very many bursts", 0, 1)
    tau_bursts: float = setting(
        40.0, "Bursts that take the chance of turning 63% of the way to its asymptote", 1e-3, 1e6
    )
    learning_gain: float = setting(
        0.0, "What learning would add to the chance of turning, if cows did not habituate", 0, 10
    )
    learning_tau_bursts: float = setting(8.0, "Bursts that bring 63% of the learning", 1e-3, 1e6)
    recovery_h: float = setting(
        math.inf, "Time in which 63% of the bursts heard wear off", 1e-3, 1e6, never=True
    )
    overnight_recovery: float = setting(
        0.0, "Share of the bursts heard that wear off each midnight", 0, 1
    )
    table_n: Numbers = setting(Numbers(), "Bursts heard at each point of response.table_p", 0, 1e9)
    table_p: Numbers = setting(
        Numbers(), "Chances of turning, joined by straight lines in place of the formula", 0, 1
    )
    bursts_heard: int = setting(0, "Bursts each cow has heard before the run", 0, 1_000_000)
    animal_sd: float = setting(0.0, "Spread of the log-odds of responding, between cows", 0, 10)
    stimulus: str = setting(SOUND, "What the cows behind a fitted curve were cued with")
    undetermined: str = setting(
        "", "Parameters of a fitted curve that its trial could not determine"
    )
    draws: Rows = setting(Rows(), "Plausible response curves, drawn from a fit's uncertainty")
    draw: int | Literal["best"] | None = setting(
        None,
        "Which of response.draws to use, from 0, or best. Unset, each seed of a study has its own",
        0,
        1_000_000,
    )
    held: str = setting("", "Keys that draws leave as they are. An override adds its own")
    as_fitted: Numbers = setting(
        Numbers(), "The fitted values, as a draw. One edited since is held", 0, 1e6, never=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._hold_changes()
        if self.draws:
            _check_draws(self.draws, len(self.table_n))
        # A preset is certain of itself, and may be swept beside a fit's draws.
        if isinstance(self.draw, int) and (self.draws or self.label not in PRESETS):
            self._take_draw(self.draw)
        if self.table_p:
            if len(self.table_n) != len(self.table_p) or (np.diff(self.table_n) <= 0).any():
                raise InputError(
                    f"response.table_n={self.table_n} is not valid: give a number of bursts for "
                    f"each of the {len(self.table_p)} in response.table_p, in rising order."
                )
            object.__setattr__(self, "p_initial", self.table_p[0])
            object.__setattr__(self, "p_asymptote", self.table_p[-1])
        row = (*(getattr(self, name) for name in DRAWN), *self.table_p)
        object.__setattr__(self, "as_fitted", Numbers(row if self.draws or self.table_p else ()))

    @classmethod
    @functools.cache
    def keys(cls) -> dict[str, Key]:
        """Return this class's fields by name.

        Returns
        -------
        dict
            Each field's `Key`, with its default, limits and meaning.
        """
        keys = super().keys()
        return keys | {"draw": _DrawKey(*keys["draw"])}

    def _hold_changes(self) -> None:
        """Note the values that a user has set, and refuse any that a table would hide."""
        held = set(self.held.replace(",", " ").split())
        for name in held - self.keys().keys():
            raise InputError(f"response.held={self.held} is not valid: {name} is no response key.")
        if self.as_fitted:
            held |= {n for n, was in _values_of(self.as_fitted).items() if getattr(self, n) != was}
        for name in held.intersection(_FORMULA) if self.table_p else ():
            raise InputError(
                f"response.{name} would do nothing, since response {self.label} is a table of "
                "points. Change response.table_p, or give response.table_p=[] to use the formula."
            )
        names = [name for name in (*DRAWN, _TABLE) if name in held and self.draws]
        object.__setattr__(self, "held", ",".join(names))

    def _take_draw(self, draw: int) -> None:
        if draw >= len(self.draws):
            has = f"draws 0 to {len(self.draws) - 1}" if self.draws else "no draws"
            raise InputError(
                f"response.draw={draw} is not valid: response {self.label} has {has}. "
                "Draws come with the response.yaml that `herdtag fit` writes."
            )
        if draw not in self.usable_draws:
            raise InputError(
                f"response.draw={draw} is a table of points, which would undo your {self.held}. "
                "Leave out response.draw, and seeds will take only the other draws."
            )
        for name, value in _values_of(self.draws[draw]).items():
            if name not in self.held.split(","):
                object.__setattr__(self, name, self.keys()[name].checked(name, value))

    @property
    def usable_draws(self) -> list[int]:
        """The numbers of the draws, but for tables of points that would hide a held value."""
        needs_formula = not self.table_p and {*_FORMULA, _TABLE} & set(self.held.split(","))
        return [n for n, row in enumerate(self.draws) if not (needs_formula and row[len(DRAWN) :])]

    def for_seed(self, seed: int) -> Self:
        """Return the curve that a study gives to one seed.

        Parameters
        ----------
        seed
            The run's random seed.

        Returns
        -------
        Response
            The seed's own draw, or this curve if it has no draws or `draw` is set.
        """
        if self.draw is not None or not (usable := self.usable_draws):
            return self
        # Each lap starts one further on, so that seeds 100, 200 and 300 differ too.
        laps = seed // len(usable) if len(usable) > 2 else 0
        return replace(self, draw=usable[(seed + laps) % len(usable)])

    @property
    def recovers(self) -> bool:
        """Whether the bursts heard wear off with time."""
        return self.recovery_h < math.inf or self.overnight_recovery > 0

    @property
    def may_peak(self) -> bool:
        """Whether the curve may rise and then fall."""
        return bool(self.learning_gain or self.table_p)

    @property
    def shape(self) -> str:
        """The name that a fit gives to a curve like this."""
        if self.recovers:
            return "recovery"
        if self.table_p:
            return "smooth"
        if self.learning_gain:
            return "learning"
        return "flat" if self.p_initial == self.p_asymptote else "exponential"

    @classmethod
    @functools.cache
    def preset(cls, name: str) -> Self:
        """Return the curve that `response=NAME` selects.

        Parameters
        ----------
        name
            "naive", "trained", "learning", "recovery" or "none".

        Returns
        -------
        Response
            The preset's curve.
        """
        return cls.from_mapping({"label": name, **built_in_preset(cls.group, name)})

    def __call__(self, bursts: Any) -> Any:
        """Return p(n), for a number or an array."""
        n = np.asarray(bursts)
        if self.table_p:
            return np.interp(n, self.table_n, self.table_p)
        learnt = -self.learning_gain * np.expm1(-n / self.learning_tau_bursts)
        excess = (self.p_initial - self.p_asymptote + learnt) * np.exp(-n / self.tau_bursts)
        return np.minimum(self.p_asymptote + excess, 1)


def _values_of(row: tuple[float, ...]) -> dict[str, Any]:
    return {**dict(zip(DRAWN, row, strict=False)), _TABLE: row[len(DRAWN) :]}


@functools.lru_cache(maxsize=16)  # a sweep asks again for every run
def _check_draws(draws: Rows, table_length: int) -> None:
    lengths = sorted({EXPONENTIAL_COLUMNS, len(DRAWN), len(DRAWN) + table_length})
    for number, row in enumerate(draws):
        if len(row) not in lengths:
            raise InputError(
                f"Row {number} of response.draws has {len(row)} numbers. With {table_length} in "
                f"response.table_n, it needs {' or '.join(map(str, lengths))}."
            )
        for name, value in _values_of(row).items():
            Response.keys()[name].checked(f"In row {number} of response.draws, {name}", value)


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


def evaluate(curve: Curve, bursts: NDArray[Any]) -> NDArray[np.float64]:
    """Return p at each of these counts, so that compiled code can look it up."""
    if isinstance(curve, Response):
        return np.asarray(curve(bursts))
    table = np.array([curve(n) for n in bursts.tolist()], dtype=float)
    wrong = np.flatnonzero(~((table >= 0) & (table <= 1)))
    if len(wrong):
        raise InputError(
            f"The response function gives {table[wrong[0]]} for n={bursts[wrong[0]]}. "
            "It must give a probability, from 0 to 1, for every n."
        )
    return table
