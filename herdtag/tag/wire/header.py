"""A controller's settings as a C header for the firmware."""

from herdtag.tag.config import Config
from herdtag.tag.wire.packing import VERSION
from herdtag.tag.wire.settings_message import tag_settings


def c_header(config: Config) -> str:
    """Return a header that defines `HT_BUILT_IN_SETTINGS`, to initialise an `ht_settings`."""
    values: dict[str, object] = {**tag_settings(config), "kind": f"HT_{config.kind.upper()}"}
    fields = "".join(f"        .{name} = {value}, \\\n" for name, value in values.items())
    return f"""\
// Written by `herdtag firmware config`. Change the YAML, and write it again.
#ifndef HT_CONFIG_H
#define HT_CONFIG_H

#include "settings.h"
#include "wire.h"

_Static_assert(HT_PROTOCOL_VERSION == {VERSION}, "written for other firmware");

#define HT_BUILT_IN_SETTINGS \\
    {{ \\
{fields}    }}

#endif
"""
