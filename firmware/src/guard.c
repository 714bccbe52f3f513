#include "guard.h"

#include <string.h>

#include "arithmetic.h"

#define ENTRY_FIXES 2 // fixes running inside that place her there, so that one stray fix cannot

static uint32_t end_episode(ht_guard *tag, uint32_t cause) {
    if (tag->episode_bursts == 0) {
        return 0;
    }
    tag->episode_bursts = 0;
    return cause | HT_EPISODE_ENDED;
}

static bool is_usable(const ht_input *fix, const ht_settings *limits) {
    bool in_reach = ht_in_reach((ht_point){fix->x_cm, fix->y_cm});
    return in_reach && 0 <= fix->accuracy_cm && fix->accuracy_cm <= limits->max_accuracy_cm;
}

// Update where she is, from one good fix.
static uint32_t place(ht_guard *tag, int32_t distance_cm) {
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

// Start afresh under a new fence. An escape stands until she is seen inside it.
static uint32_t forget_place(ht_guard *tag, bool has_fence) {
    if (tag->place == HT_INSIDE || !has_fence) {
        tag->place = HT_UNPLACED;
    }
    tag->fixes_inside = tag->fixes_outside = 0;
    return end_episode(tag, HT_CANCELLED);
}

static uint32_t try_burst(ht_guard *tag, int32_t distance_cm) {
    const ht_settings *limits = &tag->settings;
    if (tag->now_ms < tag->silent_until_ms) {
        return 0;
    }
    if (tag->episode_bursts >= limits->bursts_per_episode) {
        // Only now has she had her chance to answer the last burst.
        tag->silent_until_ms = tag->now_ms + limits->cooldown_ms;
        return end_episode(tag, HT_CUE_IGNORED);
    }
    if (!ht_take_burst(&tag->dose, tag->now_ms, limits->bursts_per_hour, limits->bursts_per_day)) {
        return end_episode(tag, HT_CAPPED);
    }
    tag->episode_bursts++;
    tag->silent_until_ms = tag->now_ms + limits->burst_gap_ms;
    bool opens_episode = tag->episode_bursts == 1;
    return ht_trial_note_burst(&tag->trial, limits, tag->now_ms, distance_cm, opens_episode);
}

static ht_answer ask_controller(ht_guard *tag, const ht_fence *fence, ht_input *given) {
    given->silent_ms = (int32_t)max(tag->silent_until_ms - tag->now_ms, 0);
    given->episode_bursts = tag->episode_bursts;
    given->armed = tag->place == HT_INSIDE;
    if (tag->settings.kind == HT_PREDICTIVE) {
        return ht_predictive(&tag->state.predictive, &tag->settings, fence, given);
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

static uint32_t report(ht_guard *tag, uint32_t done) {
    if (tag->now_ms >= tag->next_report_ms) {
        int64_t interval_ms = tag->settings.report_interval_ms;
        tag->next_report_ms = (tag->now_ms / interval_ms + 1) * interval_ms;
        return HT_UPLINK;
    }
    return done & HT_REPORTED_AT_ONCE ? HT_UPLINK : 0;
}

void ht_guard_init(ht_guard *tag, const ht_settings *settings, uint32_t clock_ms, uint32_t seed) {
    memset(tag, 0, sizeof *tag);
    tag->last_fix_ms = -1;
    tag->next_report_ms = settings->report_interval_ms;
    tag->clock_ms = clock_ms;
    tag->settings = *settings;
    tag->trial.dice = (uint32_t)(seed * UINT64_C(0x9E3779B1) % UINT32_MAX + 1);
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

    uint32_t done = 0;
    bool has_fence = fence->edge_count > 0;
    if (given->kind == HT_FIX && !is_usable(given, &tag->settings)) {
        given->kind = HT_FAILED_FIX;
        done = HT_REJECTED;
    } else if (given->kind == HT_FIX) {
        tag->last_fix_ms = tag->now_ms;
        given->distance_cm = ht_signed_distance_cm(fence, given->x_cm, given->y_cm);
        done = place(tag, given->distance_cm);
    } else if (given->kind == HT_NEW_FENCE) {
        done = forget_place(tag, has_fence);
    }

    if (tag->trial.score_at_ms) {
        done |= ht_trial_score(&tag->trial, &tag->settings, tag->now_ms, given);
    }

    ht_answer answer = ask_controller(tag, fence, given);
    bool may_sound = given->kind == HT_FIX && tag->place == HT_INSIDE && has_fence;
    if (answer.advice == HT_SOUND && may_sound) {
        done |= try_burst(tag, given->distance_cm);
    } else if (answer.advice == HT_NOT_CLOSING) {
        done |= end_episode(tag, HT_TURNED);
    }

    schedule_fix(tag, given->kind, answer.next_fix_ms);
    return done | report(tag, done);
}
