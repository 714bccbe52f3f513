// Learn from GPS fixes how far the accelerometer's reports can be trusted.
//
// An accelerometer misclassifies in spells, and most begin with a change of report. So a new report
// is in doubt, and may hide a walk, until it has outlasted most spells or fixes have borne it out.
// A report of walking stays in doubt. "Slow" means resting or grazing.
#ifndef HT_CLASSIFIER_H
#define HT_CLASSIFIER_H

#include <stdbool.h>
#include <stdint.h>

#include "interface.h"
#include "settings.h"

#define HT_MAX_ELAPSED_MS (INT32_C(1) << 30)

typedef struct {
    uint8_t motion;           // as last reported
    uint8_t confirmed_motion; // the last that outlasted its doubt, or that fixes showed
    bool has_walked;          // by GPS, under this report
    bool has_anchor;
    uint8_t spells; // that were measured
    int32_t since_report_ms;
    int32_t since_anchor_ms;
    int32_t since_moved_ms;
    int32_t x_cm, y_cm;          // the anchor: a fix under this report, to measure movement from
    int32_t doubt_ms;            // how much longer the report may be hiding a walk
    int32_t spell_over_prior_ms; // learnt: the mean length of a false report of walking
    int32_t walking_ms;          // learnt: for how much of `counted_ms` walking was reported
    int32_t counted_ms;
} ht_classifier;

// Let time pass under the present report.
void ht_classifier_advance(ht_classifier *classifier, int64_t elapsed_ms);

// Handle a change of report. Return whether to assume a walk until a fix rules it out.
bool ht_classifier_on_report(ht_classifier *classifier, const ht_settings *config, uint8_t motion,
                             bool may_be_walking);

// Handle a fix that shows a walk.
void ht_classifier_on_walk_detected(ht_classifier *classifier, const ht_settings *config,
                                    bool contradicts_report);

// Test a report of rest or grazing against how far the cow has gone since the anchor fix.
void ht_classifier_check_report(ht_classifier *classifier, const ht_settings *config,
                                const ht_input *fix, int64_t error_mm);

// Return whether walks are reported so often that many of the reports must be false.
bool ht_classifier_is_poor(const ht_classifier *classifier);

// Return how much longer a walk could begin with no change of report.
int32_t ht_classifier_get_doubt_left_ms(const ht_classifier *classifier);

// Return whether a report is of rest or grazing. With no report, a walk is possible.
bool ht_classifier_is_slow(uint8_t motion);

#endif
