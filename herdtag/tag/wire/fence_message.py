"""A fence as a tag receives it, with the projection that turns its fixes into centimetres."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from herdtag.errors import InputError
from herdtag.tag.fence import Fence
from herdtag.tag.geometry import REACH_CM
from herdtag.tag.wire.fragments import fragment
from herdtag.tag.wire.packing import E7, FENCE_PORT, DecodeError, Unpacker, pack

MAX_CORNERS = 64  # with those of the holes
MAX_UNITS = (1 << 15) - 1
MAX_UNIT_CM = 255
MAX_LATITUDE = 85

_SCALE_BITS = 15
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137, 0.00669437999014  # WGS 84

Ring = tuple[tuple[int, int], ...]


class Projection(NamedTuple):
    """Centimetres east and north of an origin, in proportion to degrees.

    That stretches a far corner a little, but fence and fixes alike, so the line stays where it is.
    """

    lat_e7: int = 0
    lon_e7: int = 0
    east_scale: int = 0  # cm in 1e-7 degrees, times 2**15
    north_scale: int = 0

    @classmethod
    def about(cls, lat: float, lon: float) -> Self:
        """Return the projection that is true to scale at this place."""
        if not (abs(lat) <= MAX_LATITUDE and math.isfinite(lon)):
            raise InputError(f"A fence must lie within {MAX_LATITUDE}° of the equator.")
        squeeze = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(lat)) ** 2
        scale = math.radians(1 / E7) * 100 * _EQUATOR_M / math.sqrt(squeeze) * (1 << _SCALE_BITS)
        return cls(
            round(lat * E7),
            _wrapped_e7(round(lon * E7)),
            round(scale * math.cos(math.radians(lat))),
            round(scale * (1 - _ECCENTRICITY_SQUARED) / squeeze),
        )

    def to_cm(self, lat: Any, lon: Any) -> tuple[Any, Any]:
        """Return what a tag makes of a position, or of arrays of them."""
        lat_e7, lon_e7 = (np.rint(np.multiply(each, E7)).astype(np.int64) for each in (lat, lon))
        east = _wrapped_e7(lon_e7 - self.lon_e7) * self.east_scale
        north = (lat_e7 - self.lat_e7) * self.north_scale
        x_cm, y_cm = (scaled + (1 << _SCALE_BITS - 1) >> _SCALE_BITS for scaled in (east, north))
        return np.clip(x_cm, -REACH_CM, REACH_CM), np.clip(y_cm, -REACH_CM, REACH_CM)

    def to_degrees(self, x_cm: Any, y_cm: Any) -> tuple[Any, Any]:
        """Return latitude and longitude."""
        lat_e7 = self.lat_e7 + np.multiply(y_cm, (1 << _SCALE_BITS) / self.north_scale)
        lon_e7 = self.lon_e7 + np.multiply(x_cm, (1 << _SCALE_BITS) / self.east_scale)
        return lat_e7 / E7, _wrapped_e7(lon_e7) / E7


@dataclass(frozen=True)
class FenceMessage:
    """Rings of corners in steps of `unit_cm`, the outer one first. The default clears the fence.

    `fit_to_tag` makes one from a paddock.
    """

    port: ClassVar[int] = FENCE_PORT

    fence_id: int = 0
    projection: Projection = Projection()
    unit_cm: int = 0
    rings: tuple[Ring, ...] = ()

    @property
    def corners(self) -> int:
        """The number of corners, with those of the holes."""
        return sum(map(len, self.rings))

    def fence(self) -> Fence | None:
        """Return what a tag enforces, in the projection's metres."""
        if not self.rings:
            return None
        outer, *holes = (np.array(ring) * self.unit_cm / 100 for ring in self.rings)
        return Fence(outer, holes, name=f"fence {self.fence_id}")

    def downlinks(self, revision: int, region: str = "US915") -> list[bytes]:
        """Return the payloads to queue on `port`."""
        return fragment(self.port, self.encode(), revision, region)

    def encode(self) -> bytes:
        """Return the body that fragments carry."""
        if fault := self._fault():
            raise InputError(f"This fence cannot be sent: {fault}.")
        fields = [("fence_id", self.fence_id, 8)]
        if self.rings:
            fields += zip(Projection._fields, self.projection, (-32, -32, 16, 16), strict=True)
            fields.append(("unit_cm", self.unit_cm, 8))
        for ring in self.rings:
            fields.append(("corners", len(ring), 8))
            fields += [("a corner", units, -16) for corner in ring for units in corner]
        return pack(fields)

    @classmethod
    def decode(cls, body: bytes) -> Self:
        """Read a body."""
        fields = Unpacker(body)
        take = fields.take
        message = cls(take(8))
        if fields.bits_left:
            projection, unit_cm = Projection(take(-32), take(-32), take(16), take(16)), take(8)
            rings: list[Ring] = []
            while fields.bits_left or not rings:
                rings.append(tuple((take(-16), take(-16)) for _ in range(take(8))))
            message = cls(message.fence_id, projection, unit_cm, tuple(rings))
        if fault := message._fault():
            raise DecodeError(f"The message is no fence: {fault}.")
        return message

    def _fault(self) -> str:
        if (self.fence_id == 0) != (not self.rings):
            return "fence_id must be 0 for no fence, and only then"
        if not self.rings:
            return ""
        lat_e7, lon_e7, *scales = self.projection
        if abs(lat_e7) > 90 * E7 or abs(lon_e7) > 180 * E7 or 0 in (*scales, self.unit_cm):
            return "its origin is off the Earth, or its scale is 0"
        if self.corners > MAX_CORNERS:
            return f"it has {self.corners} corners, and a tag holds {MAX_CORNERS}"
        for ring in self.rings:
            if len(ring) < 3 or any(ring[at] == ring[at - 1] for at in range(len(ring))):
                return "a ring has under three corners, or one twice running"
        return ""


def _wrapped_e7(lon_e7: Any) -> Any:
    return (lon_e7 + 180 * E7) % (360 * E7) - 180 * E7
