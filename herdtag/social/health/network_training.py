"""Train the network on varied simulated herds, and set its thresholds on healthy ones."""

import dataclasses
import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray

from herdtag.sim import HerdModel, Scenario
from herdtag.sim.response import as_curve
from herdtag.social.graph import GraphSettings
from herdtag.social.health import inputs
from herdtag.social.health.episodes import Case, Episode, draw_cases, simulate_episode
from herdtag.social.health.hours import HOUR_S
from herdtag.social.health.inputs import OPTIONAL_SOURCES, POSITIONS, Rows
from herdtag.social.health.model import CLASSES, HealthModel
from herdtag.social.health.observer import Observer
from herdtag.social.health.signals import SENSORS
from herdtag.social.health.task import HealthTask
from herdtag.study.plan import plan_single
from herdtag.tag.config import DAY_S

_FIRST_SEED = 1_000_000  # so that an evaluation on small seeds meets only unseen herds
_RATES_PER_COW_DAY = (0.03, 0.003)  # at which a healthy cow should reach watch, and alert

_DAYS, _RANGE_HERD_SHARE = 2.5, 0.3
_REPORT_INTERVALS_S = (300, 900, 300, 300, 900, 300, 3600, 300)
_HIDDEN_SIZES, _EPOCHS = (64, 32), 14
_HEALTHY_SAMPLE_FRACTION = 0.2  # neighbouring ticks say much the same
_MIN_SEVERITY, _MIN_CASE_AGE_H = 0.25, 0.5  # a milder or a newer case is neither class
_CONVALESCENCE_S = 3 * 3600
_STRIDE_S, _PEAK_S = 600, 6 * HOUR_S  # scores change slowly


def train_network(
    base: Scenario,
    herds: int,
    jobs: int | None = None,
    on_step: Callable[[int], None] = lambda _: None,
) -> HealthModel:
    """Return a model for herds like `base`'s, of 8 to 80 cows. Half of the herds set thresholds.

    `on_step(1)` is called `count_steps(herds)` times.
    """
    seeds = [(_FIRST_SEED * base.seed + n) % 2**32 for n in range(herds)]
    rng = np.random.default_rng(seeds[0])
    examples = _map_seeds(_sample_examples, base, seeds[: herds // 2], jobs, on_step)
    rows, labels = (np.concatenate(parts) for parts in zip(*examples, strict=True))
    layers = _fit_network(_input_dropout(rows, rng), labels, rng, on_step)

    uncalibrated = HealthModel(layers, np.zeros((inputs.REGIMES, 2)))
    peaks = list(_map_seeds(_peak_scores, base, seeds[herds // 2 :], jobs, on_step, uncalibrated))
    training = {
        "data": "simulated",
        "herdtag": version("herdtag"),
        "herds": herds,
        "first_seed": seeds[0],
        "examples": len(rows),
    }
    return HealthModel(layers, _calibrate_thresholds(peaks), training)


class _LabelledHerd(NamedTuple):
    rows: Rows  # by tick and cow
    labels: NDArray[np.int64]  # -1 is left out of training
    case_age_h: NDArray[np.float64]
    tick_s: float


def count_steps(herds: int) -> int:
    """Return how often `train` reports progress."""
    return herds + _EPOCHS


def _map_seeds(
    work: Callable[..., object],
    base: Scenario,
    seeds: Sequence[int],
    jobs: int | None,
    on_step: Callable[[int], None],
    *more: object,
) -> Iterator[tuple[NDArray[np.generic], ...]]:
    """Call `work` for each seed, in parallel."""
    calls = (joblib.delayed(work)(base, seed, *more) for seed in seeds)
    for result in joblib.Parallel(jobs or -1, return_as="generator")(calls):
        on_step(1)
        yield result


@functools.cache
def _range_herd() -> HerdModel:
    """Return the herd that is fitted to real cows, who keep far less to their cliques."""
    plan = plan_single(["herd=range_social"], {"health": HealthTask}, None)
    herd: HerdModel = plan.setups[0].scenario.herd
    return herd


def _simulate_herd(base: Scenario, seed: int, *, all_healthy: bool) -> _LabelledHerd:
    """Simulate a herd of random size and conditions, and label the model's inputs."""
    rng = np.random.default_rng([seed, 3])
    herd = _range_herd() if rng.random() < _RANGE_HERD_SHARE else base.herd
    if rng.random() < 0.2:
        herd = dataclasses.replace(herd, condition_strength=0.5, onset_h=24)
    scenario = dataclasses.replace(
        base,
        cows=round(8 * 10 ** rng.random() ** 0.6),
        days=_DAYS,
        seed=seed,
        herd=herd,
        response=as_curve("naive") if rng.random() < 0.3 else base.response,  # type: ignore[arg-type]
    )
    episode = Episode(
        report_interval_s=_REPORT_INTERVALS_S[seed % len(_REPORT_INTERVALS_S)],
        missing_fraction=rng.uniform(0, 0.25),
        case_fraction=0 if all_healthy else rng.uniform(0.05, 0.15),
        first_onset_h=rng.choice([0, 12, 24, 24]),
        flat_fraction=0.05,
        heat=float(rng.random() < 0.3),
    )
    cases = [
        case._replace(end_s=case.start_s + DAY_S * rng.uniform(0.5, 1))
        if rng.random() < 0.3
        else case
        for case in draw_cases(episode, scenario.cows, seed)
    ]
    settings = GraphSettings(tick_s=HOUR_S if episode.report_interval_s >= HOUR_S else 300)
    observer = Observer(settings, episode.report_interval_s)
    simulate_episode(scenario, episode, cases, observer)
    ticks = [(tick.graph.time_s, tick.rows) for tick in observer.rows_until()]
    times_s, rows = map(np.array, zip(*ticks, strict=True))
    if settings.tick_s == HOUR_S:  # these stand for sensors in a barn
        rows[..., inputs.source_columns([POSITIONS])] = np.nan
    return _LabelledHerd(rows, *_label_ticks(times_s, scenario, cases), settings.tick_s)


def _label_ticks(
    times_s: NDArray[np.float64], scenario: Scenario, cases: list[Case]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    herd = scenario.herd
    labels = np.zeros((len(times_s), scenario.cows), np.int64)
    case_age_h = np.zeros(labels.shape)
    for case in cases:
        case_age_h[:, case.animal] = hours = (times_s - case.start_s) / 3600
        severity = herd.condition_strength * np.minimum(hours / max(herd.onset_h, 1e-9), 1)
        cow_labels = labels[:, case.animal]
        cow_labels[(hours > 0) & (times_s < case.end_s + _CONVALESCENCE_S)] = -1
        is_clear = (severity >= _MIN_SEVERITY) & (hours >= _MIN_CASE_AGE_H) & (times_s < case.end_s)
        cow_labels[is_clear] = CLASSES.index(case.condition)
    return labels, case_age_h


def _sample_examples(base: Scenario, seed: int) -> tuple[Rows, NDArray[np.int64]]:
    """Keep all of a case's first hours, since those decide how soon the cow is alerted."""
    simulated = _simulate_herd(base, seed, all_healthy=False)
    rows = simulated.rows.reshape(-1, len(inputs.COLUMNS))
    labels, case_age_h = simulated.labels.ravel(), simulated.case_age_h.ravel()
    keep_chance = np.where(labels == 0, _HEALTHY_SAMPLE_FRACTION, np.where(case_age_h < 6, 1, 0.15))
    keep_chance *= simulated.tick_s / GraphSettings.tick_s
    is_kept = np.random.default_rng([seed, 4]).random(len(rows)) < keep_chance
    is_kept &= (labels >= 0) & inputs.can_score(rows)
    return rows[is_kept], labels[is_kept]


def _input_dropout(rows: Rows, rng: np.random.Generator) -> Callable[[], Rows]:
    """Return a function that masks other sources at each epoch, so that none is essential."""

    def mask() -> Rows:
        draw, masked = rng.random(len(rows)), rows.copy()
        for source in OPTIONAL_SOURCES:
            lacks = (draw < 0.3) & (rng.random(len(rows)) < 0.5)
            lacks |= (draw > 0.75) & (source in SENSORS)
            masked[np.flatnonzero(lacks)[:, None], inputs.source_columns([source])] = np.nan
        is_unplaced = (draw > 0.15) & (draw < 0.4) & inputs.has_sensor(masked)
        masked[np.flatnonzero(is_unplaced)[:, None], inputs.source_columns([POSITIONS])] = np.nan
        is_empty = ~inputs.can_score(masked)
        masked[is_empty] = rows[is_empty]
        return inputs.encoded(masked)

    return mask


def _fit_network(
    inputs_for_epoch: Callable[[], Rows],
    labels: NDArray[np.int64],
    rng: np.random.Generator,
    on_step: Callable[[int], None],
) -> tuple[tuple[Rows, Rows], ...]:
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    network = MLPClassifier(
        _HIDDEN_SIZES,
        alpha=1e-2,
        batch_size=min(512, len(labels)),
        learning_rate_init=2e-3,
        random_state=np.random.RandomState(rng.integers(2**32)),
    )
    late: list[list[Rows]] = []
    with threadpool_limits(1), warnings.catch_warnings():
        # It would otherwise swallow Ctrl-C, and go on to the next epoch.
        warnings.filterwarnings("error", "Training interrupted")
        for epoch in range(_EPOCHS):
            try:
                network.partial_fit(inputs_for_epoch(), labels, classes=range(len(CLASSES)))
            except UserWarning:
                raise KeyboardInterrupt from None
            if epoch >= _EPOCHS // 2:  # the mean of late weights is steadier than the last
                late.append([each.copy() for each in (*network.coefs_, *network.intercepts_)])
            on_step(1)
    arrays = [np.mean(each, axis=0).round(4) for each in zip(*late, strict=True)]
    return tuple(zip(arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :], strict=True))


def _peak_scores(base: Scenario, seed: int, model: HealthModel) -> tuple[NDArray[np.int64], Rows]:
    """Return, for each regime, every healthy cow's highest score in each six hours."""
    herd = _simulate_herd(base, seed, all_healthy=True)
    stride = math.ceil(_STRIDE_S / herd.tick_s)
    simulated, ticks = herd.rows[::stride], round(_PEAK_S / (stride * herd.tick_s))
    rows = simulated[: len(simulated) // ticks * ticks].reshape(-1, simulated.shape[-1])
    sources, found = (*OPTIONAL_SOURCES, POSITIONS), {}
    for lacks in itertools.product((False, True), repeat=len(sources)):
        masked = inputs.mask_sources(rows, itertools.compress(sources, lacks))
        if (is_scored := inputs.can_score(masked)).any():
            scores = np.where(is_scored, model.score(masked)[0], -math.inf)
            regime = np.bincount(inputs.find_regime(masked[is_scored])).argmax()
            found[regime] = scores.reshape(-1, ticks, simulated.shape[1]).max(axis=1).ravel()
    return np.array(list(found)), np.array(list(found.values()))


def _calibrate_thresholds(peaks: Sequence[tuple[NDArray[np.generic], ...]]) -> NDArray[np.float64]:
    """Return, for each regime, the scores that healthy cows pass at the target rates."""
    quantiles = 1 - _PEAK_S / DAY_S * np.array(_RATES_PER_COW_DAY)
    thresholds = np.full((inputs.REGIMES, 2), np.nan)
    for regime in range(inputs.REGIMES):
        scores = np.concatenate([each[regimes == regime].ravel() for regimes, each in peaks])
        if len(scores := scores[np.isfinite(scores)]):
            thresholds[regime] = np.quantile(scores, quantiles).round(4)
    # Some regimes cannot arise, such as social features without positions.
    return np.where(np.isnan(thresholds), np.nanmax(thresholds, axis=0), thresholds)
