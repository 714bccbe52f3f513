"""`herdtag firmware codec`"""

from herdtag.cli.common import AsJson, Out, print_json
from herdtag.cli.firmware.provisioning import write_new_file


def codec(out: Out = None, as_json: AsJson = False) -> None:
    """Write the JavaScript payload codec, to paste into The Things Stack or ChirpStack.

    Example: herdtag firmware codec --out codec.js
    """
    from importlib import resources

    source = (resources.files("herdtag.tag.wire") / "codec.js").read_text("utf-8")
    path = write_new_file(out, "codec.js", source)
    if as_json:
        print_json({"codec": path})
    else:
        print(path)
