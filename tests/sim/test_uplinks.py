"""The radio link: its queue against the firmware's, its rules, its losses and its costs."""

import json
import math

import numpy as np
import pytest

import herdtag
from herdtag.errors import InputError
from herdtag.sim import Config, GpsModel, PowerModel, RadioModel, run
from herdtag.tag import events, wire

SLOW = RadioModel(region="EU868", spreading_factor=12)
WORKING = PowerModel(replace_after_s=0)


def outbox_times_ms(result, airtime_ms, silence_ratio):
    """Return when the firmware's outbox would have sent the first cow's frames."""
    end_ms = round(result.days * 86_400_000)
    bits = {name: bit for bit, name in events.NAMES.items()}
    done = dict.fromkeys(range(900_000, end_ms + 1, 900_000), events.UPLINK)
    for time_s, event in result.events[["time_s", "event"]].itertuples(index=False):
        bit, time_ms = bits.get(event, 0), round(1000 * time_s)
        done[time_ms] = (
            done.get(time_ms, 0) | bit | events.UPLINK * bool(bit & events.REPORTED_AT_ONCE)
        )
    outbox = wire.Outbox(silence_ratio, trial_log=result.scenario.controller.sends_trial_log)
    inputs, sent_ms, now_ms = sorted(done.items(), reverse=True), [], 0
    while now_ms <= end_ms:
        if inputs and inputs[-1][0] == now_ms:
            outbox.note(inputs.pop()[1], now_ms)
        if frame := outbox.next_uplink(wire.Report(), now_ms):
            outbox.sent(frame, now_ms, airtime_ms)
            sent_ms.append(now_ms)
        later = [now_ms // 1000 * 1000 + 1000, outbox.free_ms, inputs[-1][0] if inputs else 0]
        now_ms = min(each for each in later if each > now_ms)
    return sent_ms


@pytest.mark.parametrize(
    ("radio", "config"), [(SLOW, Config()), (RadioModel(), Config(sham_fraction=0.3))]
)
def test_frames_go_when_the_firmwares_outbox_would_send_them(radio, config):
    result = run(1, 1, "none", config=config, pull=0.5, radio=radio, record=True)
    ratio = 99 * (radio.region == "EU868")
    expected_ms = outbox_times_ms(result, math.ceil(1000 * radio.uplink_s), ratio)
    assert (1000 * result.uplinks["time_s"]).round().tolist() == expected_ms
    assert len(expected_ms) > 110


def test_no_uplink_goes_inside_the_legal_silence():
    result = run(20, 3, "naive", radio=SLOW, power=WORKING, record="uplinks")
    gaps_s = result.uplinks.groupby("animal")["time_s"].diff().dropna()
    assert gaps_s.min() >= 100 * 1.482752
    assert (gaps_s < 149).sum() > 100  # so many were held back


@pytest.mark.parametrize("radio", ["us915", "eu868", "au915", "as923"])
def test_every_preset_keeps_96_reports_a_day_within_the_rules(radio):
    dataset = herdtag.sweep(f"radio={radio} response=none,naive,trained cows=20 days=2")
    assert (dataset["uplinks_per_cow_day"] >= 95.5).all()
    assert (dataset["airtime_s_per_day"] < 30).all()
    assert "is broken" not in dataset.attrs["warnings"]


def test_optional_frames_cost_airtime_and_battery():
    quiet = run(5, 2, config=Config(trial=True, trial_log=False))
    full = run(5, 2, config=Config(trial=True, health_interval_s=3500))
    extra = full.per_cow_day["trial_frames"] + full.per_cow_day["health_frames"]
    assert quiet.totals["trial_frames"] == quiet.totals["health_frames"] == 0
    assert full.totals["health_frames"] == 5 * 49
    assert full.per_cow_day["airtime_s"] - quiet.per_cow_day["airtime_s"] == pytest.approx(
        extra * 0.205824, rel=0.01
    )
    assert full.battery_days < quiet.battery_days


def test_frames_are_lost_at_their_rate_and_change_no_cow():
    clear, lossy = (run(20, 2, radio=RadioModel(loss_fraction=each)) for each in (0, 0.3))
    assert clear.totals["uplinks_lost"] == clear.totals["downlinks_lost"] == 0
    assert lossy.totals["uplinks_lost"] / lossy.totals["uplinks"] == pytest.approx(0.3, abs=0.025)
    assert lossy.totals["walked_m"] == clear.totals["walked_m"]
    arrived = lossy.totals["downlinks"] - lossy.totals["downlinks_lost"]
    assert arrived == clear.totals["downlinks"] == 40 < lossy.totals["downlinks"]


def test_a_downlink_costs_its_time_on_air_and_may_displace_a_payload():
    none, ten = (
        run(1, 2, "trained", radio=RadioModel(region="EU868", downlinks_per_day=n)) for n in (0, 10)
    )
    extra_mah = ten.energy_mah_per_day["radio"] - none.energy_mah_per_day["radio"]
    assert extra_mah == pytest.approx(10 * 0.390144 * 4.6 / 3600)  # 51 bytes at SF9
    full = run(1, 2, "trained", radio=RadioModel(spreading_factor=10, downlinks_per_day=10))
    assert full.totals["uplinks"] == none.totals["uplinks"] + 20


def test_the_delay_of_a_breach_report_is_that_of_the_events():
    exact = GpsModel(sigma_m=0, outlier_fraction=0)
    config = Config(near_interval_s=30, breach_margin_m=6)
    result = run(10, 1, "none", config=config, gps=exact, record="events")
    rows = result.events.query("event in ('true_breach', 'breach')")
    is_reported = (rows["event"] == "breach") & (
        rows.groupby("animal")["event"].shift() == "true_breach"
    )
    delays_s = rows["time_s"].diff()[is_reported]
    assert len(delays_s) > 30
    # A cow that goes out again before its tag has seen it return is known to be out at once.
    known = result.totals["reported_breaches"] - len(delays_s)
    assert 0 <= known < len(delays_s) / 10
    mean_s = delays_s.sum() / (len(delays_s) + known)
    assert result.outcomes["breach_report_delay_s"] == pytest.approx(mean_s)


def test_loss_and_silence_delay_a_report_and_a_flat_tag_sends_none():
    plain, slow, lossy, deaf = (
        run(20, 2, "none", radio=radio).outcomes
        for radio in (
            RadioModel(),
            SLOW,
            RadioModel(loss_fraction=0.5),
            RadioModel(loss_fraction=1),
        )
    )
    delay = "breach_report_delay_s"
    assert plain[delay] < 5 < slow[delay] < 148 < lossy[delay]
    assert np.isnan(deaf[delay])
    assert plain["unreported_breach_fraction"] < 0.02
    assert deaf["unreported_breach_fraction"] == 1
    flat = run(20, 2, "none", power=PowerModel(battery_mah=1)).outcomes
    assert flat["unreported_breach_fraction"] > 0.95


@pytest.mark.parametrize(
    ("region", "most_bytes"),
    [("US915", [242, 125, 53, 11]), ("AS923", [242, 125, 53, 11]), ("EU868", [242, 242, 115, 51])],
)
def test_a_payload_too_large_for_its_data_rate_is_refused(region, most_bytes):
    """The limits are those of LoRaWAN's regional parameters, for SF7 to SF10."""
    for factor, most in enumerate(most_bytes, 7):
        RadioModel(region=region, spreading_factor=factor, payload_bytes=most)
        with pytest.raises(InputError, match=str(most)):
            RadioModel(region=region, spreading_factor=factor, payload_bytes=most + 1)


def test_a_data_rate_beyond_the_dwell_time_is_refused():
    with pytest.raises(InputError, match="no frame within its dwell time"):
        RadioModel(spreading_factor=11)


@pytest.mark.parametrize(
    ("overrides", "broken"),
    [
        ("radio.spreading_factor=10", ["fair use is broken: a tag is on the air for 3"]),
        ("radio.spreading_factor=10 power.battery_mah=15", ["fair use"]),  # though mostly flat
        ("controller.report_interval_s=450,900", ["fair use is broken in 1 of 2 settings"]),
        ("radio.spreading_factor=10 radio.fair_use_s=never", []),
        ("radio.downlinks_per_day=11", ["limit on downlinks"]),
        ("radio=eu868 controller.report_interval_s=21 radio.fair_use_s=never", []),
        ("radio=eu868 controller.report_interval_s=20", ["EU868's duty cycle", "fair use"]),
    ],
)
def test_a_sweep_warns_of_each_rule_that_is_broken(overrides, broken):
    dataset = herdtag.sweep(f"cows=1 response=trained {overrides}")
    warnings = [text for text in json.loads(dataset.attrs["warnings"]) if " is broken" in text]
    assert len(warnings) == len(broken)
    assert all(part in text for part, text in zip(broken, warnings, strict=True))
