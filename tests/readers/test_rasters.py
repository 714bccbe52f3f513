import warnings

import numpy as np
import pyproj
import pytest
import rasterio

from herdtag.errors import InputError
from herdtag.readers.rasters import sample_raster
from tests.readers import samples as s

ORIGIN = s.CENTRE[::-1]
UTM = "EPSG:32613"
VALUES = np.arange(400, dtype="int16").reshape(1, 20, 20)
GRID = (
    "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 10\nNODATA_value -9999\n1.1 2\n3 -9999\n"
)
LOCAL = rasterio.Affine(10, 0, 0, 0, -10, 200)


def write_raster(path, values=VALUES, transform=LOCAL, scale=None, **profile):
    count, height, width = values.shape
    profile |= {"count": count, "height": height, "width": width, "dtype": values.dtype}
    with (
        warnings.catch_warnings(action="ignore"),  # about no georeferencing, where we want that
        rasterio.open(path, "w", transform=transform, **profile) as raster,
    ):
        raster.write(values)
        if scale:
            raster.scales, raster.offsets = [scale[0]], [scale[1]]
    return path


def refusal(path, origin=None):
    with pytest.raises(InputError) as caught:
        sample_raster(path, origin, [5], [5])
    assert str(caught.value).startswith(str(path))
    return str(caught.value).removeprefix(str(path))


@pytest.mark.parametrize("name", ["a.tif", "a.asc"])
@pytest.mark.parametrize(
    ("crs", "cell", "stated", "given"),
    [
        (UTM, 30, UTM, None),
        (UTM, 30, None, UTM),
        ("EPSG:2231", 100, "EPSG:2231", UTM),  # in feet
        ("EPSG:4326", 3e-4, "EPSG:4326", None),
        ("EPSG:4326", 3e-4, None, None),
    ],
)
def test_each_cell_is_found_by_geodesics(tmp_path, name, crs, cell, stated, given):
    ((x, y),) = s.projected([s.CENTRE], crs)
    west, north = x - 10 * cell, y + 10 * cell
    transform = rasterio.Affine(cell, 0, west, 0, -cell, north)
    path = write_raster(tmp_path / name, transform=transform, crs=stated)
    rows, columns = np.indices((20, 20)) + 0.02  # near a corner, so that a shift would show
    to_lonlat = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
    lon, lat = to_lonlat(west + cell * columns, north - cell * rows)
    bearing, _, distance_m = s.GEOD.inv(*(np.full_like(lon, c) for c in s.CENTRE), lon, lat)
    x_m, y_m = distance_m * np.sin(np.radians(bearing)), distance_m * np.cos(np.radians(bearing))
    np.testing.assert_array_equal(sample_raster(path, ORIGIN, x_m, y_m, crs=given), VALUES[0])


def test_scale_offset_and_no_data(tmp_path):
    path = write_raster(tmp_path / "a.tif", scale=(0.5, 100), nodata=1)
    found = sample_raster(path, None, [25, 15, -1, np.nan, np.inf], [195] * 5)
    assert found.dtype == np.float64
    np.testing.assert_array_equal(found, [101, np.nan, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    "content",
    [
        GRID,
        GRID.upper().replace("\n", "\r\n").encode("utf-16"),
        "\ufeff" + GRID.replace(" ", "\t").replace(".", ","),
        GRID.replace("corner 0", "center 5").replace("2\n3", "2 3"),
        GRID.replace("-9999", "nan"),
    ],
)
def test_grids_as_they_are_saved(write, content):
    found = sample_raster(write("a.txt", content), None, [[1, 11], [1, 11]], [[11, 11], [1, 1]])
    np.testing.assert_array_equal(found, [[1.1, 2], [3, np.nan]])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("<VRTDataset></VRTDataset>", "not a GeoTIFF"),
        (b"II*\0" + bytes(99), "damaged"),
        (GRID.replace("1.1", "NA"), "line 7: 'NA' is not a number"),
        (GRID.replace("1.1 ", ""), "3 values"),
        (GRID.replace("cellsize 10", "cellsize 0"), "no georeferencing"),
        (GRID.replace("xllcorner 0", "xllcorner west"), "line 3: 'west' is not a number"),
        (GRID.replace("yllcorner 0\n", ""), "yllcorner"),
    ],
)
def test_bad_files(write, content, words):
    assert words in refusal(write("a.tif", content))


def test_bad_rasters(tmp_path):
    path = tmp_path / "a.tif"
    assert "no georeferencing" in refusal(write_raster(path, transform=None))
    assert "colour image" in refusal(write_raster(path, np.zeros((3, 4, 4), "uint8")))
    assert "paddock is in plain local metres" in refusal(write_raster(path, crs=UTM))
    assert "this is in plain metres" in refusal(write_raster(path), ORIGIN)
    path.write_bytes(path.read_bytes()[:-100])
    assert "damaged" in refusal(path)


def test_a_small_file_of_many_cells_is_refused(tmp_path):
    size = {"width": 20_000, "height": 20_000, "count": 1, "dtype": "uint8"}
    rasterio.open(tmp_path / "a.tif", "w", transform=LOCAL, sparse_ok=True, **size).close()
    assert "400,000,000 cells" in refusal(tmp_path / "a.tif")
