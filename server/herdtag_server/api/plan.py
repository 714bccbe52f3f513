"""Routes for the grazing plan. None loads one, since a plan names files on the server."""

from fastapi import APIRouter

from herdtag_server.api.common import PROBLEMS, Db, Limit, Source
from herdtag_server.store import plans
from herdtag_server.store.models import GrazingPlan

router = APIRouter(prefix="/api/plan", tags=["grazing plan"], responses=PROBLEMS)


@router.get("")
def get_plan(db: Db, limit: Limit = 100) -> GrazingPlan:
    """Get the grazing plan, with the first `limit` of its coming changes."""
    plan: GrazingPlan = plans.require_plan(plans.get_plan(db, limit))
    return plan


@router.post("/cancel")
def cancel_plan(db: Db, source: Source) -> GrazingPlan:
    """Make no more of the plan's changes. Its tags keep the fence as it is."""
    plans.cancel_plan(db, source=source)
    return get_plan(db)


@router.post("/resume")
def resume_plan(db: Db, source: Source) -> GrazingPlan:
    """Go on with a cancelled plan. If a change is overdue, it is made at once."""
    plans.resume_plan(db, source=source)
    return get_plan(db)
