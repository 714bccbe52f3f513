"""Users' files to clean values: paddock boundaries, tracks and cue logs."""
