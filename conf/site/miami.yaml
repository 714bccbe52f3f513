# Miami, Florida, at 25.8° N: the typical year (TMY2) that pvlib ships.
weather: miami
