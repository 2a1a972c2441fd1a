/* How Model Server parts an answer into thoughts, text and tool calls. */
#ifndef BUNDLE_PARSERS_H
#define BUNDLE_PARSERS_H

#include "bundle/chat_template.h"

/* Appends the options of the server's graph that name the parsers for a chat template, if it has any that fit. */
void write_parsers(const ChatTemplate *chat, Text *out);

#endif
