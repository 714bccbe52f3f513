#include "predictive.h"

#include "arithmetic.h"

// The tracker's surprise at which a step is a walk.
#define WALK_GATE 160
#define EXPECTED_WALK_GATE 35
#define SURE_WALK_GATE 70 // enough to cue on

#define DEAFNESS_BURSTS 8 // her deafness is an average over about this many

// The approach that earns a walker a cue, in percent of the fastest walk.
#define WALKER_PERCENT 10
#define WALKER_EXTRA_AT_EDGE_PERCENT 35

// The same for a grazer, in percent of the fastest grazing.
#define DEAF_AT_EDGE_PERCENT 18
#define DEAF_AT_LINE_PERCENT (-8) // about to be lost, she is cued unless she is plainly leaving
#define RESTING_EXTRA_PERCENT 18
#define DOUBTED_EXTRA_PERCENT 8
#define ALONG_EXTRA_PERCENT 35 // of her speed along the fence, which a small turn would take away
#define NEVER_ENOUGH (INT32_C(1) << 30) // for a cow who is surely at rest

// The retreat at which fixes may ease off, in percent of the fastest grazing or walk.
#define LEAVING_PERCENT 20
#define WALKING_OFF_PERCENT 40
#define RETURN_SPEED_PERCENT 40 // of the fastest walk: an escaped cow may be met late

#define QUICK_RETRIES 4  // after these, each failed fix doubles the wait
#define ANSWER_MS 2000   // beyond the least gap, for a grazer's answer to a burst to show
#define RETREAT_MS 12000 // a walk reported this soon after a burst is her answer to it
#define LEAVER_INTERVAL_MS 15000
#define OUTSIDE_INTERVAL_MS 10000
#define FASTEST_MM_PER_S 50000
#define SMOOTHING_MS 1500          // a shorter step of a walk is mostly GPS error
#define LONGEST_WALK_STEP_MS 30000 // over a longer gap, she may have walked only at the end

// Decide whether she is walking, and if so how fast she closes. Return whether that is sure.
static bool follow(ht_predictive_state *mind, const ht_settings *config, const ht_input *fix) {
    ht_lookout *watch = &mind->lookout;
    int32_t gap_ms = watch->since_fix_ms;
    if (!mind->has_track) {
        ht_tracker_restart(&mind->track, config, fix);
        mind->has_track = watch->walk_presumed = true;
        watch->walk_seen = false;
        mind->deafness = ONE / 4;
        return false;
    }

    bool was_walking = watch->walk_seen;
    int32_t gate = ht_may_be_walking(watch) ? EXPECTED_WALK_GATE : WALK_GATE;
    ht_surprise step = ht_tracker_update(&mind->track, config, fix, gap_ms, gate);
    int64_t least_walk_mm2 = 4 * EXPECTED_WALK_GATE * step.spread_mm2 / 10; // twice as far
    bool too_soon_to_tell = was_walking && !ht_walk_would_show(config, gap_ms, least_walk_mm2);
    if (step.surprise <= gate && !too_soon_to_tell) {
        ht_lookout_see_no_walk(watch, config, least_walk_mm2);
        return false;
    }

    ht_tracker_restart(&mind->track, config, fix);
    ht_lookout_see_walk(watch, config);
    int64_t step_ms = clamp(gap_ms, 1, LONGEST_WALK_STEP_MS);
    int64_t closing = floor_div(10000 * ((int64_t)mind->distance_cm - fix->distance_cm), step_ms);
    closing = clamp(closing, -FASTEST_MM_PER_S, FASTEST_MM_PER_S);
    if (was_walking) {
        int64_t change = mind->closing_mm_per_s - closing;
        closing += floor_div(change * SMOOTHING_MS, step_ms + SMOOTHING_MS);
    }
    mind->closing_mm_per_s = (int32_t)closing;
    return was_walking || step.surprise > SURE_WALK_GATE;
}

// Return the approach that earns a cue. `room` falls from 1 at the zone's edge to 0.
static int64_t walker_threshold(const ht_predictive_state *mind, const ht_settings *config,
                                int64_t room) {
    int64_t extra_percent = times(times(WALKER_EXTRA_AT_EDGE_PERCENT, room), ONE - mind->deafness);
    return percent(config->walk_speed_mm_per_s, WALKER_PERCENT + extra_percent);
}

// A cow who heeds bursts can be left until her approach is plain. A deaf one needs many.
static int64_t grazer_threshold(const ht_predictive_state *mind, const ht_settings *config,
                                int64_t room, int64_t along) {
    const ht_lookout *watch = &mind->lookout;
    int64_t speed = config->graze_speed_mm_per_s;
    int64_t at_edge = times(config->sure_closing_mm_per_s, ONE - mind->deafness);
    at_edge += times(percent(speed, DEAF_AT_EDGE_PERCENT), mind->deafness);
    at_edge += percent(along, ALONG_EXTRA_PERCENT);
    int64_t at_line = times(percent(speed, DEAF_AT_LINE_PERCENT), mind->deafness);
    int64_t enough = at_line + times(at_edge - at_line, room);
    if (watch->motion != HT_RESTING) {
        return enough + percent(speed, ht_doubt_left_ms(watch) ? DOUBTED_EXTRA_PERCENT : 0);
    }
    if (watch->since_report_ms <= 2 * config->doubt_ms) {
        return enough + percent(speed, RESTING_EXTRA_PERCENT);
    }
    return NEVER_ENOUGH;
}

static bool is_answering(const ht_predictive_state *mind) {
    const ht_lookout *watch = &mind->lookout;
    bool just_set_off =
        watch->since_report_ms < mind->since_burst_ms && mind->since_burst_ms < RETREAT_MS;
    return just_set_off && !ht_is_calm(watch->motion);
}

static ht_advice take_fix(ht_predictive_state *mind, const ht_settings *config,
                          const ht_fence *fence, const ht_input *fix) {
    bool is_sure = follow(mind, config, fix);
    ht_approach filtered = ht_tracker_approach(&mind->track, fence);
    bool walks = mind->lookout.walk_seen;
    if (!walks) {
        mind->closing_mm_per_s = filtered.closing_mm_per_s;
    }
    if (fix->episode_bursts > mind->episode_bursts) { // the last fix earned a burst
        int64_t ignored = walks && mind->closing_mm_per_s < 0 ? 0 : ONE;
        mind->deafness += (int32_t)floor_div(ignored - mind->deafness, DEAFNESS_BURSTS);
    }
    mind->distance_cm = fix->distance_cm;
    int64_t leaving_speed = percent(-config->graze_speed_mm_per_s, LEAVING_PERCENT);
    ht_lookout_start_from_fix(&mind->lookout, filtered.closing_mm_per_s < leaving_speed);

    int32_t warning_cm = config->warning_cm;
    int64_t room = ONE * clamp(filtered.distance_cm, 0, warning_cm) / max(warning_cm, 1);
    int64_t enough, too_little;
    if (walks) {
        enough = walker_threshold(mind, config, room);
        too_little = 0;
    } else {
        enough = too_little = grazer_threshold(mind, config, room, filtered.along_mm_per_s);
        is_sure = !is_answering(mind);
    }
    bool in_zone = max(fix->distance_cm, filtered.distance_cm) >= 0 &&
                   min(fix->distance_cm, filtered.distance_cm) <= warning_cm;
    mind->episode_bursts = fix->episode_bursts;
    if (mind->closing_mm_per_s > enough && in_zone && is_sure) {
        return HT_SOUND;
    }
    if (mind->closing_mm_per_s < too_little || filtered.distance_cm > 2 * warning_cm) {
        mind->episode_bursts = 0;
        return HT_NOT_CLOSING;
    }
    return HT_WAIT;
}

static int64_t walker_interval_ms(const ht_predictive_state *mind, const ht_settings *config) {
    const ht_lookout *watch = &mind->lookout;
    int64_t leaving_speed = percent(config->walk_speed_mm_per_s, WALKING_OFF_PERCENT);
    if (watch->walk_seen && mind->closing_mm_per_s < -leaving_speed) {
        return max(LEAVER_INTERVAL_MS, config->near_interval_ms);
    }
    bool is_news = watch->since_report_ms < watch->since_fix_ms;
    if (is_news || (watch->walk_seen && mind->closing_mm_per_s > 0)) {
        return config->near_interval_ms;
    }
    return max(config->burst_gap_ms, config->near_interval_ms);
}

// The guard cues no cow until it has seen her inside, and she may be fetched at any time.
static int64_t unarmed_wait_ms(const ht_predictive_state *mind, const ht_settings *config) {
    const ht_lookout *watch = &mind->lookout;
    if (mind->distance_cm >= 0) {
        return config->near_interval_ms - watch->since_fix_ms;
    }
    int64_t clear_mm = -10 * (int64_t)mind->distance_cm - watch->likely_reach_mm;
    int64_t return_speed = percent(config->walk_speed_mm_per_s, RETURN_SPEED_PERCENT);
    int64_t wait_ms = floor_div(1000 * clear_mm, return_speed);
    wait_ms = min(wait_ms, config->outside_interval_ms - watch->since_fix_ms);
    return max(wait_ms, OUTSIDE_INTERVAL_MS - watch->since_fix_ms);
}

static int32_t next_wait_ms(const ht_predictive_state *mind, const ht_settings *config,
                            const ht_input *given) {
    const ht_lookout *watch = &mind->lookout;
    int64_t wait_ms;
    if (!given->armed) {
        wait_ms = unarmed_wait_ms(mind, config);
    } else if (ht_may_be_walking(watch)) {
        int64_t least_ms = walker_interval_ms(mind, config) - watch->since_fix_ms;
        wait_ms = max(ht_walker_wait_ms(watch, config, mind->distance_cm), least_ms);
    } else {
        wait_ms = ht_calm_wait_ms(watch, config, mind->distance_cm);
    }
    // While no burst can sound, a fix serves only to find a breach.
    wait_ms = max(wait_ms, min(given->silent_ms, config->outside_interval_ms));
    return (int32_t)max(min(wait_ms, config->idle_interval_ms - watch->since_fix_ms), 0);
}

static ht_answer answer_fix(ht_predictive_state *mind, const ht_settings *config,
                            const ht_fence *fence, const ht_input *fix) {
    mind->failed_fixes = 0;
    ht_advice advice = take_fix(mind, config, fence, fix);
    if (advice == HT_SOUND && fix->armed && fix->silent_ms == 0) {
        mind->since_burst_ms = 0;
        int64_t answer_ms = mind->lookout.walk_seen ? 0 : times(ANSWER_MS, ONE - mind->deafness);
        return (ht_answer){advice, config->burst_gap_ms + (int32_t)answer_ms};
    }
    return (ht_answer){advice, next_wait_ms(mind, config, fix)};
}

static int32_t retry_wait_ms(ht_predictive_state *mind, const ht_settings *config) {
    mind->failed_fixes = (uint8_t)min(mind->failed_fixes + 1, 20);
    int64_t near_ms = config->near_interval_ms;
    int64_t wait_ms = near_ms << max(mind->failed_fixes - QUICK_RETRIES, 0);
    return (int32_t)min(wait_ms, max(config->outside_interval_ms, near_ms));
}

static int32_t take_report(ht_predictive_state *mind, const ht_settings *config,
                           const ht_input *report) {
    if (report->motion == HT_RESTING || mind->lookout.motion == HT_RESTING) {
        mind->track.east_mm_per_s = mind->track.north_mm_per_s = 0; // what was known is stale
    }
    ht_lookout_hear_report(&mind->lookout, config, report->motion);
    bool can_plan = mind->has_track && mind->failed_fixes == 0;
    return can_plan ? next_wait_ms(mind, config, report) : HT_KEEP_SCHEDULE;
}

ht_answer ht_predictive(ht_predictive_state *mind, const ht_settings *config, const ht_fence *fence,
                        const ht_input *given) {
    int64_t passed_ms = max(ht_elapsed_ms(given->clock_ms, mind->clock_ms), 0);
    mind->clock_ms = given->clock_ms;
    mind->since_burst_ms = (int32_t)min(mind->since_burst_ms + passed_ms, HT_LONG_MS);
    ht_lookout_pass_time(&mind->lookout, config, passed_ms);

    switch (given->kind) {
    case HT_FIX:
        return answer_fix(mind, config, fence, given);
    case HT_FAILED_FIX:
        return (ht_answer){HT_WAIT, retry_wait_ms(mind, config)};
    case HT_NEW_FENCE:
        mind->distance_cm = 0;
        return (ht_answer){HT_WAIT, 0};
    case HT_MOTION:
        return (ht_answer){HT_WAIT, take_report(mind, config, given)};
    default:
        return (ht_answer){HT_WAIT, HT_KEEP_SCHEDULE};
    }
}
