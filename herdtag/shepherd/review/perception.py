"""How far detections lie from the true sheep, and how often the dog sees one that is not there."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdtag.shepherd.field import POST_RADIUS_M, POSTS_M
from herdtag.shepherd.review.recording import Recording

TARGET_M, TARGET_SHARE = 0.15, 0.95
MATCH_M = 0.6
"""A sheep with no detection this near is missed, and a detection with no sheep is a phantom."""
ASTRAY_M = 2.0
"""A remembered track with no loose sheep this near has gone astray."""

_POSTS_M = POSTS_M @ np.array([1, 1j])


class Perception(NamedTuple):
    """Detection errors over some drives. A *view* is one sheep in clear view, in one scan."""

    offsets_m: NDArray[np.complex128]
    """Of each view's nearest detection: beyond the sheep + 1j * to its left. NaN is a miss."""
    distances_m: NDArray[np.float64]
    """From the dog, in each view."""
    phantom_detections_m: NDArray[np.complex128]
    phantom_tracks_m: NDArray[np.complex128]
    """A confirmed track, once for each scan in which a phantom detection fed it."""
    is_astray: NDArray[np.bool_]
    """For each track that was out of sight, in each scan."""
    dog_m: NDArray[np.complex128]
    """Where each scan was made."""

    @property
    def errors_m(self) -> NDArray[np.float64]:
        """Each view's error, which for a miss is infinite."""
        return np.nan_to_num(np.abs(self.offsets_m), nan=math.inf)

    def figures(self) -> dict[str, float | None]:
        """Summarise the errors. A miss counts against every figure.

        Returns
        -------
        dict[str, float | None]
            `scans`, `clear_views`, `missed`, `within_fraction` (of views within 0.15 m),
            `median_m`, `p95_m`, `phantom_detections`, `phantom_tracks` and `astray_fraction`. A
            figure that has no value is None.
        """
        errors_m = np.sort(self.errors_m)

        def quantile_m(share: float) -> float | None:
            error_m = errors_m[math.ceil(share * len(errors_m)) - 1] if len(errors_m) else math.inf
            return float(error_m) if error_m < math.inf else None

        return {
            "scans": len(self.dog_m),
            "clear_views": len(errors_m),
            "missed": int(np.isinf(errors_m).sum()),
            "within_fraction": _share(errors_m <= TARGET_M),
            "median_m": quantile_m(0.5),
            "p95_m": quantile_m(TARGET_SHARE),
            "phantom_detections": len(self.phantom_detections_m),
            "phantom_tracks": len(self.phantom_tracks_m),
            "astray_fraction": _share(self.is_astray),
        }


def in_clear_view(recording: Recording) -> NDArray[np.bool_]:
    """Mark, at each step, the sheep that are in clear view.

    Such a sheep is loose, within range, wholly inside the field of view, and not even partly behind
    another sheep or a post. Walls hide nothing, since the field is convex. No scan is consulted.
    """
    drive, sheep = recording.drive, recording.sheep_m.shape[1]
    posts_m = np.broadcast_to(_POSTS_M, (len(recording.dog_m), len(_POSTS_M)))
    bodies_m = np.hstack([recording.sheep_m, posts_m]) - recording.dog_m[:, None]
    radii_m = np.repeat([drive.flock.radius_m, POST_RADIUS_M], [sheep, len(_POSTS_M)])
    distances_m = np.abs(bodies_m)
    halves_rad = np.arcsin(radii_m / np.maximum(distances_m, radii_m))
    apart_rad = np.abs(np.angle(bodies_m[:, :, None] * bodies_m[:, None].conj()))
    overlaps = apart_rad < halves_rad[:, :, None] + halves_rad[:, None]
    is_hidden = (overlaps & (distances_m[:, None] < distances_m[:, :, None])).any(axis=-1)
    aside_rad = np.abs(np.angle(bodies_m * np.exp(-1j * recording.heading_rad)[:, None]))
    edge_rad = math.radians(drive.lidar.field_deg / 2) if drive.lidar.field_deg < 360 else math.inf
    is_inside = (aside_rad + halves_rad <= edge_rad) & (distances_m <= drive.lidar.range_m)
    return np.asarray((is_inside & ~is_hidden)[:, :sheep] & ~recording.is_penned)


def measure_perception(recordings: Iterable[Recording]) -> Perception:
    """Compare every scan of some drives with the truth."""
    return Perception(*map(np.concatenate, zip(*map(_measure_drive, recordings), strict=True)))


def _measure_drive(recording: Recording) -> Perception:
    sheep_m, detections_m, tracks_m = recording.sheep_m, recording.detections_m, recording.tracks_m
    is_clear = in_clear_view(recording)
    sights_m = (sheep_m - recording.dog_m[:, None])[is_clear]
    offsets_m = _to_nearest_m(sheep_m, detections_m)[is_clear] * np.exp(-1j * np.angle(sights_m))
    is_detected = recording.unseen_s == 0
    loose_m = np.where(recording.is_penned, np.nan, sheep_m)
    return Perception(
        np.where(np.abs(offsets_m) <= MATCH_M, offsets_m, np.nan),
        np.abs(sights_m),
        detections_m[np.abs(_to_nearest_m(detections_m, sheep_m)) > MATCH_M],
        tracks_m[is_detected & (np.abs(_to_nearest_m(tracks_m, sheep_m)) > MATCH_M)],
        ~(np.abs(_to_nearest_m(tracks_m, loose_m)) <= ASTRAY_M)[recording.unseen_s > 0],
        recording.dog_m,
    )


def _to_nearest_m(
    places_m: NDArray[np.complex128], others_m: NDArray[np.complex128]
) -> NDArray[np.complex128]:
    """Return the way from each place to the nearest other at that step, or NaN if there is none."""
    offsets_m = others_m[:, None] - places_m[:, :, None]
    nearest = np.nan_to_num(np.abs(offsets_m), nan=math.inf).argmin(axis=-1, keepdims=True)
    return np.take_along_axis(offsets_m, nearest, axis=-1)[..., 0]


def _share(marks: NDArray[np.bool_]) -> float | None:
    return float(marks.mean()) if len(marks) else None
