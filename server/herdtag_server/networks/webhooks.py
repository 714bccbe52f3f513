"""Parse the webhook bodies of The Things Stack and of ChirpStack 4's HTTP integration.

The Things Stack leaves out every field that is zero, empty or filtered.
"""

import base64
from datetime import datetime
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from herdtag.errors import InputError
from herdtag_server.store.clock import MAX_AHEAD_MS, to_ms, wall_ms
from herdtag_server.store.uplinks import Sender, Uplink

Body = TypeVar("Body", bound=BaseModel)
Name = Annotated[str | None, Field(max_length=2048)]
Port = Annotated[int | None, Field(ge=0, le=255)]
FrameCount = Annotated[int | None, Field(ge=0, lt=1 << 32)]

_FROM_URL_SAFE = str.maketrans("-_", "+/")


def parse_json(model: type[Body], content: bytes | str) -> Body:
    """Read JSON, or raise `InputError`."""
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the body"
        raise InputError(f"{field}: {first['msg']}.") from None


class ApplicationIds(BaseModel):
    """The application that a device belongs to."""

    application_id: Name = None


class EndDeviceIds(BaseModel):
    """The device that a message is from."""

    device_id: Name = None
    application_ids: ApplicationIds | None = None
    dev_eui: Name = None

    def sender(self) -> Sender | None:
        """Return the device, if it is named at all."""
        eui = self.dev_eui.lower() if self.dev_eui else None
        application = self.application_ids.application_id if self.application_ids else None
        device = self.device_id or eui
        return Sender("ttn", application or "", device, dev_eui=eui) if device else None


class UplinkMessage(BaseModel):
    """One frame, with its payload in base64."""

    session_key_id: Name = None
    f_port: Port = None
    f_cnt: FrameCount = None
    frm_payload: str | None = None
    received_at: datetime | None = None


class TtsMessage(BaseModel):
    """Of all the kinds that reach a webhook, only those with an `uplink_message` are stored."""

    end_device_ids: EndDeviceIds | None = None
    received_at: datetime | None = None
    uplink_message: UplinkMessage | None = None

    def time(self) -> datetime | None:
        """Return when the network received the message."""
        inner = self.uplink_message.received_at if self.uplink_message else None
        return _first_valid_time(self.received_at, inner)

    def uplink(self) -> Uplink | None:
        """Return the uplink, or None for another kind of message."""
        if (message := self.uplink_message) is None:
            return None
        return _make_uplink(
            self.end_device_ids.sender() if self.end_device_ids else None,
            self.time(),
            message.session_key_id,
            message.f_cnt,
            message.f_port,
            message.frm_payload,
        )


def parse_tts_webhook(content: bytes) -> Uplink | None:
    """Return the uplink in a webhook's body, if it holds one."""
    uplink = parse_json(TtsMessage, content).uplink()
    if uplink is None and b'"deduplicationId"' in content:
        raise InputError("This message is ChirpStack's. Send those to /ingest/chirpstack.")
    return uplink


class DeviceInfo(BaseModel):
    """The device that an event is from."""

    dev_eui: Name = Field(None, alias="devEui")
    name: Name = Field(None, alias="deviceName")
    application: Name = Field(None, alias="applicationName")

    def sender(self) -> Sender | None:
        """Return the device. Its name can change, so its EUI is what counts."""
        if not self.dev_eui:
            return None
        eui = self.dev_eui.lower()
        return Sender("chirpstack", self.application or "", eui, self.name or "", eui)


class ChirpStackUplink(BaseModel):
    """The `up` event."""

    device_info: DeviceInfo | None = Field(None, alias="deviceInfo")
    time: datetime | None = None
    dev_addr: Name = Field(None, alias="devAddr")
    f_cnt: FrameCount = Field(None, alias="fCnt")
    f_port: Port = Field(None, alias="fPort")
    data: str | None = None


def parse_chirpstack_webhook(event: str | None, content: bytes) -> Uplink | None:
    """Return the uplink in an `up` event, and None for any other event."""
    if not event:
        raise InputError("Give the kind of event, as ChirpStack does: /ingest/chirpstack?event=up.")
    if event != "up":
        return None
    try:
        up = parse_json(ChirpStackUplink, content)
    except InputError as error:
        raise InputError(
            error.message, " The integration's payload encoding must be JSON."
        ) from None
    if up.device_info is None:
        raise InputError("deviceInfo is missing, so this is no uplink of ChirpStack 4.")
    sender = up.device_info.sender()
    return _make_uplink(
        sender, _first_valid_time(up.time), up.dev_addr, up.f_cnt, up.f_port, up.data
    )


def _first_valid_time(*times: datetime | None) -> datetime | None:
    """Return the first time that is set. The years 1 and 1970 stand for no time."""
    return next((time for time in times if time and time.year > 1970), None)


def _make_uplink(
    sender: Sender | None,
    time: datetime | None,
    session: str | None,
    f_cnt: int | None,
    port: int | None,
    payload_base64: str | None,
) -> Uplink:
    """Return an uplink. One with no time is taken to be fresh."""
    now_ms, fault = wall_ms(), None
    time_ms = to_ms(time) if time else now_ms
    if time_ms > now_ms + MAX_AHEAD_MS:  # or nothing later would ever count as news
        time_ms, fault = now_ms, f"Its time, {time}, is more than ten years ahead."
    text = (payload_base64 or "").rstrip("=").translate(_FROM_URL_SAFE)
    try:
        payload = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        payload, fault = (payload_base64 or "").encode(), "Its payload is not base64."
    return Uplink(sender, time_ms, session or None, f_cnt or 0, port, payload, fault)
