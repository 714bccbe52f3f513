#include "guard.h"

#include <string.h>

#include "arithmetic.h"

#define ENTRY_FIXES 2 // consecutive fixes inside that arm the tag, so that one outlier cannot

static uint32_t end_episode(ht_guard *tag, uint32_t cause) {
    if (tag->episode_bursts == 0) {
        return 0;
    }
    tag->episode_bursts = tag->carried_bursts = 0;
    return cause | HT_EPISODE_ENDED;
}

uint32_t ht_guard_cancel_episode(ht_guard *tag, int64_t now_ms) {
    if (tag->episode_bursts == 0) {
        return 0;
    }
    tag->carried_bursts = (uint8_t)(tag->carried_bursts + tag->episode_bursts);
    tag->carried_until_ms = now_ms + tag->settings.cooldown_ms;
    tag->episode_bursts = 0;
    return HT_CANCELLED | HT_EPISODE_ENDED;
}

static bool is_usable(const ht_input *fix, const ht_settings *limits) {
    bool in_range = ht_is_in_range((ht_point){fix->x_cm, fix->y_cm});
    return in_range && 0 <= fix->accuracy_cm && fix->accuracy_cm <= limits->max_accuracy_cm;
}

// Update where the cow is, from one good fix.
static uint32_t update_place(ht_guard *tag, int32_t distance_cm) {
    bool is_outside = distance_cm < -tag->settings.breach_margin_cm;
    tag->fixes_outside = (uint8_t)(is_outside ? min(tag->fixes_outside + 1, UINT8_MAX) : 0);
    if (tag->place != HT_ESCAPED && tag->fixes_outside >= tag->settings.breach_fixes) {
        tag->place = HT_ESCAPED;
        tag->fixes_inside = 0;
        return HT_BREACH | end_episode(tag, HT_BREACH);
    }
    if (tag->place != HT_INSIDE) {
        tag->fixes_inside = (uint8_t)(distance_cm >= 0 ? tag->fixes_inside + 1 : 0);
        if (tag->fixes_inside >= ENTRY_FIXES) {
            bool was_escaped = tag->place == HT_ESCAPED;
            tag->place = HT_INSIDE;
            return was_escaped ? HT_RETURNED : 0;
        }
    }
    return 0;
}

// Start afresh under a new fence. An escape stands until the cow is seen inside it.
static uint32_t reset_place(ht_guard *tag, bool has_fence) {
    if (tag->place == HT_INSIDE || !has_fence) {
        tag->place = HT_UNPLACED;
    }
    tag->fixes_inside = tag->fixes_outside = 0;
    return ht_guard_cancel_episode(tag, tag->now_ms);
}

// Clear the slots that have begun since `last_slot`, and return the sum of all.
static int32_t slide_window(uint16_t *counts, int32_t slots, int64_t last_slot, int64_t slot) {
    for (int32_t step = 0; step < min(slot - last_slot, slots); step++) {
        counts[(slot - step) % slots] = 0;
    }
    int32_t total = 0;
    for (int32_t position = 0; position < slots; position++) {
        total += counts[position];
    }
    return total;
}

// Count one more burst, if both caps allow it. Return whether they did.
// Neither `now_ms` nor `counted_to_ms` may be negative.
static bool count_burst(ht_burst_counts *burst_counts, int64_t now_ms, int32_t per_hour,
                        int32_t per_day) {
    int64_t last_ms = burst_counts->counted_to_ms;
    int64_t minute = now_ms / HT_MINUTE_MS, hour = now_ms / HT_HOUR_MS;
    int32_t in_hour =
        slide_window(burst_counts->by_minute, HT_MINUTE_SLOTS, last_ms / HT_MINUTE_MS, minute);
    int32_t in_day = slide_window(burst_counts->by_hour, HT_HOUR_SLOTS, last_ms / HT_HOUR_MS, hour);
    burst_counts->counted_to_ms = now_ms;
    if (in_hour >= per_hour || in_day >= per_day) {
        return false;
    }
    burst_counts->by_minute[minute % HT_MINUTE_SLOTS]++;
    burst_counts->by_hour[hour % HT_HOUR_SLOTS]++;
    return true;
}

static uint32_t try_burst(ht_guard *tag, int32_t distance_cm) {
    const ht_settings *limits = &tag->settings;
    if (tag->now_ms < tag->silent_until_ms) {
        return 0;
    }
    if (tag->episode_bursts == 0 && tag->now_ms >= tag->carried_until_ms) {
        tag->carried_bursts = 0;
    }
    if (tag->episode_bursts + tag->carried_bursts >= limits->bursts_per_episode) {
        // Only now has the cow had time to respond to the last burst.
        tag->silent_until_ms = tag->now_ms + limits->cooldown_ms;
        return end_episode(tag, HT_CUE_IGNORED);
    }
    if (!count_burst(&tag->burst_counts, tag->now_ms, limits->bursts_per_hour,
                     limits->bursts_per_day)) {
        return end_episode(tag, HT_CAPPED);
    }
    tag->episode_bursts++;
    tag->silent_until_ms = tag->now_ms + limits->burst_gap_ms;
    bool opens_episode = tag->episode_bursts == 1;
    return ht_trial_mode_start_burst(&tag->trial, limits, tag->now_ms, distance_cm, opens_episode);
}

static ht_output run_controller(ht_guard *tag, const ht_fence *fence, ht_input *given) {
    given->silent_ms = (int32_t)max(tag->silent_until_ms - tag->now_ms, 0);
    given->episode_bursts = tag->episode_bursts;
    given->armed = tag->place == HT_INSIDE;
    if (tag->settings.kind == HT_PREDICTIVE) {
        return ht_predictive(&tag->state.predictive, &tag->state.allow_stale_ephemeris,
                             &tag->settings, fence, given);
    }
    return ht_standard(&tag->state.standard, &tag->settings, given);
}

static void schedule_fix(ht_guard *tag, uint8_t kind, int32_t interval_ms) {
    if (kind == HT_FIX || kind == HT_FAILED_FIX || interval_ms >= 0) {
        tag->next_fix_ms =
            tag->now_ms + clamp(interval_ms, HT_MIN_FIX_INTERVAL_MS, HT_MAX_FIX_INTERVAL_MS);
    }
    if (tag->trial.score_at_ms > tag->now_ms) {
        tag->next_fix_ms = min(tag->next_fix_ms, tag->trial.score_at_ms);
    }
}

static uint32_t schedule_report(ht_guard *tag, uint32_t event_bits) {
    if (tag->now_ms >= tag->next_report_ms) {
        int64_t interval_ms = tag->settings.report_interval_ms;
        tag->next_report_ms = (tag->now_ms / interval_ms + 1) * interval_ms;
        return HT_UPLINK;
    }
    return event_bits & HT_REPORTED_AT_ONCE ? HT_UPLINK : 0;
}

void ht_guard_init(ht_guard *tag, const ht_settings *settings, uint32_t clock_ms, uint32_t seed) {
    memset(tag, 0, sizeof *tag);
    tag->last_fix_ms = -1;
    tag->next_report_ms = settings->report_interval_ms;
    tag->clock_ms = clock_ms;
    tag->settings = *settings;
    tag->trial.rng_state = (uint32_t)(seed * UINT64_C(0x9E3779B1) % UINT32_MAX + 1);
}

uint32_t ht_guard_handle(ht_guard *tag, const ht_fence *fence, ht_input *given) {
    int64_t step_ms = ht_elapsed_ms(given->clock_ms, tag->clock_ms);
    if (step_ms > 0) {
        tag->clock_ms = given->clock_ms;
        tag->now_ms += step_ms;
    }
    if (given->kind == HT_FIX && (step_ms < 0 || tag->now_ms == tag->last_fix_ms)) {
        return HT_REJECTED;
    }

    uint32_t event_bits = 0;
    bool has_fence = fence->edge_count > 0;
    if (given->kind == HT_FIX && !is_usable(given, &tag->settings)) {
        given->kind = HT_FAILED_FIX;
        event_bits = HT_REJECTED;
    } else if (given->kind == HT_FIX) {
        tag->last_fix_ms = tag->now_ms;
        given->distance_cm = ht_signed_distance_cm(fence, given->x_cm, given->y_cm);
        event_bits = update_place(tag, given->distance_cm);
    } else if (given->kind == HT_NEW_FENCE) {
        event_bits = reset_place(tag, has_fence);
    }

    if (tag->trial.score_at_ms) {
        event_bits |= ht_trial_mode_score_burst(&tag->trial, &tag->settings, tag->now_ms, given);
    }

    ht_output output = run_controller(tag, fence, given);
    bool may_sound = given->kind == HT_FIX && tag->place == HT_INSIDE && has_fence;
    if (output.advice == HT_SOUND && may_sound) {
        event_bits |= try_burst(tag, given->distance_cm);
    } else if (output.advice == HT_NOT_CLOSING) {
        event_bits |= end_episode(tag, HT_TURNED);
    }

    schedule_fix(tag, given->kind, output.next_fix_ms);
    return event_bits | schedule_report(tag, event_bits);
}
