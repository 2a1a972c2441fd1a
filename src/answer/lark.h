/* Pieces of a grammar in llguidance's Lark. Each starts with a space. */
#ifndef ANSWER_LARK_H
#define ANSWER_LARK_H

#include "base/json.h"

/* Terminals that every grammar of ours defines. */
#define LARK_TERMINALS "ANY: /(?s:.*)/\nGAP: /[ \\n]/\n"

void lark_literal(Text *lark, Str text);
void lark_marker(Text *lark, const char *marker); /* in a rule, with any white space that models put before it */

/* A part of a terminal: any text that holds none of the markers. */
void lark_text_without(Text *lark, const char *const *markers, size_t count);

/* JSON that fits a tool's `parameters`; or `part` of them, which is any value if it is NULL. */
void lark_json(Text *lark, const json_t *parameters);
void lark_json_part(Text *lark, const json_t *parameters, const json_t *part);

#endif
