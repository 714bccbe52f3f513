#include "tracking.h"

#include "arithmetic.h"

// Gates on the Kalman filter's `nis_x10`, above which a step is taken for a walk.
#define WALK_GATE 160
#define REPORTED_WALK_GATE 70 // under a report of walking that a fix has ruled out
#define EXPECTED_WALK_GATE 30
#define CONFIDENT_WALK_GATE 70 // enough to cue on

// The `nis_x10` that a walk would have to make, for a step to test for one, and to rule one out.
#define DETECTABLE_NIS_X10 170
#define RULED_OUT_NIS_X10 120
#define ENDED_NIS_X10 450 // if the last step showed it

#define SHORT_STEP_MS 20000    // a shorter step of a grazing cow is mostly GPS error
#define MIN_WALK_STEP_MS 5000  // a shorter step that was left out of the filter tells no speed
#define MAX_WALK_STEP_MS 30000 // in a longer gap, the walk may have been only at the end
#define SMOOTHING_MS 1500      // a shorter step of a walk is mostly GPS error
#define MAX_SPEED_MM_PER_S 50000
#define ANY_VARIANCE_MM2 (INT64_C(1) << 62)

static int32_t compute_closing(const ht_predictive_state *state, const ht_input *fix,
                               int64_t gap_ms) {
    int64_t step_ms = clamp(gap_ms, 1, MAX_WALK_STEP_MS);
    int64_t closing =
        floor_div(10000 * ((int64_t)state->filtered_fix_cm - fix->distance_cm), step_ms);
    return (int32_t)clamp(closing, -MAX_SPEED_MM_PER_S, MAX_SPEED_MM_PER_S);
}

bool ht_tracking_update(ht_predictive_state *state, const ht_settings *config,
                        const ht_input *fix) {
    ht_reach *reach = &state->reach;
    ht_track *track = &state->track;
    ht_classifier *classifier = &state->classifier;
    int64_t gap_ms = track->age_ms;
    if (!state->has_track) {
        ht_kalman_reset(track, config, fix);
        state->has_track = reach->walk_assumed = true;
        reach->walk_detected = false;
        return false;
    }

    bool was_walking = reach->walk_detected, is_slow = ht_classifier_is_slow(classifier->motion);
    int32_t gate = is_slow ? WALK_GATE : REPORTED_WALK_GATE;
    int64_t max_variance_mm2 = ANY_VARIANCE_MM2;
    if (ht_reachability_may_be_walking(reach)) {
        gate = EXPECTED_WALK_GATE;
        if (gap_ms < SHORT_STEP_MS) {
            int64_t walk_mm = config->walk_speed_mm_per_s * gap_ms / 1000;
            max_variance_mm2 = 10 * walk_mm * walk_mm / DETECTABLE_NIS_X10;
        }
    }
    ht_innovation step = ht_kalman_update(track, config, fix, gate, max_variance_mm2);
    if (step.variance_mm2 > max_variance_mm2) {
        if (was_walking && gap_ms >= MIN_WALK_STEP_MS) {
            state->closing_mm_per_s = compute_closing(state, fix, gap_ms);
        }
        return was_walking;
    }
    if (is_slow && gap_ms < SHORT_STEP_MS && !was_walking) {
        ht_kalman_learn_error(track, config, step.nis_x10);
    }
    if (step.nis_x10 <= gate) {
        int64_t min_walk_mm2 =
            (was_walking ? ENDED_NIS_X10 : RULED_OUT_NIS_X10) * step.variance_mm2 / 10;
        ht_reachability_on_no_walk_detected(reach, classifier, config, gap_ms, min_walk_mm2);
        ht_classifier_check_report(classifier, config, fix, ht_kalman_get_error_mm(track, config));
        return false;
    }

    bool is_unreported = is_slow && was_walking && classifier->since_report_ms > gap_ms;
    ht_classifier_on_walk_detected(classifier, config, is_unreported);
    reach->walk_detected = true;
    reach->walk_assumed |= !is_slow;
    int64_t closing = compute_closing(state, fix, gap_ms);
    if (was_walking) {
        int64_t step_ms = min(gap_ms, MAX_WALK_STEP_MS);
        int64_t change = state->closing_mm_per_s - closing;
        closing += floor_div(change * SMOOTHING_MS, step_ms + SMOOTHING_MS);
    }
    state->closing_mm_per_s = (int32_t)closing;
    return was_walking || step.nis_x10 > CONFIDENT_WALK_GATE;
}
