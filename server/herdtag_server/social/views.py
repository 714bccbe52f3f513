"""Build the API's and the pages' models from a herd's status."""

import math
from datetime import UTC, datetime
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from herdtag.social import Graph, GraphSettings
from herdtag_server.social import models
from herdtag_server.social.monitors import HerdStatus, Snapshot
from herdtag_server.store.clock import from_ms
from herdtag_server.store.herds import Herd

_DECIMALS = 4
_MAX_TIES = 10
_LEVELS: tuple[models.Level, ...] = get_args(models.Level)
_COLLAR_STATES: tuple[models.CollarState, ...] = get_args(models.CollarState)


def describe_herd(herd: Herd) -> models.HerdEntry:
    """Describe a herd."""
    return models.HerdEntry(
        id=herd.id,
        name=herd.name,
        fence=herd.fence,
        cows=len(herd.tags),
        simulated=herd.simulated,
        newest=from_ms(herd.newest_ms),
    )


def build_graph(
    status: HerdStatus, settings: GraphSettings, min_weight: float, max_cows: int | None = None
) -> models.HerdGraph:
    """Return the graph. With `max_cows`, prefer the communities that have alerts."""
    if (snapshot := status.snapshot) is None:
        return models.HerdGraph(**_common_fields(status))
    graph = snapshot.assessment.graph
    is_shown = np.zeros(len(graph.ids), bool)
    is_shown[_order_by_priority(snapshot)[:max_cows]] = True
    is_wanted = graph.backbone | (graph.weight >= min_weight)
    ties = np.flatnonzero(is_wanted & is_shown[graph.a] & is_shown[graph.b])
    totals = models.Totals(
        ties=int(graph.backbone.sum()),
        density=round(graph.density, _DECIMALS + 2),
        communities=graph.communities,
        mean_strength=round(graph.strength.mean(), _DECIMALS),
        report_interval_s=snapshot.interval_s,
        radius_m=settings.radius_m,
        tick_s=settings.tick_s,
        half_life_s=settings.half_life_s,
    )
    return models.HerdGraph(
        **_common_fields(status),
        totals=totals,
        cows=[_make_cow(snapshot, animal) for animal in np.flatnonzero(is_shown).tolist()],
        ties=[_make_tie(graph, tie, graph.a[tie]) for tie in ties.tolist()],
    )


def build_alerts(status: HerdStatus) -> models.Alerts:
    """Return the cows whose level is not normal."""
    if (snapshot := status.snapshot) is None:
        return models.Alerts(**_common_fields(status))
    level = snapshot.assessment.level
    order = np.lexsort((-snapshot.level_since_s, -level))[: np.count_nonzero(level)]
    found = [_make_alert(snapshot, animal) for animal in order.tolist()]
    return models.Alerts(**_common_fields(status), alerts=found)


def describe_cow(status: HerdStatus, tag_id: str, with_trend: bool = True) -> models.CowInHerd:
    """Return all that is known of one cow."""
    snapshot = status.snapshot
    if snapshot is None or tag_id not in snapshot.assessment.graph.ids:
        return models.CowInHerd(**_common_fields(status))
    graph = snapshot.assessment.graph
    animal = graph.ids.index(tag_id)
    own_ties = np.flatnonzero((graph.a == animal) | (graph.b == animal))
    strongest = own_ties[np.argsort(-graph.weight[own_ties], kind="stable")[:_MAX_TIES]]
    return models.CowInHerd(
        **_common_fields(status),
        cow=_make_cow(snapshot, animal),
        alert=_make_alert(snapshot, animal) if snapshot.assessment.level[animal] else None,
        ties=[_make_tie(graph, tie, animal) for tie in strongest.tolist()],
        strengths=[
            models.Strength(
                time=_to_datetime(time_s),
                strength=None if math.isnan(each[animal]) else round(each.item(animal), _DECIMALS),
                herd_median=round(median, _DECIMALS),
            )
            for time_s, each, median in (snapshot.trend if with_trend else ())
        ],
    )


def _common_fields(status: HerdStatus) -> dict[str, Any]:
    time = _to_datetime(status.snapshot.assessment.graph.time_s) if status.snapshot else None
    return {"herd": describe_herd(status.herd), "time": time, "catching_up": status.catching_up}


def _order_by_priority(snapshot: Snapshot) -> NDArray[np.intp]:
    """Order cows by level, and then by their community's worst level and its size."""
    graph, level = snapshot.assessment.graph, snapshot.assessment.level
    worst = np.zeros(graph.community.max() + 1, np.int64)
    np.maximum.at(worst, graph.community, level)
    return np.lexsort((graph.community, -graph.community_size, -worst[graph.community], -level))


def _make_cow(snapshot: Snapshot, animal: int) -> models.Cow:
    assessment, placed_s = snapshot.assessment, snapshot.placed_s[animal]
    graph = assessment.graph
    shares = ("strength", "clustering", "stability")
    counts = ("degree", "community", "community_size")
    return models.Cow(
        id=graph.ids[animal],
        placed=None if math.isnan(placed_s) else _to_datetime(placed_s),
        level=_LEVELS[assessment.level[animal]],
        scored=not math.isnan(assessment.score[animal]),
        collar=_COLLAR_STATES[assessment.collar[animal]],
        **{name: round(getattr(graph, name).item(animal), _DECIMALS) for name in shares},
        **{name: getattr(graph, name).item(animal) for name in counts},
    )


def _make_tie(graph: Graph, tie: int, first: int) -> models.Tie:
    return models.Tie(
        a=graph.ids[first],
        b=graph.ids[graph.a[tie] + graph.b[tie] - first],
        weight=round(graph.weight.item(tie), _DECIMALS),
        backbone=graph.backbone.item(tie),
    )


def _make_alert(snapshot: Snapshot, animal: int) -> models.Alert:
    assessment = snapshot.assessment
    return models.Alert(
        tag=assessment.graph.ids[animal],
        level=_LEVELS[assessment.level[animal]],
        since=_to_datetime(snapshot.level_since_s[animal]),
        suspected=assessment.suspected(animal) or "",
        reasons=assessment.reasons(animal),
    )


def _to_datetime(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)
