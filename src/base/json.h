/* Building JSON. Jansson takes NULL for any argument and then fails, so a lack of memory needs noticing only where
 * values are stored. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>

#include "base/text.h"

static inline void check_json(int failure, Error *err) {
    if (failure) fail(err, DECANT_NO_MEMORY, "out of memory");
}

/* With U+FFFD for what is not UTF-8. */
static inline json_t *text_json(Str text, Error *err) {
    Text valid = {.err = err};
    text_append_utf8(&valid, text);
    json_t *json = json_stringn(text_str(&valid).data, valid.count);
    free(valid.at);
    return json;
}

#endif
