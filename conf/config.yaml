# Each key's default stands in its settings class (`herdtag keys` lists them all).
# A preset holds only what it changes.
defaults:
  - _self_
  - fence: default
  - land: none
  - grazing: none
  - site: none
  - controller: standard
  - gps: default
  - accelerometer: default
  - response: naive
  - herd: default
  - power: default
  - radio: us915
  - flock: default
  - robot: default
  - randomise: default
  - bc: default
  - dagger: default
  - rl: default
  - evolve: default
  - experiment@_global_: null
