"""A LoRaWAN network server, which delivers what the simulator's link lets through.

Its webhooks are those of The Things Stack.
"""

import base64
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from herdtag.demo.client import Client, Downlink
from herdtag.demo.virtual_tag import VirtualTag
from herdtag.errors import warn
from herdtag.sim import Herd, RadioModel, link
from herdtag.tag.radio import region_named
from herdtag.tag.wire.uplinks import Uplink

APPLICATION = "herdtag-demo"

_BATCH_UPLINKS = 500


class DeviceSession:
    """One tag's frames since it joined. Each run joins afresh, but a restarted tag does not."""

    def __init__(self, device_id: str, number: int, radio: RadioModel) -> None:
        self._dev_eui = f"02{number:014X}"  # locally administered, so no real device has it
        self._ids = {
            "device_id": device_id,
            "application_ids": {"application_id": APPLICATION},
            "dev_eui": self._dev_eui,
        }
        self._key_id = base64.b64encode(secrets.token_bytes(16)).decode()
        self._radio = radio
        self._frames = 0

    def matches(self, tag: dict[str, Any]) -> bool:
        """Return whether a tag that the server lists is this one."""
        return (tag["application"], (tag["dev_eui"] or "").upper()) == (APPLICATION, self._dev_eui)

    def next_webhook(self, uplink: Uplink, time: datetime) -> dict[str, Any]:
        """Return the body for the next frame. Call it for a lost one too, which leaves a gap."""
        received_at = f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}Z"
        lora = {
            "bandwidth": round(1000 * self._radio.bandwidth_khz),
            "spreading_factor": self._radio.spreading_factor,
        }
        message = {
            "session_key_id": self._key_id,
            "f_port": uplink.port,
            "f_cnt": self._frames,
            "frm_payload": base64.b64encode(uplink.encode()).decode(),
            "rx_metadata": [{"gateway_ids": {"gateway_id": "simulated"}}],
            "settings": {"data_rate": {"lora": lora}},
            "received_at": received_at,
            "consumed_airtime": f"{self._radio.uplink_s:.6f}s",
        }
        self._frames += 1
        return {
            "end_device_ids": self._ids,
            "received_at": received_at,
            "uplink_message": {key: value for key, value in message.items() if value},
        }


class Network:
    """Passes each frame through `sim.link`, which loses some, counts them and charges the tag."""

    def __init__(self, client: Client, herd: Herd, tags: Sequence[VirtualTag]) -> None:
        self._client, self._radio, self._params = client, herd.scenario.radio, herd.world["link"]
        self._sessions = {
            tag.id: DeviceSession(tag.id, tag.animal + 1, self._radio) for tag in tags
        }
        self._batch: list[dict[str, Any]] | None = None

    def set_batching(self, is_batching: bool) -> None:
        """Uplinks in batches are far quicker to deliver, but open no receive windows."""
        if self._batch and (len(self._batch) >= _BATCH_UPLINKS or not is_batching):
            self._client.ingest_many(self._batch)
            self._batch = None
        self._batch = (self._batch or []) if is_batching else None

    def send_uplink(self, tag: VirtualTag, uplink: Uplink, time_ms: int, time: datetime) -> bool:
        """Deliver an uplink unless it is lost, and return whether it was received.

        `time_ms` is on the herd's clock, and `time` is the same moment on the server's.
        """
        webhook = self._sessions[tag.id].next_webhook(uplink, time)
        if not link.send_uplink(tag.link, self._params, time_ms):
            return False
        if self._batch is None:
            self._client.ingest(webhook)
        else:
            self._batch.append(webhook)
        return True

    def find_server_id(self, tag: str) -> str | None:
        """Return the server's id for a tag. A real one may have the plain name: leave it alone."""
        listed = filter(self._sessions[tag].matches, self._client.find_tags(tag))
        return next((each["id"] for each in listed), None)

    def fetch_downlink(self, tag: VirtualTag, server_id: str) -> Downlink | None:
        """Return what reaches the tag in the receive windows after a received uplink."""
        if self._batch is not None or (downlink := self._client.pop_downlink(server_id)) is None:
            return None
        region, size = self._radio.region.upper(), len(downlink.payload)
        if size > region_named(region).downlink_bytes:
            warn(
                f"A downlink is not sent, since it is too long for {region}. "
                f"Run `herdtag-server --region {region}`."
            )
            return None
        airtime_ms = 1000 * self._radio.downlink_s(size)
        return downlink if link.receive_downlink(tag.link, self._params, airtime_ms) else None
