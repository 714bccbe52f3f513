"""An evolved network's `.npz` file."""

from pathlib import Path
from typing import Any

from herdtag.errors import InputError
from herdtag.readers.files import naming
from herdtag.shepherd.game.evolving.player import OUTPUTS, SENSES
from herdtag.shepherd.learning.archives import Archive, read_archive, write_archive
from herdtag.shepherd.learning.network import Network

SHIPPED = Path(__file__).with_name("evolved.npz")

_KIND = "game network"
_MAX_WEIGHT = 1e9  # far above any that evolves, and too small for an output to overflow


def save_network(network: Network, made: dict[str, Any], path: Path) -> Path:
    """Write a network, and how it was made."""
    about = {"senses": SENSES, "answers": OUTPUTS, "made": made}
    return write_archive(path, _KIND, Archive(network.arrays(), about))


def load_network(path: str | Path = SHIPPED) -> tuple[Network, dict[str, Any]]:
    """Read an evolved network.

    Parameters
    ----------
    path
        Its `.npz` file. By default the shipped one.

    Returns
    -------
    tuple[Network, dict[str, Any]]
        The network, and the settings, seed and courses that made it.
    """
    with naming(path):
        archive = read_archive(Path(path), _KIND)
        if archive.about.get("senses") != list(SENSES):
            raise InputError("it was evolved with other senses than these. Evolve it again.")
        network = Network.from_archive(archive, len(SENSES), len(OUTPUTS))
        is_bounded = all((abs(part) < _MAX_WEIGHT).all() for part in network.arrays().values())
        if len(network.layers) != 2 or not is_bounded:
            raise InputError(
                f"it must have one hidden layer, and no weight over {_MAX_WEIGHT:g}. "
                "Evolve it again."
            )
    return network, archive.about.get("made", {})
