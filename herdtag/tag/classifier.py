"""Learn from GPS fixes how far the accelerometer's reports can be trusted.

An accelerometer misclassifies in spells, and most begin with a change of report. So a new report
is in doubt, and may hide a walk, until it has outlasted most spells or fixes have borne it out. A
report of walking stays in doubt. "Slow" means resting or grazing.
"""

from herdtag.jit import Record, inlined
from herdtag.tag.interface import GRAZING, RESTING

MAX_ELAPSED_MS = 1 << 30

# The mean length of the false reports of walking. `doubt_ms` is meant for the usual one.
_USUAL_SPELL_MS = 120_000
_PRIOR_SPELL_MS = 200_000
_PRIOR_SPELLS = 3
_AVERAGE_SPELLS = 60
_MAX_SPELL_MS = 1_800_000
_DOUBT_GROWTH_PERCENT = 150

# Cattle walk for a few percent of their time. Much more than that is false reports.
_POOR_WALK_PERCENT = 10
_PRIOR_WALK_MS = 1_200_000
_PRIOR_MS = 7_200_000
_MEMORY_MS = 345_600_000

# Squared distances from the anchor, in variances of the GPS error.
_MOVED_VARIANCES = 36
_STILL_VARIANCES = 8
_STILL_SPEED_PERCENT = 50  # of the fastest grazing: a cow that grazed would have moved by now
_MAX_STEP_CM = 1_000_000

_AFTER_WALK_DOUBT_PERCENT = 15  # a poor accelerometer may end its report of a walk early


@inlined
def advance(classifier: Record, elapsed_ms: int) -> None:
    """Let time pass under the present report."""
    classifier.doubt_ms = max(classifier.doubt_ms - elapsed_ms, 0)
    classifier.since_report_ms = min(classifier.since_report_ms + elapsed_ms, MAX_ELAPSED_MS)
    classifier.since_anchor_ms = min(classifier.since_anchor_ms + elapsed_ms, MAX_ELAPSED_MS)
    classifier.since_moved_ms = min(classifier.since_moved_ms + elapsed_ms, MAX_ELAPSED_MS)
    counted_ms = min(elapsed_ms, _MEMORY_MS)
    classifier.counted_ms += counted_ms
    classifier.walking_ms += 0 if is_slow(classifier.motion) else counted_ms
    if classifier.counted_ms > _MEMORY_MS:
        classifier.counted_ms //= 2
        classifier.walking_ms //= 2


@inlined
def on_report(classifier: Record, config: Record, motion: int, may_be_walking: bool) -> bool:
    """Handle a change of report. Return whether to assume a walk until a fix rules it out."""
    ends_false_walk = not (is_slow(classifier.motion) or may_be_walking or classifier.has_walked)
    if ends_false_walk:
        _learn_spell(classifier)
    if get_doubt_left_ms(classifier) == 0:
        classifier.confirmed_motion = classifier.motion

    is_slow_change = is_slow(motion) and is_slow(classifier.motion)
    doubt_ms = get_full_doubt_ms(classifier, config)
    if is_slow_change or ends_false_walk:
        classifier.doubt_ms = 0 if motion == classifier.confirmed_motion else doubt_ms
    elif is_poor(classifier):
        classifier.doubt_ms = doubt_ms * _AFTER_WALK_DOUBT_PERCENT // 100
    else:
        classifier.doubt_ms = 0
    classifier.motion = motion
    classifier.since_report_ms = 0
    classifier.has_anchor = classifier.has_walked = False
    return bool(not is_slow_change or is_poor(classifier))


@inlined
def on_walk_detected(classifier: Record, config: Record, contradicts_report: bool) -> None:
    """Handle a fix that shows a walk."""
    if contradicts_report:
        classifier.doubt_ms = get_full_doubt_ms(classifier, config)
    classifier.has_walked = True
    classifier.has_anchor = False
    classifier.since_moved_ms = 0


@inlined
def check_report(classifier: Record, config: Record, fix: Record, error_mm: int) -> None:
    """Test a report of rest or grazing against how far the cow has gone since the anchor fix."""
    if classifier.has_anchor:
        east_mm = 10 * min(abs(fix.x_cm - classifier.x_cm), _MAX_STEP_CM)
        north_mm = 10 * min(abs(fix.y_cm - classifier.y_cm), _MAX_STEP_CM)
        step_mm2, variance_mm2 = east_mm * east_mm + north_mm * north_mm, error_mm * error_mm
        speed = config.graze_speed_mm_per_s * _STILL_SPEED_PERCENT // 100
        grazed_mm = speed * classifier.since_anchor_ms // 1000
        if step_mm2 > _MOVED_VARIANCES * variance_mm2:
            seen = GRAZING
            classifier.since_moved_ms = 0
        elif (
            grazed_mm * grazed_mm > _MOVED_VARIANCES * variance_mm2
            and step_mm2 < _STILL_VARIANCES * variance_mm2
        ):
            seen = RESTING
        else:
            return
        classifier.confirmed_motion = seen
        is_right = seen == classifier.motion
        classifier.doubt_ms = 0 if is_right else get_full_doubt_ms(classifier, config)
    classifier.has_anchor = True
    classifier.x_cm, classifier.y_cm, classifier.since_anchor_ms = fix.x_cm, fix.y_cm, 0


@inlined
def is_poor(classifier: Record) -> bool:
    """Return whether walks are reported so often that many of the reports must be false."""
    walking_ms = classifier.walking_ms + _PRIOR_WALK_MS
    return bool(100 * walking_ms > _POOR_WALK_PERCENT * (classifier.counted_ms + _PRIOR_MS))


@inlined
def get_full_doubt_ms(classifier: Record, config: Record) -> int:
    """Return how long a report may stay wrong: longer for an accelerometer with long spells."""
    excess_ms = max(_PRIOR_SPELL_MS + classifier.spell_over_prior_ms - _USUAL_SPELL_MS, 0)
    extra_percent = _DOUBT_GROWTH_PERCENT * excess_ms // _USUAL_SPELL_MS
    return int(config.doubt_ms * (100 + extra_percent) // 100)


@inlined
def get_doubt_left_ms(classifier: Record) -> int:
    """Return how much longer a walk could begin with no change of report."""
    return int(classifier.doubt_ms) if is_slow(classifier.motion) else MAX_ELAPSED_MS


@inlined
def is_slow(motion: int) -> bool:
    """Return whether a report is of rest or grazing. With no report, a walk is possible."""
    return motion in (RESTING, GRAZING)


@inlined
def _learn_spell(classifier: Record) -> None:
    classifier.spells = min(classifier.spells + 1, _AVERAGE_SPELLS)
    over_prior_ms = min(classifier.since_report_ms, _MAX_SPELL_MS) - _PRIOR_SPELL_MS
    change_ms = over_prior_ms - classifier.spell_over_prior_ms
    classifier.spell_over_prior_ms += change_ms // (classifier.spells + _PRIOR_SPELLS)
