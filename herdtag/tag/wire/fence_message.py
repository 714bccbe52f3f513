"""A fence as a tag receives it, with the projection that turns its fixes into centimetres."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from herdtag.errors import InputError
from herdtag.tag.fence import Fence
from herdtag.tag.geometry import MAX_RANGE_CM
from herdtag.tag.wire.fragments import fragment
from herdtag.tag.wire.packing import E7, FENCE_PORT, BitReader, DecodeError, pack_bits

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

    Attributes
    ----------
    lat_e7, lon_e7
        The origin, in 1e-7 degrees.
    east_scale, north_scale
        Centimetres in 1e-7 degrees, times 2**15.
    """

    lat_e7: int = 0
    lon_e7: int = 0
    east_scale: int = 0
    north_scale: int = 0

    @classmethod
    def about(cls, lat: float, lon: float) -> Self:
        """Return the projection that is true to scale at a place.

        Parameters
        ----------
        lat, lon
            The origin, in degrees, within 85° of the equator.

        Returns
        -------
        Projection
            The projection about that origin.
        """
        if not (abs(lat) <= MAX_LATITUDE and math.isfinite(lon)):
            raise InputError(f"A fence must lie within {MAX_LATITUDE}° of the equator.")
        w_squared = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(lat)) ** 2
        scale = math.radians(1 / E7) * 100 * _EQUATOR_M / math.sqrt(w_squared) * (1 << _SCALE_BITS)
        return cls(
            round(lat * E7),
            _wrap_longitude_e7(round(lon * E7)),
            round(scale * math.cos(math.radians(lat))),
            round(scale * (1 - _ECCENTRICITY_SQUARED) / w_squared),
        )

    def to_cm(self, lat: Any, lon: Any) -> tuple[Any, Any]:
        """Project positions exactly as a tag does.

        Parameters
        ----------
        lat, lon
            Degrees: numbers or arrays.

        Returns
        -------
        x_cm, y_cm
            Whole centimetres east and north of the origin.
        """
        lat_e7, lon_e7 = (np.rint(np.multiply(each, E7)).astype(np.int64) for each in (lat, lon))
        east = _wrap_longitude_e7(lon_e7 - self.lon_e7) * self.east_scale
        north = (lat_e7 - self.lat_e7) * self.north_scale
        x_cm, y_cm = (scaled + (1 << _SCALE_BITS - 1) >> _SCALE_BITS for scaled in (east, north))
        return np.clip(x_cm, -MAX_RANGE_CM, MAX_RANGE_CM), np.clip(
            y_cm, -MAX_RANGE_CM, MAX_RANGE_CM
        )

    def to_degrees(self, x_cm: Any, y_cm: Any) -> tuple[Any, Any]:
        """Invert the projection.

        Parameters
        ----------
        x_cm, y_cm
            Centimetres east and north of the origin: numbers or arrays.

        Returns
        -------
        lat, lon
            Degrees.
        """
        lat_e7 = self.lat_e7 + np.multiply(y_cm, (1 << _SCALE_BITS) / self.north_scale)
        lon_e7 = self.lon_e7 + np.multiply(x_cm, (1 << _SCALE_BITS) / self.east_scale)
        return lat_e7 / E7, _wrap_longitude_e7(lon_e7) / E7


@dataclass(frozen=True)
class FenceMessage:
    """A fence as it is sent to a tag. The default clears the fence.

    `fit_to_tag` makes one from a paddock.

    Parameters
    ----------
    fence_id
        What tags report the fence as: 1 to 255, or 0 for no fence.
    projection
        Turns degrees into centimetres.
    unit_cm
        The centimetres in one unit of a corner's coordinates.
    rings
        Rings of (east, north) corners in those units, the outer ring first.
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
        """Return what a tag enforces.

        Returns
        -------
        Fence or None
            The fence in the projection's metres, or None if the message clears the fence.
        """
        if not self.rings:
            return None
        outer, *holes = (np.array(ring) * self.unit_cm / 100 for ring in self.rings)
        return Fence(outer, holes, name=f"fence {self.fence_id}")

    def downlinks(self, revision: int, region: str = "US915") -> list[bytes]:
        """Return the payloads to queue on `port`.

        Parameters
        ----------
        revision
            Must rise with each message for that tag and port, modulo 2**32. The Unix time will do.
        region
            The LoRaWAN region: US915, EU868, AU915 or AS923.

        Returns
        -------
        list of bytes
            One payload for each downlink. They may be sent in any order.
        """
        return fragment(self.port, self.encode(), revision, region)

    def encode(self) -> bytes:
        """Return the body that fragments carry.

        Returns
        -------
        bytes
            The body, without its length or CRC.

        Raises
        ------
        InputError
            If a field holds a value that cannot be sent.
        """
        if fault := self._find_fault():
            raise InputError(f"This fence cannot be sent: {fault}.")
        fields = [("fence_id", self.fence_id, 8)]
        if self.rings:
            fields += zip(Projection._fields, self.projection, (-32, -32, 16, 16), strict=True)
            fields.append(("unit_cm", self.unit_cm, 8))
        for ring in self.rings:
            fields.append(("corners", len(ring), 8))
            fields += [("a corner", units, -16) for corner in ring for units in corner]
        return pack_bits(fields)

    @classmethod
    def decode(cls, body: bytes) -> Self:
        """Read a body.

        Parameters
        ----------
        body
            What `Assembler.add` returned.

        Returns
        -------
        FenceMessage
            The message.

        Raises
        ------
        DecodeError
            If the bytes are no such message.
        """
        fields = BitReader(body)
        read = fields.read
        message = cls(read(8))
        if fields.bits_left:
            projection, unit_cm = Projection(read(-32), read(-32), read(16), read(16)), read(8)
            rings: list[Ring] = []
            while fields.bits_left or not rings:
                rings.append(tuple((read(-16), read(-16)) for _ in range(read(8))))
            message = cls(message.fence_id, projection, unit_cm, tuple(rings))
        if fault := message._find_fault():
            raise DecodeError(f"The message is no fence: {fault}.")
        return message

    def _find_fault(self) -> str:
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
                return "a ring has under three corners, or the same corner twice in a row"
        return ""


def _wrap_longitude_e7(lon_e7: Any) -> Any:
    return (lon_e7 + 180 * E7) % (360 * E7) - 180 * E7
