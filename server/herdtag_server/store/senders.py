"""Which tag a network's device is, and the id by which users know it."""

import itertools
import re
import sqlite3
from typing import NamedTuple

from herdtag_server.store.clock import DEMO_APPLICATION

_MAX_ID_CHARACTERS = 100
_UNSAFE_IN_PATH = re.compile(r"[/\\\x00-\x1f\x7f]|^\.+$")


class Sender(NamedTuple):
    """A device as its network knows it. A webhook's filter may have left any part blank."""

    network: str
    application: str
    device: str
    """TTS's device id, which is unique only within its application, or else the EUI."""
    name: str = ""
    dev_eui: str | None = None

    @property
    def is_demo(self) -> bool:
        """Whether it is one of the demo's tags."""
        return self.application == DEMO_APPLICATION


def find_or_add_tag(driver: sqlite3.Connection, sender: Sender, time_ms: int) -> int:
    """Return the tag's number in the database, and add it if it is new."""
    by_application = dict(
        driver.execute(
            "SELECT application, number FROM tags WHERE network = ? AND device = ?",
            (sender.network, sender.device),
        )
    )
    if sender.application in by_application:
        return int(by_application[sender.application])
    by_application.pop(DEMO_APPLICATION, None)  # a real tag may have the name of one of the demo's
    if len(by_application) == 1 and not sender.is_demo:
        ((application, number),) = by_application.items()
        if not sender.application:
            return int(number)
        if not application or sender.network == "chirpstack":  # where an EUI is one device
            driver.execute(
                "UPDATE tags SET application = ? WHERE number = ?", (sender.application, number)
            )
            return int(number)
    if sender.network == "ttn" and (number := _find_by_eui(driver, sender)):
        return int(number)
    (number,) = driver.execute(
        "INSERT INTO tags (id, network, application, device, dev_eui, seen_ms) "
        "VALUES (?, ?, ?, ?, ?, ?) RETURNING number",
        (_unused_id(driver, sender), *sender[:3], sender.dev_eui, time_ms),
    ).fetchone()
    return int(number)


def find_tag(driver: sqlite3.Connection, sender: Sender) -> int | None:
    """Return the number of the one known tag that this can be."""
    found = driver.execute(
        "SELECT number FROM tags WHERE network = ?1 AND ?3 IN (device, dev_eui) "
        "AND (?2 IN (application, '') OR application = '' OR network = 'chirpstack')",
        sender[:3],
    ).fetchall()
    return found[0][0] if len(found) == 1 else None


def _find_by_eui(driver: sqlite3.Connection, sender: Sender) -> int | None:
    """Find a tag whose device id a webhook's filter hides now, or hid until now."""
    is_hidden = sender.device == sender.dev_eui
    column = "dev_eui" if is_hidden else "device"
    found = driver.execute(
        f"SELECT number FROM tags WHERE network = 'ttn' AND {column} = ?", (sender.dev_eui,)
    ).fetchall()
    if len(found) != 1:
        return None
    ((number,),) = found
    if not is_hidden:  # downlinks are addressed by it
        driver.execute(
            "UPDATE tags SET device = ?1, application = iif(?2 = '', application, ?2) "
            "WHERE number = ?3",
            (sender.device, sender.application, number),
        )
    return int(number)


def _unused_id(driver: sqlite3.Connection, sender: Sender) -> str:
    name = (sender.name.strip() or sender.device)[:_MAX_ID_CHARACTERS]
    qualifier = sender.device if sender.network == "chirpstack" else sender.application or "ttn"
    longer = f"{name}@{qualifier[:_MAX_ID_CHARACTERS]}"
    choices = itertools.chain((name, longer), (f"{longer}-{n}" for n in itertools.count(2)))
    return next(
        tag_id
        for tag_id in (_UNSAFE_IN_PATH.sub("_", choice) for choice in choices)
        if not driver.execute("SELECT 1 FROM tags WHERE id = ?", (tag_id,)).fetchone()
    )
