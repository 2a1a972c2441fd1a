#include "generate/stream.h"

bool stream_check_stops(const char *const *stops, size_t stop_count, Error *err) {
    for (size_t i = 0; i < stop_count; i++)
        if (!stops || !stops[i] || !*stops[i]) return fail(err, DECANT_BAD_ARGUMENT, "a stop string must not be empty");
    return true;
}

Stream stream_make(const char *const *stops, size_t stop_count, Arena *arena, Error *err) {
    Stream stream = {.held.err = err, .ready.err = err};
    if (!stop_count) return stream;
    const char **copies = arena_array(arena, stop_count, sizeof *copies, err);
    if (!copies) return stream;
    for (size_t i = 0; i < stop_count; i++)
        copies[i] = arena_format(arena, err, "%s", stops[i]);
    stream.stops = copies;
    stream.stop_count = stop_count;
    return stream;
}

void stream_free(Stream *stream) {
    free(stream->held.at);
    free(stream->ready.at);
}

/* Of the UTF-8 character that starts with this byte. */
static size_t character_length(uint8_t first) {
    if (first >= 0xf0) return 4;
    if (first >= 0xe0) return 3;
    return first >= 0xc0 ? 2 : 1;
}

/* The length of `text` without a last character that lacks bytes. */
static size_t whole_length(Str text) {
    for (size_t have = 1; have <= MIN(text.length, 3); have++) {
        uint8_t byte = (uint8_t)text.data[text.length - have];
        bool continues = (byte & 0xc0) == 0x80;
        if (!continues) return have < character_length(byte) ? text.length - have : text.length;
    }
    return text.length;
}

/* Where the first stop string starts; or with `partly`, the first that the end of the text may have cut short. */
static size_t find_stop(const Stream *stream, Str text, bool partly) {
    for (size_t at = 0; at < text.length; at++) {
        for (size_t i = 0; i < stream->stop_count; i++) {
            Str stop = str_of(stream->stops[i]);
            size_t length = MIN(stop.length, text.length - at);
            if ((partly || length == stop.length) && !memcmp(text.data + at, stop.data, length)) return at;
        }
    }
    return text.length;
}

static Str release(Stream *stream, size_t length) {
    stream->ready.count = 0;
    if (length) {
        text_append_utf8(&stream->ready, (Str){stream->held.at, length});
        stream->held.count -= length;
        memmove(stream->held.at, stream->held.at + length, stream->held.count);
    }
    return text_str(&stream->ready);
}

Str stream_add(Stream *stream, Str piece) {
    if (piece.length) text_append(&stream->held, piece);
    Str held = text_str(&stream->held);
    size_t stop = find_stop(stream, held, false);
    stream->stopped = stop < held.length;
    if (stream->stopped) {
        stream->held.count = stop;
        return release(stream, stop);
    }
    return release(stream, MIN(find_stop(stream, held, true), whole_length(held)));
}

Str stream_finish(Stream *stream) { return release(stream, whole_length(text_str(&stream->held))); }
