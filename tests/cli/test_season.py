"""What commands print and write of tags that never run flat."""

import re
import warnings
from pathlib import Path

import pandas as pd
import pytest

import herdtag
from herdtag.errors import HerdtagWarning
from tests.cli.test_commands import as_json, empty_folder, herdtag_  # noqa: F401

SEASON = Path(__file__).parents[1] / "formats" / "results-v3.nc"
ENDLESS = "power.solar_mah_per_day=1000"


def test_sim_writes_never_and_null():
    outcomes = as_json(f"sim --response trained --cows 1 --days 0.01 {ENDLESS}")["trained"]
    assert (outcomes["battery_days"], outcomes["worst_battery_days"]) == ("never", "never")
    assert outcomes["breach_report_delay_s"] is None


@pytest.mark.proof
def test_sim_draws_the_charge_of_tags_that_ran_flat():
    herdtag_("sim --response trained --cows 1 --days 3 power.battery_mah=20 --out a")
    assert {path.name for path in Path("a").iterdir()} == {"tracks.png", "charge.png"}


@pytest.mark.proof
def test_a_sweep_of_panels_answers_and_is_redrawn():
    line = "sweep controller=predictive site=miami power.panel_cm2=0,20 cows=1 days=3 seed=1,2"
    printed = " ".join(herdtag_(f"{line} --out a").stdout.split())
    assert "never ran flat is 150 mAh with 20 cm²" in printed
    assert pd.read_csv("a/summary.csv")["battery_days"][1] == "never"
    page = re.sub(r"base64,[^\"]*", "", Path("a/report.html").read_text("utf-8"))
    for text in (printed, page, Path("a/summary.csv").read_text()):
        assert not re.search(r"\b(inf|nan|Infinity|3,650)\b", text)
    herdtag_("plot a --out b")
    assert Path("b/charge.png").read_bytes() == Path("a/charge.png").read_bytes()


def test_a_life_that_never_ends_has_no_difference():
    line = f"compare {SEASON} --a power.panel_cm2=0 --b power.panel_cm2=8"
    rows = [row for row in as_json(line)["differences"] if row["outcome"] == "battery_days"]
    mixed, never, ended, _ = rows
    assert (never["b"], never["difference"], never["ratio"]) == ("never", None, None)
    assert (never["a_never"], never["b_never"], ended["b_never"]) == (0, 1, 0)
    assert 0 < mixed["b_never"] < 1
    assert (mixed["b"] > mixed["a"], mixed["difference_low"]) == (True, None)
    assert ended["difference"] == pytest.approx(ended["b"] - ended["a"])
    assert "b never runs flat" in herdtag_(f"{line} --out a").stdout
    assert "never" in pd.read_csv("a/comparison.csv")["b"].tolist()


@pytest.mark.proof
def test_a_trial_plan_says_never():
    line = f"trial plan cows=3 days=1 controller.sham_fraction=0.3 seed=1,2 {ENDLESS}"
    assert as_json(f"{line} --jobs 1 --out a")["designs"][0]["battery_days"] == "never"
    assert re.search(r"\+\d+ +never", herdtag_(f"{line} --jobs 1 --out a").stdout)


def test_the_delay_is_the_mean_over_all_the_reported_breaches_of_all_seeds():
    lossy = ["response=none", "cows=1", "days=0.3", "radio.loss_fraction=0.5", "seed=range(0,6)"]
    dataset = herdtag.sweep(lossy)
    delays_s, counts = dataset["breach_report_delay_s"], dataset["reported_breaches"]
    (row,) = herdtag.summarise(dataset).to_dict("records")
    assert row["breach_report_delay_s"] == pytest.approx((delays_s * counts).sum() / counts.sum())
    assert row["breach_report_delay_s"] != pytest.approx(delays_s.mean())
    unreported = 1 - counts.sum() / dataset["true_breaches"].sum()
    assert row["unreported_breach_fraction"] == pytest.approx(unreported)


FLAT_HALF_THE_TIME = (  # 12 mAh at 24 mAh a day
    "cows=1 days=1 seed=1,2 power.battery_mah=12 power.processor_ua=1000 power.supply_v=3.7 "
    "power.regulator_efficiency=1 power.self_discharge_per_month=0 power.gps_backup_ua=0 "
    "power.gps_acquiring_ma=0 power.gps_cyclic_ma=0 power.gps_tracking_ma=0 power.sounder_ma=0 "
    "power.transmit_ma=0 power.receive_ma=0 power.radio_sleep_ua=0"
)


@pytest.mark.parametrize(
    "study",
    [
        lambda tag: herdtag.sweep(tag),
        lambda tag: herdtag.compare(f"{tag} controller.warning_m=5,10"),
        lambda tag: herdtag.sensitivity(f"{tag} 'pull=interval(0,1)'", samples=8),
    ],
    ids=["sweep", "compare", "sensitivity"],
)
def test_every_study_warns_of_flat_tags(study):
    with pytest.warns(HerdtagWarning) as flat:
        study(FLAT_HALF_THE_TIME)
    with warnings.catch_warnings(record=True, action="always") as working:
        study(f"{FLAT_HALF_THE_TIME} power.replace_after_s=0")
    (said,) = (str(each.message) for each in flat if "were flat" in str(each.message))
    assert float(re.search(r"([\d.]+)% of the time", said)[1]) == pytest.approx(50, abs=0.5)
    assert not any("were flat" in str(each.message) for each in working)


def test_a_saved_comparison_warns_only_of_its_own_two_settings():
    dataset = herdtag.sweep(f"{FLAT_HALF_THE_TIME} power.solar_mah_per_day=0,20,30")
    with pytest.warns(HerdtagWarning, match=r"up to (49|50)\.\d% of the time in 1 of 2 settings"):
        herdtag.compare(dataset, "power.solar_mah_per_day=0", "power.solar_mah_per_day=30")
    with warnings.catch_warnings(action="error", category=HerdtagWarning):
        herdtag.compare(dataset, "power.solar_mah_per_day=20", "power.solar_mah_per_day=30")
