"""The health monitor on two real barn herds, from hourly activity alone.

The data and their labels are INRAE's (doi 10.15454/52J8YS). The model was not fitted to them.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from herdtag import score_health
from herdtag.social.health.injection import WARM_UP_S
from herdtag.social.health.monitor import ALERT, WATCH
from herdtag.study.intervals import Interval, rate_interval, share_interval

FOLDER = Path(__file__).parents[2] / "shared/data/health"


def score_days(path: Path) -> pd.DataFrame:
    """Return each cow-day's label, highest score and level, and its new alerts."""
    ticks = score_health(readings=path).ticks
    hours = ticks.assign(rises=(ticks["level"] == ALERT) & (ticks["level"].shift(time=1) != ALERT))
    table = hours.to_dataframe().dropna(subset="score").reset_index()
    table = table[table["time"] >= table["time"].min() + pd.Timedelta(seconds=WARM_UP_S)]
    # Hour 24 ends its day, and is scored a few minutes into the next.
    table["date"] = (table["time"] - pd.Timedelta(minutes=30)).dt.strftime("%Y-%m-%d")
    days = table.groupby(["animal", "date"]).agg({"score": "max", "level": "max", "rises": "sum"})
    labels = pd.read_csv(path, dtype={"cow": str}).groupby(["cow", "date"])["label"].first()
    return pd.DataFrame(days.join(labels.rename_axis(days.index.names), how="inner").reset_index())


def compute_auc(days: pd.DataFrame, label: str) -> Interval:
    """Return a label's AUC against control days, with an interval from resampling cows."""
    pair = days[days["label"].isin([label, "control"])]
    truth, (cow, names) = pair["label"] == label, pd.factorize(pair["animal"])
    draws = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), 1000)
    aucs = [
        roc_auc_score(truth, pair["score"], sample_weight=counts[cow])
        for counts in draws
        if counts[cow][truth].any()
    ]
    return Interval(roc_auc_score(truth, pair["score"]), *np.quantile(aucs, [0.025, 0.975]))


def measure_flags(days: pd.DataFrame) -> dict[str, Interval]:
    """Return how often these days were flagged."""
    by_cow, count = days.groupby("animal")["rises"], np.array([len(days)])
    alerted, watched = (np.array([(days["level"] >= each).mean()]) for each in (ALERT, WATCH))
    return {
        "new alerts a day": rate_interval(
            by_cow.mean().to_numpy(), np.asarray(by_cow.size(), np.float64)
        ),
        "days on alert": share_interval(alerted, count),
        "days on watch or alert": share_interval(watched, count),
    }


def barns() -> None:
    """Each labelled condition of two barn herds against their control days, with 95% intervals."""
    if not FOLDER.exists():
        print("  This needs ../shared/data.")
    for path in sorted(FOLDER.glob("inrae_*.csv")):
        days = score_days(path)
        for label, own in days.groupby("label"):
            print(f"  {path.name} {label}: {len(own)} days of {own['animal'].nunique()} cows")
            auc = {} if label == "control" else {"AUC": compute_auc(days, str(label))}
            for name, (estimate, low, high) in (auc | measure_flags(own)).items():
                print(f"    {name:24} {estimate:.3f} ({low:.3f}–{high:.3f})")
