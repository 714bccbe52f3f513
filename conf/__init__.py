"""Hydra config groups: the presets and saved sweeps that ship with herdtag."""
