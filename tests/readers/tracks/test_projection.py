import numpy as np
import pyproj
import pytest

from herdtag.readers.tracks import projection


@pytest.mark.parametrize("origin", [(43.3, -117.2), (-37.0, 179.99), (0.0, 0.0), (78.0, 15.0)])
@pytest.mark.parametrize(("distance_m", "error_m"), [(5e3, 0.001), (1e5, 0.1)])
def test_metres_agree_with_geodesics(origin, distance_m, error_m):
    bearing = np.arange(0.0, 360, 10)
    start = np.full((2, 36), np.array(origin)[::-1, None])
    lon, lat, _ = pyproj.Geod(ellps="WGS84").fwd(*start, bearing, np.full(36, distance_m))
    x_m, y_m = projection.project_to_metres(lat, lon, origin)
    assert np.abs(y_m + 1j * x_m - distance_m * np.exp(1j * np.radians(bearing))).max() < error_m
    assert projection.compute_origin(lat, lon) == pytest.approx(origin, abs=0.2)
