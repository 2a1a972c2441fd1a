/* Values as text, spelled as Python spells them. */
#ifndef JINJA_PRINT_H
#define JINJA_PRINT_H

#include "jinja/value.h"

String value_text(JinjaRun *r, JinjaValue v);             /* str(v) */
void append_repr(JinjaRun *r, String *out, JinjaValue v); /* repr(v) */
void append_real(JinjaRun *r, String *out, double real);  /* the fewest digits that read back the same */
JinjaValue value_escaped(JinjaRun *r, JinjaValue v);      /* for HTML, unless it is markup already */

#endif
