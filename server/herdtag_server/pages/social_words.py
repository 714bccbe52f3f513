"""A cow's metrics and health as people read them."""

from herdtag.words import counted
from herdtag_server.social.models import Alert, Cow, Totals

_SUSPECTED = {"ill": "Perhaps ill", "lame": "Perhaps lame", "oestrus": "Perhaps in oestrus"}


def level(cow: Cow) -> str:
    """Give her level. A cow who cannot be scored is not known to be normal."""
    return cow.level.capitalize() if cow.scored or cow.level != "normal" else "Not scored"


def suspicion(alert: Alert) -> str:
    """Say what the model suspects."""
    return _SUSPECTED.get(alert.suspected, "")


def reason(text: str) -> str:
    """Start a reason with a capital, and keep its z-score on one line."""
    return (text[:1].upper() + text[1:]).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")


def metrics(cow: Cow) -> list[tuple[str, str]]:
    """Name and give each of her metrics."""
    company = "None" if cow.community_size == 1 else counted(cow.community_size, "cow")
    return [
        ("Strength", f"{cow.strength:.2f}"),
        ("Ties", str(cow.degree)),
        ("Clustering", f"{cow.clustering:.2f}"),
        ("Community", company),
        ("Stability", f"{cow.stability:.2f}"),
    ]


def totals(herd: Totals) -> list[tuple[str, str]]:
    """Name and give each of the herd's metrics."""
    return [
        ("Ties", f"{herd.ties:,}"),
        ("Density", f"{herd.density:.2g}"),
        ("Communities", f"{herd.communities:,}"),
        ("Mean strength", f"{herd.mean_strength:.2f}"),
    ]


def method(herd: Totals) -> str:
    """Say how the graph is made."""
    return (
        f"A tie is the share of time spent within {herd.radius_m:g} m, looked at every "
        f"{span(herd.tick_s)}, with a half-life of {span(herd.half_life_s)}. "
        f"These tags report every {span(herd.report_interval_s)}."
    )


def span(time_s: float) -> str:
    """Give a length of time.

    >>> span(45), span(301), span(14_400)
    ('45 s', '5 min', '4 h')
    """
    unit_s, unit = (3600, "h") if time_s >= 7200 else (60, "min") if time_s >= 120 else (1, "s")
    return f"{round(time_s / unit_s, 1):g} {unit}"
