#include "trial_mode.h"

#include "events.h"

static uint32_t xorshift32(ht_trial *trial) {
    trial->rng_state ^= trial->rng_state << 13;
    trial->rng_state ^= trial->rng_state >> 17;
    trial->rng_state ^= trial->rng_state << 5;
    return trial->rng_state;
}

uint32_t ht_trial_mode_start_burst(ht_trial *trial, const ht_settings *config, int64_t now_ms,
                                   int32_t distance_cm, bool opens_episode) {
    if (!(config->trial || config->sham_ppm > 0)) {
        return HT_CUE;
    }
    if (opens_episode) {
        trial->is_sham = (int32_t)(xorshift32(trial) % 1000000) < config->sham_ppm;
    }
    trial->burst_distance_cm = distance_cm;
    trial->score_at_ms = now_ms + config->burst_gap_ms;
    return trial->is_sham ? HT_SHAM : HT_CUE;
}

uint32_t ht_trial_mode_score_burst(ht_trial *trial, const ht_settings *config, int64_t now_ms,
                                   const ht_input *given) {
    int64_t late_ms = now_ms - trial->score_at_ms;
    bool is_fix_or_failure = given->kind == HT_FIX || given->kind == HT_FAILED_FIX;
    if (given->kind == HT_NEW_FENCE || (late_ms >= 0 && is_fix_or_failure)) {
        trial->score_at_ms = 0;
        if (given->kind == HT_FIX && late_ms <= config->burst_gap_ms) {
            int64_t retreat_cm = (int64_t)given->distance_cm - trial->burst_distance_cm;
            return retreat_cm >= config->turn_retreat_cm ? HT_SEEN_TURN : HT_NO_TURN;
        }
    }
    return 0;
}
