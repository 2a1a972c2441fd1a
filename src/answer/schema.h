/* What the tools of a conversation say about a call. */
#ifndef ANSWER_SCHEMA_H
#define ANSWER_SCHEMA_H

#include "base/json.h"

/* The function of that name among `tools`, or NULL. */
const json_t *schema_find_tool(const json_t *tools, Str name);

/* Follows a reference such as "#/$defs/Unit". NULL if it leads nowhere. */
const json_t *schema_resolve(const json_t *root, Str reference);

/* The part of a tool's `parameters` that an argument must fit, or NULL. */
const json_t *schema_of_argument(const json_t *parameters, Str key);

/* Writes as JSON a value that stood between tags, where 5 and "5" look alike. It is a string if it can be nothing else,
 * or if the tool takes a string there and not what the text looks like. `tool` may be NULL. */
void schema_write_value(const json_t *tool, Str key, Str value, Text *json);

#endif
