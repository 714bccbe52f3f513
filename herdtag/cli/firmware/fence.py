"""`herdtag firmware fence`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from herdtag.cli.common import AsJson
from herdtag.cli.firmware.provisioning import RegionName, Revision, print_downlinks
from herdtag.cli.reading import Columns, Crs, Index, Name
from herdtag.errors import InputError, warn

if TYPE_CHECKING:
    from herdtag.readers.boundaries import Boundary
    from herdtag.tag.wire import FittedFence


def fence(
    file: Annotated[
        Path | None, typer.Argument(help="A boundary file.", show_default=False)
    ] = None,
    name: Name = None,
    index: Index = None,
    crs: Crs = None,
    columns: Columns = None,
    fence_id: Annotated[
        int, typer.Option("--id", help="The number that tags report the fence by: 1 to 255.")
    ] = 1,
    clear: Annotated[bool, typer.Option("--clear", help="Take the fence away.")] = False,
    max_corners: Annotated[
        int, typer.Option(help="Most corners in the fence. Fewer need fewer downlinks.")
    ] = 64,
    max_error_m: Annotated[
        float,
        typer.Option("--max-error", help="Most metres that the fence may lie inside the boundary."),
    ] = 10.0,
    region: RegionName = "US915",
    revision: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Fit a paddock to a tag, moving its line inward only, and print the downlinks that send it.

    Example: herdtag firmware fence farm.kml --name North --id 7 --region EU868
    """
    if clear == (file is not None):
        raise InputError("Give a boundary file, or --clear to take the fence away.")

    from herdtag.readers.boundaries import read_boundary
    from herdtag.readers.columns import parse_columns
    from herdtag.tag.wire import FenceMessage

    if file is None:
        print_downlinks(FenceMessage(), revision, region, {}, "Clears the fence.", as_json)
        return
    boundary = read_boundary(file, name, index, crs=crs, columns=parse_columns(columns or ()))
    fitted = _fit_boundary(boundary, fence_id, max_corners, max_error_m)
    message = fitted.message
    facts = {"name": boundary.name, "corners": message.corners, **fitted._asdict()}
    del facts["message"]
    summary = (
        f"{boundary.name}: {message.corners} corners, from {fitted.paddock_corners:,}. "
        f"The line moves in by at most {fitted.error_m:.2f} m, which loses "
        f"{fitted.area_lost_m2:,.0f} m² ({fitted.area_lost_fraction:.2%}).\n"
        f"A tag that has taken this reports FLAG_FENCE_ACK and fence_id {fence_id}. If it does "
        "so already, give another --id."
    )
    print_downlinks(message, revision, region, facts, summary, as_json)


def _fit_boundary(
    boundary: "Boundary", fence_id: int, max_corners: int, max_error_m: float
) -> "FittedFence":
    """Fit a paddock to a tag, and warn of what the reader left out."""
    from herdtag.tag.wire import fit_to_tag

    if boundary.origin is None:
        raise InputError(
            f"{boundary.name} is in local metres, and a tag needs a place on Earth. Give a file in "
            "degrees, or its --crs."
        )
    for notice in boundary.notices:
        warn(f"{boundary.name}: ", notice)
    try:
        return fit_to_tag(
            boundary.polygon_m,
            boundary.origin,
            fence_id,
            max_corners=max_corners,
            max_error_m=max_error_m,
        )
    except InputError as error:
        raise InputError(f"{boundary.name}: ", error.message) from error
