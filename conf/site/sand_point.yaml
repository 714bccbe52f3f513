# Sand Point, Alaska, at 55.3° N: the typical year (TMY3) that pvlib ships.
weather: sand_point
