"""A paddock of known size, and writers that put it into each format."""

import json
import warnings
import zipfile

import numpy as np
import openpyxl
import pyogrio.raw
import pyproj
import pytest
import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries import read_boundary

GEOD = pyproj.Geod(ellps="WGS84")
CENTRE = (-104.7, 40.8)


def to_lonlat(points_m, centre=CENTRE):
    """Return the longitude and latitude of each offset, in metres east and north of `centre`."""
    return [
        GEOD.fwd(*centre, np.degrees(np.arctan2(east, north)), np.hypot(east, north))[:2]
        for east, north in points_m
    ]


def box_m(west, south, east, north):
    return [(west, south), (east, south), (east, north), (west, north)]


def close_ring(ring):
    return [*ring, ring[0]]


def geodesic_m2(outer, *holes):
    areas = [abs(GEOD.polygon_area_perimeter(*np.transpose(ring))[0]) for ring in (outer, *holes)]
    return areas[0] - sum(areas[1:])


def projected(ring, crs):
    transformer = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    return [transformer.transform(*point) for point in ring]


OUTER = to_lonlat(box_m(-200, -150, 200, 150))  # 120,000 m²
POND = to_lonlat(box_m(-100, -20, -60, 30))  # 2,000 m²
YARD = to_lonlat(box_m(50, 50, 70, 75))  # 500 m²
NEIGHBOUR = to_lonlat(box_m(300, 0, 400, 100))  # 10,000 m²


def polygon(*rings):
    return {"type": "Polygon", "coordinates": [close_ring(ring) for ring in rings]}


def multipolygon(*outers):
    return {"type": "MultiPolygon", "coordinates": [[close_ring(ring)] for ring in outers]}


def feature(geometry, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def geojson(*features, **members):
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


def kml(body):
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>'


def kml_ring(ring, tag="LinearRing", comma=","):
    corners = " ".join(f"{x}{comma}{y}{comma}1650" for x, y in close_ring(ring))
    return f"<{tag}><coordinates>\n{corners}\n</coordinates></{tag}>"


def kml_polygon(outer, *holes, comma=","):
    inner = "".join(kml_ring(hole, comma=comma) for hole in holes)
    return (
        f"<Polygon><outerBoundaryIs>{kml_ring(outer, comma=comma)}</outerBoundaryIs>"
        f"<innerBoundaryIs>{inner}</innerBoundaryIs></Polygon>"
    )


def placemark(geometry, name="North"):
    return f"<Placemark><name>{name}</name>{geometry}</Placemark>"


def gpx(body):
    return f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>'


def gpx_points(tag, points):
    return "".join(f'<{tag} lat="{y}" lon="{x}"><ele>1650</ele></{tag}>' for x, y in points)


def gpx_track(*segments):
    body = "".join(f"<trkseg>{gpx_points('trkpt', points)}</trkseg>" for points in segments)
    return f"<trk><name>North</name>{body}</trk>"


def corner_table(ring, header="lon,lat"):
    return "\n".join([header, *(f"{x},{y}" for x, y in ring)]) + "\n"


def write_gis(path, shapes, crs="EPSG:4326", layer=None, **fields):
    with warnings.catch_warnings(action="ignore"):  # about a missing CRS, where we want one
        pyogrio.raw.write(
            path,
            shapely.to_wkb(np.array(shapes)),
            [np.array(values, dtype=object) for values in fields.values()],
            list(fields),
            crs=crs,
            layer=layer,
            geometry_type=shapes[0].geom_type,
        )
    return path


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def approx_m2(area_m2):
    return pytest.approx(area_m2, rel=1e-5)


def has_notice(boundary, words):
    return any(words in notice for notice in boundary.notices)


def read_error(path, *args, **options):
    """Return the message with which a file is refused, which must begin with its path."""
    with pytest.raises(InputError) as caught:
        read_boundary(path, *args, **options)
    assert str(caught.value).startswith(str(path))
    return str(caught.value).removeprefix(str(path))
