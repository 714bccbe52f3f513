"""Parse the webhook bodies of The Things Stack and of ChirpStack 4's HTTP integration.

The Things Stack leaves out every field that is zero, empty or filtered.
"""

import base64
import re
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from herdtag.errors import InputError
from herdtag_server.store.clock import DAY_MS, MAX_DEMO_AHEAD_MS, MINUTE_MS, to_ms, wall_ms
from herdtag_server.store.downlinks import Drop
from herdtag_server.store.senders import Sender
from herdtag_server.store.uplinks import Uplink

Body = TypeVar("Body", bound=BaseModel)
Name = Annotated[str | None, Field(max_length=2048)]
Port = Annotated[int | None, Field(ge=0, le=255)]
FrameCount = Annotated[int | None, Field(ge=0, lt=1 << 32)]

_SKEW_MS = MINUTE_MS  # between two computers that both keep time
_MAX_BACKLOG_MS = 30 * DAY_MS
_MAX_GATEWAY_LAG_MS = 75 * MINUTE_MS  # no network retries for longer
_FIRST_NETWORK_MS = to_ms(datetime(2015, 1, 1))  # when LoRaWAN was published

_CHIRPSTACK_DROPS = ("DOWNLINK_PAYLOAD_SIZE", "DOWNLINK_GATEWAY", "F_CNT_DOWN", "EXPIRED")
_MAX_REASON_CHARACTERS = 200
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


class DownlinkMessage(BaseModel):
    """One downlink."""

    f_port: Port = None
    frm_payload: str | None = None


class ErrorDetails(BaseModel):
    """Why something failed."""

    name: str | None = None
    message_format: str | None = None
    attributes: dict[str, Any] | None = None

    @property
    def message(self) -> str:
        """`message_format`, with its attributes filled in."""
        known = self.attributes or {}
        return re.sub(
            r"\{(\w+)\}",
            lambda field: str(known.get(field[1], "?"))[:_MAX_REASON_CHARACTERS],
            (self.message_format or "")[:_MAX_REASON_CHARACTERS],
        )


class DownlinkFailed(BaseModel):
    """A downlink that was queued, and then dropped."""

    downlink: DownlinkMessage = DownlinkMessage()
    error: ErrorDetails = ErrorDetails()


class TtsMessage(BaseModel):
    """Of all the kinds that reach a webhook, only uplinks and failed downlinks are stored."""

    end_device_ids: EndDeviceIds | None = None
    received_at: datetime | None = None
    uplink_message: UplinkMessage | None = None
    downlink_failed: DownlinkFailed | None = None
    simulated: bool | None = None

    def uplink(self, *, is_live: bool) -> Uplink | None:
        """Return the uplink, if it is one. A stored one is worthless without a plausible time."""
        if (message := self.uplink_message) is None:
            return None
        sender = self.end_device_ids.sender() if self.end_device_ids else None
        # The outer time is when a whole backlog was passed on.
        time = _first_set(message.received_at, self.received_at)
        max_age_ms = _MAX_BACKLOG_MS if is_live else wall_ms() - _FIRST_NETWORK_MS
        time_ms, claimed_ms = _check_time(sender, time, max_age_ms)
        if not is_live and (time is None or claimed_ms is not None):
            return None
        payload, fault = _decode_base64(message.frm_payload)
        return Uplink(
            *(sender, time_ms, message.session_key_id or None, message.f_cnt or 0, message.f_port),
            *(payload, fault, claimed_ms, bool(self.simulated)),
        )

    def drop(self) -> Drop | None:
        """Return the dropped downlink, if it is one."""
        sender = self.end_device_ids.sender() if self.end_device_ids else None
        if not (sender and (failed := self.downlink_failed)):
            return None
        reason = _describe_drop("The Things Stack", failed.error.message, failed.error.name)
        payload, fault = _decode_base64(failed.downlink.frm_payload)
        return Drop(sender, reason, failed.downlink.f_port, b"" if fault else payload)


def parse_tts_webhook(content: bytes) -> Uplink | Drop | None:
    """Return what a webhook's body holds, if it is of a kind that is stored."""
    message = parse_json(TtsMessage, content)
    found = message.uplink(is_live=True) or message.drop()
    if found is None and b'"deduplicationId"' in content:
        raise InputError("This message is ChirpStack's. Send those to /ingest/chirpstack.")
    return found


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


class Reception(BaseModel):
    """One gateway's copy of an uplink."""

    network_time: datetime | None = Field(None, alias="nsTime")


class ChirpStackUplink(BaseModel):
    """The `up` event."""

    device_info: DeviceInfo | None = Field(None, alias="deviceInfo")
    time: datetime | None = Field(None, description="A gateway's, which nothing checks.")
    receptions: list[Reception] | None = Field(None, alias="rxInfo")
    dev_addr: Name = Field(None, alias="devAddr")
    f_cnt: FrameCount = Field(None, alias="fCnt")
    f_port: Port = Field(None, alias="fPort")
    data: str | None = None

    def uplink(self) -> Uplink:
        """Return the uplink."""
        if self.device_info is None:
            raise InputError("deviceInfo is missing, so this is no uplink of ChirpStack 4.")
        sender = self.device_info.sender()
        if time := _first_set(*(each.network_time for each in self.receptions or ())):
            time_ms, claimed_ms = _check_time(sender, time, _MAX_BACKLOG_MS)
        else:
            time_ms, claimed_ms = _check_time(sender, _first_set(self.time), _MAX_GATEWAY_LAG_MS)
        payload, fault = _decode_base64(self.data)
        session, f_cnt = self.dev_addr or None, self.f_cnt or 0
        return Uplink(
            *(sender, time_ms, session, f_cnt, self.f_port, payload, fault, claimed_ms),
            has_gateway_time=time is None,
        )


class ChirpStackLog(BaseModel):
    """The `log` event."""

    device_info: DeviceInfo | None = Field(None, alias="deviceInfo")
    code: str | int | None = None
    description: str | None = None

    def drop(self) -> Drop | None:
        """Return the dropped downlink, if it tells of one. It does not say which."""
        sender = self.device_info.sender() if self.device_info else None
        if not sender or self.code not in _CHIRPSTACK_DROPS:
            return None
        return Drop(sender, _describe_drop("ChirpStack", self.description, str(self.code)))


def parse_chirpstack_webhook(event: str | None, content: bytes) -> Uplink | Drop | None:
    """Return what an event holds, if it is of a kind that is stored."""
    if not event:
        raise InputError("Give the kind of event, as ChirpStack does: /ingest/chirpstack?event=up.")
    if event == "log":
        return _parse_event(ChirpStackLog, content).drop()
    return _parse_event(ChirpStackUplink, content).uplink() if event == "up" else None


def _parse_event(model: type[Body], content: bytes) -> Body:
    try:
        return parse_json(model, content)
    except InputError as error:
        raise InputError(
            error.message, " The integration's payload encoding must be JSON."
        ) from None


def _first_set(*times: datetime | None) -> datetime | None:
    """The year 1 stands for no time."""
    return next((time for time in times if time and time.year > 1), None)


def _check_time(
    sender: Sender | None, time: datetime | None, max_age_ms: int
) -> tuple[int, int | None]:
    """Return the time at which to store an uplink, and its own if that is implausible.

    No real one is stored after its arrival, or the next would be taken for late.
    """
    now_ms = wall_ms()
    time_ms = to_ms(time) if time else now_ms
    latest_ms = now_ms + MAX_DEMO_AHEAD_MS if sender and sender.is_demo else now_ms
    if now_ms - max_age_ms <= time_ms <= latest_ms + _SKEW_MS:
        return min(time_ms, latest_ms), None
    return now_ms, time_ms


def _decode_base64(text: str | None) -> tuple[bytes, str | None]:
    """Return a payload, or else its text and what is wrong with it."""
    bare = (text or "").rstrip("=").translate(_FROM_URL_SAFE)
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True), None
    except ValueError:
        return (text or "").encode(), "Its payload is not base64."


def _describe_drop(network: str, description: str | None, code: str | None) -> str:
    cause = " ".join(filter(None, (description, code and f"({code})"))) or "no reason was given"
    return f"{network} dropped a downlink: {' '.join(cause.split())[:_MAX_REASON_CHARACTERS]}."
