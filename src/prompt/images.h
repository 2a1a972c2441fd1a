/* Images among the parts of a message. A template sees a mark in the text in place of each, as in llama.cpp. */
#ifndef PROMPT_IMAGES_H
#define PROMPT_IMAGES_H

#include "prompt/conversation.h"

/* A mark is this prefix, the image's number from 0, and ">". */
typedef struct {
    char prefix[48];
    size_t count;
} ImageMarks;

/* Before the conversation is normalized: makes a text with a mark of each image. No other text can spell one. */
ImageMarks images_mark(json_t *conversation, Error *err);

/* After it: makes one text of each content that has a mark. */
void images_join(json_t *conversation, const ImageMarks *marks, Error *err);

/* Takes the text before the first mark from `prompt`, and that mark, whose image it names in `*number`. With no mark,
 * it takes all, and the number is that of no image. */
Str images_take_text(const ImageMarks *marks, Str *prompt, size_t *number);

/* Refuses a prompt from which the template has left out a mark, or a part of one. */
bool images_check_marks(const ImageMarks *marks, Str prompt, Error *err);

#endif
