# The defaults of herdtag.sim.PowerModel: data-sheet currents and an assumed 150 mAh cell.
