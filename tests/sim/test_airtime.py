"""What the trial log and health summaries cost, and the warnings about the rules of the air."""

import json

import pytest

import herdtag
from herdtag.sim import Config, run
from herdtag.tag import events, wire


def test_the_simulator_counts_the_frames_that_an_outbox_sends():
    result = run(1, 3, config=Config(sham_fraction=0.3), pull=0.5, record="events")
    bursts = result.events[result.events["event"].isin(["cue", "sham"])]
    outbox, frames = wire.Outbox(trial_log=True), 0
    for time_s, event in [*zip(bursts["time_s"], bursts["event"], strict=True), (1e6, "")]:
        while frame := outbox.next_uplink(wire.Report(), now_ms := round(1000 * time_s)):
            outbox.sent(frame, now_ms, 0)
            frames += 1
        outbox.note(events.CUE if event == "cue" else events.SHAM, now_ms)
    assert result.totals["trial_frames"] == frames > 50


def test_optional_frames_cost_airtime_and_battery():
    quiet = run(5, 2, config=Config(trial=True, trial_log=False))
    full = run(5, 2, config=Config(trial=True, health_interval_s=3600))
    extra = full.per_cow_day["trial_frames"] + 24
    assert quiet.totals["trial_frames"] == quiet.totals["health_frames"] == 0
    assert full.per_cow_day["airtime_s"] - quiet.per_cow_day["airtime_s"] == pytest.approx(
        extra * 0.370688
    )
    assert full.battery_days < quiet.battery_days


@pytest.mark.parametrize(
    ("overrides", "broken"),
    [
        ("", ["fair use is broken: a tag is on the air for 35.6 s"]),
        ("controller.report_interval_s=900,1200", ["fair use is broken in 1 of 2 settings"]),
        ("radio.fair_use_s=never", []),
        ("radio.spreading_factor=11 radio.fair_use_s=never", ["US915's dwell time"]),
        ("radio=eu868 controller.report_interval_s=149 radio.fair_use_s=never", []),
        ("radio=eu868 controller.report_interval_s=148", ["EU868's duty cycle", "fair use"]),
    ],
)
def test_a_sweep_warns_of_each_rule_that_is_broken(overrides, broken):
    dataset = herdtag.sweep(f"cows=1 response=trained {overrides}")
    warnings = [text for text in json.loads(dataset.attrs["warnings"]) if " is broken" in text]
    assert len(warnings) == len(broken)
    assert all(part in text for part, text in zip(broken, warnings, strict=True))
