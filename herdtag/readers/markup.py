"""Read KML and GPX. By hand, because GDAL keeps only one ring of an `innerBoundaryIs`."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from herdtag.errors import InputError
from herdtag.readers.features import Contents, Feature, Ring
from herdtag.readers.files import decode

_WGS84 = "EPSG:4326"  # both formats allow nothing else


def read_markup(data: bytes) -> Contents:
    """Read KML or GPX, whichever the root element says."""
    root = _parse(decode(data))
    if root.tag == "gpx":
        return _read_gpx(root)
    if root.tag in ("kml", "Document", "Folder", "Placemark"):
        return _read_kml(root)
    raise InputError(f"this is <{root.tag}> XML, not KML or GPX. Export it as one of those.")


def _parse(text: str) -> Element:
    try:
        root: Element = fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise InputError(
            "the XML declares entities, which could read other files. Delete its DOCTYPE."
        ) from error
    except (ParseError, ValueError) as error:
        raise InputError(
            f"this is not valid XML ({error}). Correct it, or export the file again."
        ) from error
    for element in root.iter():  # each version of each format has its own namespace
        element.tag = element.tag.rpartition("}")[2]
    return root


def _read_kml(root: Element) -> Contents:
    contents = Contents([_placemark(placemark) for placemark in root.iter("Placemark")])
    if root.find(".//NetworkLink") is not None:
        contents.notices.append("Left out a NetworkLink: links are never followed.")
    return contents


def _placemark(placemark: Element) -> Feature:
    attributes = {data.get("name", ""): data.findtext("value") for data in placemark.iter("Data")}
    attributes |= {data.get("name", ""): data.text for data in placemark.iter("SimpleData")}
    feature = Feature(attributes, _WGS84, name=_name(placemark))
    with feature.deferring_errors():
        in_polygons = set(placemark.iterfind(".//Polygon//LinearRing"))
        for element in placemark.iter():
            if element.tag == "Polygon":
                _add_polygon(feature, element)
            elif element.tag in ("LineString", "LinearRing") and element not in in_polygons:
                ring = _kml_ring(element.findtext("coordinates", ""))
                if element.tag == "LinearRing":
                    feature.add_polygon([ring])
                else:
                    feature.add_line(ring)
            elif element.tag == "Track":
                feature.add_line(Ring.of((c.text or "").split() for c in element.iter("coord")))
    return feature


def _add_polygon(feature: Feature, polygon: Element) -> None:
    outers, holes = (
        [_kml_ring(found.text or "") for found in polygon.iterfind(f"{side}//coordinates")]
        for side in ("outerBoundaryIs", "innerBoundaryIs")
    )
    if len(outers) > 1:
        raise InputError("a Polygon has several outer rings. Give each a Polygon of its own.")
    if outers:
        feature.add_polygon(outers + holes)


def _kml_ring(coordinates: str) -> Ring:
    # Spaces separate the corners, except beside a comma.
    corners = re.sub(" ?, ?", ",", " ".join(coordinates.split())).split()
    positions = [corner.rstrip(",").split(",") for corner in corners]
    for number, position in enumerate(positions, 1):
        if len(position) > 3:
            raise InputError(
                f"corner {number}, {corners[number - 1]:.60}, has more than three numbers. "
                "Write longitude,latitude with decimal points, and a space between corners."
            )
    return Ring.of(positions)


def _read_gpx(root: Element) -> Contents:
    features = []
    for element in root:
        if element.tag in ("trk", "rte"):
            features.append(feature := Feature({}, _WGS84, name=_name(element)))
            with feature.deferring_errors():
                _add_path(feature, element)
    waypoints = root.findall("wpt")
    if len(waypoints) < 3 or any(feature.is_paddock for feature in features):
        return Contents(features + [Feature({}, name=_name(point)) for point in waypoints])
    if features:  # an open track: the waypoints are more likely troughs than corners
        return Contents(features)
    feature = Feature({}, _WGS84, notices=["Took the waypoints, in file order, as the corners."])
    with feature.deferring_errors():
        feature.add_polygon([_gpx_ring(waypoints)])
    return Contents([feature])


def _add_path(feature: Feature, path: Element) -> None:
    if path.tag == "rte":  # a list of corners, so it need not repeat the first
        feature.add_polygon([_gpx_ring(path.iter("rtept"))])
        return
    # Segments are either rings of their own, or stretches of one walk with pauses between.
    segments = [_gpx_ring(segment.iter("trkpt")) for segment in path.iter("trkseg")]
    if not segments or any((s.points[:1] != s.points[-1:]).any() for s in segments):
        segments = [_gpx_ring(path.iter("trkpt"))]
    for segment in segments:
        feature.add_line(segment)


def _gpx_ring(points: Iterable[Element]) -> Ring:
    return Ring.of((point.get("lon"), point.get("lat")) for point in points)


def _name(element: Element) -> str:
    return " ".join(element.findtext("name", "").split())
