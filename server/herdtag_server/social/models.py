"""What the API sends of a herd's graph and health, and the pages show."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from herdtag.social.graph import METRICS

Level = Literal["normal", "watch", "alert"]

CollarState = Literal["worn", "still", "transport", "settling"]

CAVEAT = (
    "An alert is no diagnosis. The model knows simulated cows and injected cases, not real illness."
)


class HerdEntry(BaseModel):
    """Cows who are compared with each other."""

    id: str
    name: str
    fence: int | None = Field(description="The `id` of the fence that they are assigned.")
    cows: int
    simulated: bool = Field(description="Whether these are the demo's tags.")
    newest: datetime = Field(description="The time of its newest uplink.")


class AtTick(BaseModel):
    """What every answer about a herd says."""

    herd: HerdEntry
    time: datetime | None = Field(description="The time of the last tick. Null before the first.")
    catching_up: float | None = Field(
        description="The share of its stored reports played so far, or null when up to date. "
        "Until then the rest is older, or empty: ask again."
    )
    caveat: str = CAVEAT


class Cow(BaseModel):
    """A cow at the last tick."""

    id: str
    placed: datetime | None = Field(description="The last tick at which the cow had a position.")
    strength: float = Field(description=METRICS["strength"])
    degree: int = Field(description=METRICS["degree"])
    clustering: float = Field(description=METRICS["clustering"])
    community: int = Field(description=METRICS["community"])
    community_size: int = Field(description=METRICS["community_size"])
    stability: float = Field(description=METRICS["stability"])
    level: Level = Field(description="A cow that is not scored keeps its last level.")
    scored: bool = Field(description="Scoring needs news of the cow and three herd mates.")
    collar: CollarState = Field(
        description="Unless it is `worn`, the cow is not scored. A cow is `settling` for a day "
        "after `transport`."
    )


class Tie(BaseModel):
    """Two cows who have been together."""

    a: str
    b: str
    weight: float = Field(description="The share of recent time that they spent together.")
    backbone: bool


class Totals(BaseModel):
    """The graph as a whole, and how it was made."""

    ties: int = Field(description="The number of ties in the backbone.")
    density: float = Field(description="The share of all pairs that the backbone ties.")
    communities: int = Field(description="Communities of two cows or more.")
    mean_strength: float
    report_interval_s: float = Field(description="The tags' interval, as found in their reports.")
    radius_m: float
    tick_s: float
    half_life_s: float


class HerdGraph(AtTick):
    """A herd's social graph."""

    totals: Totals | None = None
    cows: list[Cow] = []
    ties: list[Tie] = Field([], description="Those of at least `min_weight`, and the backbone.")


class Alert(BaseModel):
    """A cow whose level is not normal."""

    tag: str
    level: Level
    since: datetime = Field(description="The tick at which the cow reached this level.")
    suspected: str = Field(description="`ill`, `lame` or `oestrus`.")
    reasons: list[str] = Field(description="The most important first.")


class Alerts(AtTick):
    """A herd's alerts, and then its watches. Of each, the newest are first."""

    alerts: list[Alert] = []


class Strength(BaseModel):
    """A cow's strength at a tick, and the herd's median."""

    time: datetime
    strength: float | None = Field(description="Null if the cow had no position.")
    herd_median: float


class CowInHerd(AtTick):
    """One cow's place in its herd."""

    cow: Cow | None = None
    alert: Alert | None = None
    ties: list[Tie] = Field(
        [], description="The cow's ten strongest ties, in order. The cow is `a`."
    )
    strengths: list[Strength] = Field([], description="Over 24 hours, oldest first.")
