"""`herdtag firmware`: prepare what goes on a tag."""

from herdtag.cli.apps import new_app
from herdtag.cli.firmware import codec, config, fence, settings

app = new_app("Prepare what goes on a tag.\n\nExample: herdtag firmware config predictive")
app.command()(config.config)
app.command()(settings.settings)
app.command()(fence.fence)
app.command()(codec.codec)
