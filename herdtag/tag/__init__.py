"""What runs on a tag: fence geometry, controllers, the welfare guard, radio and energy.

Supported: `wire`; the classes that `herdtag.sim` exports; and for a controller of your own,
`geometry.signed_distance_cm` and `interface`, but not the built-in controllers' own state there.
Of `STATE`, that leaves only `scratch`.
"""
