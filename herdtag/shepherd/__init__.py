"""A robot dog that pens a flock by LiDAR. Each module is imported by its own name.

Supported: `dog.Dog`, `settings`, `env`, `observation.NAMES`, `features.NAMES`;
`learning.policy.load_policy` and `learning.demonstrations`; `physics.driving.demonstrate`,
`physics.minds.Minds` and `physics.scene.scene_xml`; in `science`, `calibrate_flock` and
`success_grid`; in `game`, `load_course`, `players`, `state`, `survey`, `evolve` and `load_network`;
and what they return.
"""
