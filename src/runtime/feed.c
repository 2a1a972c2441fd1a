#include "runtime/feed.h"

/* Up to `room` of a segment's tokens, from number `first` on. Its undoable ones stay together, so there may be none. */
static Segment part_of(const Segment *whole, size_t first, size_t room, size_t width) {
    size_t end = first + room;
    Segment part = {.sequence = whole->sequence, .tokens = whole->tokens + first};
    if (end >= whole->count) {
        end = whole->count;
        part.undoable = whole->undoable;
    } else {
        end = MIN(end, whole->count - whole->undoable);
    }
    part.count = end - first;

    size_t first_output = whole->count - whole->outputs;
    size_t from = MAX(first, first_output);
    if (from < end) {
        part.outputs = end - from;
        part.results = whole->results + (from - first_output) * width;
    }
    return part;
}

/* Where the next step starts. */
typedef struct {
    const Segment *segment, *end;
    size_t token;
} FeedCursor;

static size_t fill_step(FeedCursor *cursor, Segment *parts, size_t width) {
    size_t count = 0;
    size_t room = CHUNK_TOKENS;
    for (; cursor->segment < cursor->end; cursor->segment++) {
        if (!cursor->segment->count) continue;
        Segment part = part_of(cursor->segment, cursor->token, room, width);
        if (part.count) parts[count++] = part;
        room -= part.count;
        cursor->token += part.count;
        if (cursor->token < cursor->segment->count) break;
        cursor->token = 0;
    }
    return count;
}

static bool run_step(Runtime *runtime, const Batch *batch, Error *err) {
    if (!runtime_step(runtime, batch, err)) return false;
    for (const Segment *part = batch->segments; part < batch->segments + batch->count; part++) {
        if (part->outputs && !runtime_sequence(runtime, part->sequence)->has_sound_logits)
            return fail_not_finite(runtime, "the logits", err);
    }
    return true;
}

bool runtime_feed(Runtime *runtime, const Segment *segments, size_t count, Error *err) {
    if (!count) return true;
    Segment *parts = heap_array(MIN(count, CHUNK_TOKENS), sizeof *parts, err);
    FeedCursor cursor = {.segment = segments, .end = segments + count};
    while (!failed(err) && cursor.segment < cursor.end) {
        Batch batch = {.segments = parts, .count = fill_step(&cursor, parts, runtime->setup.width)};
        if (batch.count) run_step(runtime, &batch, err);
    }
    free(parts);
    return !failed(err);
}
