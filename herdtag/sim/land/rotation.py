"""Which ground the herd is given when, and what is fenced while it walks there."""

import datetime
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import shapely
from shapely.geometry.base import BaseGeometry

from herdtag.errors import InfeasibleError, InputError
from herdtag.sim import schedule
from herdtag.sim.land.features import Features, join
from herdtag.sim.land.settings import Grazing
from herdtag.sim.land.strips import cut_strips, default_direction_deg

if TYPE_CHECKING:
    from herdtag.readers.grazing_plans import Stay

MAX_MOVES = 20_000
STEP_S = schedule.STEP_MS // 1000  # moves fall on the engine's schedule

_WORTH_NOTING = 0.01  # of a paddock's area


class Move(NamedTuple):
    """The herd is given new ground. The first, at time 0, is where it starts."""

    time_s: float
    name: str
    ground: shapely.Polygon


def move_through_strips(
    features: Features, name: str, grazing: Grazing, days: float, notices: list[str]
) -> list[Move]:
    """Return the moves of a run, which begin again at the first strip after the last."""
    assert grazing.strip_m is not None
    pieces = _grazable(features, name, features.land)
    country = features.within_wire(pieces[0])
    reachable = [each for each in pieces[1:] if _is_mostly_in(each, country)]
    ground = shapely.MultiPolygon([pieces[0], *reachable])
    _note_left_out(name, ground, pieces, "wire with no gate cuts off", notices)
    direction_deg = grazing.direction_deg
    if direction_deg is None:
        direction_deg = default_direction_deg(ground, features.water)
    strips = cut_strips(ground, grazing.strip_m, direction_deg)
    if (count := math.ceil((24 * days - grazing.move_at_h) / grazing.move_every_h)) > MAX_MOVES:
        raise InfeasibleError(
            f"The run has {count:,} moves, and the limit is {MAX_MOVES:,}. Give fewer days, or a "
            "longer grazing.move_every_h."
        )
    if len(strips) == 1:
        notices.append(f"grazing.strip_m={grazing.strip_m:g} covers {name}, so nothing moves.")
        count = 1
    return [
        Move(
            _on_schedule(3600 * (grazing.move_at_h + n * grazing.move_every_h)) if n else 0,
            f"Strip {n % len(strips) + 1}",
            strips[n % len(strips)],
        )
        for n in range(max(count, 1))
    ]


def move_through_paddocks(
    features: Features,
    stays: Sequence["Stay"],
    paddocks: dict[str, shapely.Polygon],
    grazing: Grazing,
    start: datetime.date,
    notices: list[str],
) -> list[Move]:
    """Return a table's moves from the start's midnight on."""
    if start < (first := stays[0].start.date()):
        raise InputError(
            f"start={start} is before grazing.file begins. Give start={first} or later, or none."
        )
    grounds = {name: choose_piece(features, name, each, notices) for name, each in paddocks.items()}
    midnight = datetime.datetime.combine(start, datetime.time())
    moves = [Move(0, stays[0].paddock, grounds[stays[0].paddock])]
    for stay in stays[1:]:
        time_s = (stay.start - midnight).total_seconds()
        time_s = _on_schedule(time_s + 3600 * grazing.move_at_h * (not stay.has_time))
        move = Move(max(time_s, moves[-1].time_s), stay.paddock, grounds[stay.paddock])
        if move.time_s == moves[-1].time_s:
            moves.pop()
        if not moves or move.ground != moves[-1].ground:
            moves.append(move)
    return moves


def choose_piece(
    features: Features, name: str, paddock: shapely.Polygon, notices: list[str]
) -> shapely.Polygon:
    """Return the largest piece of a paddock that has water, since a tag holds one polygon."""
    pieces = _grazable(features, name, paddock)
    watered = (piece for piece in pieces if not features.drinking_places(piece).is_empty)
    piece = next(watered, pieces[0])
    _note_left_out(name, piece, pieces, "exclusions or wire cut off", notices)
    return piece


def list_areas(
    features: Features, moves: Sequence[Move], back_fence: bool
) -> list[shapely.Polygon]:
    """Return what is fenced once each move is over.

    With no back fence that is all the adjoining ground so far, until some is given a second time.
    """
    if back_fence:
        return [move.ground for move in moves]
    areas: list[shapely.Polygon] = []
    given: set[str] = set()
    grown: dict[tuple[bytes, str], shapely.Polygon] = {}  # a rotation repeats
    for _, name, ground in moves:
        if not given or name in given:
            given, area = set(), ground
        elif (key := (area.wkb, name)) in grown:
            area = grown[key]
        else:
            area = grown[key] = _covering(features, join([area, ground]), area, ground) or ground
        given.add(name)
        areas.append(area)
    return areas


def list_openings(
    features: Features, old: shapely.Polygon, new: shapely.Polygon
) -> Iterator[shapely.Polygon]:
    """Yield the areas in which a herd could walk from old ground to new, the smallest first."""
    both = join([old, new])
    for ground in (both, both.convex_hull & features.land, features.land):
        if (area := _covering(features, ground, old, new)) is not None:
            yield area


def check_gates(features: Features, moves: Sequence[Move]) -> None:
    """Refuse a move that wire bars."""
    if features.wire.is_empty:
        return
    country = features.within_wire(moves[0].ground)
    for old, new in itertools.pairwise({move.name: move for move in moves}.values()):
        if not _is_mostly_in(new.ground, country):
            raise InputError(
                f"Wire bars the way from {old.name} to {new.name}. Give land.wire a file of lines "
                "with a gap of 3 m or more at each gate."
            )


def _is_mostly_in(ground: BaseGeometry, country: BaseGeometry) -> bool:
    return (ground & country).area > ground.area / 2


def _covering(
    features: Features, ground: BaseGeometry, *parts: shapely.Polygon
) -> shapely.Polygon | None:
    """Return the piece of some ground that holds all these parts, if one does."""
    for piece in features.grazable(ground):
        if all((piece & part).area > (1 - _WORTH_NOTING) * part.area for part in parts):
            return piece
    return None


def _grazable(features: Features, name: str, ground: BaseGeometry) -> list[shapely.Polygon]:
    if not (pieces := features.grazable(ground)):
        raise InputError(f"land.exclude leaves nothing of {name} to graze. Check its areas.")
    return pieces


def _note_left_out(
    name: str, used: BaseGeometry, pieces: list[shapely.Polygon], cause: str, notices: list[str]
) -> None:
    whole_m2 = sum(piece.area for piece in pieces)
    if (lost_m2 := whole_m2 - used.area) > _WORTH_NOTING * whole_m2:
        notices.append(
            f"The herd gets {used.area / 1e4:,.2f} ha of {name}, and not the {lost_m2 / 1e4:,.2f} "
            f"ha that {cause}."
        )


def _on_schedule(time_s: float) -> float:
    return STEP_S * round(time_s / STEP_S)
