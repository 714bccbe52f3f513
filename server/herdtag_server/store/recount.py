"""Work out again all that is derived from the stored reports, after their times change."""

import sqlite3

import sqlalchemy as sa

from herdtag.tag.wire import DecodeError
from herdtag_server.store import counts, escapes, reports, storage_faults
from herdtag_server.store.database import raw_connection
from herdtag_server.store.reports import Arrival
from herdtag_server.store.schema import IS_DEMO_SQL, IS_REAL_REPORT_SQL
from herdtag_server.store.uplinks import decode_and_add


def recount(connection: sa.Connection) -> None:
    """Rebuild the counts, escapes, faults and each tag's summary. None of it is notified."""
    driver = raw_connection(connection)
    driver.execute("DELETE FROM minutes")
    driver.execute("DELETE FROM history WHERE kind IN ('breach', 'returned')")
    (last_entry,) = driver.execute("SELECT coalesce(max(id), 0) FROM history").fetchone()
    for tag, is_demo in driver.execute(f"SELECT number, {IS_DEMO_SQL} FROM tags").fetchall():
        _summarise_tag(driver, tag)
        _recount_tag(driver, tag, is_demo)
        _decode_redated(driver, tag, is_demo)
    storage_faults.rebuild_storage(driver)
    driver.execute("UPDATE history SET is_news = 0 WHERE id > ?", (last_entry,))


def _summarise_tag(driver: sqlite3.Connection, tag: int) -> None:
    for columns, values, condition in (
        (
            "report_ms, battery, state, flags, fence_id, cues, turns, last_event, shape",
            "time_ms, battery, state, flags, fence_id, cues, turns, event, shape",
            "1",
        ),
        ("fix_ms, lat, lon", "time_ms, lat, lon", "lat IS NOT NULL"),
    ):
        newest = f"FROM reports WHERE tag = ?1 AND {condition} AND {IS_REAL_REPORT_SQL}"
        driver.execute(
            f"UPDATE tags SET ({columns}) = (SELECT {values} {newest} "
            "ORDER BY time_ms DESC, uplink DESC LIMIT 1) "
            f"WHERE number = ?1 AND EXISTS (SELECT 1 {newest})",
            (tag,),
        )
    driver.execute(
        "UPDATE tags SET seen_ms = coalesce((SELECT max(time_ms) FROM uplinks WHERE tag = ?1), "
        "seen_ms) WHERE number = ?1",
        (tag,),
    )


def _recount_tag(driver: sqlite3.Connection, tag: int, is_demo: bool) -> None:
    before = None
    for stored in reports.read_reports(driver, tag, "ORDER BY time_ms, uplink"):
        this = stored.reported
        counts.add_new_counts(driver, is_demo, this.time_ms, stored.new)
        reports.recount_report(driver, tag, is_demo, before, stored)
        before = this
    if before:
        escapes.update_escapes(driver, tag, is_demo)
        counts.update_tag_doses(driver, tag, before.time_ms)
        battery = driver.execute("SELECT battery, low_battery FROM tags WHERE number = ?", (tag,))
        reports.record_battery(driver, (tag, before.time_ms, stored.uplink), *battery.fetchone())
    logged = driver.execute(
        "SELECT b.time_ms, sham, turned FROM bursts b JOIN uplinks ON id = uplink "
        "WHERE b.tag = ? AND NOT simulated",
        (tag,),
    )
    for burst in logged.fetchall():
        counts.add_logged_burst(driver, is_demo, *burst)


def _decode_redated(driver: sqlite3.Connection, tag: int, is_demo: bool) -> None:
    """Decode the uplinks that were set aside for their time alone."""
    found = driver.execute(
        "SELECT id, time_ms, port, payload FROM uplinks "
        "WHERE tag = ? AND fault IS NOT NULL AND fault LIKE 'Its time, %' AND port",
        (tag,),
    )
    for uplink, time_ms, port, payload in found.fetchall():
        fault = None
        try:
            decode_and_add(driver, Arrival(tag, time_ms, uplink, is_demo, False), port, payload)
        except DecodeError as error:
            fault = str(error)
        driver.execute("UPDATE uplinks SET fault = ? WHERE id = ?", (fault, uplink))
