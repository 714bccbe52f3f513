"""Repair a ring that touches or barely crosses itself, or say where it cannot be."""

import itertools
import re

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InputError
from herdtag.readers.boundaries.features import Ring

_MAX_CHANGE = 0.005  # of the area
_MAX_CROSSINGS = 10_000  # a scribble has millions, which make_valid would take hours over
_NECK_FRACTION = 1e-3  # half the width of a neck, as a fraction of the paddock's width


def fill_ring(ring: Ring) -> BaseGeometry:
    """Return all the ground inside a ring, without spikes. It may be empty, or in pieces."""
    if (drawn := shapely.Polygon(ring.closed)).is_valid:
        return drawn
    tree = shapely.STRtree(sides := _sides(ring))
    crossings = itertools.accumulate(len(tree.query(side, "crosses")) / 2 for side in sides)
    if any(count > _MAX_CROSSINGS for count in crossings):
        raise InputError(f"a ring {_describe_fault(ring)}. Put the corners in order round it.")
    return shapely.make_valid(drawn, method="structure", keep_collapsed=False)


def repair_ring(ring: Ring, label: str, notices: list[str]) -> shapely.Polygon:
    """Return the one polygon that a ring stands for. A loop that touches from inside is a hole."""
    if (drawn := shapely.Polygon(ring.closed)).is_valid:
        return drawn
    repaired = join_pieces(filled := fill_ring(ring))
    # In the drawn area, a twisted lobe counts against the rest and an inner curl counts twice.
    change = max(abs(repaired.area - before.area) for before in (drawn, filled)) / filled.area
    if change >= _MAX_CHANGE:
        raise InputError(
            f"{label} {_describe_fault(ring)}. A repair would change its area by "
            f"{_MAX_CHANGE:.1%} or more. Put the corners in order round the edge."
        )
    notices.append(f"Repaired {label}, which {_describe_fault(ring)}: area changed {change:.2%}.")
    return repaired


def join_pieces(ground: BaseGeometry) -> shapely.Polygon:
    """Open a narrow neck wherever two large pieces touch, and return the largest result."""
    large = [p for p in shapely.get_parts(ground) if p.area >= _MAX_CHANGE * ground.area]
    reach = _NECK_FRACTION * ground.area**0.5
    gaps = (shapely.shortest_line(*pair) for pair in itertools.combinations(large, 2))
    necks = [gap.centroid.buffer(reach, cap_style="square") for gap in gaps if gap.length < reach]
    pieces = shapely.get_parts(shapely.union_all([ground, *necks]))
    largest: shapely.Polygon = pieces[shapely.area(pieces).argmax()]
    return largest


def _sides(ring: Ring) -> np.ndarray:
    return np.asarray(shapely.linestrings(np.stack([ring.closed[:-1], ring.closed[1:]], axis=1)))


def _describe_fault(ring: Ring) -> str:
    """Name a place where a ring meets itself, and the two sides that meet there."""
    reason = str(shapely.is_valid_reason(shapely.Polygon(ring.closed)))
    x, y = map(float, re.split(r"[\[\]]", reason)[1].split()[:2])
    nearest = shapely.distance(_sides(ring), shapely.Point(x, y)).argsort(kind="stable")[:2]
    first, second = sorted(ring.numbers[nearest])
    return (
        f"{'touches' if reason.startswith('Ring') else 'crosses'} itself at ({x:.10g}, {y:.10g}), "
        f"on the sides that start at {ring.noun}s {first} and {second}"
    )
