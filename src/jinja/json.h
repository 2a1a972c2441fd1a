/* Values from JSON, and back to the JSON that Python writes. */
#ifndef JINJA_JSON_H
#define JINJA_JSON_H

#include <jansson.h>

#include "jinja/value.h"

JinjaValue value_from_json(JinjaRun *r, json_t *json, Char mark);

#endif
