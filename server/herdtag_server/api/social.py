"""Routes for herds' social graphs and health alerts, and for the demo's commands and clock."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel, Field

from herdtag_server.api.common import PROBLEMS, Db
from herdtag_server.social import views
from herdtag_server.social.commands import Condition
from herdtag_server.social.models import Alerts, CowInHerd, HerdEntry, HerdGraph
from herdtag_server.social.monitors import HerdMonitors
from herdtag_server.store import tags
from herdtag_server.store.clock import from_ms
from herdtag_server.store.database import NotFoundError
from herdtag_server.store.models import Page

router = APIRouter(prefix="/api", tags=["social"], responses=PROBLEMS)


async def _get_monitors(request: Request) -> HerdMonitors:
    monitors: HerdMonitors = request.app.state.monitors
    return monitors


Monitors = Annotated[HerdMonitors, Depends(_get_monitors)]
HerdKey = Annotated[str, Path(description="The herd's `id`.", examples=["fence-1"])]
Wait = Annotated[float, Query(ge=0, le=50, description="The longest to wait for catching up.")]
MinWeight = Annotated[float, Query(ge=0, le=1, description="1 gives the backbone alone.")]


@router.get("/herds")
def list_herds(monitors: Monitors) -> Page[HerdEntry]:
    """List all herds, the largest first."""
    return Page(items=[views.describe_herd(herd) for herd in monitors.list_herds()], next=None)


@router.get("/herds/{herd}/graph")
def get_graph(
    db: Db, monitors: Monitors, herd: HerdKey, min_weight: MinWeight = 1, wait_s: Wait = 20
) -> HerdGraph:
    """Get a herd's social graph at its last tick."""
    return views.build_graph(
        monitors.get_status(monitors.get_herd(herd), wait_s), db.settings.social, min_weight
    )


@router.get("/herds/{herd}/alerts")
def get_alerts(monitors: Monitors, herd: HerdKey, wait_s: Wait = 20) -> Alerts:
    """Get a herd's cows that are on watch or alert, with the reasons."""
    return views.build_alerts(monitors.get_status(monitors.get_herd(herd), wait_s))


@router.get("/tags/{tag}/social")
def get_cow(db: Db, monitors: Monitors, tag: str, wait_s: Wait = 20) -> CowInHerd:
    """Get a cow's metrics, level, strongest ties, and strength over 24 hours."""
    tags.get_tag(db, tag)
    if (herd := monitors.find_herd_of(tag)) is None:
        raise NotFoundError(f"{tag!r} is in no herd: it has no position, or has long been silent.")
    return views.describe_cow(monitors.get_status(herd, wait_s), tag)


demo_router = APIRouter(prefix="/api/demo", tags=["demo"], responses=PROBLEMS)


class Command(BaseModel):
    """What a user asks of the demo."""

    condition: Condition = Field(description="For one random cow, or `healthy` for all.")


class Commands(BaseModel):
    """The commands that waited, oldest first."""

    commands: list[Command]


class Clock(BaseModel):
    """How far the demo has run."""

    time: datetime = Field(description="With no offset it is UTC.")


@demo_router.post("/commands", status_code=202)
async def give_command(request: Request, command: Command) -> Command:
    """Pass a command to the demo. Refused unless one with `herd=social` is polling."""
    request.app.state.commands.put(command.condition)
    return command


@demo_router.post("/poll")
async def take_commands(request: Request) -> Commands:
    """Take the commands that wait. The demo does so each second."""
    taken = request.app.state.commands.drain()
    return Commands(commands=[Command(condition=condition) for condition in taken])


@demo_router.get("/clock")
def get_clock(db: Db) -> Clock:
    """Get the time for the demo's tags, which an earlier run may have taken ahead."""
    return Clock(time=from_ms(tags.get_clocks(db).demo_ms))


@demo_router.post("/clock", status_code=204)
def set_clock(db: Db, clock: Clock) -> None:
    """Move the demo's time on while its tags are all flat, so that they show as silent.

    It is held in memory, and ignored by a server that has no tag of the demo's.
    """
    tags.set_demo_clock(db, clock.time)
