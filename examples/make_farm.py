"""Write the invented farm in examples/farm: `python examples/make_farm.py`."""

import datetime
import json
from pathlib import Path

import numpy as np
import pyproj
import shapely
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from herdtag.files import write_atomically

FOLDER = Path(__file__).parent / "farm"
CRS = pyproj.CRS("EPSG:32614")  # UTM 14N. Shapes are drawn in its metres, from this corner
CORNER_M = (500_000, 4_594_000)
GATE_M, CREEK_BUFFER_M, CELL_M = 4, 10, 20

PADDOCKS = {
    "Home": shapely.Polygon([(30, -20), (300, 0), (300, 170), (0, 190)]),
    "Spring": shapely.Polygon([(0, 190), (300, 170), (300, 410), (150, 420), (20, 350)]),
    "Creek": shapely.Polygon([(300, 270), (640, 250), (590, 380), (300, 410)]),
    "Middle": shapely.Polygon([(300, 120), (620, 120), (640, 250), (300, 270)]),
    "Long": shapely.Polygon([(300, 0), (620, 0), (620, 120), (300, 120)]),
}
STAYS_DAYS = [("Home", 3), ("Spring", 4), ("Creek", 2), ("Middle", 3), ("Long", 2), ("Home", 2)]
GATES_M = [(300, 60), (300, 320)]
CREEK_M = [(170, 320), (215, 345), (255, 385), (300, 402), (390, 394), (450, 392), (500, 430)]
TROUGHS_M = {"Home": (170, 80), "Spring": (130, 250), "Creek": (470, 320), "Middle": (480, 190)}
TROUGHS_M |= {f"Long {n + 1}": (320 + 40 * n, 50) for n in range(8)}  # one in each 40 m strip


def write_shapes(name: str, shapes_m: dict[str, BaseGeometry]) -> None:
    """Write named shapes as GeoJSON, one to a line."""
    to_degrees = pyproj.Transformer.from_crs(CRS, "EPSG:4326", always_xy=True).transform
    lines = []
    for label, shape_m in shapes_m.items():
        shape = shapely.transform(
            shape_m, lambda xy_m: np.column_stack(to_degrees(*(xy_m + CORNER_M).T)).round(7)
        )
        properties = {"name": label, "note": "Invented."}
        lines.append({"type": "Feature", "properties": properties, "geometry": mapping(shape)})
    features = ",\n".join(map(json.dumps, lines))
    write_atomically(
        FOLDER / name, f'{{"type": "FeatureCollection", "features": [\n{features}\n]}}\n'
    )


def write_map() -> None:
    """Write the paddocks, the wire with its gates, the creek's buffer and the troughs."""
    land = shapely.union_all(list(PADDOCKS.values()))
    gaps = shapely.MultiPoint(GATES_M).buffer(GATE_M / 2)
    divider = shapely.LineString([(300, 0), (300, 410)]) - gaps
    creek = shapely.LineString(CREEK_M).buffer(CREEK_BUFFER_M, quad_segs=2)
    write_shapes("farm.geojson", dict(PADDOCKS))
    write_shapes("wire.geojson", {"Perimeter": land.boundary, "Divider": divider})
    write_shapes("creek.geojson", {"Creek buffer": creek})
    write_shapes("troughs.geojson", {name: shapely.Point(at) for name, at in TROUGHS_M.items()})


def write_plan() -> None:
    """Write the day on which the herd enters and leaves each paddock."""
    day, rows = datetime.date(2027, 5, 1), ["date in,date out,paddock"]
    for name, days in STAYS_DAYS:
        rows.append(f"{day},{(day := day + datetime.timedelta(days))},{name}")
    write_atomically(FOLDER / "plan.csv", "\n".join(rows) + "\n")


def write_forage() -> None:
    """Write grass that is taller by the creek and in the east, in kg of dry matter a hectare."""
    west_m, south_m, columns, rows = -100, -120, 42, 32
    x_m, y_m = np.meshgrid(
        west_m + CELL_M * (np.arange(columns) + 0.5), south_m + CELL_M * (np.arange(rows) + 0.5)
    )
    to_creek_m = shapely.distance(shapely.points(x_m, y_m), shapely.LineString(CREEK_M))
    patches = np.sin(x_m / 55) * np.cos(y_m / 40)
    kg_per_ha = 2000 + 0.6 * x_m + 700 * np.exp(-to_creek_m / 80) + 200 * patches
    header = {"ncols": columns, "nrows": rows, "xllcorner": CORNER_M[0] + west_m}
    header |= {"yllcorner": CORNER_M[1] + south_m, "cellsize": CELL_M}
    lines = [f"{key} {value}" for key, value in header.items()]
    lines += [" ".join(f"{value:.0f}" for value in row) for row in kg_per_ha.round(-1)[::-1]]
    write_atomically(FOLDER / "forage.asc", "\n".join(lines) + "\n")
    write_atomically(FOLDER / "forage.prj", CRS.to_wkt("WKT1_ESRI") + "\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_map()
    write_plan()
    write_forage()
