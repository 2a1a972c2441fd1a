/* Some templates expect their caller to do part of their work. Jinja that does it goes before them. */
#ifndef PROMPT_PRELUDES_H
#define PROMPT_PRELUDES_H

#include "base/text.h"

/* Appends Jinja that prints nothing. It sees fitted messages. */
void append_preludes(Text *out, Str source);

#endif
