#include "outbox.h"

#include <string.h>

#include "arithmetic.h"
#include "events.h"
#include "wire.h"

// Breaches and returns go in turn, ending with the one that came last, and before the rest.
static uint8_t next_event(const ht_outbox *outbox) {
    const uint32_t *waiting = outbox->waiting;
    uint32_t breaches = waiting[HT_EVENT_BREACH], returns = waiting[HT_EVENT_RETURNED];
    if (breaches || returns) {
        bool is_breach = breaches == returns ? !outbox->breach_came_last : breaches > returns;
        return is_breach ? HT_EVENT_BREACH : HT_EVENT_RETURNED;
    }
    return waiting[HT_EVENT_CUE_IGNORED] ? HT_EVENT_CUE_IGNORED : HT_EVENT_ROUTINE;
}

static bool has_report(const ht_outbox *outbox) {
    return outbox->report_due || next_event(outbox) != HT_EVENT_ROUTINE;
}

static bool follows(const ht_burst *before, const ht_burst *burst) {
    return burst->n == before->n + !before->sham &&
           burst->time_s - before->time_s <= HT_LONGEST_FRAME_GAP_S;
}

// Return how many of the oldest bursts fit in one frame.
static uint8_t frame_bursts(const ht_outbox *outbox) {
    uint8_t count = outbox->burst_count > 0;
    while (count < min(outbox->burst_count, HT_BURSTS_PER_FRAME) &&
           follows(&outbox->bursts[count - 1], &outbox->bursts[count])) {
        count++;
    }
    return count;
}

// A frame goes once no more can join it, and its last burst has its score.
static int64_t frame_ready_ms(const ht_outbox *outbox, bool scoring) {
    uint8_t count = frame_bursts(outbox);
    if (count < outbox->burst_count) {
        return 0;
    }
    if (count == 0 || scoring) {
        return HT_NEVER_MS;
    }
    int64_t closed_s = (int64_t)outbox->bursts[count - 1].time_s + HT_LONGEST_FRAME_GAP_S + 1;
    return count == HT_BURSTS_PER_FRAME ? 0 : 1000 * closed_s;
}

static void drop_oldest(ht_outbox *outbox, uint8_t count) {
    outbox->burst_count = (uint8_t)(outbox->burst_count - count);
    memmove(outbox->bursts, outbox->bursts + count, outbox->burst_count * sizeof(ht_burst));
}

static void log_burst(ht_outbox *outbox, bool sham, int64_t now_ms) {
    if (outbox->burst_count == HT_MAX_QUEUED_BURSTS) {
        drop_oldest(outbox, 1);
    }
    outbox->bursts[outbox->burst_count++] = (ht_burst){.time_s = (uint32_t)(now_ms / 1000),
                                                       .n = outbox->cues,
                                                       .outcome = HT_OUTCOME_UNSCORED,
                                                       .sham = sham,
                                                       .opens_episode = !outbox->in_episode};
}

void ht_outbox_note(ht_outbox *outbox, uint32_t done, int64_t now_ms, bool trial_log) {
    if (next_event(outbox) == HT_EVENT_ROUTINE) {
        outbox->waiting_since_ms = now_ms;
    }
    outbox->waiting[HT_EVENT_BREACH] += (done & HT_BREACH) != 0;
    outbox->waiting[HT_EVENT_RETURNED] += (done & HT_RETURNED) != 0;
    outbox->waiting[HT_EVENT_CUE_IGNORED] += (done & HT_CUE_IGNORED) != 0;
    if (done & (HT_BREACH | HT_RETURNED)) {
        outbox->breach_came_last = (done & HT_BREACH) != 0;
    }
    outbox->report_due |= (done & HT_UPLINK) != 0;
    if (outbox->burst_count > 0 && done & (HT_SEEN_TURN | HT_NO_TURN)) {
        ht_burst *last = &outbox->bursts[outbox->burst_count - 1];
        last->outcome = done & HT_SEEN_TURN ? HT_OUTCOME_TURNED : HT_OUTCOME_NO_TURN;
    }
    if (done & (HT_CUE | HT_SHAM)) {
        if (trial_log) {
            log_burst(outbox, (done & HT_SHAM) != 0, now_ms);
        }
        outbox->in_episode = true;
    }
    outbox->in_episode &= !(done & HT_EPISODE_ENDED);
    outbox->cues += (done & HT_CUE) != 0;
    outbox->turns += (done & HT_TURNED) != 0;
}

int64_t ht_outbox_due_ms(const ht_outbox *outbox, bool scoring) {
    bool is_ready = has_report(outbox) || outbox->health.port != 0;
    return max(outbox->free_ms, is_ready ? 0 : frame_ready_ms(outbox, scoring));
}

ht_uplink ht_outbox_next(const ht_outbox *outbox, ht_report *status, int64_t now_ms, bool scoring) {
    if (has_report(outbox)) {
        status->event = next_event(outbox);
        if (status->event != HT_EVENT_ROUTINE && now_ms > outbox->waiting_since_ms) {
            status->flags |= HT_FLAG_DELAYED;
        }
        status->cues = (uint8_t)outbox->cues;
        status->turns = (uint8_t)outbox->turns;
        return ht_encode_report(status);
    }
    if (frame_ready_ms(outbox, scoring) > now_ms) {
        return outbox->health;
    }
    uint32_t now_s = (uint32_t)(now_ms / 1000);
    return ht_encode_trial_log(outbox->sequence, outbox->bursts, frame_bursts(outbox), now_s);
}

void ht_outbox_sent(ht_outbox *outbox, uint8_t port) {
    if (port == HT_REPORT_PORT) {
        uint8_t event = next_event(outbox);
        outbox->report_due = false;
        outbox->waiting[event] -= event != HT_EVENT_ROUTINE;
    } else if (port == HT_TRIAL_PORT) {
        outbox->sequence++;
        drop_oldest(outbox, frame_bursts(outbox));
    } else {
        outbox->health.port = 0;
    }
}
