"""What the whole chain promises: fences that arrive and hold, and a trial that can be fitted."""

import json

import pytest
import shapely
from typer.testing import CliRunner

from herdtag.cli import app
from tests.demo.helpers import call_api, list_items, open_demo, redraw, star_m


def herdtag(*args):
    result = CliRunner().invoke(app, [*map(str, args), "--json"])
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def wait_for_acks(url, demo, fence):
    for _ in range(100):
        demo.advance(demo.next_tick_s + 60)
        if all(acked := [tag["fence_acked"] for tag in list_items(url, "/api/tags")]):
            break
    assert acked == [True] * len(demo.tags)
    enforced_m = demo.frame.from_geojson(fence["enforced"])
    for tag in demo.tags:
        assert demo.herd.fence_of(tag.animal).polygon.hausdorff_distance(enforced_m) < 0.1


@pytest.mark.proof
def test_with_30_percent_lost_every_tag_ends_on_the_right_fence(url):
    with open_demo(url, cows=10, drop_fraction=0.3, heartbeat_s=60) as demo:
        demo.advance(300)
        wait_for_acks(url, demo, list_items(url, "/api/fences")[0])
        redraw(url, demo, star_m(48))
        demo.advance(demo.next_tick_s + 60)  # so that some hold part of an older fence
        wait_for_acks(url, demo, redraw(url, demo, star_m(60)))
    totals = demo.totals()
    for way in ("uplinks", "downlinks"):
        assert totals[f"{way}_lost"] / totals[way] == pytest.approx(0.3, abs=0.1)


@pytest.mark.proof
def test_a_redrawn_fence_holds_the_cows(url):
    south_m = shapely.box(-200, -200, 200, 0)
    with open_demo(url, cows=12, herd={"return_after_s": 60}, heartbeat_s=1800) as demo:
        demo.advance(10)
        redraw(url, demo, south_m)
        demo.advance(2000)
        held = []
        for time_s in range(2000, 4 * 3600, 60):
            demo.advance(time_s)
            held += shapely.contains_xy(south_m.buffer(5), demo.herd.positions_m()).tolist()
    totals = demo.herd.cows["tally"]
    assert totals["turned"].sum() > 20
    assert totals["true_breaches"].sum() <= 1  # so it is the cue that holds them, not the fetching
    assert sum(held) / len(held) > 0.99


@pytest.mark.proof
def test_a_trial_is_fitted_from_the_export(url, tmp_path):
    truth = {"p_initial": 0.8, "p_asymptote": 0.25, "tau_bursts": 10}
    totals = herdtag(
        *("demo", "--server", url, "--trial", "--speed", 0, "--duration", 8 * 3600, "--cows", 30),
        *("--pull", 1, "--heartbeat", 14_400, "--seed", 1, "herd.return_after_s=60"),
        *(f"response.{name}={value}" for name, value in truth.items()),
    )
    for name in ("cues", "tracks"):
        (tmp_path / f"{name}.csv").write_text(call_api(url, f"/api/exports/{name}.csv"))
    fit = herdtag("fit", tmp_path / "cues.csv", "--out", tmp_path / "fit")
    assert (
        len((tmp_path / "cues.csv").read_text().splitlines()) - 1
        == totals["cues"] + totals["shams"]
    )
    assert fit["habituates"]
    assert fit["simulated"]
    for name, value in truth.items():
        assert fit[name]["low"] <= value <= fit[name]["high"]
    assert herdtag("tracks", tmp_path / "tracks.csv")["animals"] == 30
