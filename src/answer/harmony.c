#include "answer/harmony.h"

static size_t marker_length(Str text) {
    const char *markers = HARMONY_MARKERS;
    while (*markers) {
        Str marker = take_word(&markers);
        if (text.length >= marker.length && !memcmp(text.data, marker.data, marker.length)) return marker.length;
    }
    return 0;
}

/* The length of the marker, the white character or the word that `text` starts with. */
static size_t item_length(Str text) {
    assert(text.length > 0);
    if (marker_length(text)) return marker_length(text);
    if (is_white(text.data[0])) return 1;
    size_t length = 1;
    while (length < text.length && !is_white(text.data[length]) && !marker_length(str_from(text, length)))
        length++;
    return length;
}

static bool is_framing(Str item) {
    return is_white(item.data[0]) ||
           str_is_among(item, HARMONY_MARKERS " assistant analysis commentary final json JSON");
}

HarmonyHeader harmony_read_header(Str text, Text *words) {
    static const char to_function[] = HARMONY_RECIPIENT "functions.";
    HarmonyHeader header = {0};
    size_t word_count = 0;
    while (text.length) {
        Str item = str_take(&text, item_length(text));
        if (str_is(item, "analysis")) header.is_thought = true;
        if (is_framing(item)) continue;
        if (str_starts(item, to_function)) header.tool = str_from(item, strlen(to_function));
        text_append(words, item);
        text_append(words, str_of(" "));
        if (!str_is(item, "code")) word_count++; /* a type of content, like json */
    }
    if (word_count != 1) header.tool.length = 0;
    return header;
}
