"""What a tag sends: reports, the trial log and health summaries, each of exactly 11 bytes."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self, TypeAlias

from herdtag.errors import InputError, did_you_mean
from herdtag.tag.trial_mode import BURSTS_PER_FRAME
from herdtag.tag.wire.packing import (
    E7,
    HEALTH_PORT,
    REPORT_PORT,
    TRIAL_PORT,
    VERSION,
    BitReader,
    DecodeError,
    divide_rounded,
    pack_bits,
)

UPLINK_BYTES = 11

STATES = ("no_fence", "unplaced", "inside", "warning", "escaped")
EVENTS = ("routine", "breach", "returned", "cue_ignored")

FLAG_FENCE_ACK = 1  # `fence_id` is the newest fence that the tag has heard of, whole and checked
FLAG_SETTINGS_ODD = 2  # the revision of its settings is odd
FLAG_STALE_FIX = 4  # the last attempt failed, so the position is from an earlier one
FLAG_DELAYED = 8  # the event had to wait; the rest of the report is as of now

# A routine report has no event to delay, so version 1.0 never sets this bit in one, and ignores it.
_STORAGE_FAULT = FLAG_DELAYED

OLDEST_AGE_S = (1 << 17) - 1

_POLE, _HALF_TURN = (1 << 23) - 1, 1 << 23
_NO_FIX = -(1 << 23)
_NO_BATTERY = 127
_NO_COUNT, _NO_TEMPERATURE = 0xFFFF, -0x8000
_OUTCOMES = (None, False, True)  # sent as 1, 2 and 3: 0 is an empty place


@dataclass(frozen=True, kw_only=True)
class Report:
    """The routine uplink.

    Parameters
    ----------
    lat, lon
        The last good fix, in degrees, or None for no fix.
    battery_percent
        0 to 100, or None if unknown.
    state
        "no_fence", "unplaced", "inside", "warning" or "escaped".
    event
        "routine", "breach", "returned" or "cue_ignored".
    flags
        Any of the `FLAG_*` bits. `FLAG_DELAYED` is sent only with an event.
    fence_id
        The fence in force, or 0 for none.
    cues, turns
        Bursts sounded, and episodes that ended in a turn, since the tag was new, modulo 256.
    storage_fault
        Whether the tag's storage is failing, so that it may neither cue nor take a fence or
        settings. Only a "routine" report can say so: with another event, False is no recovery.

    Examples
    --------
    >>> Report(lat=38.45, lon=-96.55, state="inside", fence_id=7).encode().hex()
    '36af37bb579cfe80070000'
    """

    port: ClassVar[int] = REPORT_PORT

    lat: float | None = None
    lon: float | None = None
    battery_percent: int | None = None
    state: str = "no_fence"
    event: str = "routine"
    flags: int = 0
    fence_id: int = 0
    cues: int = 0
    turns: int = 0
    storage_fault: bool = False

    def encode(self) -> bytes:
        """Return the payload. Positions are rounded to 1.2 m north and at most 2.4 m east.

        Returns
        -------
        bytes
            The 11 bytes to send on `port`.

        Raises
        ------
        InputError
            If a field holds a value that cannot be sent.
        """
        lat, lon = self._coordinates()
        battery = self.battery_percent
        if not (battery is None or 0 <= battery <= 100):
            raise InputError(f"battery_percent={battery} is not valid: give 0 to 100, or None.")
        return pack_bits(
            [
                ("lat", lat, -24),
                ("lon", lon, -24),
                ("battery_percent", _NO_BATTERY if battery is None else battery, 7),
                ("state", _get_index("state", self.state, STATES), 3),
                ("event", _get_index("event", self.event, EVENTS), 2),
                ("flags", self._flag_bits(), 4),
                ("fence_id", self.fence_id, 8),
                ("cues", self.cues % 256, 8),
                ("turns", self.turns % 256, 8),
            ]
        )

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Read a payload.

        Parameters
        ----------
        payload
            The 11 bytes of an uplink on `port`.

        Returns
        -------
        Report
            The message.

        Raises
        ------
        DecodeError
            If the bytes are no such message.
        """
        read = _open_payload(payload).read
        lat, lon, battery, state = read(-24), read(-24), read(7), read(3)
        has_fix = lat != _NO_FIX
        if state >= len(STATES) or 100 < battery < _NO_BATTERY or (lon and not has_fix):
            raise DecodeError(f"{payload.hex()} holds a value that no report can.")
        event, flags = EVENTS[read(2)], read(4)
        fault_bit = flags & _STORAGE_FAULT if event == "routine" else 0
        return cls(
            lat=90 * lat / _POLE if has_fix else None,
            lon=180 * lon / _HALF_TURN if has_fix else None,
            battery_percent=None if battery == _NO_BATTERY else battery,
            state=STATES[state],
            event=event,
            flags=flags - fault_bit,
            fence_id=read(8),
            cues=read(8),
            turns=read(8),
            storage_fault=bool(fault_bit),
        )

    def _flag_bits(self) -> int:
        if self.event == "routine":
            return self.flags & ~FLAG_DELAYED | _STORAGE_FAULT * self.storage_fault
        if self.storage_fault:
            raise InputError(
                f"storage_fault cannot be sent with event={self.event!r}. Only a routine report "
                "says whether storage works."
            )
        return self.flags

    def _coordinates(self) -> tuple[int, int]:
        if self.lat is None and self.lon is None:
            return _NO_FIX, 0
        if (
            self.lat is None
            or self.lon is None
            or not (abs(self.lat) <= 90 and abs(self.lon) <= 180)
        ):
            raise InputError(
                f"lat={self.lat}, lon={self.lon} is no place on Earth. For no fix, give neither."
            )
        lon = divide_rounded(round(self.lon * E7) * _HALF_TURN, 180 * E7)
        lat = divide_rounded(round(self.lat * E7) * _POLE, 90 * E7)
        return lat, -_HALF_TURN if lon == _HALF_TURN else lon


class Burst(NamedTuple):
    """One row of a trial's log.

    Attributes
    ----------
    age_s
        Seconds from the burst to the uplink. `OLDEST_AGE_S` means that long or more.
    n
        The real bursts that the cow had heard before this one.
    sham
        Whether the burst was silent.
    turned
        Whether the cow turned away, or None if the burst has no score.
    opens_episode
        Whether the burst was the first of its episode.
    """

    age_s: int
    n: int
    sham: bool
    turned: bool | None
    opens_episode: bool


@dataclass(frozen=True, kw_only=True)
class TrialLog:
    """One frame of a trial's log.

    Parameters
    ----------
    sequence
        The frame's number, modulo 256.
    bursts
        One to four consecutive bursts, oldest first.
    """

    port: ClassVar[int] = TRIAL_PORT

    sequence: int
    bursts: tuple[Burst, ...]

    def encode(self) -> bytes:
        """Return the payload.

        Returns
        -------
        bytes
            The 11 bytes to send on `port`.

        Raises
        ------
        InputError
            If a field holds a value that cannot be sent.
        """
        if not 1 <= len(self.bursts) <= BURSTS_PER_FRAME:
            raise InputError(f"A frame holds 1 to {BURSTS_PER_FRAME} bursts.")
        before = self.bursts[0]
        fields = [("sequence", self.sequence % 256, 8), ("n", before.n, 20)]
        fields += [("age_s", before.age_s, 17), *_burst_fields(before)]
        for burst in self.bursts[1:]:
            if burst.n != before.n + (not before.sham):
                raise InputError(f"n={burst.n} does not follow {before}. Start another frame.")
            fields += [("seconds after", before.age_s - burst.age_s, 9), *_burst_fields(burst)]
            before = burst
        return pack_bits([*fields, ("padding", 0, 13 * (BURSTS_PER_FRAME - len(self.bursts)))])

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Read a payload.

        Parameters
        ----------
        payload
            The 11 bytes of an uplink on `port`.

        Returns
        -------
        TrialLog
            The message.

        Raises
        ------
        DecodeError
            If the bytes are no such message.
        """
        fields = _open_payload(payload)
        sequence, n, age_s = fields.read(8), fields.read(20), fields.read(17)
        bursts: list[Burst] = []
        while fields.bits_left:
            after_s = fields.read(9) if bursts else 0
            outcome, sham, opens_episode = fields.read(2), fields.read(1), fields.read(1)
            age_s -= after_s
            if outcome and age_s >= 0:
                bursts.append(Burst(age_s, n, sham > 0, _OUTCOMES[outcome - 1], opens_episode > 0))
                n += not sham
            elif not bursts or after_s or sham or opens_episode or fields.read_rest():
                raise DecodeError(f"{payload.hex()} holds a value that no trial log can.")
        return cls(sequence=sequence, bursts=tuple(bursts))


@dataclass(frozen=True, kw_only=True)
class Health:
    """A summary of the health sensors. None stands for a sensor that the tag lacks.

    Parameters
    ----------
    sequence
        The frame's number, modulo 256.
    period_min
        The minutes that it covers, up to now.
    activity_mg
        Mean acceleration, gravity aside, in thousandths of g.
    rumination_min
        Minutes spent ruminating.
    mean_temperature_c, max_temperature_c
        The mean and the highest temperature, in °C.
    """

    port: ClassVar[int] = HEALTH_PORT

    sequence: int
    period_min: int
    activity_mg: int | None = None
    rumination_min: int | None = None
    mean_temperature_c: float | None = None
    max_temperature_c: float | None = None

    def encode(self) -> bytes:
        """Return the payload. Temperatures are rounded to 0.01 °C.

        Returns
        -------
        bytes
            The 11 bytes to send on `port`.

        Raises
        ------
        InputError
            If a field holds a value that cannot be sent.
        """
        fields = [("sequence", self.sequence % 256, 8), ("period_min", self.period_min, 16)]
        for name in ("activity_mg", "rumination_min"):
            count = getattr(self, name)
            fields.append((name, _NO_COUNT if count is None else count, 16))
        for name in ("mean_temperature_c", "max_temperature_c"):
            degrees = getattr(self, name)
            hundredths = _NO_TEMPERATURE if degrees is None else round(100 * degrees, 0)
            fields.append((f"100 × {name}", hundredths, -16))
        return pack_bits(fields)

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Read a payload.

        Parameters
        ----------
        payload
            The 11 bytes of an uplink on `port`.

        Returns
        -------
        Health
            The message.

        Raises
        ------
        DecodeError
            If the bytes are no such message.
        """
        read = _open_payload(payload).read
        sequence, period_min, activity_mg, rumination_min = read(8), read(16), read(16), read(16)
        mean, highest = read(-16), read(-16)
        return cls(
            sequence=sequence,
            period_min=period_min,
            activity_mg=None if activity_mg == _NO_COUNT else activity_mg,
            rumination_min=None if rumination_min == _NO_COUNT else rumination_min,
            mean_temperature_c=None if mean == _NO_TEMPERATURE else mean / 100,
            max_temperature_c=None if highest == _NO_TEMPERATURE else highest / 100,
        )


Uplink: TypeAlias = Report | TrialLog | Health

_BY_PORT: dict[int, type[Uplink]] = {kind.port: kind for kind in (Report, TrialLog, Health)}


def decode_uplink(port: int, payload: bytes) -> Uplink:
    """Decode an uplink of any kind.

    Parameters
    ----------
    port
        The LoRaWAN port that it came on.
    payload
        Its bytes.

    Returns
    -------
    Report, TrialLog or Health
        The message.

    Raises
    ------
    DecodeError
        If the port or the bytes are no uplink of this protocol.
    """
    if port not in _BY_PORT:
        raise DecodeError(
            f"Port {port} carries no uplink of protocol version {VERSION}, which uses "
            f"{', '.join(map(str, _BY_PORT))}."
        )
    return _BY_PORT[port].decode(payload)


def _open_payload(payload: bytes) -> BitReader:
    if len(payload) != UPLINK_BYTES:
        raise DecodeError(f"An uplink has {UPLINK_BYTES} bytes, and this has {len(payload)}.")
    return BitReader(payload)


def _get_index(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise InputError(f"{name}={value!r} is not valid. {did_you_mean(str(value), choices)}")
    return choices.index(value)


def _burst_fields(burst: Burst) -> list[tuple[str, int, int]]:
    outcome = 1 + _OUTCOMES.index(burst.turned)
    return [("turned", outcome, 2), ("sham", burst.sham, 1), ("opens", burst.opens_episode, 1)]
