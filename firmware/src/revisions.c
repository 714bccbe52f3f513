#include "revisions.h"

#include <string.h>

#include "arithmetic.h"

// No network holds a downlink for so long. A message that is further behind comes from a clock that
// has been put right.
#define LATE_COPY_S (UINT32_C(30) * 86400)

// Revisions lie on a circle, so that none is the last that a tag will take.
static bool is_newer(uint32_t revision, uint32_t other) {
    return revision != other && (uint32_t)(revision - other) <= INT32_MAX;
}

static int find(const ht_revisions *revisions, uint32_t revision) {
    for (int at = 0; at < revisions->count; at++) {
        if (revisions->taken[at] == revision) {
            return at;
        }
    }
    return -1;
}

bool ht_revisions_allow(const ht_revisions *revisions, uint32_t revision) {
    if (revisions->count == 0 || is_newer(revision, revisions->taken[0])) {
        return find(revisions, revision) < 0;
    }
    // Once some are forgotten, one that is older than all the rest may be among those.
    bool may_be_forgotten = revisions->count == HT_REMEMBERED_REVISIONS;
    for (int at = 0; at < revisions->count; at++) {
        if ((uint32_t)(revisions->taken[at] - revision) <= LATE_COPY_S) {
            return false;
        }
        may_be_forgotten &= !is_newer(revision, revisions->taken[at]);
    }
    return !may_be_forgotten && is_newer(revisions->taken[0], revision);
}

void ht_revisions_take(ht_revisions *revisions, uint32_t revision) {
    int first_kept = find(revisions, revision) + 1;
    size_t kept = (size_t)min(revisions->count - first_kept, HT_REMEMBERED_REVISIONS - 1);
    memmove(revisions->taken + 1, revisions->taken + first_kept, kept * sizeof revision);
    revisions->taken[0] = revision;
    revisions->count = (uint8_t)(kept + 1);
}
