#include "receiver.h"

#include "arithmetic.h"

#define MAX_CYCLIC_MS 10000
#define MIN_SLEEP_MS 10100
#define CYCLIC_INTERVAL_MS 2000 // while it tracks, more fixes cost nothing
#define BREAK_EVEN_MS 7000      // tracking for this long costs as much as a prompt start
#define START_COST_PERCENT 225  // of the current in cyclic tracking

#define AVERAGE_WAKES 8    // what is learnt is a moving average over about this many
#define MIN_NOTICE_MS 4000 // a fix that was asked for at shorter notice is late on any receiver
#define LATE_CLIP_MS 4000
#define CHECK_EVERY_WAKES 32
#define BAD_WAKE_STEP_CM 250 // far more than a walk and the drift of the error make in a second
#define MAX_WAKE_STEP_CM 1000
#define MAX_WAIT_MS (INT32_C(1) << 30) // with the longest wait, 4 days, this still fits `due_ms`

static bool wakes_badly(const ht_receiver *receiver) {
    return receiver->wake_step_cm > BAD_WAKE_STEP_CM;
}

// Return how long after it is due a usable fix comes, if the receiver sleeps.
static int64_t get_delay_ms(const ht_receiver *receiver) {
    return receiver->late_ms + (wakes_badly(receiver) ? HT_SECOND_FIX_MS : 0);
}

void ht_receiver_advance(ht_receiver *receiver, int64_t elapsed_ms) {
    receiver->gap_ms = (int32_t)min(receiver->gap_ms + elapsed_ms, MAX_WAIT_MS);
}

bool ht_receiver_on_attempt(ht_receiver *receiver, const ht_input *given) {
    bool has_slept = receiver->gap_ms > MAX_CYCLIC_MS, is_fix = given->kind == HT_FIX;
    if (has_slept && receiver->due_ms > MAX_CYCLIC_MS) {
        // Clipped, so that one slow start counts for little.
        int64_t late_ms = clamp(receiver->gap_ms - receiver->due_ms, 0,
                                2 * (int64_t)receiver->late_ms + LATE_CLIP_MS);
        receiver->late_ms += (int32_t)floor_div(late_ms - receiver->late_ms, AVERAGE_WAKES);
    }
    if (receiver->is_checking && is_fix && !has_slept) {
        int64_t step_cm =
            absolute(given->x_cm - receiver->x_cm) + absolute(given->y_cm - receiver->y_cm);
        step_cm = min(step_cm * 4 / 5, MAX_WAKE_STEP_CM); // about the straight distance
        receiver->checks = (uint8_t)min(receiver->checks + 1, AVERAGE_WAKES);
        receiver->wake_step_cm +=
            (int32_t)floor_div(step_cm - receiver->wake_step_cm, receiver->checks);
    }
    bool was_checking = receiver->is_checking;
    receiver->gap_ms = receiver->due_ms = 0;
    receiver->is_checking = false;
    if (has_slept && is_fix && !was_checking) {
        receiver->wakes = (uint8_t)((receiver->wakes + 1) % CHECK_EVERY_WAKES);
        receiver->x_cm = given->x_cm;
        receiver->y_cm = given->y_cm;
        bool is_new = receiver->checks < AVERAGE_WAKES;
        receiver->is_checking = is_new || receiver->wakes == 0 || wakes_badly(receiver);
    }
    return receiver->is_checking;
}

int32_t ht_receiver_plan_wait_ms(const ht_receiver *receiver, const ht_settings *config,
                                 int64_t wait_ms, bool stay_awake) {
    int64_t gap_ms = receiver->gap_ms + wait_ms, delay_ms = get_delay_ms(receiver);
    bool is_cheaper_awake = gap_ms < BREAK_EVEN_MS + percent(delay_ms, START_COST_PERCENT);
    if (receiver->gap_ms <= MAX_CYCLIC_MS && (stay_awake || is_cheaper_awake)) {
        gap_ms = min(gap_ms, max(CYCLIC_INTERVAL_MS, config->near_interval_ms));
    } else {
        gap_ms = max(gap_ms - delay_ms, min(MIN_SLEEP_MS, config->idle_interval_ms));
    }
    return (int32_t)max(gap_ms - receiver->gap_ms, 0);
}

void ht_receiver_expect_fix(ht_receiver *receiver, int32_t wait_ms, bool may_be_stale) {
    bool is_fair = wait_ms >= MIN_NOTICE_MS && !may_be_stale;
    receiver->due_ms = is_fair ? receiver->gap_ms + wait_ms : 0;
}
