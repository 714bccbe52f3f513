"""Invented herds that are quick to make: each cow walks at random, by day more than by night."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2025-06-01", tz="UTC")
INTERVAL_S = 600


def make_tracks(cows=6, days=6, seed=0, error_m=3.0, day_to_day=0.15):
    rng, count = np.random.default_rng(seed), days * 86_400 // INTERVAL_S
    hours = np.arange(count) * INTERVAL_S / 3600
    parts = []
    for cow in range(cows):
        is_up = rng.random(count) < np.where((hours % 24 > 6) & (hours % 24 < 19), 0.85, 0.15)
        pace = np.exp(rng.normal(0, day_to_day, days))[(hours // 24).astype(int)]
        steps_m = rng.normal(0, 40, (count, 2)) * (is_up * pace)[:, None]
        x_m, y_m = (steps_m.cumsum(axis=0) + rng.normal(0, error_m, (count, 2))).T
        time = START + pd.to_timedelta(hours * 3600 + rng.integers(INTERVAL_S), "s")
        parts.append(pd.DataFrame({"animal": f"c{cow}", "time": time, "x_m": x_m, "y_m": y_m}))
    return pd.concat(parts, ignore_index=True)


def make_readings(cows=8, days=8, seed=0, interval_h=1):
    rng, hours = np.random.default_rng(seed), np.arange(0, 24 * days, interval_h)
    usual_mg = np.where((hours % 24 > 6) & (hours % 24 < 19), 80, 20)
    return pd.concat(
        pd.DataFrame(
            {
                "animal": f"c{cow}",
                "time": START + pd.to_timedelta(hours, "h"),
                "activity_mg": usual_mg * rng.lognormal(0, 0.25, len(hours)),
            }
        )
        for cow in range(cows)
    ).reset_index(drop=True)


def after(table, day, animal="c0"):
    return (table["animal"] == animal) & (table["time"] >= at(day))


def at(day):
    return START + pd.Timedelta(days=day)


def slow_down(tracks, day, factor=0.25):
    """Shorten one cow's steps. Unlike an injected case, this keeps its daily rhythm."""
    rows = after(tracks, day)
    places_m = tracks.loc[rows, ["x_m", "y_m"]]
    tracks.loc[rows, ["x_m", "y_m"]] = places_m.iloc[0] + factor * (places_m - places_m.iloc[0])
    return tracks
