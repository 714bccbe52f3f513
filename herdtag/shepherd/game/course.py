"""A course: its field, fences, start and pen, to and from plain data."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from herdtag.errors import InputError, did_you_mean

Points: TypeAlias = NDArray[np.complex128]

_SIDE_M = (15, 150)
_LIMIT_S = (1, 1800)
_MAX_STRETCHES = 500
_KEYS = ("name", "size_m", "limit_s", "dog_m", "start_m", "pen_m", "fences_m")


class Box(NamedTuple):
    """A rectangle, by its south-west and north-east corners."""

    low_m: complex
    high_m: complex

    def holds(self, places_m: Points, margin_m: float = 0.0) -> NDArray[np.bool_]:
        """Test which positions are inside.

        Parameters
        ----------
        places_m
            Positions, as east + 1j * north.
        margin_m
            How far inside a position must be.

        Returns
        -------
        numpy.ndarray
            A flag for each position.
        """
        above, below = places_m - self.low_m, self.high_m - places_m
        inside_m = np.minimum.reduce([above.real, above.imag, below.real, below.imag])
        return np.asarray(inside_m >= margin_m)


@dataclasses.dataclass(frozen=True)
class Course:
    """Where a game is played. Positions are east + 1j * north of the south-west corner.

    Attributes
    ----------
    name
        Shown in the window and in saved games.
    size_m
        The north-east corner.
    limit_s
        The time allowed.
    dog_m
        Where the dog starts.
    start_m, pen_m
        Where the sheep start, and where they must end.
    fences_m
        Each fence, as a line through two or more positions.
    """

    name: str
    size_m: complex
    limit_s: float
    dog_m: complex
    start_m: Box
    pen_m: Box
    fences_m: tuple[tuple[complex, ...], ...]

    @functools.cached_property
    def lines_m(self) -> tuple[tuple[complex, ...], ...]:
        """The fences, and the one round the field."""
        border = (0j, self.size_m.real + 0j, self.size_m, self.size_m.imag * 1j, 0j)
        return (border, *self.fences_m)

    @functools.cached_property
    def stretches_m(self) -> Points:
        """A row for each straight stretch of fence: its two ends."""
        ends = [pair for line in self.lines_m for pair in itertools.pairwise(line)]
        return np.array([(start, end) for start, end in ends if start != end])

    def clearance_m(self, places_m: Points) -> NDArray[np.float64]:
        """Measure the distance to the nearest fence.

        Parameters
        ----------
        places_m
            Positions, in an array of any shape.

        Returns
        -------
        numpy.ndarray
            A distance for each position.
        """
        nearest_m = np.full(places_m.shape, np.inf)
        for start, end in self.stretches_m:
            share = np.clip(((places_m - start) / (end - start)).real, 0, 1)
            nearest_m = np.minimum(nearest_m, abs(places_m - start - share * (end - start)))
        return nearest_m

    def as_mapping(self) -> dict[str, Any]:
        """Convert the course to plain data.

        Returns
        -------
        dict[str, Any]
            The keys of a course file, which `from_mapping` takes.
        """
        return {key: _to_json(getattr(self, key)) for key in _KEYS}

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build a course from plain data. Only `survey` checks that it can be played.

        Parameters
        ----------
        values
            The keys of a course file.

        Returns
        -------
        Self
            The course.
        """
        for key in values:
            if key not in _KEYS:
                raise InputError(f"Unknown key {key}. {did_you_mean(str(key), _KEYS)}")
        if missing := [key for key in _KEYS if key not in values]:
            raise InputError(
                f"Missing {', '.join(missing)}. docs/reference/game.md has an example."
            )
        name = values["name"]
        if type(name) not in (str, int):
            raise InputError(f"name is {name!r}: it must be text, in quotes.")
        sides = _parse_pair("size_m", values["size_m"])
        size_m = complex(*(_parse_number("size_m", side, *_SIDE_M) for side in sides))
        return cls(
            name="".join(filter(str.isprintable, str(name))),
            size_m=size_m,
            limit_s=_parse_number("limit_s", values["limit_s"], *_LIMIT_S),
            dog_m=_parse_point("dog_m", values["dog_m"], size_m),
            start_m=_parse_box("start_m", values["start_m"], size_m),
            pen_m=_parse_box("pen_m", values["pen_m"], size_m),
            fences_m=_parse_fences(values["fences_m"], size_m),
        )


def _to_json(value: Any) -> Any:
    if isinstance(value, complex):
        return [value.real, value.imag]
    return [_to_json(item) for item in value] if isinstance(value, tuple) else value


def _parse_number(where: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{where} has {value!r}: it must be a number from {low:g} to {high:g}.")
    return float(value)


def _parse_pair(where: str, value: Any, form: str = "[east, north]") -> list[Any]:
    if not isinstance(value, list) or len(value) != 2:
        raise InputError(f"{where} is {value!r}: write it as {form}.")
    return value


def _parse_point(where: str, value: Any, size_m: complex) -> complex:
    east, north = _parse_pair(where, value)
    east_m = _parse_number(f"{where} (east)", east, 0, size_m.real)
    north_m = _parse_number(f"{where} (north)", north, 0, size_m.imag)
    return complex(round(east_m, 3), round(north_m, 3))  # so that no stretch is nearly a point


def _parse_box(where: str, value: Any, size_m: complex) -> Box:
    corners = _parse_pair(where, value, "two opposite corners, [[east, north], [east, north]]")
    one, other = (_parse_point(f"A corner of {where}", corner, size_m) for corner in corners)
    west, east = sorted((one.real, other.real))
    south, north = sorted((one.imag, other.imag))
    return Box(complex(west, south), complex(east, north))


def _parse_fences(value: Any, size_m: complex) -> tuple[tuple[complex, ...], ...]:
    if not isinstance(value, list):
        raise InputError(f"fences_m is {value!r}: it must be a list of fences, or [] for none.")
    fences = []
    for number, posts in enumerate(value, 1):
        where = f"fences_m, fence {number}"
        if not isinstance(posts, list) or len(posts) < 2:
            raise InputError(f"{where} is {posts!r}: give two or more points, [[0, 5], [9, 5]].")
        named = ((f"{where}, point {count}", post) for count, post in enumerate(posts, 1))
        fences.append(tuple(_parse_point(name, post, size_m) for name, post in named))
    if sum(len(fence) - 1 for fence in fences) > _MAX_STRETCHES:
        raise InputError(f"fences_m has over {_MAX_STRETCHES} stretches. Use fewer points.")
    return tuple(fences)
