# No plan: the fence stays where it is.
