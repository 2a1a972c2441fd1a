/* A conversation is an object of a template's variables. Clients store the same one in many ways. */
#ifndef PROMPT_CONVERSATION_H
#define PROMPT_CONVERSATION_H

#include "base/json.h"

/* Of JSON: in a conversation, and again in all the arguments that it holds as text. */
enum { MAX_CONVERSATION_VALUES = 500000 };

/* Brings `messages` and `tools` to one form, in place. In it:
 * - A message has a role other than `developer`, has a content, and has no field that is null.
 * - A content is a text, an object or a list of parts.
 * - A list of parts holds only texts, and is not one plain text. Thoughts are in `reasoning_content`.
 * - A call has arguments, though they may still be JSON text. Its fields and a tool's are in llama.cpp's order.
 * - A list of tools or calls is not empty. */
void conversation_normalize(json_t *conversation, Error *err);

/* The same for one of either. Without a `function` around its name it stays flat, for the templates that want that. */
void normalize_tool(json_t *tool, Error *err);
void normalize_call(json_t *call, Error *err);

/* The object that has the name of a call or a tool: its `function`, or else itself. */
json_t *function_of(json_t *call_or_tool);

json_t *text_part(json_t *text); /* takes over `text` */

json_t *json_as_text(const json_t *value, Error *err);

/* Appends the texts of a content, on lines of their own. */
void append_content(Text *out, const json_t *content);

bool has_role(const json_t *message, const char *role);

#endif
