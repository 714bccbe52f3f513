"""Small invented farms, in plain metres."""

import numpy as np
import shapely

from herdtag.sim import Fence, Grazing, Land, PowerModel, Response, Scenario
from herdtag.sim.scenario import Paddock

WORKING = PowerModel(replace_after_s=0)
FIELD = Fence([(0, 0), (300, 0), (300, 120), (0, 120)], name="Field")
PADDOCKS = {
    "West": shapely.box(0, 0, 150, 120),
    "Middle": shapely.box(150, 0, 300, 120),
    "East": shapely.box(300, 0, 450, 120),
}


def write_wkt(path, *shapes):
    path.write_text(shapely.GeometryCollection(list(shapes)).wkt)
    return str(path)


def write_plan(folder, rows="2027-05-01,West\n2027-05-02,Middle\n", header="date,paddock"):
    """Return the keys of a plan over three paddocks in a row."""
    corners = [(name, *xy) for name, box in PADDOCKS.items() for xy in box.exterior.coords]
    (folder / "farm.csv").write_text(
        "name,x,y\n" + "".join(f"{name},{x},{y}\n" for name, x, y in corners)
    )
    (folder / "plan.csv").write_text(f"{header}\n{rows}")
    return {
        "fence": Paddock(file=folder / "farm.csv", crs="local"),
        "grazing": Grazing(file=folder / "plan.csv"),
    }


def scenario(response="trained", **keys):
    return Scenario(**{"power": WORKING, "response": Response.preset(response)} | keys)


def strips(strip_m=100, wire="perimeter", **keys):
    return {"land": Land(wire=wire), "grazing": Grazing(strip_m=strip_m, **keys)}


def random_paddock(rng):
    """Return a star-shaped paddock, which may be far from convex."""
    corners = rng.integers(5, 14)
    angle = (np.arange(corners) + rng.uniform(0, 0.8, corners)) * 2 * np.pi / corners
    radius_m = rng.uniform(70, 200, corners)
    return Fence(np.column_stack([radius_m * np.cos(angle), radius_m * np.sin(angle)]))


def legs(result):
    """Return each straight piece of each cow's own path."""
    tracks = result.tracks
    points = tracks[["x_m", "y_m"]].to_numpy()
    is_leg = (tracks["animal"].diff(-1) == 0) & ~tracks["carried"]
    return shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1)[is_leg[:-1]])
