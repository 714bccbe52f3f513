"""The `site` settings: where the herd is, and where its weather comes from."""

from dataclasses import dataclass
from typing import ClassVar

from herdtag.errors import InputError
from herdtag.settings import Numbers, Settings, setting

CLEAREST = 0.8  # a cloudless day's share of the sunlight above the atmosphere


@dataclass(frozen=True, kw_only=True)
class Site(Settings):
    """A weather file, or a latitude with each month's clearness. The default is no site.

    Its parameters are the `site.*` keys, which `herdtag keys site` describes.
    """

    group: ClassVar[str] = "site"

    weather: str | None = setting(
        None, "Weather: an EPW, TMY3 or PVGIS file, or greensboro, sand_point or miami"
    )
    latitude: float | None = setting(
        None, "Degrees north, for made-up weather in place of a file", -90, 90
    )
    longitude: float | None = setting(
        None, "With a latitude: degrees east, which shift the sun by up to half an hour", -180, 180
    )
    clearness: Numbers | None = setting(
        None,
        "With a latitude: the clearness index, for the year or each month (default: 0.45)",
        0.05,
        0.75,
    )
    temperature_c: Numbers | None = setting(
        None,
        "With a latitude: the mean air temperature, for the year or each month (default: assumed "
        "from the latitude)",
        -60,
        45,
    )
    resample_days: int = setting(
        15,
        "Each seed draws each week's weather from within this many days. 0 keeps it as it is",
        0,
        45,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("latitude", "longitude", "clearness", "temperature_c"):
            if (value := getattr(self, name)) is None:
                continue
            if self.weather is not None:
                raise InputError(
                    f"site.{name} does not go with site.weather={self.weather}, which has its own "
                    "place and weather. Drop one of the two."
                )
            if self.latitude is None:
                raise InputError(f"site.{name} needs a place. Give site.latitude too.")
            if isinstance(value, Numbers) and len(value) not in (1, 12):
                raise InputError(
                    f"site.{name} has {len(value)} values. Give one, or twelve from January in "
                    f"brackets: 'site.{name}=[{value[0] if value else 0.4:g},...]'."
                )

    @property
    def is_given(self) -> bool:
        """Whether there is a site."""
        return self.weather is not None or self.latitude is not None
