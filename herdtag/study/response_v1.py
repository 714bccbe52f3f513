"""Find a user's edits in a `response.yaml` of format version 1, so that no draw undoes them.

That version records what was fitted only in its heading, and rounded.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from herdtag.errors import warn
from herdtag.files import read_text

_DRAWN = ("p_initial", "p_asymptote", "tau_bursts", "animal_sd")
_ESTIMATE = re.compile(r"^#   (\w+) +(?:(\d[\d,]*\.?(\d*)) \(|not determined)", re.MULTILINE)
_ROUNDING = 0.6  # of the heading's last digit, since the saved value is rounded too


def hold_edits(path: Path, values: dict[str, Any]) -> None:
    """List the edited keys under `held`, unless the file has its own record of them."""
    if values.get("draws") and values.keys().isdisjoint({"as_fitted", "held"}):
        values["held"] = ",".join(_edited_keys(path, values))


def _edited_keys(path: Path, values: Mapping[str, Any]) -> Iterator[str]:
    # The heading gives the whole trial first, and then any groups.
    heading = read_text(path).partition("\n#\n")[0]
    fitted = {name: (number, decimals) for name, number, decimals in _ESTIMATE.findall(heading)}
    if "p_constant" in fitted:
        fitted |= dict.fromkeys(("p_initial", "p_asymptote"), fitted["p_constant"])
        fitted.pop("tau_bursts", None)  # which a flat curve ignores
    for name in _DRAWN:
        if name not in fitted or not isinstance(values.get(name), int | float):
            continue
        number, decimals = fitted[name]
        if not number:
            warn(
                f"{path} is too old to show whether you edited {name}, which draws replace. If you "
                f"did, add the line `held: {name}`. If not, add `held: ''`, or fit the log again."
            )
        elif abs(values[name] - float(number.replace(",", ""))) > _ROUNDING / 10 ** len(decimals):
            yield name
