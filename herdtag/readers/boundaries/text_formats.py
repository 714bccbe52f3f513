"""Read the text formats of a boundary: GeoJSON, KML, GPX and well-known text (WKT).

GDAL is not used. In GeoJSON it follows a linked CRS and drops what it cannot parse, and in KML it
keeps only one ring of an `innerBoundaryIs`.
"""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import shapely
import shapely.geometry
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from herdtag.errors import InputError, Option
from herdtag.readers.boundaries.features import Feature, Ring, as_text
from herdtag.readers.files import decode

_WGS84 = "EPSG:4326"

WKT_START = re.compile(
    r"(?:SRID=(\d+)\s*;\s*)?"
    r"((?:MULTI|CURVE)?(?:POLYGON|LINESTRING|POINT|SURFACE)|LINEARRING|GEOMETRYCOLLECTION)"
    r"\s*(?:ZM|Z|M)?\s*(?:\(|EMPTY)",
    re.IGNORECASE,
)
# Unicode and Latin-1 are often declared wrongly, and `decode` tells them apart.
_XML_ENCODING = re.compile(rb"(?i)<\?xml[^>]*encoding=.(?!utf|\S*(?:ascii|8859-1\b|1252))([\w-]+)")
_WKT_EXAMPLE = "It should look like POLYGON ((x y, x y, x y))."
_WKT_ALTITUDE = re.compile(r"(?<=[(,])(\s*+[^\s(),]++\s++[^\s(),]++)\s++[^\s(),]++(?=\s*[,)])")
# Spaces separate corners, and may also follow a comma. So in "1,2, 3,4," the altitudes are empty.
_KML_CORNER = re.compile(r"[^ ,]+ ?, ?[^ ,]+(?:,[^ ,]+| ?, ?[^ ,]++(?! ?,))?(?: ?,)*(?!\S)|\S+")
_MAX_WKT_COLLECTIONS = 100  # GEOS parses them by recursion, and can overflow the stack


def read_geojson(data: bytes, notices: list[str]) -> list[Feature]:
    """Read GeoJSON: a collection, a feature, a bare geometry, or a list of these."""
    try:
        return list(_geojson_features(json.loads(decode(data)), crs_member=None))
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg}). "
            "Correct it, or export the file again."
        ) from error
    except (RecursionError, ValueError) as error:  # absurd nesting, or a number of 5,000 digits
        raise InputError("this is not GeoJSON. Export the file again.") from error


def _geojson_features(node: Any, crs_member: Any) -> Iterator[Feature]:
    if isinstance(node, list):
        for member in node:
            yield from _geojson_features(member, crs_member)
        return
    node = node if isinstance(node, dict) else {}
    crs_member = node.get("crs") or crs_member
    if "features" in node:
        yield from _geojson_features(node["features"] or [], crs_member)
        return
    properties = node.get("properties")
    attributes = {"id": node.get("id")} | (properties if isinstance(properties, dict) else {})
    attributes["name"] = as_text(attributes.get("name")) or node.get("name")
    feature = Feature(attributes, assumed_crs=_WGS84)
    with feature.deferring_errors():
        geometry = node.get("geometry", None if node.get("type") == "Feature" else node)
        if isinstance(geometry, dict):
            crs_member = geometry.get("crs") or crs_member
        feature.crs = _geojson_crs(crs_member) if crs_member else None
        feature.add_geometry(None if geometry is None else _parse_geojson_geometry(geometry))
    yield feature


def _geojson_crs(member: Any) -> str:
    """Return the code in the `crs` member of GeoJSON from before 2016."""
    text = json.dumps(member)
    if not re.search(r'"link"|"href"', text):
        if re.search(r"CRS:?84", text, re.IGNORECASE):
            return _WGS84
        if code := re.search(r'(EPSG|ESRI)(?:[:/][\d.]*[:/]|\D*)(\d+)["}]', text, re.IGNORECASE):
            return f"{code[1]}:{code[2]}"
    raise InputError(
        f"the crs member {text:.120} gives no EPSG code, and links are never followed. "
        "Delete the member.",
        cure=("Then give the code with ", Option("crs"), "."),
    )


def _parse_geojson_geometry(geometry: Any) -> shapely.Geometry:
    try:
        with warnings.catch_warnings(action="ignore"):  # about NaN, which is refused later
            return shapely.geometry.shape(_drop_altitudes(geometry))
    except Exception as error:  # shapely lets through whatever the wrong structure causes
        raise InputError(
            f"{json.dumps(geometry):.80} is not a GeoJSON geometry ({error!s:.80}). "
            "Export the file again as GeoJSON."
        ) from error


def _drop_altitudes(node: Any) -> Any:
    """Cut each position to x and y, since shapely refuses a null or missing altitude."""
    match node:
        case {"type": "MultiPoint", "coordinates": [*points]}:  # no ring, however few they are
            return node | {"coordinates": [_drop_altitudes(point) for point in points]}
        case dict():
            return {key: _drop_altitudes(value) for key, value in node.items()}
        case [[int() | float(), *_], *_] if len(node) < 3:  # a ring, to be judged by its area
            return _drop_altitudes([*node, node[-1]])
        case [list() | dict(), *_]:
            return [_drop_altitudes(member) for member in node]
        case [x, y, *altitude] if len(altitude) <= 2:  # a height and a measure at most
            return [float("nan" if number is None else number) for number in (x, y)]
    return node


def read_kml_or_gpx(data: bytes, notices: list[str]) -> list[Feature]:
    """Read KML or GPX, whichever the root element says."""
    root = parse_xml(data)
    if root.tag == "gpx":
        return _read_gpx(root)
    if root.tag not in ("kml", "Document", "Folder", "Placemark"):
        raise InputError(f"this is <{root.tag}> XML, not KML or GPX. Export it as one of those.")
    if root.find(".//NetworkLink") is not None:
        notices.append("Left out a NetworkLink: links are never followed.")
    return [_read_placemark(placemark) for placemark in root.iter("Placemark")]


def parse_xml(data: bytes) -> Element:
    """Return the root element, with no namespace in any tag."""
    try:
        declared = _XML_ENCODING.search(data[:200])
        text = data.decode(declared[1].decode()) if declared else decode(data)
        root: Element = fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise InputError(
            "the XML declares entities, which could read other files. Delete its DOCTYPE."
        ) from error
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"this is not valid XML ({error}). Correct it, or export the file again."
        ) from error
    for element in root.iter():  # each version of each format has its own namespace
        element.tag = element.tag.rpartition("}")[2]
    return root


def _read_placemark(placemark: Element) -> Feature:
    attributes = {data.get("name", ""): data.findtext("value") for data in placemark.iter("Data")}
    attributes |= {data.get("name", ""): data.text for data in placemark.iter("SimpleData")}
    feature = Feature(attributes, _WGS84, name=element_name(placemark))
    with feature.deferring_errors():
        in_polygons = set(placemark.iterfind(".//Polygon//LinearRing"))
        for element in placemark.iter():
            if element.tag == "Polygon":
                _add_kml_polygon(feature, element)
            elif element.tag == "LinearRing" and element not in in_polygons:
                feature.add_polygon(_kml_rings(element, "coordinates"))
            elif element.tag == "LineString":
                feature.add_line(_kml_ring(element.findtext("coordinates", "")))
            elif element.tag == "Point" and (text := element.findtext("coordinates", "").strip()):
                feature.add_point(text.rstrip(", ").split(","))
            elif element.tag == "Track":
                feature.add_line(
                    Ring.from_positions((c.text or "").split() for c in element.iter("coord"))
                )
    return feature


def _add_kml_polygon(feature: Feature, polygon: Element) -> None:
    outers = _kml_rings(polygon, "outerBoundaryIs//coordinates")
    if len(outers) > 1:
        raise InputError("a Polygon has several outer rings. Give each a Polygon of its own.")
    if outers:
        feature.add_polygon(outers + _kml_rings(polygon, "innerBoundaryIs//coordinates"))


def _kml_rings(element: Element, path: str) -> list[Ring]:
    return [_kml_ring(found.text or "") for found in element.iterfind(path)]


def _kml_ring(coordinates: str) -> Ring:
    corners = _KML_CORNER.finditer(" ".join(coordinates.split()))
    return Ring.from_positions(corner[0].rstrip(", ").split(",") for corner in corners)


def _read_gpx(root: Element) -> list[Feature]:
    features = []
    for element in root:
        if element.tag in ("trk", "rte"):
            features.append(feature := Feature({}, _WGS84, name=element_name(element)))
            with feature.deferring_errors():
                _add_gpx_path(feature, element)
    waypoints = root.findall("wpt")
    if features or len(waypoints) < 3:  # beside a track, they are more likely troughs than corners
        for point in waypoints:
            features.append(feature := Feature({}, _WGS84, name=element_name(point)))
            _add_waypoint(feature, point)
        return features
    feature = Feature({}, _WGS84, notices=["Took the waypoints, in file order, as the corners."])
    with feature.deferring_errors():
        feature.parts.append([_gpx_ring(waypoints)])
    for point in waypoints:
        _add_waypoint(feature, point)
    return [feature]


def _add_waypoint(feature: Feature, point: Element) -> None:
    feature.add_point((point.get("lon"), point.get("lat")), "waypoint", element_name(point))


def _add_gpx_path(feature: Feature, path: Element) -> None:
    if path.tag == "rte":
        feature.add_corners(_gpx_ring(path.iter("rtept")))
        return
    # Segments are either rings of their own, or stretches of one walk with pauses between.
    segments = [_gpx_ring(segment.iter("trkpt")) for segment in path.iter("trkseg")]
    if not segments or any((s.points[:1] != s.points[-1:]).any() for s in segments):
        segments = [_gpx_ring(path.iter("trkpt"))]
    for segment in segments:
        feature.add_line(segment)


def _gpx_ring(points: Iterable[Element]) -> Ring:
    return Ring.from_positions((point.get("lon"), point.get("lat")) for point in points)


def element_name(element: Element) -> str:
    """Return the name of a placemark, track or waypoint."""
    return " ".join(element.findtext("name", "").split())


def read_wkt(data: bytes, notices: list[str]) -> list[Feature]:
    """Read each geometry in WKT, with any `SRID=...;` before it."""
    text = decode(data)
    starts = _find_wkt_starts(text)
    if not starts:
        raise InputError(f"found no WKT. {_WKT_EXAMPLE}")
    features = []
    if text[: starts[0].start()].strip("\"' \t\r\n"):
        notices.append("Skipped the text before the first geometry.")
    ends = [start.start() for start in starts[1:]] + [len(text)]
    for start, end in zip(starts, ends, strict=True):
        feature = Feature({}, crs=f"EPSG:{start[1]}" if (start[1] or "").strip("0") else None)
        with feature.deferring_errors():
            feature.add_geometry(_parse_wkt(text[start.start(2) : end].rstrip("\"',; \t\r\n")))
        features.append(feature)
    return features


def _find_wkt_starts(text: str) -> list[re.Match[str]]:
    """Find the geometries that are not members of a collection."""
    starts: list[re.Match[str]] = []
    depth = counted_to = 0
    for start in WKT_START.finditer(text):
        between = text[counted_to : start.start()]
        depth += between.count("(") - between.count(")")
        counted_to = start.start()
        if not starts or depth <= 0 or starts[-1][2].upper() != "GEOMETRYCOLLECTION":
            starts.append(start)
            depth = 0
    return starts


def _parse_wkt(text: str) -> shapely.Geometry | None:
    if len(re.findall("COLLECTION|SURFACE|CURVE", text, re.IGNORECASE)) > _MAX_WKT_COLLECTIONS:
        raise InputError("the WKT nests too many collections. Export the paddock alone.")
    # Some corners may have an altitude and others none, which GEOS refuses.
    text = _WKT_ALTITUDE.sub(r"\1", re.sub(r"(?i)(?<=[NGT ])[ZM] *(?=\()", "", text))
    try:
        with warnings.catch_warnings(action="ignore"):
            # "fix" closes open rings but hides the cause of any other fault, so ask again.
            geometry = shapely.from_wkt(text, on_invalid="fix")
            return shapely.from_wkt(text) if geometry is None else geometry
    except (shapely.errors.ShapelyError, NotImplementedError, UnicodeError) as error:
        raise InputError(f"cannot read the WKT ({error!s:.120}). {_WKT_EXAMPLE}") from error
