/* The invented conversations with which a template is probed. */
#ifndef PROMPT_SCRIPT_H
#define PROMPT_SCRIPT_H

#include "base/json.h"

/* The normalized conversation that `script` spells, such as "system user +tools". Its words are parted by spaces:
 *   a role                          a message with a text
 *   +call, +result                  an assistant's call with no text, and its result
 *   +second_call, +second_result    another call in the last message, and its result
 *   +flat_call                      the last message's call has no `function`
 *   +function_call                  it has a call in OpenAI's first form
 *   +no_id, +two_of_no_id           it has one call with no id, or two
 *   +result_of_no_id                a result that names no call
 *   +text, +empty, +object          the last message's content is a text, is empty, or is an object
 *   +thoughts                       the last message has some
 *   +tools, +documents              the conversation has one
 *   +bare_tools, +flat_tools        it has a tool with no parameters, or one with no `function`
 *   +no_thinking                    the model is told not to think
 *   +finished                       no answer is due */
json_t *script_conversation(const char *script, Error *err);

#endif
