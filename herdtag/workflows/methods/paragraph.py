"""The methods paragraph: the model, the design, the runs and the statistics."""

import json
from collections.abc import Sequence

import pandas as pd

from herdtag.plots.key_labels import key_name
from herdtag.plots.labels import unit_of
from herdtag.plots.run_counts import count_runs
from herdtag.settings import ASSUMED
from herdtag.study import draws
from herdtag.study.fronts import CEILING
from herdtag.study.intervals import UNSEEN_CLUSTER
from herdtag.study.plan import SAMPLE
from herdtag.study.preset_names import complete_caption
from herdtag.study.request import DESIGN, FLOOR, PAIR, SEED
from herdtag.study.search_plan import DEFAULT_SEEDS
from herdtag.study.summary import keys_along, swept_dims, swept_keys
from herdtag.words import counted
from herdtag.workflows.methods import parameters
from herdtag.workflows.methods.record import TRIAL, StudyRecord, as_stored

_HERD = (
    "Each cow alternates between bouts of grazing, walking and rest, and moves by a correlated "
    "random walk. Its tag sees it only through simulated sensors, and the cow turns at each burst "
    "of sound with a probability that may depend on the bursts that it has heard."
)
_SUBJECTS = {
    "fence": "cattle with sound-only virtual-fencing ear tags",
    TRIAL: "field trials of sound-only virtual-fencing ear tags",
    "health": "the detection of illness, lameness and oestrus from ear tags in a social herd",
    "shepherd": "a robot dog penning a flock of sheep",
}
_BREACH = "A true breach is a cow's true position going more than 5 m outside the fence."
_INTERVALS = {
    "fence": (
        "Intervals are 95% over seeds: exact Poisson intervals, widened for overdispersion between "
        "seeds, for breach rates, and Student's t for other means."
    ),
    "health": "Cases were pooled over seeds, and intervals are 95%.",
    "shepherd": "Each run is one drive, and intervals are 95% over seeds.",
    TRIAL: "Each run is one trial, whose log was fitted and scored against the true response.",
}


def write_paragraph(study: StudyRecord, table: pd.DataFrame) -> str:
    """Return the paragraph, given the table of parameters."""
    attrs = study.dataset.attrs
    task, versions = attrs["task"], json.loads(attrs["versions"])
    describe = {"optimize": _describe_search, "sensitivity": _describe_sensitivity}
    sentences = [
        f"We simulated {_SUBJECTS[task]} with herdtag {versions['herdtag']} (model "
        f"{attrs['model_version']}, Python {versions['python']}).",
        _HERD if task in ("fence", TRIAL) else "",
        complete_caption(attrs).replace("Simulated: ", "Each run had ", 1),
        _BREACH if task == "fence" else "",
        *describe.get(study.kind, _describe_sweep)(study),
        _describe_basis(table),
    ]
    return " ".join(filter(None, sentences))


def _describe_sweep(study: StudyRecord) -> list[str]:
    dataset, counts = study.dataset, count_runs(study.dataset)
    factors = []
    for dim in swept_dims(dataset):
        keys = _join([_describe_key(study, key) for key in keys_along(dataset, dim)])
        if dim == SAMPLE:
            is_sobol = study.request is not None and study.request.options.get(DESIGN) == "sobol"
            design = "Sobol" if is_sobol else "Latin hypercube"
            keys = f"{counted(dataset.sizes[dim], f'{design} sample')} of {keys}"
        factors.append(f"{keys}, varied together" if dim.startswith(PAIR) else keys)
    verb = "crossed" if len(factors) > 1 else "took" if SAMPLE in dataset.dims else "varied"
    picked = [f"{key}={each.item()}" for key, each in dataset.coords.items() if each.ndim == 0]
    return [
        f"We {verb} {_join(factors)}." if factors else "",
        f"Only the runs with {_join(picked)} are used here." if picked else "",
        f"{'Each of the' if counts.settings > 1 else 'The'} {counted(counts.settings, 'setting')} "
        f"ran on {counts.format_seeds('random seed')}, for {counted(counts.runs, 'run')} in all.",
        "Settings that share a seed start from the same random streams." * (counts.settings > 1),
        _describe_failures(counts.failed),
        *_describe_intervals(study),
    ]


def _describe_search(study: StudyRecord) -> list[str]:
    dataset, attrs = study.dataset, study.dataset.attrs
    counts, fronts = count_runs(dataset), json.loads(attrs["fronts"])
    searched = [key for key in swept_keys(dataset, "lever") if key not in fronts]
    worlds = [_describe_key(study, key) for key in swept_keys(dataset, "uncertainty")]
    spans = study.request.spans if study.request else {}
    levers = [_describe_key(study, key) if key in spans else _lower(key) for key in searched]
    goal = "the mass of the cell and panel" if study.is_sizing else "battery life"
    limits = json.loads(attrs["where"])
    seeds = study.request.seeds if study.request else None
    return [
        f"We searched {_join(levers)} with NSGA-II (pymoo), trading true breaches against {goal}.",
        f"Each {_join([_describe_key(study, key) for key in fronts])} had a search of its own."
        if fronts
        else "",
        f"A setting was judged by its worst result over {_join(worlds)}." if worlds else "",
        f"Settings had to satisfy {_join(limits)}." if limits else "",
        f"The answer's upper 95% bound had to be under {attrs[CEILING]:g} breaches per cow-day."
        if CEILING in attrs
        else "",
        f"The search tried {counted(attrs['tried'], 'setting')}"
        + (f" on {counted(len(seeds or DEFAULT_SEEDS), 'seed')} each." if study.request else "."),
        f"It made {json.loads(attrs['sizing'])['search_days']:g}-day runs, so its lightest "
        "design was scaled up until it held the limits for the whole period, on the seeds that "
        "are reported."
        if study.is_sizing
        else "",
        f"We report only {counted(dataset.sizes.get('point', 1), 'setting')} scored again on "
        f"{counts.format_seeds('fresh seed')} ({counted(counts.runs, 'run')}).",
        _describe_failures(counts.failed),
        *_describe_intervals(study),
    ]


def _describe_sensitivity(study: StudyRecord) -> list[str]:
    dataset, attrs = study.dataset, study.dataset.attrs
    if "key" in dataset.coords:
        keys = [key for each in dataset["key"].values.ravel() for key in each.split(" + ")]
        size = f"{counted(attrs['samples'], 'base sample')} and {counted(attrs['runs'], 'run')}"
    else:
        keys, size = keys_along(dataset, SAMPLE), counted(count_runs(dataset).runs, "run")
    return [
        f"We estimated first-order and total Sobol indices for "
        f"{_join([_describe_key(study, key) for key in keys])}, by Saltelli's design (SALib) with "
        f"{size}.",
        f"Each sample ran on {counted(len(study.config[SEED]), 'seed')} of its own, so that the "
        "variance between seeds could be removed from the indices and reported as noise.",
        "Intervals are 95%, by the bootstrap.",
    ]


def _describe_intervals(study: StudyRecord) -> list[str]:
    dataset = study.dataset
    has_draws = draws.DRAW in dataset.coords or swept_keys(dataset, "draw")
    covered = "chance and the fitted response's uncertainty" if has_draws else "chance"
    if study.kind == TRIAL:
        return [_INTERVALS[TRIAL]]
    if count_runs(dataset).most_seeds < 2:
        return ["With one seed, the variation between runs was not measured."]
    floor = max(each.attrs.get(FLOOR, 0) for each in dataset.values())
    return [
        _INTERVALS[study.task_name],
        f"Where it stayed under {floor:g}, a breach rate's interval was widened as if breaches "
        f"came {UNSEEN_CLUSTER} at a time."
        if floor
        else "",
        f"They cover {covered}, but not other errors in the models.",
    ]


def _describe_failures(failed: int) -> str:
    return (
        f"Another {counted(failed, 'run')} failed, and {'is' if failed == 1 else 'are'} left out."
        if failed
        else ""
    )


def _describe_basis(table: pd.DataFrame) -> str:
    words = {
        parameters.FITTED: "fitted to data",
        parameters.CITED: "taken from a cited source",
        ASSUMED: "assumed",
        parameters.INVENTED: "invented",
        parameters.UNKNOWN: "of unrecorded origin",
    }
    counts = table["basis"].value_counts()
    parts = [f"{counts[basis]} {text}" for basis, text in words.items() if basis in counts]
    return (
        f"Besides those that we chose or varied, the table of parameters has {_join(parts)}."
        if parts
        else ""
    )


def _describe_key(study: StudyRecord, key: str) -> str:
    coords = study.dataset.coords
    values = coords[key].values.ravel().tolist() if key in coords else study.values(key)
    values = as_stored(values) or list(study.config.get(key, ()))
    text = parameters.format_range(study, key, values)
    return f"{_lower(key)} ({' '.join(filter(None, [text, unit_of(key)]))})"


def _lower(key: str) -> str:
    name = key_name(key)
    return name if name[:2].isupper() else name[0].lower() + name[1:]


def _join(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
