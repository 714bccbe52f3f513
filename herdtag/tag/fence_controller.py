"""Drive one tag from Python, in metres and seconds. It runs the code that the simulator runs."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from herdtag.errors import InputError, did_you_mean
from herdtag.tag import events, guard, interface
from herdtag.tag.caller_clock import CallerClock
from herdtag.tag.config import Config, as_config
from herdtag.tag.controllers import load_controller
from herdtag.tag.fence import NO_FENCE, Fence, as_fence
from herdtag.tag.geometry import MAX_RANGE_CM


@dataclass(frozen=True)
class Decision:
    """What a tag did with one input.

    Attributes
    ----------
    cue
        Whether a burst sounded.
    events
        The names of what happened, such as "cue", "turned" or "breach".
    uplink
        Whether a report is to be sent.
    rejected
        Whether the fix was inaccurate, repeated or out of order.
    next_fix_s
        When to take the next fix, in seconds on the caller's clock.
    next_report_s
        When the next routine uplink is due, on that clock. Call `tick` then.
    allow_stale_ephemeris
        Whether the receiver may skip its refreshes of the orbits. If so, that fix may be 30 s late.
    """

    cue: bool
    events: tuple[str, ...]
    uplink: bool
    rejected: bool
    next_fix_s: float
    next_report_s: float
    allow_stale_ephemeris: bool = False


class FenceController:
    """One tag. Give it fixes, and it decides when to cue, to report and to take the next fix.

    An input that is dated over a minute after the next fix was due lifts no cap by itself. If the
    inputs after it go back to the earlier time, so does the tag.

    Parameters
    ----------
    fence
        A `Fence`, its corners in metres, or None for no fence.
    config
        The settings, or a preset's name. The default is "standard".
    controller
        A `step` function of your own, to use in place of `config.kind`.
    seed
        Decides which episodes are shams. In a trial, give each tag its own.

    Examples
    --------
    >>> tag = FenceController(Fence.default(), Config(warning_m=10))
    >>> tag.on_fix(time_s=0, x_m=0, y_m=-185, accuracy_m=3).cue
    False
    >>> tag.on_fix(time_s=10, x_m=0, y_m=-192, accuracy_m=3).events
    ('cue',)
    """

    def __init__(
        self,
        fence: Fence | ArrayLike | None = None,
        config: Config | str | None = None,
        *,
        controller: interface.Controller | None = None,
        seed: int = 1,
    ) -> None:
        self._fence = as_fence(fence)
        config = as_config(config)
        self._clock = CallerClock(config, load_controller(config, controller), seed)
        self._charge: dict[str, int] = {}

    @property
    def escaped(self) -> bool:
        """Whether the tag has declared a breach, and no return since."""
        return bool(self._clock.tag["place"] == guard.ESCAPED)

    def on_fix(self, time_s: float, x_m: float, y_m: float, accuracy_m: float) -> Decision:
        """Handle a fix. One that is inaccurate, NaN, repeated or out of order is rejected.

        Parameters
        ----------
        time_s
            Seconds on the caller's clock, such as a Unix time.
        x_m, y_m
            The position, in metres east and north.
        accuracy_m
            The accuracy that the receiver reports, in metres.

        Returns
        -------
        Decision
            What the tag did, and when it next wants a fix.
        """
        if not all(abs(metres) <= MAX_RANGE_CM / 100 for metres in (x_m, y_m, accuracy_m)):
            return self._handle(time_s, interface.FIX, accuracy_cm=-1)
        x_cm, y_cm, accuracy_cm = (round(metres * 100) for metres in (x_m, y_m, accuracy_m))
        return self._handle(time_s, interface.FIX, x_cm=x_cm, y_cm=y_cm, accuracy_cm=accuracy_cm)

    def on_failed_fix(self, time_s: float) -> Decision:
        """Handle an attempt in which the receiver found no position.

        Parameters
        ----------
        time_s
            Seconds on the caller's clock, such as a Unix time.

        Returns
        -------
        Decision
            What the tag did, and when it next wants a fix.
        """
        return self._handle(time_s, interface.FAILED_FIX)

    def on_motion(self, time_s: float, motion: str) -> Decision:
        """Handle a change in what the accelerometer reports.

        Parameters
        ----------
        time_s
            Seconds on the caller's clock, such as a Unix time.
        motion
            "rest", "graze" or "walk".

        Returns
        -------
        Decision
            What the tag did, and when it next wants a fix.
        """
        if motion not in interface.MOTIONS:
            hint = did_you_mean(str(motion), interface.MOTIONS)
            raise InputError(f"motion={motion!r} is not valid. {hint}")
        return self._handle(time_s, interface.MOTION, motion=interface.MOTIONS[motion])

    def tick(self, time_s: float) -> Decision:
        """Let time pass, and send a routine report if one is due.

        Parameters
        ----------
        time_s
            Seconds on the caller's clock, such as a Unix time.

        Returns
        -------
        Decision
            What the tag did, and when it next wants a fix.
        """
        return self._handle(time_s, interface.TIMER)

    def set_fence(self, time_s: float, fence: Fence | ArrayLike | None) -> Decision:
        """Change or clear the fence. The tag is then silent until it has seen the cow inside.

        Parameters
        ----------
        time_s
            Seconds on the caller's clock, such as a Unix time.
        fence
            A `Fence`, its corners in metres, or None for no fence.

        Returns
        -------
        Decision
            What the tag did, and when it next wants a fix.
        """
        _to_ms(time_s)  # refuse a bad time before anything changes
        fence = as_fence(fence)
        changed, self._fence = fence != self._fence, fence
        return self._handle(time_s, interface.NEW_FENCE if changed else interface.TIMER)

    def set_charge(self, charge_fraction: float, *, has_panel: bool = False) -> None:
        """Tell the controller what is left in the cell, so that it can save it. It starts full.

        Parameters
        ----------
        charge_fraction
            The share of full charge, from 0 to 1.
        has_panel
            Whether the cell is recharged.
        """
        if not 0 <= charge_fraction <= 1:
            raise InputError(f"charge_fraction={charge_fraction} is not valid. Give 0 to 1.")
        discharge_percent = round(100 * (1 - charge_fraction))
        self._charge = {"discharge_percent": discharge_percent, "has_panel": has_panel}

    def _handle(self, time_s: float, kind: int, **fields: int) -> Decision:
        geometry = self._fence.geometry if self._fence else NO_FENCE
        event_bits = self._clock.handle(_to_ms(time_s), geometry, kind, **fields, **self._charge)
        return Decision(
            cue=bool(event_bits & events.CUE),
            events=tuple(name for bit, name in events.NAMES.items() if event_bits & bit),
            uplink=bool(event_bits & events.UPLINK),
            rejected=bool(event_bits & events.REJECTED),
            next_fix_s=self._clock.get_time_ms("next_fix_ms") / 1000,
            next_report_s=self._clock.get_time_ms("next_report_ms") / 1000,
            allow_stale_ephemeris=bool(self._clock.tag["state"]["allow_stale_ephemeris"]),
        )


def _to_ms(time_s: float) -> int:
    if not math.isfinite(time_s) or abs(time_s) > 1e11:
        raise InputError(f"time_s={time_s} is not valid. Give seconds, such as a Unix time.")
    return round(time_s * 1000)
