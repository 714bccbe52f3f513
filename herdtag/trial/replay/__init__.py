"""Replay tags on recorded cows.

`frames` brings fixes into the fence's metres, `selection` finds the runs of them that can be
replayed, `bridge` draws paths through those, `running` puts tags on the paths, and `result` sums up
what they did.
"""
