import pandas as pd
import pytest

from herdtag.sim import Config, Fence, FenceController, run

FIELD = Fence([(-500, 0), (500, 0), (500, 1000), (-500, 1000)])  # y is the distance inside


def make_cued_tag(config):
    """Return a tag that has just had a burst, at 4 s and 9 m, and its decision."""
    tag = FenceController(FIELD, config)
    return tag, [tag.on_fix(2 * n, 0, y, 3) for n, y in enumerate([30, 20, 9])][-1]


def test_a_sham_is_silent():
    _, decision = make_cued_tag(Config(sham_fraction=1))
    assert (decision.cue, decision.events) == (False, ("sham",))


@pytest.mark.parametrize(
    ("depth_m", "accuracy_m", "events"),
    [(9.5, 3, ("seen_turn",)), (9.49, 3, ("no_turn",)), (8, 3, ("no_turn", "cue")), (12, 99, ())],
)
def test_a_burst_is_scored_at_the_end_of_its_window(depth_m, accuracy_m, events):
    tag, _ = make_cued_tag(Config(trial=True, near_interval_s=15))
    early = tag.on_fix(6, 0, 11, 3)
    assert (early.events, early.next_fix_s) == ((), 9)
    assert tag.on_fix(9, 0, depth_m, accuracy_m).events == events
    assert "seen_turn" not in tag.on_fix(10, 0, 10.5, 3).events


def test_no_score_from_a_late_fix_or_across_a_new_fence():
    tag, _ = make_cued_tag(Config(trial=True))
    assert tag.on_fix(14.1, 0, 11, 3).events == ()
    tag, _ = make_cued_tag(Config(trial=True))
    tag.set_fence(5, [(-500, -5), (500, -5), (0, 900)])
    assert tag.on_fix(9, 0, 9, 3).events == ()


def test_outside_a_trial_nothing_is_scored():
    tag, _ = make_cued_tag(Config())
    assert tag.on_fix(9, 0, 11, 3).events == ()


def test_shams_go_unheard_and_otherwise_change_nothing():
    silent = run(5, 1, "trained", config=Config(sham_fraction=1), record="tracks")
    unresponsive = run(5, 1, "none", config=Config(trial=True), record="tracks")
    pd.testing.assert_frame_equal(silent.tracks, unresponsive.tracks)
    assert (silent.totals["cues"], silent.totals["shams"]) == (0, unresponsive.totals["cues"])
    assert silent.energy_mah_per_day["sounder"] == 0
