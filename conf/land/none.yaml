# No wire, exclusions, water or grass: the whole boundary is a virtual fence.
