"""The search for the lightest cell and panel, on the real simulator."""

import math
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import herdtag
from herdtag import plots
from herdtag.errors import HerdtagWarning
from herdtag.sim import Scenario
from herdtag.sim.site import Site
from tests.cli.test_commands import as_json, herdtag_

mpl.use("Agg")
pytestmark = pytest.mark.proof

CELL, PANEL, WARNING = "power.battery_mah", "power.panel_cm2", "controller.warning_m"
BREACHES = "true_breaches_per_cow_day"
TAG = "controller=predictive cows=1 seed=0"
QUICKLY = "--budget 20 --fresh-seeds 2 --out a"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def lowest_charge(site, seed, cells_mah, panels_cm2, load_mah_per_day):
    """Balance a steady load hour by hour for a year, with the default parts' figures."""
    days = Scenario(site=Site(weather=site), seed=seed).draw_days()
    charge_mah, lowest = cells_mah, np.ones_like(cells_mah)
    hours = zip(days["irradiance_w_per_m2"].ravel(), days["temperature_c"].ravel(), strict=True)
    for sun, air_c in hours:
        panel_ma = (0 <= air_c <= 45) * sun * panels_cm2 / 10 * 0.2 * 0.25 * 0.85 / 3.7
        lost_ma = load_mah_per_day / 24 + 0.02 * cells_mah / 720
        charge_mah = np.minimum(charge_mah + panel_ma - lost_ma, cells_mah)
        lowest = np.minimum(lowest, charge_mah / cells_mah - 0.01 * max(20 - air_c, 0))
    return lowest


def test_the_answer_for_the_worst_site_is_near_the_lightest_of_a_grid():
    dataset = herdtag.optimize(
        f"{TAG} response=trained days=3 site=miami,greensboro",
        lightest=True,
        budget=60,
        fresh_seeds=4,
    )
    (answer,) = herdtag.front_table(dataset).query("answer").to_dict("records")
    years = dataset.sel(point=answer["point"], site="greensboro")
    used = [name for name in years if name.endswith("mah_per_day") and "panel" not in name]
    load = sum(years[name].mean().item() for name in used) - 0.02 * answer[CELL] / 30

    cells, panels = np.meshgrid(np.geomspace(30, 1000, 100), np.geomspace(1, 40, 100))
    lowest = np.min([lowest_charge("greensboro", s, cells, panels, load) for s in range(5)], axis=0)
    lightest_g = (0.019 * cells + 0.35 * panels)[lowest >= 0.2].min()
    assert answer["mass_g"] == pytest.approx(lightest_g, rel=0.06)


def test_parts_grow_until_saving_charge_costs_few_enough_breaches():
    request = f"controller=predictive cows=6 seed=0 response=trained site=miami days=3 {CELL}=150"
    loose, tight = (
        herdtag.front_table(
            herdtag.optimize(request, lightest=True, max_breaches=most, budget=20, fresh_seeds=4)
        ).query("answer")
        for most in (1, 0.025)
    )
    assert loose[f"{BREACHES}_high"].item() > 0.025 > tight[f"{BREACHES}_high"].item()
    assert tight[PANEL].item() > loose[PANEL].item()


def test_parts_for_cows_that_habituate_are_heavier_than_a_short_run_says():
    herdtag_(
        f"optimize {TAG} response=naive site=greensboro days=1 {CELL}=300 --lightest --budget 80 "
        "--fresh-seeds 2 --where 'lowest_charge_fraction>0' site.resample_days=0 --out a"
    )
    (answer,) = pd.read_csv("a/front.csv").query("answer").to_dict("records")
    projected_cm2 = pd.read_csv("a/tried.csv").query("holds")[PANEL].min()
    panels = f"{PANEL}={projected_cm2},{0.95 * answer[PANEL]},{answer[PANEL]}"
    years = herdtag.sweep(answer["overrides"].replace(f"{PANEL}={answer[PANEL]:g}", panels))
    assert np.isinf(years["worst_battery_days"].min("seed")).values.tolist() == [False, False, True]


def test_the_answer_is_printed_saved_drawn_and_repeatable():
    search = f"optimize {TAG} response=trained site=miami '{PANEL}=interval(0,20)' {QUICKLY}"
    printed = herdtag_(search).stdout
    found = as_json(search)
    (answer,) = found["answers"]
    assert found["reused"] == found["runs"]
    assert answer["mass_g"] == pytest.approx(0.019 * answer[CELL] + 0.35 * answer[PANEL])
    assert (answer["battery_days"], answer["flat_fraction"]) == ("never", 0)
    for text in (printed, Path("a/controllers/best.yaml").read_text()):
        assert f"{answer[CELL]:g} mAh with {answer[PANEL]:g} cm² of panel" in text
        assert f"herdtag sweep {answer['overrides']}\n" in text
    assert pd.read_csv("a/front.csv").query("answer")["overrides"].item() == answer["overrides"]

    years = herdtag.sweep(answer["overrides"])
    assert years.sizes["day"] == 365
    assert years[BREACHES].mean().item() == pytest.approx(answer[BREACHES])
    assert years["lowest_charge_fraction"].min().item() == answer["lowest_charge_fraction"] >= 0.2

    assert as_json("plot a --out a")["plots"] == ["a/front.png"]
    flat, never_flat, *_, star = plots.plot_sizing(herdtag.load("a")).axes[0].lines
    tried = pd.read_csv("a/tried.csv")
    assert star.get_xydata().tolist() == [[answer[CELL], answer[PANEL]]]
    assert list(flat.get_xdata()) == tried.query("battery_days != 'never'")[CELL].tolist()
    assert list(never_flat.get_ydata()) == tried.query("battery_days == 'never'")[PANEL].tolist()
    assert "other settings" in herdtag_(f"{search} --no-lightest", code=2).stderr


def test_a_controller_key_is_searched_with_the_parts_to_get_under_a_ceiling():
    dataset = herdtag.optimize(
        f"controller=predictive response=trained site=miami cows=2 days=7 seed=0,1 "
        f"'{WARNING}=interval(1,15)'",
        lightest=True,
        max_breaches=0.1,
        budget=60,
        fresh_seeds=3,
    )
    (answer,) = herdtag.front_table(dataset).query("answer").to_dict("records")
    assert answer[f"{BREACHES}_high"] < 0.1
    assert answer["worst_battery_days"] == math.inf
    assert f"{WARNING}={answer[WARNING]:g}" in answer["overrides"]


@pytest.mark.parametrize(
    ("more", "verdict"),
    [
        (
            f"site=sand_point '{CELL}=interval(20,100)' '{PANEL}=interval(0,2)'",
            "Nothing in the ranges survives. Even at 100 mAh with 2 cm² of panel",
        ),
        (f"site=miami {CELL}=300 --max-breaches 0.001", "Larger parts would not lower that"),
        (f"site.latitude=20 {CELL}=300 --max-breaches 0.001", "The weather is made up"),
        (f"site=miami {CELL}=300 --where 'mass_g<1'", "breaks mass_g<1"),
    ],
)
def test_it_says_why_there_is_no_answer(more, verdict):
    assert verdict in herdtag_(f"optimize {TAG} --lightest {more} {QUICKLY}").stdout
    assert not pd.read_csv("a/front.csv")["answer"].any()
    assert not Path("a/controllers/best.yaml").exists()


def test_it_warns_of_a_missing_site_and_of_an_interval_that_held_it_back():
    with pytest.warns(HerdtagWarning) as caught:
        dataset = herdtag.optimize(
            f"{TAG} power.shelf_life_days=20 '{PANEL}=interval(30,40)'", budget=20, fresh_seeds=2
        )
    said = " ".join(str(each.message) for each in caught)
    assert "No site was given" in said
    assert f"{PANEL}=30 is at an end of its interval" in said
    assert dataset.sizes["day"] == 20


def test_only_a_sizing_is_drawn_as_one():
    with pytest.raises(herdtag.InputError, match="size no parts"):
        plots.plot_sizing(herdtag.load(Path(__file__).parents[1] / "formats/front-v2.nc"))
