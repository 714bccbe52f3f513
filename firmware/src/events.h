// What a tag can do in answer to one input, as bits of one integer.
#ifndef HT_EVENTS_H
#define HT_EVENTS_H

#include <stdint.h>

#define HT_CUE (UINT32_C(1) << 0)         // a burst sounded
#define HT_TURNED (UINT32_C(1) << 1)      // the cow stopped closing
#define HT_CUE_IGNORED (UINT32_C(1) << 2) // still closing, and the episode's bursts are used up
#define HT_CAPPED (UINT32_C(1) << 3)      // still closing, and the hour's or day's are used up
#define HT_CANCELLED (UINT32_C(1) << 4)   // the fence changed during an episode
#define HT_BREACH (UINT32_C(1) << 5)
#define HT_RETURNED (UINT32_C(1) << 6)

#define HT_EPISODE_ENDED (UINT32_C(1) << 7) // always with its cause, one of TURNED to BREACH
#define HT_UPLINK (UINT32_C(1) << 8)
#define HT_REJECTED (UINT32_C(1) << 9) // the fix was inaccurate, repeated or out of order

// In trial mode.
#define HT_SHAM (UINT32_C(1) << 10)      // in place of HT_CUE: the burst was silent
#define HT_SEEN_TURN (UINT32_C(1) << 11) // the score of the burst before
#define HT_NO_TURN (UINT32_C(1) << 12)

#define HT_REPORTED_AT_ONCE (HT_BREACH | HT_RETURNED | HT_CUE_IGNORED)

#endif
