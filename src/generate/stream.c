#include "generate/stream.h"

/* They bound the work for each byte of an answer. */
enum { MAX_STOPS = 1024, MAX_STOP_KIB = 64 };

bool stream_check_stops(const char *const *stops, size_t stop_count, Error *err) {
    if (stop_count > MAX_STOPS)
        return fail(err, DECANT_BAD_ARGUMENT, "there are %zu stop strings; give at most %d", stop_count, MAX_STOPS);
    size_t bytes = 0;
    for (size_t i = 0; i < stop_count; i++) {
        if (!stops || !stops[i] || !*stops[i]) return fail(err, DECANT_BAD_ARGUMENT, "a stop string must not be empty");
        bytes += strlen(stops[i]);
    }
    if (bytes > (size_t)MAX_STOP_KIB << 10)
        return fail(err, DECANT_BAD_ARGUMENT, "the stop strings have %zu bytes; give at most %d KiB in all", bytes,
                    MAX_STOP_KIB);
    return true;
}

Stream stream_make(const char *const *stops, size_t stop_count, Arena *arena, Error *err) {
    Stream stream = {.held.err = err, .ready.err = err};
    if (!stop_count) return stream;
    Str *copies = arena_array(arena, stop_count, sizeof *copies, err);
    if (!copies) return stream;
    for (size_t i = 0; i < stop_count; i++)
        copies[i] = str_of(arena_format(arena, err, "%s", stops[i]));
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

/* Where the first stop string starts that ends after the first `known` bytes; or else the length. */
static size_t find_stop(const Stream *stream, Str text, size_t known) {
    size_t first = text.length;
    for (size_t i = 0; i < stream->stop_count; i++) {
        Str stop = stream->stops[i];
        Str rest = str_from(text, known < stop.length ? 0 : known + 1 - stop.length);
        const char *found = memmem(rest.data, rest.length, stop.data, stop.length);
        if (found) first = MIN(first, (size_t)(found - text.data));
    }
    return first;
}

/* Likewise for one that the end of the text may have cut short. */
static size_t find_start_of_stop(const Stream *stream, Str text) {
    for (size_t at = 0; at < text.length; at++) {
        Str rest = str_from(text, at);
        for (size_t i = 0; i < stream->stop_count; i++) {
            Str stop = stream->stops[i];
            if (rest.length < stop.length && !memcmp(rest.data, stop.data, rest.length)) return at;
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
    size_t known = stream->held.count;
    if (piece.length) text_append(&stream->held, piece);
    Str held = text_str(&stream->held);
    size_t stop = find_stop(stream, held, known);
    stream->stopped = stop < held.length;
    if (stream->stopped) {
        stream->held.count = stop;
        return release(stream, stop);
    }
    return release(stream, MIN(find_start_of_stop(stream, held), whole_length(held)));
}

Str stream_finish(Stream *stream) { return release(stream, whole_length(text_str(&stream->held))); }
