# The defaults of herdtag.sim.HerdModel: cows that ignore one another. All assumed.
