"""The graph for other tools: its history as xarray and netCDF, and its ties as GraphML."""

import dataclasses
import io
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import xarray as xr

from herdtag.errors import InputError, check_format_version
from herdtag.social.graph import METRICS, Graph, GraphSettings
from herdtag.study.results import read_netcdf

FORMAT_VERSION = 1
HISTORY_FILE_NAME = "social.nc"

_CONTENT = "herdtag social history"
_HERD_METRICS = {
    "density": "Share of the pairs seen so far that the backbone ties",
    "ties": "Ties in the backbone",
    "communities": "Communities of two cows or more",
    "mean_strength": "Mean strength of the cows seen so far",
}

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class HistoryRecorder:
    """Keeps each tick's metrics, and not its ties. The herd must not grow."""

    def __init__(self) -> None:
        self.times_s: list[float] = []
        self._rows: dict[str, list[Any]] = {name: [] for name in (*METRICS, "is_observed")}

    def add(self, graph: Graph) -> None:
        """Append the next tick."""
        self.times_s.append(graph.time_s)
        for name, rows in self._rows.items():
            rows.append(getattr(graph, name))

    def dataset(
        self, ids: tuple[str, ...], settings: GraphSettings, is_simulated: bool
    ) -> xr.Dataset:
        """Return the metrics by `time` (UTC) and `animal`. A cow's are NaN until first seen."""
        is_observed = np.array(self._rows["is_observed"])
        has_appeared = np.logical_or.accumulate(is_observed)
        cows = {name: np.where(has_appeared, self._rows[name], np.nan) for name in METRICS}
        count, tie_ends = has_appeared.sum(axis=1), np.nansum(cows["degree"], axis=1)
        size = cows["community_size"]
        herd = {
            "density": tie_ends / np.maximum(count * (count - 1), 1),
            "ties": (tie_ends // 2).astype(int),
            "communities": np.where(size > 1, 1 / size, 0).sum(axis=1).round().astype(int),
            "mean_strength": np.nanmean(cows["strength"], axis=1),
        }
        variables: dict[str, Any] = {}
        for name, description in METRICS.items():
            variables[name] = (("time", "animal"), cows[name], _variable_attrs(description))
        description = "Whether the cow had a position. If not, her ties stand as they were"
        variables["observed"] = (("time", "animal"), is_observed, _variable_attrs(description))
        for name, description in _HERD_METRICS.items():
            variables[name] = ("time", herd[name], _variable_attrs(description))
        times_ms = np.round(1e3 * np.array(self.times_s)).astype("datetime64[ms]")
        attrs = {
            "content": _CONTENT,
            "format_version": FORMAT_VERSION,
            "herdtag_version": metadata.version("herdtag"),
            "data": "simulated" if is_simulated else "tracks as given",
            **dataclasses.asdict(settings),
        }
        time = ("time", times_ms, {"long_name": "Time, UTC"})
        return xr.Dataset(variables, {"time": time, "animal": list(ids)}, attrs)


def load_history(path: str | Path) -> xr.Dataset:
    """Read the graph's metrics over time, as `herdtag social` or `Analysis.save` wrote them.

    Parameters
    ----------
    path
        `social.nc`, or the folder that holds it.

    Returns
    -------
    Dataset
        Each cow's metrics by `time` (UTC) and `animal`, and the herd's by `time`.

    Raises
    ------
    InputError
        If the file is missing, holds something else, or is of a newer format.
    """
    path = Path(path) / HISTORY_FILE_NAME if Path(path).is_dir() else Path(path)
    cure = f"Give the {HISTORY_FILE_NAME} that `herdtag social` wrote."
    if not path.is_file():
        raise InputError(f"{path} does not exist. {cure}")
    history = read_netcdf(path, cure)
    version = history.attrs.get("format_version")
    if history.attrs.get("content") != _CONTENT or not isinstance(version, np.integer):
        raise InputError(f"{path} holds no social graph. {cure}")
    check_format_version(path, int(version), FORMAT_VERSION)
    return history


def to_networkx(graph: Graph) -> "nx.Graph[str]":
    """Return each cow with her metrics, and every tie with its `weight` and `backbone`."""
    network: nx.Graph[str] = nx.Graph(density=graph.density)
    network.add_nodes_from((row.pop("id"), row) for row in graph.animals().to_dict("records"))
    for a, b, weight, backbone in graph.ties().itertuples(index=False):
        network.add_edge(a, b, weight=weight, backbone=backbone)
    return network


def to_graphml(network: "nx.Graph[str]") -> bytes:
    """Return GraphML. A character that XML forbids in a name is written as its escape."""
    safe = {id_: _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], id_) for id_ in network}
    content = io.BytesIO()
    nx.write_graphml_xml(nx.relabel_nodes(network, safe), content, named_key_ids=True)
    return content.getvalue()


def _variable_attrs(description: str) -> dict[str, str]:
    return {"units": "1", "long_name": description}
