"""Read GeoJSON. By hand, because GDAL follows a linked CRS and drops what it cannot parse."""

import json
import re
from collections.abc import Iterator
from typing import Any

from herdtag.errors import InputError
from herdtag.readers.features import Contents, Feature, Ring
from herdtag.readers.files import decode


def read_geojson(data: bytes) -> Contents:
    """Read a collection, a feature, a bare geometry, or a list of these."""
    try:
        return Contents(list(_features(json.loads(decode(data)), crs_member=None)))
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg}). "
            "Correct it, or export the file again."
        ) from error
    except (RecursionError, ValueError) as error:  # absurd nesting, or a number of 5,000 digits
        raise InputError("this is not GeoJSON. Export the file again.") from error


def _features(node: Any, crs_member: Any) -> Iterator[Feature]:
    if isinstance(node, list):
        for member in node:
            yield from _features(member, crs_member)
        return
    node = node if isinstance(node, dict) else {}
    crs_member = node.get("crs") or crs_member
    if "features" in node:
        yield from _features(node["features"] or [], crs_member)
        return
    properties = node.get("properties")
    attributes = {key: node[key] for key in ("id", "name") if key in node}
    attributes |= properties if isinstance(properties, dict) else {}
    feature = Feature(attributes, assumed_crs="EPSG:4326")
    with feature.deferring_errors():
        geometry = node.get("geometry", None if node.get("type") == "Feature" else node)
        if isinstance(geometry, dict):
            crs_member = geometry.get("crs") or crs_member
        feature.crs = _crs(crs_member) if crs_member else None
        _add(feature, geometry)
    yield feature


def _crs(member: Any) -> str:
    """Return the code in the `crs` member of GeoJSON from before 2016."""
    text = json.dumps(member)
    if not re.search(r'"link"|"href"', text):
        if re.search(r"CRS:?84", text, re.IGNORECASE):
            return "EPSG:4326"
        if code := re.search(r'(EPSG|ESRI)(?:[:/][\d.]*[:/]|\D*)(\d+)["}]', text, re.IGNORECASE):
            return f"{code[1]}:{code[2]}"
    raise InputError(
        f"the crs member {text:.120} gives no EPSG code, and links are never followed. "
        "Delete the member and give the code with --crs (fence.crs=)."
    )


def _add(feature: Feature, geometry: Any) -> None:
    match geometry:
        case None | {"type": "Point" | "MultiPoint"}:
            pass
        case {"type": "GeometryCollection", "geometries": list(members)}:
            for member in members:
                _add(feature, member)
        case {"type": "MultiPolygon" | "MultiLineString" as kind, "coordinates": list(members)}:
            for member in members:
                _add(feature, {"type": kind.removeprefix("Multi"), "coordinates": member})
        case {"type": "Polygon", "coordinates": list(rings)} if all(
            isinstance(ring, list) for ring in rings
        ):
            feature.add_polygon(map(Ring.of, rings))
        case {"type": "LineString", "coordinates": list(positions)}:
            feature.add_line(Ring.of(positions))
        case _:
            raise InputError(
                f"{json.dumps(geometry):.80} is not a GeoJSON geometry, which has a type such as "
                "Polygon and a list of coordinates. Export the file again as GeoJSON."
            )
