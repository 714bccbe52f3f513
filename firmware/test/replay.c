// Replay inputs through the guard, and write all that it decides. See tests/firmware/twin.py.
#include "guard.h"
#include "harness.h"

// One tag, from when it is switched on. Its segments follow.
typedef struct {
    ht_settings settings;
    uint32_t clock_ms, seed, segments;
} test_case;

// Its time under one fence. The ends of each edge follow, then the inputs.
typedef struct {
    uint32_t edges, inputs;
} segment;

typedef struct {
    uint32_t event_bits;
    int32_t distance_cm;
    int64_t next_fix_ms, next_report_ms;
    int64_t allow_stale_ephemeris; // wide, to leave no padding
} decision;

static void read_fence(harness files, ht_fence *fence, uint32_t edges) {
    for (uint32_t number = 0; number < edges; number++) {
        ht_point ends[2];
        harness_read(files, ends, sizeof ends);
        int32_t before = fence->edge_count;
        bool added = ht_fence_add_edge(fence, ends[0], ends[1]);
        require(fence->edge_count == before + added, "an edge was not added or refused as said");
    }
}

static void replay_segment(harness files, ht_guard *tag) {
    segment header;
    ht_fence fence = {0};
    harness_read(files, &header, sizeof header);
    read_fence(files, &fence, header.edges);
    for (uint32_t number = 0; number < header.inputs; number++) {
        ht_input given;
        harness_read(files, &given, sizeof given);
        uint32_t event_bits = ht_guard_handle(tag, &fence, &given);
        decision made = {event_bits, given.distance_cm, tag->next_fix_ms, tag->next_report_ms,
                         tag->state.allow_stale_ephemeris};
        harness_write(files, &made, sizeof made);
    }
    harness_write(files, &tag->burst_counts, sizeof tag->burst_counts);
    harness_write(files, &tag->state.standard, sizeof tag->state.standard);
    harness_write(files, &tag->state.predictive, sizeof tag->state.predictive);
    harness_write(files, &fence, sizeof fence);
}

int main(int argc, char **argv) {
    harness files = harness_open(argc, argv);
    while (harness_has_more(files)) {
        test_case header;
        ht_guard tag;
        harness_read(files, &header, sizeof header);
        ht_guard_init(&tag, &header.settings, header.clock_ms, header.seed);
        for (uint32_t number = 0; number < header.segments; number++) {
            replay_segment(files, &tag);
        }
    }
    return harness_close(files);
}
