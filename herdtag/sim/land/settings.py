"""The `land` and `grazing` settings."""

from dataclasses import dataclass
from typing import ClassVar

from herdtag.errors import InputError
from herdtag.settings import Settings, setting

PERIMETER = "perimeter"
FORAGE_KG_PER_HA = 2500.0
FILE_KEYS = ("wire", "exclude", "water", "forage_file")
FORAGE_KEYS = (
    "residual_kg_per_ha",
    "ceiling_kg_per_ha",
    "growth_kg_per_ha_day",
    "intake_kg_per_day",
    "forage_pull",
)
_STRIP_KEYS = ("move_every_h", "direction_deg")


@dataclass(frozen=True, kw_only=True)
class Land(Settings):
    """Wire, exclusions, water and grass. Masses are of dry matter. The default has none of them.

    Its parameters are the `land.*` keys, which `herdtag keys land` describes.
    """

    group: ClassVar[str] = "land"

    wire: str | None = setting(None, "Physical fences: perimeter, or a file of lines")
    beyond_wire_m: float | None = setting(
        None,
        "How far beyond wire a tag's fence is drawn (default: enough for its longest sleep)",
        20,
        5000,
    )
    exclude: str | None = setting(None, "File of areas to keep cows out of")
    water: str | None = setting(
        None, "File of troughs, ponds or streams (default: cows never walk to water)"
    )
    drink_every_h: float = setting(
        5.0,
        "Mean time from a drink until a cow is thirsty",
        0.5,
        72,
        source="4 to 7 drinks a day, doi 10.1111/jpn.12640",
    )
    forage_kg_per_ha: float | None = setting(
        None, "Grass at the start (default: 2,500 with a grazing plan, else no grass)", 0, 30_000
    )
    forage_file: str | None = setting(None, "Raster of the grass at the start, in kg/ha")
    residual_kg_per_ha: float = setting(1000.0, "Grass too short to graze", 0, 30_000)
    ceiling_kg_per_ha: float = setting(5000.0, "Grass at which growth stops", 100, 30_000)
    growth_kg_per_ha_day: float = setting(
        60.0, "Growth of grass at half its ceiling, in the best weather", 0, 500
    )
    intake_kg_per_day: float = setting(12.0, "What a cow eats where grass is ample", 0.1, 50)
    forage_pull: float = setting(
        1.0, "Strength of the pull from bare ground toward tall grass, on the scale of pull", 0, 5
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.residual_kg_per_ha >= self.ceiling_kg_per_ha:
            raise InputError(
                f"land.residual_kg_per_ha={self.residual_kg_per_ha:g} leaves nothing to graze. "
                f"Make it less than land.ceiling_kg_per_ha={self.ceiling_kg_per_ha:g}."
            )
        if self.water is None:
            refuse_unused(self, ("drink_every_h",), "water. Give land.water too")
        if self.wire is None:
            refuse_unused(self, ("beyond_wire_m",), "wire. Give land.wire too")


@dataclass(frozen=True, kw_only=True)
class Grazing(Settings):
    """A plan that moves the fence: strips, or a table of paddocks. The default has no plan.

    Its parameters are the `grazing.*` keys, which `herdtag keys grazing` describes.
    """

    group: ClassVar[str] = "grazing"

    file: str | None = setting(None, "Table of dates, and names of paddocks in fence.file")
    strip_m: float | None = setting(None, "Width of a strip (default: no strips)", 5, 10_000)
    move_every_h: float = setting(24.0, "Time in each strip", 1, 8760)
    direction_deg: float | None = setting(
        None,
        "Compass bearing along which strips advance (default: the paddock's length, from water)",
        -360,
        360,
    )
    back_fence: bool = setting(True, "Close off the old ground after each move")
    close_after_h: float = setting(
        6.0, "Least time from a move until its back fence, within half the stay", 0, 720
    )
    move_at_h: float = setting(
        0.0, "Hour of the day for moves: it delays strips, and rows that have no time", 0, 24
    )
    notice_h: float = setting(
        0.5, "Mean time for a cow to notice new ground, once its tag allows it there", 0, 1000
    )
    allow_no_water: bool = setting(False, "Run even if a fence cuts the herd off from water")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.file is not None and self.strip_m is not None:
            raise InputError("grazing.file and strips are two different plans. Give one of them.")
        if self.strip_m is None:
            refuse_unused(self, _STRIP_KEYS, "strips. Add grazing=strips")
        if not self.is_given:
            others = ("back_fence", "close_after_h", "move_at_h", "notice_h")
            refuse_unused(self, others, "a plan. Add grazing=strips, or grazing.file")

    @property
    def is_given(self) -> bool:
        """Whether there is a plan."""
        return self.file is not None or self.strip_m is not None


def refuse_unused(settings: Settings, names: tuple[str, ...], needs: str) -> None:
    """Refuse keys that were changed, but would do nothing."""
    for name in names:
        if getattr(settings, name) != settings.keys()[name].default:
            raise InputError(f"{settings.full_name(name)} needs {needs}.")
