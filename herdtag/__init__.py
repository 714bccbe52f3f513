"""Simulate and tune a sound-only virtual-fencing ear tag for cattle.

`herdtag.sweep`, `herdtag.load` and `herdtag.merge` give datasets, `herdtag.plots` draws them, and
`herdtag.sim.run` makes a single run. `herdtag.fit` fits a trial's log.
`herdtag.sensitivity`, `herdtag.optimize` and `herdtag.compare` say which settings matter, which are
best, and how two differ.

The supported API is the `__all__` of this package and of `sim`, `plots`, `social`, `social.health`
and `tag.wire`, with the few names that the other packages' docstrings give. The rest may change.
"""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi are imported on first use, so that `herdtag --help` waits for none.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
