#include "classifier.h"

#include "arithmetic.h"

// The mean length of the false reports of walking. `doubt_ms` is meant for the usual one.
#define USUAL_SPELL_MS 120000
#define PRIOR_SPELL_MS 200000
#define PRIOR_SPELLS 3
#define AVERAGE_SPELLS 60
#define MAX_SPELL_MS 1800000
#define DOUBT_GROWTH_PERCENT 150

// Cattle walk for a few percent of their time. Much more than that is false reports.
#define POOR_WALK_PERCENT 10
#define PRIOR_WALK_MS 1200000
#define PRIOR_MS 7200000
#define MEMORY_MS 345600000

// Squared distances from the anchor, in variances of the GPS error.
#define MOVED_VARIANCES 36
#define STILL_VARIANCES 8
#define STILL_SPEED_PERCENT 50 // of the fastest grazing: a cow that grazed would have moved by now
#define MAX_STEP_CM 1000000

#define AFTER_WALK_DOUBT_PERCENT 15 // a poor accelerometer may end its report of a walk early

// Return how long a report may stay wrong: longer for an accelerometer with long spells.
static int32_t get_full_doubt_ms(const ht_classifier *classifier, const ht_settings *config) {
    int64_t excess_ms = max(PRIOR_SPELL_MS + classifier->spell_over_prior_ms - USUAL_SPELL_MS, 0);
    int64_t extra_percent = DOUBT_GROWTH_PERCENT * excess_ms / USUAL_SPELL_MS;
    return (int32_t)percent(config->doubt_ms, 100 + extra_percent);
}

static void learn_spell(ht_classifier *classifier) {
    classifier->spells = (uint8_t)min(classifier->spells + 1, AVERAGE_SPELLS);
    int64_t over_prior_ms = min(classifier->since_report_ms, MAX_SPELL_MS) - PRIOR_SPELL_MS;
    int64_t change_ms = over_prior_ms - classifier->spell_over_prior_ms;
    classifier->spell_over_prior_ms +=
        (int32_t)floor_div(change_ms, classifier->spells + PRIOR_SPELLS);
}

static int32_t add_elapsed(int32_t since_ms, int64_t elapsed_ms) {
    return (int32_t)min(since_ms + elapsed_ms, HT_MAX_ELAPSED_MS);
}

void ht_classifier_advance(ht_classifier *classifier, int64_t elapsed_ms) {
    classifier->doubt_ms = (int32_t)max(classifier->doubt_ms - elapsed_ms, 0);
    classifier->since_report_ms = add_elapsed(classifier->since_report_ms, elapsed_ms);
    classifier->since_anchor_ms = add_elapsed(classifier->since_anchor_ms, elapsed_ms);
    classifier->since_moved_ms = add_elapsed(classifier->since_moved_ms, elapsed_ms);
    int32_t counted_ms = (int32_t)min(elapsed_ms, MEMORY_MS);
    classifier->counted_ms += counted_ms;
    classifier->walking_ms += ht_classifier_is_slow(classifier->motion) ? 0 : counted_ms;
    if (classifier->counted_ms > MEMORY_MS) {
        classifier->counted_ms /= 2;
        classifier->walking_ms /= 2;
    }
}

bool ht_classifier_on_report(ht_classifier *classifier, const ht_settings *config, uint8_t motion,
                             bool may_be_walking) {
    bool was_slow = ht_classifier_is_slow(classifier->motion);
    bool ends_false_walk = !(was_slow || may_be_walking || classifier->has_walked);
    if (ends_false_walk) {
        learn_spell(classifier);
    }
    if (ht_classifier_get_doubt_left_ms(classifier) == 0) {
        classifier->confirmed_motion = classifier->motion;
    }

    bool is_slow_change = ht_classifier_is_slow(motion) && was_slow;
    int32_t doubt_ms = get_full_doubt_ms(classifier, config);
    if (is_slow_change || ends_false_walk) {
        classifier->doubt_ms = motion == classifier->confirmed_motion ? 0 : doubt_ms;
    } else if (ht_classifier_is_poor(classifier)) {
        classifier->doubt_ms = (int32_t)percent(doubt_ms, AFTER_WALK_DOUBT_PERCENT);
    } else {
        classifier->doubt_ms = 0;
    }
    classifier->motion = motion;
    classifier->since_report_ms = 0;
    classifier->has_anchor = classifier->has_walked = false;
    return !is_slow_change || ht_classifier_is_poor(classifier);
}

void ht_classifier_on_walk_detected(ht_classifier *classifier, const ht_settings *config,
                                    bool contradicts_report) {
    if (contradicts_report) {
        classifier->doubt_ms = get_full_doubt_ms(classifier, config);
    }
    classifier->has_walked = true;
    classifier->has_anchor = false;
    classifier->since_moved_ms = 0;
}

void ht_classifier_check_report(ht_classifier *classifier, const ht_settings *config,
                                const ht_input *fix, int64_t error_mm) {
    if (classifier->has_anchor) {
        int64_t east_mm = 10 * min(absolute(fix->x_cm - classifier->x_cm), MAX_STEP_CM);
        int64_t north_mm = 10 * min(absolute(fix->y_cm - classifier->y_cm), MAX_STEP_CM);
        int64_t step_mm2 = east_mm * east_mm + north_mm * north_mm;
        int64_t variance_mm2 = error_mm * error_mm;
        int64_t speed = percent(config->graze_speed_mm_per_s, STILL_SPEED_PERCENT);
        int64_t grazed_mm = speed * classifier->since_anchor_ms / 1000;
        uint8_t seen;
        if (step_mm2 > MOVED_VARIANCES * variance_mm2) {
            seen = HT_GRAZING;
            classifier->since_moved_ms = 0;
        } else if (grazed_mm * grazed_mm > MOVED_VARIANCES * variance_mm2 &&
                   step_mm2 < STILL_VARIANCES * variance_mm2) {
            seen = HT_RESTING;
        } else {
            return;
        }
        classifier->confirmed_motion = seen;
        bool is_right = seen == classifier->motion;
        classifier->doubt_ms = is_right ? 0 : get_full_doubt_ms(classifier, config);
    }
    classifier->has_anchor = true;
    classifier->x_cm = fix->x_cm;
    classifier->y_cm = fix->y_cm;
    classifier->since_anchor_ms = 0;
}

bool ht_classifier_is_poor(const ht_classifier *classifier) {
    int64_t walking_ms = classifier->walking_ms + PRIOR_WALK_MS;
    return 100 * walking_ms > POOR_WALK_PERCENT * ((int64_t)classifier->counted_ms + PRIOR_MS);
}

int32_t ht_classifier_get_doubt_left_ms(const ht_classifier *classifier) {
    return ht_classifier_is_slow(classifier->motion) ? classifier->doubt_ms : HT_MAX_ELAPSED_MS;
}

bool ht_classifier_is_slow(uint8_t motion) { return motion == HT_RESTING || motion == HT_GRAZING; }
