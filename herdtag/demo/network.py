"""A lossy LoRaWAN link and network server, which delivers uplinks as The Things Stack does."""

import base64
import random
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from herdtag.demo.client import Client, Downlink
from herdtag.demo.options import DemoOptions
from herdtag.demo.virtual_tag import VirtualTag
from herdtag.errors import warn
from herdtag.sim import RadioModel
from herdtag.tag.radio import region_named
from herdtag.tag.wire.uplinks import Uplink

APPLICATION = "herdtag-demo"

_BATCH_UPLINKS = 500


class DeviceSession:
    """One tag's frames since it joined. Each run joins afresh, so its counter may restart."""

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


@dataclass
class Traffic:
    """Frames sent, and how many of those were lost."""

    uplinks: int = 0
    uplinks_lost: int = 0
    downlinks: int = 0
    downlinks_lost: int = 0


class Network:
    """Drops each frame with the same probability. Every tag has its own random stream."""

    def __init__(self, client: Client, tags: Sequence[VirtualTag], options: DemoOptions) -> None:
        self.traffic = Traffic()
        self._client, self._drop_fraction = client, options.drop_fraction
        self._radio, seed = options.scenario.radio, options.scenario.seed
        self._sessions = {
            tag.id: DeviceSession(tag.id, tag.animal + 1, self._radio) for tag in tags
        }
        self._rngs = {tag.id: random.Random(f"{seed} {tag.id}") for tag in tags}
        self._batch: list[dict[str, Any]] | None = None

    def set_batching(self, is_batching: bool) -> None:
        """Uplinks in batches are far quicker to deliver, but open no receive windows."""
        if self._batch and (len(self._batch) >= _BATCH_UPLINKS or not is_batching):
            self._client.ingest_many(self._batch)
            self._batch = None
        self._batch = (self._batch or []) if is_batching else None

    def send_uplink(self, tag: str, uplink: Uplink, time: datetime) -> bool:
        """Deliver an uplink unless it is dropped, and return whether it was received."""
        webhook = self._sessions[tag].next_webhook(uplink, time)
        if is_lost := self._is_lost(tag):
            self.traffic.uplinks_lost += 1
        elif self._batch is not None:
            self._batch.append(webhook)
        else:
            self._client.ingest(webhook)
        self.traffic.uplinks += 1
        return not is_lost

    def find_server_id(self, tag: str) -> str | None:
        """Return the server's id for a tag. A real one may have the plain name: leave it alone."""
        listed = filter(self._sessions[tag].matches, self._client.find_tags(tag))
        return next((each["id"] for each in listed), None)

    def fetch_downlink(self, tag: str, server_id: str) -> Downlink | None:
        """Return what reaches the tag in the receive windows after a received uplink."""
        if self._batch is not None or (downlink := self._client.pop_downlink(server_id)) is None:
            return None
        self.traffic.downlinks += 1
        region = self._radio.region.upper()
        if is_too_long := len(downlink.payload) > region_named(region).downlink_bytes:
            warn(f"A downlink is too long for {region}. Run `herdtag-server --region {region}`.")
        if is_too_long or self._is_lost(tag):
            self.traffic.downlinks_lost += 1
            return None
        return downlink

    def _is_lost(self, tag: str) -> bool:
        return self._rngs[tag].random() < self._drop_fraction
