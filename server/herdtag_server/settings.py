"""The server's settings. Those that hold secrets come from the environment, never from flags."""

import dataclasses
import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from herdtag.errors import InputError, Option
from herdtag.social import GraphSettings
from herdtag.tag.config import Config
from herdtag.tag.radio import region_named

HOW_TO_MAKE_TOKEN = "Make one with `openssl rand -hex 24`."

_MIN_TOKEN_CHARACTERS = 16
_MIN_TOKEN_TRIGRAMS = 10  # of the 14 in the shortest token
_TRIED_FIRST = (
    f"{string.ascii_lowercase} 01234567890 qwertyuiopasdfghjklzxcvbnm 1qaz2wsx3edc4rfv 1q2w3e4r5t "
    "password changeme secret token webhook herdtag admin"
)


@dataclass(frozen=True, kw_only=True)
class TtsSettings:
    """Where The Things Stack takes downlinks for one application."""

    url: str
    application: str
    webhook: str
    key: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ChirpStackSettings:
    """Where ChirpStack's gRPC API is. An `https://` address is reached over TLS."""

    url: str
    key: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`docs/guide/server.md` explains each."""

    token: str | None = field(default=None, repr=False)
    webhook_token: str | None = field(default=None, repr=False)
    region: str = "US915"
    downlinks_per_day: int = 10  # The Things Network's fair use
    controller: Config = Config()
    """What the tags run: its warning zone, caps and reporting interval are shown."""
    social: GraphSettings = GraphSettings()
    tts: TtsSettings | None = None
    chirpstack: ChirpStackSettings | None = None
    notify: tuple[str, ...] = field(default=(), repr=False)
    """Apprise addresses."""
    tiles: str | None = None
    pages: bool = True

    def __post_init__(self) -> None:
        region_named(self.region)
        if self.downlinks_per_day < 1:
            raise InputError(
                Option("downlinks_per_day"), f" cannot be {self.downlinks_per_day}. Give 1 or more."
            )
        if self.webhook_token and self.webhook_token == self.token:
            raise InputError(
                "HERDTAG_WEBHOOK_TOKEN is the same as HERDTAG_TOKEN, so it could move fences. "
                "Give it another value, or unset it."
            )
        _check_token("HERDTAG_TOKEN", self.token)
        _check_token("HERDTAG_WEBHOOK_TOKEN", self.webhook_token)


def read_secrets(environment: Mapping[str, str]) -> dict[str, Any]:
    """Return the arguments of `Settings` that environment variables give."""
    return {
        "token": _read_variable(environment, "HERDTAG_TOKEN"),
        "webhook_token": _read_variable(environment, "HERDTAG_WEBHOOK_TOKEN"),
        "notify": tuple(environment.get("HERDTAG_NOTIFY", "").split()),
        "tts": _read_network_settings(environment, "HERDTAG_TTS_", TtsSettings),
        "chirpstack": _read_network_settings(
            environment, "HERDTAG_CHIRPSTACK_", ChirpStackSettings
        ),
    }


def _check_token(name: str, token: str | None) -> None:
    """Refuse a short token, or one that is long only by repeats, runs and the usual words."""
    if not token:
        return
    text, usual = token.lower(), _TRIED_FIRST + _TRIED_FIRST[::-1]
    trigrams = {text[start : start + 3] for start in range(len(text) - 2)}
    if len(token) < _MIN_TOKEN_CHARACTERS:
        fault = f"has fewer than {_MIN_TOKEN_CHARACTERS} characters"
    elif sum(trigram not in usual for trigram in trigrams) < _MIN_TOKEN_TRIGRAMS:
        fault = "is mostly repeats, sequences or common words"
    else:
        return
    raise InputError(f"{name} could be guessed: it {fault}. {HOW_TO_MAKE_TOKEN}")


def _read_variable(environment: Mapping[str, str], name: str) -> str | None:
    value = environment.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{name} must be plain ASCII, since it travels in HTTP headers.")
    return value or None


def _read_network_settings(environment: Mapping[str, str], prefix: str, kind: Any) -> Any:
    names = {field.name: prefix + field.name.upper() for field in dataclasses.fields(kind)}
    values = {field: _read_variable(environment, name) for field, name in names.items()}
    if not any(values.values()):
        return None
    if missing := [names[field] for field, value in values.items() if not value]:
        raise InputError(f"Set {' and '.join(missing)} too, or unset the other {prefix}* values.")
    if not _is_web_address(values["url"] or ""):
        raise InputError(f"{names['url']} must be an address such as https://lora.example.org.")
    return kind(**values)


def _is_web_address(url: str) -> bool:
    try:
        address = urlsplit(url)
        return address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False
