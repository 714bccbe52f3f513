# Greensboro, North Carolina, at 36.1° N: the typical year (TMY3) that pvlib ships.
weather: greensboro
