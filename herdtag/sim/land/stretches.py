"""Number a plan's virtual lines in stretches, so that cues and breaches have a place."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
import shapely
from shapely import ops

from herdtag.sim.land.farm import Farm

_LONGEST_M = 50.0
_MAX_PER_FENCE = 100
_SAME_LINE_M = 0.5


class Stretch(NamedTuple):
    """A short piece of virtual fence."""

    kind: str
    """Along an `exclusion`, along the land's `boundary`, or a `cross fence`."""
    line: shapely.LineString


@functools.lru_cache(maxsize=8)
def list_stretches(farm: Farm) -> list[Stretch]:
    """Return the stretches in the order in which the plan first uses them."""
    longest_m = max(_LONGEST_M, *(stage.lines.length / _MAX_PER_FENCE for stage in farm.stages))
    edges = {"exclusion": farm.features.exclusions, "boundary": farm.features.land.boundary}
    zones = {kind: edge.buffer(_SAME_LINE_M) for kind, edge in edges.items()}
    found: list[Stretch] = []
    for stage in farm.stages:
        known = np.array([each.line for each in found], object)
        near = known[shapely.dwithin(known, stage.lines, _SAME_LINE_M)]
        new = stage.lines - shapely.union_all(shapely.buffer(near, _SAME_LINE_M))
        by_kind = {}
        for kind, zone in zones.items():
            by_kind[kind], new = new & zone, new - zone
        for kind, lines in (*by_kind.items(), ("cross fence", new)):
            for line in shapely.get_parts(shapely.line_merge(lines)):
                if line.length > 4 * _SAME_LINE_M:  # not just the end of a line that meets it
                    found += [Stretch(kind, piece) for piece in _cut(line, longest_m)]
    return found


def _cut(line: shapely.LineString, longest_m: float) -> list[shapely.LineString]:
    ends_m = np.linspace(0, line.length, 1 + math.ceil(line.length / longest_m))
    pieces = (ops.substring(line, *pair) for pair in itertools.pairwise(ends_m))
    return [piece for piece in pieces if isinstance(piece, shapely.LineString)]
