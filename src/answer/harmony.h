/* Harmony, the format of gpt-oss. An answer is a row of messages, each with a header:
 *     <|channel|>analysis<|message|>THOUGHTS<|end|>
 *     <|start|>assistant<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>ARGUMENTS<|call|>
 */
#ifndef ANSWER_HARMONY_H
#define ANSWER_HARMONY_H

#include "base/text.h"

#define HARMONY_START "<|start|>"
#define HARMONY_CHANNEL "<|channel|>"
#define HARMONY_MESSAGE "<|message|>"
#define HARMONY_RECIPIENT "to="
#define HARMONY_MARKERS "<|start|> <|channel|> <|constrain|> <|message|> <|end|>"

typedef struct {
    bool is_thought;
    Str tool; /* the function that the message is for; empty if there is none, or if the header has unknown words */
} HarmonyHeader;

/* Reads what comes before <|message|>. Each word that is more than framing goes to `words`, with a space after it. */
HarmonyHeader harmony_read_header(Str text, Text *words);

#endif
