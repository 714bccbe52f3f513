"""A small grazing plan, made without the simulator."""

import functools

import shapely
from herdtag_server.store import new_plans, shapes
from herdtag_server.store.clock import to_ms

from tests.server.helpers import at

DAY, GAP = 24 * 60, 4 * 60  # minutes
_STRIP_DEG = 0.002


def middle(strip):
    """Return the longitude of a strip's middle."""
    return -96.55 + _STRIP_DEG * (strip - 1)


def find_core(geometry):
    return shapes.to_geojson(shapely.geometry.shape(geometry).buffer(-0.00005))


def strips(first, last, north_deg=0.001):
    """Return the ground of some strips. The tests' cows stand in the middle of the first."""
    west, east = (-96.55 + _STRIP_DEG * edge for edge in (first - 1.5, last - 0.5))
    ring = [[west, 38.449], [east, 38.449], [east, 38.45 + north_deg], [west, 38.45 + north_deg]]
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}


@functools.cache
def make_plan(days=3, start=60, tag_ids=(), name="Rotation", shift=0, beyond_wire=0, **shape):
    """One strip a day, from `at(start)`. `shift` and `beyond_wire` are in strips."""

    def change(minutes, first, last, is_closing=False):
        area = strips(first + shift, last + shift, **shape)
        fitted = shapes.fit_geojson(strips(first + shift - beyond_wire, last + shift, **shape))
        return new_plans.PlannedChange(
            *(to_ms(at(start + minutes)), f"Strip {last}", is_closing),
            *(fitted.geometry, fitted.message, fitted.area_m2, True, find_core(area)),
        )

    changes = [change(0, 1, 1)]
    for day in range(1, days):
        changes += [
            change(day * DAY, day, day + 1),
            change(day * DAY + GAP, day + 1, day + 1, True),
        ]
    return new_plans.NewPlan(name, changes, to_ms(at(start + days * DAY)), tag_ids)
