"""Measured models in place of invented ones: fit p(n), and calibrate GPS and herds.

`response` fits p(n) to a cue log, `gps` the GPS error model, and `herd` the movement model.
`replay` runs tags on recorded cows.

Supported: `herdtag.fit`, `herdtag.calibrate_gps`, `herdtag.calibrate_herd`, `herdtag.replay`, and
what they return.
"""
