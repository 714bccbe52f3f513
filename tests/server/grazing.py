"""A small grazing plan, made without the simulator."""

import functools

from herdtag_server.store import new_plans, shapes
from herdtag_server.store.clock import to_ms

from tests.server.helpers import at

DAY, GAP = 24 * 60, 4 * 60  # minutes
_STRIP_DEG = 0.002


def strips(first, last, north_deg=0.001):
    """Return the ground of some strips. The tests' cows stand in the middle of the first."""
    west, east = (-96.55 + _STRIP_DEG * edge for edge in (first - 1.5, last - 0.5))
    ring = [[west, 38.449], [east, 38.449], [east, 38.45 + north_deg], [west, 38.45 + north_deg]]
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}


@functools.cache
def make_plan(days=3, start=60, tag_ids=(), name="Rotation", **shape):
    """One strip a day, from `at(start)`."""

    def change(minutes, first, last, is_closing=False):
        fitted = shapes.fit_geojson(strips(first, last, **shape))
        return new_plans.PlannedChange(
            *(to_ms(at(start + minutes)), f"Strip {last}", is_closing),
            *(fitted.geometry, fitted.message, fitted.area_m2, True),
        )

    changes = [change(0, 1, 1)]
    for day in range(1, days):
        changes += [
            change(day * DAY, day, day + 1),
            change(day * DAY + GAP, day + 1, day + 1, True),
        ]
    return new_plans.NewPlan(name, changes, to_ms(at(start + days * DAY)), tag_ids)
