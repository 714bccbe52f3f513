"""The herd's proximity network. One tracker serves track files, the simulator and the server.

`analyse` follows the graph through whole tracks, and `contacts` counts pair observations.
`herdtag.calibrate_social` fits the simulated herd to tracks.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from herdtag.social.analysis import Analysis, analyse
    from herdtag.social.export import load_history
    from herdtag.social.graph import Graph, GraphSettings
    from herdtag.social.proximity import Contacts, contacts
    from herdtag.social.tracker import Tracker

__all__ = [
    "Analysis",
    "Contacts",
    "Graph",
    "GraphSettings",
    "Tracker",
    "analyse",
    "contacts",
    "load_history",
]

# Lazy, so that a live tracker does not wait for xarray and the readers.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "analysis": ["Analysis", "analyse"],
        "export": ["load_history"],
        "graph": ["Graph", "GraphSettings"],
        "proximity": ["Contacts", "contacts"],
        "tracker": ["Tracker"],
    },
)
