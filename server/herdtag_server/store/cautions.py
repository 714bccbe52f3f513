"""What someone should know before a fence goes to some cows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyproj
import shapely
import sqlalchemy as sa
from numpy.typing import NDArray

from herdtag.tag.wire import FenceMessage
from herdtag.words import counted
from herdtag_server.store.assignments import get_fence_row
from herdtag_server.store.database import Database
from herdtag_server.store.models import FenceCheck, Geometry
from herdtag_server.store.plans import will_move
from herdtag_server.store.schema import assignments, tags
from herdtag_server.store.shapes import Shape, enforced_geometry, unwrap_geometry, unwrap_lon
from herdtag_server.store.tags import name_some, tag_number

_FAR_M = 2000  # further than a cow is likely to walk in from
MIN_QUIET_SHARE = 0.25


def check_assignment(db: Database, fence: int, tag_ids: Sequence[str] | None) -> FenceCheck:
    """Check a stored fence against some tags, or with None against all."""
    with db.reading() as connection:
        chosen: sa.ColumnElement[bool] = sa.true()
        if tag_ids is not None:
            chosen = tags.c.number.in_(_inline([tag_number(connection, each) for each in tag_ids]))
        return _check(db, connection, get_fence_row(connection, fence).message, chosen)


def check_new_shape(db: Database, fence: int, shape: Shape) -> FenceCheck:
    """Check a new shape against the tags of its fence."""
    with db.reading() as connection:
        its_tags = sa.select(assignments.c.tag).where(assignments.c.fence == fence)
        check = _check(db, connection, shape.message, tags.c.number.in_(its_tags))
        if will_move(connection, fence):
            check.cautions.append("A new shape cancels the grazing plan, until you resume it.")
    return check


def check_message(
    db: Database, connection: sa.Connection, fence: int, message: bytes
) -> FenceCheck:
    """Check a fence's message against the tags that are sent its present shape."""
    its_tags = sa.select(assignments.c.tag).where(
        assignments.c.fence == fence, assignments.c.earlier_shape.is_(None)
    )
    return _check(db, connection, message, tags.c.number.in_(its_tags))


def measure_distances_m(
    geometry: Geometry, lon_lats: Sequence[Sequence[float]]
) -> NDArray[np.float64]:
    """Return how far each position is from an area, which is 0 within it."""
    area = unwrap_geometry(geometry)
    lon, lat = np.array(lon_lats).reshape(-1, 2).T
    lon = unwrap_lon(lon, area.bounds[0])
    is_out = ~np.asarray(shapely.intersects_xy(area, lon, lat))
    paths = shapely.shortest_line(shapely.points(lon[is_out], lat[is_out]), area)
    distances_m = np.zeros(len(lon))
    ends = shapely.get_coordinates(paths).reshape(-1, 4).T
    distances_m[is_out] = pyproj.Geod(ellps="WGS84").inv(*ends)[2]
    return distances_m


def _inline(numbers: list[int]) -> sa.BindParameter[Any]:
    """SQLite limits how many values a statement may be given."""
    return sa.bindparam(None, numbers, sa.Integer, expanding=True, literal_execute=True)


def _check(
    db: Database, connection: sa.Connection, message: bytes, chosen: sa.ColumnElement[bool]
) -> FenceCheck:
    query = sa.select(*tags.c["id", "lon", "lat", "warning_cm", "storage_fault"]).where(chosen)
    rows = connection.execute(query.order_by(tags.c.id)).all()
    placed = [row for row in rows if row.lat is not None]
    usual_m = db.settings.controller.warning_m
    widths_m = (usual_m if row.warning_cm is None else row.warning_cm / 100 for row in rows)
    warning_m = max(widths_m, default=usual_m)
    enforced, zone = enforced_geometry(FenceMessage.decode(message), warning_m)
    line = unwrap_geometry(enforced)
    distances_m = measure_distances_m(enforced, [row[1:3] for row in placed])
    outside = [row.id for row, away_m in zip(placed, distances_m, strict=True) if away_m]

    cautions = []
    if outside:
        if len(far_m := distances_m[distances_m > _FAR_M]):
            cautions.append(
                f"This fence is {far_m.min() / 1000:,.0f} km or more from "
                f"{counted(len(far_m), 'cow')}. Check that it is the right one."
            )
        cautions.append(
            f"It shuts out {counted(len(outside), 'cow')}: {name_some(outside)}. A cow outside "
            "counts as escaped, and hears no cue until it walks in."
        )
    if faulty := [row.id for row in rows if row.storage_fault]:
        cautions.append(
            f"It may not hold {counted(len(faulty), 'cow')}: {name_some(faulty)}. A tag with a "
            "storage fault may sound no cues and take no fence."
        )
    quiet_share = 1 - (unwrap_geometry(zone).area / line.area if zone["coordinates"] else 0)
    if quiet_share < MIN_QUIET_SHARE:
        share = "All" if quiet_share < 0.005 else f"{1 - quiet_share:.0%}"
        cautions.append(
            f"{share} of this fence is within its {warning_m:g} m warning zone, so cows would be "
            "cued almost wherever they went. Make it wider."
        )
    return FenceCheck(tags=len(rows), outside=outside, cautions=cautions)
