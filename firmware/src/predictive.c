#include "predictive.h"

#include "arithmetic.h"
#include "cueing.h"
#include "economy.h"
#include "fix_schedule.h"

#define MAX_FAILED_FIXES 20

static ht_output handle_fix(ht_predictive_state *state, const ht_settings *config,
                            const ht_fence *fence, const ht_input *fix) {
    state->failed_fixes = 0;
    ht_advice advice = ht_cueing_advise(state, config, fence, fix);
    if (advice == HT_SOUND && fix->armed && fix->silent_ms == 0) {
        state->since_burst_ms = 0;
        return (ht_output){advice, ht_fix_schedule_compute_response_wait_ms(state, config)};
    }
    return (ht_output){advice, ht_fix_schedule_compute_wait_ms(state, config, fix)};
}

static int32_t handle_motion(ht_predictive_state *state, const ht_settings *config,
                             const ht_input *report) {
    ht_classifier *classifier = &state->classifier;
    if (report->motion == HT_RESTING || classifier->motion == HT_RESTING) {
        state->track.east_mm_per_s = state->track.north_mm_per_s = 0; // the estimate is stale
    }
    bool may_be_walking = ht_reachability_may_be_walking(&state->reach);
    bool assume_walk = ht_classifier_on_report(classifier, config, report->motion, may_be_walking);
    ht_reachability_on_report(&state->reach, classifier, config, assume_walk);
    bool can_plan = state->has_track && state->failed_fixes == 0 && !state->receiver.is_checking;
    return can_plan ? ht_fix_schedule_compute_wait_ms(state, config, report) : HT_KEEP_SCHEDULE;
}

static ht_output handle(ht_predictive_state *state, const ht_settings *config,
                        const ht_fence *fence, const ht_input *given) {
    bool is_attempt = given->kind == HT_FIX || given->kind == HT_FAILED_FIX;
    if (is_attempt && ht_receiver_on_attempt(&state->receiver, given)) {
        return (ht_output){HT_WAIT, HT_SECOND_FIX_MS};
    }
    switch (given->kind) {
    case HT_FIX:
        return handle_fix(state, config, fence, given);
    case HT_FAILED_FIX:
        state->failed_fixes = (uint8_t)min(state->failed_fixes + 1, MAX_FAILED_FIXES);
        return (ht_output){HT_WAIT, ht_fix_schedule_compute_retry_wait_ms(state, config)};
    case HT_NEW_FENCE:
        state->distance_cm = state->filtered_fix_cm = 0;
        return (ht_output){HT_WAIT, 0};
    case HT_MOTION:
        return (ht_output){HT_WAIT, handle_motion(state, config, given)};
    default:
        return (ht_output){HT_WAIT, HT_KEEP_SCHEDULE};
    }
}

ht_output ht_predictive(ht_predictive_state *state, bool *allow_stale_ephemeris,
                        const ht_settings *config, const ht_fence *fence, const ht_input *given) {
    int64_t step_ms =
        state->has_clock ? max(ht_elapsed_ms(given->clock_ms, state->clock_ms), 0) : 0;
    state->has_clock = true;
    state->clock_ms = given->clock_ms;
    state->since_burst_ms = (int32_t)min(state->since_burst_ms + step_ms, HT_MAX_ELAPSED_MS);
    state->saving_percent = ht_economy_compute_saving_percent(given);
    ht_reachability_advance(&state->reach, &state->classifier, config, step_ms);
    ht_classifier_advance(&state->classifier, step_ms);
    ht_receiver_advance(&state->receiver, step_ms);
    ht_kalman_advance(&state->track, step_ms);

    ht_output output = handle(state, config, fence, given);
    if (output.next_fix_ms != HT_KEEP_SCHEDULE) {
        bool may_go_stale = ht_fix_schedule_may_go_stale(state, config, given, output.next_fix_ms);
        if (may_go_stale) {
            output.next_fix_ms -= HT_EPHEMERIS_MS;
        }
        ht_receiver_expect_fix(&state->receiver, output.next_fix_ms,
                               may_go_stale || *allow_stale_ephemeris);
        *allow_stale_ephemeris = may_go_stale;
    }
    return output;
}
