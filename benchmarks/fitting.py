"""How long a fit takes, and how often it is right."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import herdtag
from benchmarks.release import against_release
from benchmarks.trials import TRUTHS, draw_trial

_BURSTS = 100_000
_SEEDS = range(1000, 1100)  # the method was tuned on lower ones


def fitting() -> None:
    """100,000 bursts from a file, with intervals and draws. Target: 4 times the release."""
    logs = {
        f"naive, sd {sd}": herdtag.simulate_trial(f"cows=100 response.animal_sd={sd}").log
        for sd in (0, 1)
    }
    for truth in ("learning", "overnight", "steady recovery", "sudden fall"):
        logs[truth] = draw_trial(truth, 0, cows=240, days=30)
    with against_release(rounds=3) as best_times_s, tempfile.TemporaryDirectory() as folder:
        path, saved = (str(Path(folder) / name) for name in ("trial.csv", "response.yaml"))
        for name, log in logs.items():
            log[:_BURSTS].to_csv(path, index=False)
            line = f"fit = herdtag.fit({path!r}); fit.as_dict(); fit.save({saved!r})"
            before_s, now_s = best_times_s(line, line)
            print(
                f"  {name:16} {len(log[:_BURSTS]):,} bursts: {before_s:.1f} and {now_s:.1f} s "
                f"({now_s / before_s:.2f}x)",
                flush=True,
            )


def shapes() -> None:
    """Trials of 100 whose default fit holds the true p at n = 0, 10 and 50. Target: 90."""
    n = np.array([0, 10, 50])
    for name, truth in TRUTHS.items():
        fits = (herdtag.fit(draw_trial(name, seed)) for seed in _SEEDS)
        holds, widths, chosen = [], [], Counter[str]()
        for fit in fits:
            curve = fit.curve_at(n)
            holds.append((curve["low"] <= truth(n)) & (truth(n) <= curve["high"]))
            widths.append(curve["high"] - curve["low"])
            chosen["none" if fit.rejected else fit.shape] += 1
        print(
            f"  {name:16} each n {np.sum(holds, axis=0)}, all three {np.all(holds, axis=1).sum()}, "
            f"widths {np.mean(widths, axis=0).round(2)}, shapes {dict(chosen.most_common())}",
            flush=True,
        )
