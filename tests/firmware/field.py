"""Fences for the C tag, and ways of moving a cow about in them."""

import shapely

from herdtag.tag import wire

ORIGIN = (-33.9, 179.999)  # so the fences straddle the 180th meridian


def square(fence_id, half_m=200):
    return wire.fit_to_tag(shapely.box(-half_m, -half_m, half_m, half_m), ORIGIN, fence_id).message


def ring(fence_id):
    """As many corners as a tag holds, and a hole."""
    disc = shapely.Point(0, 0).buffer(200, 14) - shapely.Point(0, 50).buffer(30, 2)
    return wire.fit_to_tag(disc, ORIGIN, fence_id).message


SQUARE = square(1)


def stand(tag, *depths_m, every_s=2):
    """Give fixes this far inside the south edge of a fence 200 m from the origin."""
    for depth_m in depths_m:
        tag.wait(every_s)
        if tag.is_on:
            tag.fix(*SQUARE.projection.to_degrees(0, 100 * (depth_m - 200)))


def approach(tag):
    """Earn one burst, if the caps allow, and turn away. Return whether it sounded."""
    before = len(tag.sounds_ms)
    stand(tag, 30, 30, 5, 30, every_s=40)
    return len(tag.sounds_ms) > before


def acknowledged(tag):
    report = tag.status()
    return report.fence_id, bool(report.flags & wire.FLAG_FENCE_ACK)
