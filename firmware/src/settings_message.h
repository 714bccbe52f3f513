// The settings that a tag can be given, over the air or when it is built, and their limits.
#ifndef HT_SETTINGS_MESSAGE_H
#define HT_SETTINGS_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "settings.h"

// Return whether each setting is within its range, and each welfare cap within its ceiling.
bool ht_settings_are_allowed(const ht_settings *settings);

// Lay a message's changes over `settings`. If this returns false, do not use them.
bool ht_settings_decode(ht_settings *settings, const uint8_t *body, size_t length);

#endif
