/* Running segments of any length, in as many steps as they take. */
#ifndef RUNTIME_FEED_H
#define RUNTIME_FEED_H

#include "runtime/runtime.h"

/* The segments have checked tokens, and may be empty. Logits that are asked for and not finite are an error. After an
 * error each sequence holds some of its new tokens. */
bool runtime_feed(Runtime *runtime, const Segment *segments, size_t count, Error *err);

#endif
