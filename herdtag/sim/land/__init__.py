"""The land under a herd, and the grazing plan that moves its fence.

`features` reads the map, `strips` and `rotation` say where the herd is when, and `stages` and
`fences` what a tag holds. `farm` joins them. `tables` lays a farm out for the engine, which calls
`moves`, `forage` and `walking`.
"""
