// Leaflet repeats the world to east and west. These put a thing in the copy that is in view.

export function unwrapLon(lon, otherLon) {
  return lon + 360 * Math.round((otherLon - lon) / 360);
}

export function unwrapGeometry({ type, coordinates }, otherLon) {
  const firstLon = unwrapLon(coordinates.flat(Infinity)[0], otherLon);
  const moved = (part) =>
    typeof part[0] === "number" ? [unwrapLon(part[0], firstLon), part[1]] : part.map(moved);
  return { type, coordinates: moved(coordinates) };
}
