/* Values as models write them, turned into JSON text: JSON itself, Python's literals, and Gemma 4's, whose keys are
 * bare. A number keeps its digits. Each function reads all of `text`, and gives false if that is malformed. */
#ifndef ANSWER_LITERAL_H
#define ANSWER_LITERAL_H

#include "base/json.h"

bool literal_read(Str text, Text *json);

/* Reads a call, {"name": "f", "arguments": {...}} or f(a=1), or a list of calls. Each is added to the array `calls` as
 * by literal_add_call. */
bool literal_read_calls(Str text, json_t *calls, Error *err);

/* Adds an object with these three strings. False if `name` cannot be one. `id` may be empty. */
bool literal_add_call(json_t *calls, Str name, Str arguments, Str id, Error *err);

void literal_write_string(Str string, Text *json);

#endif
