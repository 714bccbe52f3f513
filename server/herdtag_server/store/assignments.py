"""Give tags a fence or settings, or release them, and record who did."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from herdtag.errors import InputError
from herdtag.preset_files import parse_preset
from herdtag.tag.config import Config
from herdtag.tag.wire import FenceMessage, SettingsMessage
from herdtag.words import counted
from herdtag_server.store import history
from herdtag_server.store.acknowledgements import queue_fence, queue_settings
from herdtag_server.store.database import ConflictError, Database, NotFoundError, raw_connection
from herdtag_server.store.models import SettingsPlan
from herdtag_server.store.schema import assignments, fences, plans, shapes, tag_settings, tags
from herdtag_server.store.tags import count_fragments, name_some, tag_number

MAX_SETTINGS_CHARACTERS = 20_000

_NO_FENCE = FenceMessage().encode()


def assign_fence(
    db: Database,
    fence: int,
    tag_ids: Sequence[str] | None,
    *,
    source: str,
    version: int | None = None,
    expected: Mapping[str, int | None] | None = None,
) -> None:
    """Queue a fence for some tags, or with None for all.

    It is refused unless the fence is still at `version`, and the tags in `expected` are still
    assigned those fences.
    """
    with db.writing() as connection:
        row = get_fence_row(connection, fence, version)
        _check_expected(connection, expected or {})
        is_under_way = (assignments.c.fence == fence) & (
            assignments.c.acked | ~assignments.c.stopped
        )
        is_planned = sa.exists().where(plans.c.fence == fence, plans.c.cancelled.is_(None))
        if not connection.scalar(sa.select(is_planned)):  # so nothing else will close a back fence
            is_under_way &= assignments.c.earlier_shape.is_(None)
        has_it = set(connection.scalars(sa.select(assignments.c.tag).where(is_under_way)))
        queue_shape(connection, row, sorted(_numbers(connection, tag_ids) - has_it), source)


def release_tags(
    db: Database, tag_ids: Sequence[str] | None, *, source: str, fence: int | None = None
) -> None:
    """Clear tags' fences. With `fence`, those named must still have it, and None is its tags."""
    with db.writing() as connection:
        driver = raw_connection(connection)
        if fence is not None:
            get_fence_row(connection, fence)
            _check_expected(connection, dict.fromkeys(tag_ids or (), fence))
        query = sa.select(assignments, fences.c.shape_number).outerjoin_from(assignments, fences)
        before = {row.tag: row for row in connection.execute(query)}
        for tag in sorted(_numbers(connection, tag_ids)):
            row = before.get(tag)
            is_released = row and row.fence is None and not row.stopped
            if not is_released and (fence is None or (row and row.fence == fence)):
                queue_fence(driver, tag, None, _NO_FENCE)
                shape = (row.earlier_shape or row.shape_number) if row else None
                history.add_entry(driver, "released", source, tag, shape=shape)


def queue_shape(connection: sa.Connection, fence: Any, numbers: Iterable[int], source: str) -> None:
    """Start sending the shape in a row of `get_fence_row` to these tags."""
    driver = raw_connection(connection)
    for tag in numbers:
        fence_id = queue_fence(driver, tag, fence.id, fence.message)
        history.add_entry(
            driver, "assigned", source, tag, shape=fence.shape_number, fence_id=fence_id
        )


def get_fence_row(connection: sa.Connection, fence: int, version: int | None = None) -> Any:
    """Return a fence with its message, and refuse if it has been changed since `version`."""
    query = sa.select(fences, *shapes.c["message", "geometry"]).where(
        fences.c.id == fence, shapes.c.number == fences.c.shape_number
    )
    if (row := connection.execute(query).first()) is None:
        raise NotFoundError(f"There is no fence {fence}.")
    if version not in (None, row.version):
        raise ConflictError(
            f"Someone changed {row.name} meanwhile, so nothing was done. Look at it again first."
        )
    return row


def refuse_if_stale(
    db: Database, fence: int, version: int | None, expected: Mapping[str, int | None]
) -> None:
    """Raise what a change would, if the fence or its tags are not as they were last seen."""
    with db.reading() as connection:
        get_fence_row(connection, fence, version)
        _check_expected(connection, expected)


def plan_settings(db: Database, text: str, tag_ids: Sequence[str] | None = ()) -> SettingsPlan:
    """Check a controller's YAML and the tags, and say what sending it would do."""
    with db.reading() as connection:
        return _read_settings(db, connection, text, _numbers(connection, tag_ids))[0]


def send_settings(
    db: Database, text: str, tag_ids: Sequence[str] | None, *, source: str
) -> SettingsPlan:
    """Queue the settings in a controller's YAML for some tags, or with None for all."""
    with db.writing() as connection:
        driver, numbers = raw_connection(connection), _numbers(connection, tag_ids)
        plan, body = _read_settings(db, connection, text, numbers)
        for tag in sorted(numbers):
            queue_settings(driver, tag, body, plan.controller)
            history.add_entry(driver, "settings_sent", source, tag, detail=plan.controller)
    return plan


def _read_settings(
    db: Database, connection: sa.Connection, text: str, numbers: set[int]
) -> tuple[SettingsPlan, bytes]:
    """Return what a file changes for these tags, and its message."""
    if len(text) > MAX_SETTINGS_CHARACTERS:
        raise InputError("That is too long for a controller's settings. Give its YAML file.")
    values = parse_preset(text.removeprefix("\ufeff"), "The controller's file", Config.group)
    wanted = Config.from_mapping(values)
    body = SettingsMessage.between(None, wanted).encode()  # all, whatever a tag was built with
    fragments, new = count_fragments(len(body), db.settings.region), _format_keys(wanted)
    defaults = _format_keys(Config())

    sent: dict[int, str] = dict(
        connection.execute(sa.select(*tag_settings.c["tag", "controller"])).all()
    )
    olds = [
        _format_keys(db.settings.controller)
        if each is None
        else defaults | dict(re.findall(r"(\w+)=(\S+)", each))
        for each in {sent.get(tag) for tag in numbers} or {None}
    ]
    changed = {key: sorted({old[key] for old in olds} - {new[key]}) for key in new}
    cautions = []
    in_trial = "True" in changed["trial"] + changed["trial_log"] or changed["sham_fraction"]
    if in_trial and not wanted.sends_trial_log:
        cautions.append(
            "These settings end the trial: the tags will give no shams and log no cues."
        )
    if changed["health_interval_s"] and wanted.health_interval_s == math.inf:
        cautions.append("These settings stop the health summaries that illness alerts use.")
    if fragments > db.settings.downlinks_per_day:
        cautions.append(
            f"They take {counted(fragments, 'downlink')}, and a tag is allowed "
            f"{db.settings.downlinks_per_day} a day."
        )
    # Stored, so it must not rest on a kind's own defaults: a key left out is `standard`'s.
    kinds_defaults = _format_keys(Config(kind=wanted.kind))
    controller = " ".join(
        f"{key}={value}"
        for key, value in new.items()
        if not value == defaults[key] == kinds_defaults[key]
    )
    plan = SettingsPlan(
        controller=controller or "the defaults",
        changes=[f"{key}: {' or '.join(old)} to {new[key]}" for key, old in changed.items() if old],
        fragments=fragments,
        cautions=cautions,
    )
    return plan, body


def _format_keys(config: Config) -> dict[str, str]:
    values = {key: getattr(config, key) for key in Config.keys()}  # noqa: SIM118
    return {
        key: f"{value:g}".replace("inf", "never") if isinstance(value, float) else str(value)
        for key, value in values.items()
    }


def _numbers(connection: sa.Connection, tag_ids: Sequence[str] | None) -> set[int]:
    if tag_ids is None:
        return set(connection.scalars(sa.select(tags.c.number)))
    return {tag_number(connection, tag_id) for tag_id in tag_ids}


def _check_expected(connection: sa.Connection, expected: Mapping[str, int | None]) -> None:
    if not expected:
        return
    query = sa.select(tags.c.id, assignments.c.fence).outerjoin_from(tags, assignments)
    assigned = dict(connection.execute(query).all())
    if changed := [tag for tag, fence in expected.items() if assigned.get(tag, fence) != fence]:
        raise ConflictError(
            f"Someone changed the fence of {name_some(changed)} meanwhile, so nothing was done. "
            "Look again first."
        )
