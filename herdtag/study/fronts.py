"""Score settings in the worst of their worlds, and against limits such as `battery_days>30`."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from herdtag.errors import InputError, Option, did_you_mean
from herdtag.study.summary import PARETO, aggregate_seeds, group_rows, keys_along, pareto_mask

POINT = "point"
HOLDS = "holds"
VIOLATION = "violation"
ANSWER = "answer"
CEILING = "ceiling"  # the attribute that holds the most of the first goal that a user will accept
CEILING_OPTIONAL = "ceiling_optional"  # the attribute of a search that answers without a ceiling

_NEVER = "never"
_LIMIT_PATTERN = re.compile(
    rf"\s*(\w+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|{_NEVER})\s*"
)


class Limit(NamedTuple):
    """A bound on one outcome. That of a time may be infinity, which is written `never`."""

    outcome: str
    sign: str
    bound: float

    @classmethod
    def parse(cls, text: str, outcomes: list[str]) -> "Limit":
        """Read a limit on one of these outcomes."""
        found = _LIMIT_PATTERN.fullmatch(text)
        if not found or (found[3] != _NEVER and math.isinf(float(found[3]))):
            raise InputError(
                "Cannot read ",
                Option("where", text),
                ". Write OUTCOME<NUMBER or OUTCOME>NUMBER, in quotes: ",
                Option("where", f"{outcomes[0]}<1"),
                ".",
            )
        if found[1] not in outcomes:
            hint = did_you_mean(found[1], outcomes)
            raise InputError(Option("where", text), f": there is no outcome {found[1]}. {hint}")
        if (found[2], found[3]) == (">", _NEVER):
            raise InputError(
                Option("where", text),
                " cannot hold, as nothing is later than never. Write ",
                Option("where", f"{found[1]}>={_NEVER}"),
                ".",
            )
        return cls(found[1], found[2], math.inf if found[3] == _NEVER else float(found[3]))

    @property
    def is_ceiling(self) -> bool:
        """Whether high values break it."""
        return self.sign.startswith("<")

    def holds(self, values: Any) -> Any:
        """Return which values are within it. NaN is not."""
        inside = values < self.bound if self.is_ceiling else values > self.bound
        return inside | ((values == self.bound) & self.sign.endswith("="))

    def violation(self, values: Any) -> Any:
        """Return how far values break it, in units of the bound: 0 for those that hold.

        Every time is as far from never, so there the distance only shrinks as the time grows.
        """
        if math.isinf(self.bound):
            distance = 1 / (1 + np.log1p(np.abs(values)))
        else:
            distance = np.abs(values - self.bound) / (abs(self.bound) or 1)
        return np.where(self.holds(values), 0, distance + 1e-9)

    def __str__(self) -> str:
        bound = _NEVER if math.isinf(self.bound) else f"{self.bound:.10g}"
        return f"{self.outcome}{self.sign}{bound}"


def goals_of(dataset: xr.Dataset) -> dict[str, bool]:
    """Return the outcomes that are traded off, and for each whether less is better."""
    goals = {str(name): each.attrs.get("goal") for name, each in dataset.data_vars.items()}
    return {name: goal == "min" for name, goal in goals.items() if goal}


def limits_of(dataset: xr.Dataset) -> list[Limit]:
    """Return the limits that a search was given."""
    outcomes = list(map(str, dataset.data_vars))
    return [Limit.parse(text, outcomes) for text in json.loads(dataset.attrs["where"])]


def front_keys(dataset: xr.Dataset) -> list[str]:
    """Return the levers whose values each had a search of their own."""
    return list(json.loads(dataset.attrs["fronts"]))


def worst_case(dataset: xr.Dataset, name: str, less_is_better: bool) -> xr.Dataset:
    """Return an outcome's `estimate`, `low` and `high` at each point, each in its worst world."""
    summary = aggregate_seeds(dataset, name)
    worlds = [dim for dim in summary.dims if dim != POINT]
    return (summary.max if less_is_better else summary.min)(worlds, skipna=False)


def score_points(
    dataset: xr.Dataset, limits: list[Limit], extra_outcomes: Mapping[str, bool] | None = None
) -> pd.DataFrame:
    """Return each point's goals and limited outcomes, and whether it `holds` every limit.

    `extra_outcomes` names more outcomes, and for each whether less is better.
    """
    limited = {limit.outcome: limit.is_ceiling for limit in limits}
    goals = goals_of(dataset)
    columns = {}
    for name, less_is_better in (goals | dict(extra_outcomes or {}) | limited | goals).items():
        summary = worst_case(dataset, name, less_is_better)
        columns[name] = summary["estimate"].values
        columns |= {f"{name}_{end}": summary[end].values for end in ("low", "high")}
    violation = np.zeros(dataset.sizes[POINT])
    for limit in limits:
        violation += limit.violation(
            worst_case(dataset, limit.outcome, limit.is_ceiling)["estimate"].values
        )
    has_run = ~np.isnan([columns[name] for name in goals]).any(axis=0)
    return pd.DataFrame({**columns, VIOLATION: violation, HOLDS: has_run & (violation == 0)})


def costs_of(table: pd.DataFrame, goals: Mapping[str, bool]) -> NDArray[np.float64]:
    """Return a column for each goal, in which less is better."""
    return np.column_stack([table[name] if less else -table[name] for name, less in goals.items()])


def front_table(
    dataset: xr.Dataset, extra_outcomes: Mapping[str, bool] | None = None
) -> pd.DataFrame:
    """Return a row for each point of a search's fronts, scored on the fresh seeds.

    `pareto` marks those that hold their limits, and that no other on the same front now beats.
    `answer` marks the best on the second goal of those whose first is surely under the ceiling.
    A tie, as between lives that never end, goes to the better on the first.
    """
    if "fronts" not in dataset.attrs:
        raise InputError("These results hold no fronts. Give what `herdtag.optimize` returned.")
    places = {key: dataset[key].values for key in (POINT, *keys_along(dataset, POINT))}
    scores = score_points(dataset, limits_of(dataset), extra_outcomes).drop(columns=VIOLATION)
    table = pd.concat([pd.DataFrame(places), scores], axis="columns")
    goals = goals_of(dataset)
    ceiling = dataset.attrs.get(CEILING, np.inf if CEILING_OPTIONAL in dataset.attrs else -np.inf)
    is_under = table[f"{next(iter(goals))}_high"] < ceiling
    pareto, answer = np.zeros((2, len(table)), bool)
    for _, rows in group_rows(table[table[HOLDS]], front_keys(dataset)):
        pareto[rows.index] = pareto_mask(costs_of(rows, goals))
        if len(under := rows[is_under[rows.index]]):
            answer[under.index[np.lexsort(costs_of(under, goals).T)[0]]] = True
    return table.assign(**{PARETO: pareto, ANSWER: answer})
