"""Users' files to clean values: paddock boundaries, tracks, cue logs and health readings.

Supported: `boundaries.read_boundary` and `list_paddocks`, `tracks.read_tracks`,
`cue_logs.read_cue_log`, `readings.read_readings`, and what they return. Every table is read
through `tables`.
"""
