"""The shepherd's plots. `herdtag.plots` exports those that are public."""
