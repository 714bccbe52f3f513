"""`herdtag fence show`"""

from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli import figures
from herdtag.cli.common import AsJson, print_json
from herdtag.cli.reading import Columns, Crs, Index, Name
from herdtag.plots.formats import FigureFiles


def show(
    file: Annotated[
        Path,
        typer.Argument(help="GeoJSON, KML, KMZ, shapefile, GeoPackage, GPX, WKT or corners table."),
    ],
    name: Name = None,
    index: Index = None,
    crs: Crs = None,
    columns: Columns = None,
    out: figures.FigureOut = None,
    formats: figures.Formats = None,
    width: figures.Width = None,
    caption: figures.Caption = True,
    as_json: AsJson = False,
) -> None:
    """Describe and draw a paddock.

    Example: herdtag fence show farm.kml --name North
    """
    from herdtag.readers.boundaries import read_boundary
    from herdtag.readers.columns import parse_columns

    plots = FigureFiles(out, formats, width, caption)
    # Read first, so that bad input is refused before matplotlib and numba load.
    boundary = read_boundary(file, name, index, crs=crs, columns=parse_columns(columns or ()))

    from herdtag.plots import plot_fence
    from herdtag.sim.scenario import fence_of

    fence = fence_of(boundary)
    plots.draw("fence.png", lambda: plot_fence(fence))
    (plot_path,) = plots.write_plots()
    summary = {
        "name": boundary.name,
        "area_m2": boundary.area_m2,
        "vertices": boundary.vertices,
        "holes": boundary.holes,
        "sliver_holes": boundary.sliver_holes,
        "fence_vertices": fence.vertices,
        "length_m": fence.polygon.length,
        "origin": boundary.origin,
        "plot": plot_path,
    }
    if as_json:
        print_json(summary)
        return
    slivers = f", of which {boundary.sliver_holes} are slivers" if boundary.sliver_holes else ""
    kept = f" ({fence.vertices} in the tag's fence)" if fence.vertices != boundary.vertices else ""
    print(boundary.name)
    print(f"  area      {boundary.area_m2 / 1e4:,.2f} ha  ({boundary.area_m2:,.0f} m²)")
    print(f"  length    {fence.polygon.length:,.0f} m of fence")
    print(f"  vertices  {boundary.vertices}{kept}")
    print(f"  holes     {boundary.holes}{slivers}")
    if boundary.origin:
        print("  origin    {:.6f}, {:.6f}  (latitude, longitude of 0, 0)".format(*boundary.origin))
    print(f"  plot      {plot_path}")
