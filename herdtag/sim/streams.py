"""Random streams that live in records: one for each seed, animal and process.

NumPy's generators cannot be stored in a record or inlined. This is the same SFC64, with
Marsaglia and Tsang's ziggurat for normal variates.
"""

import math

import numpy as np
from numpy.typing import NDArray

from herdtag.jit import Record, called, inlined, rarely, struct

STREAM = struct(a="u8", b="u8", c="u8", counter="u8")

# Processes. Add new ones at the end, so that the others keep their numbers.
PLACEMENT, MODE, HEADING, GPS, RESPONSE, TRAITS, ACCELEROMETER = range(7)
CLIQUES, SPELL, HERD_MODE, CLIQUE_MODE, CLIQUE_HEADING, CLIQUE_SPELL, VITALS = range(7, 14)
RADIO, WEATHER, THIRST, NOTICE = range(14, 18)

_LAYERS = 1024
_TAIL_START = 4.038849846109505  # where 1,024 layers of equal area just reach the top


def _layer_edges() -> NDArray[np.float64]:
    density = math.exp(-(_TAIL_START**2) / 2)
    area = _TAIL_START * density + math.sqrt(math.pi / 2) * math.erfc(_TAIL_START / math.sqrt(2))
    edges = [area / density, _TAIL_START]
    while len(edges) < _LAYERS:
        density += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(density)))
    return np.array([*edges, 0.0])


_EDGES = _layer_edges()
_DENSITIES = np.exp(-(_EDGES**2) / 2)


@inlined
def seed_stream(stream: Record, seed: int, animal: int, process: int) -> None:
    """Start a stream."""
    stream.a, stream.b, stream.c, stream.counter = seed, animal, process, 1
    for _ in range(24):  # until neighbouring seeds share nothing
        next_bits(stream)


@inlined
def next_bits(stream: Record) -> np.uint64:
    """Return 64 random bits."""
    bits: np.uint64 = stream.a + stream.b + stream.counter
    stream.counter += np.uint64(1)
    stream.a = stream.b ^ (stream.b >> np.uint64(11))
    stream.b = stream.c + (stream.c << np.uint64(3))
    stream.c = ((stream.c << np.uint64(24)) | (stream.c >> np.uint64(40))) + bits
    return bits


@inlined
def uniform(stream: Record) -> float:
    """Return a variate in [0, 1)."""
    return float(np.int64(next_bits(stream) >> np.uint64(11)) * 2.0**-53)


@inlined
def exponential(stream: Record) -> float:
    """Return a variate with mean 1."""
    return -math.log(1.0 - uniform(stream))


@inlined
def normal(stream: Record) -> float:
    """Return a standard normal variate."""
    return _normal_from(stream, int(np.int64(next_bits(stream))))


@inlined
def normal_pair(stream: Record) -> tuple[float, float]:
    """Return two independent standard normal variates, for the price of little more than one."""
    bits = int(np.int64(next_bits(stream)))
    return _normal_from(stream, bits), _normal_from(stream, bits >> 32)


@inlined
def normal_and_uniform(stream: Record) -> tuple[float, float]:
    """Return a standard normal variate, and an independent one in [0, 1)."""
    bits = next_bits(stream)
    fraction = float(np.int64(bits >> np.uint64(32)) * 2.0**-32)
    return _normal_from(stream, int(np.int64(bits))), fraction


@inlined
def _normal_from(stream: Record, bits: int) -> float:
    layer, x = _point_in_layer(bits)
    return x if abs(x) < _EDGES[layer + 1] else _normal_at_rim(stream, layer, x)


@inlined
def _point_in_layer(bits: int) -> tuple[int, float]:
    """Use the low 32 bits: 10 for the layer, and 22 for the place across it."""
    layer = bits & (_LAYERS - 1)
    return layer, (np.int32(bits) - layer + _LAYERS // 2) * 2.0**-31 * _EDGES[layer]


@called
def _normal_at_rim(stream: Record, layer: int, x: float) -> float:
    """Settle the 0.4% of points that may lie above the curve."""
    rarely()
    while abs(x) >= _EDGES[layer + 1]:
        if layer == 0:
            return math.copysign(_tail(stream), x)
        low, high = _DENSITIES[layer], _DENSITIES[layer + 1]
        if low + uniform(stream) * (high - low) < math.exp(-x * x / 2):
            break
        layer, x = _point_in_layer(int(np.int64(next_bits(stream))))
    return x


@inlined
def _tail(stream: Record) -> float:
    while True:
        excess = exponential(stream) / _TAIL_START
        if 2 * exponential(stream) > excess * excess:
            return _TAIL_START + excess
