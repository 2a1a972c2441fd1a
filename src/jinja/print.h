/* Values as text, spelled as Python spells them. */
#ifndef JINJA_PRINT_H
#define JINJA_PRINT_H

#include "jinja/value.h"

String value_text(Run *r, Value v);                 /* str(v) */
void append_repr(Run *r, String *out, Value v);     /* repr(v) */
void append_real(Run *r, String *out, double real); /* the fewest digits that read back the same */
Value value_escaped(Run *r, Value v);               /* for HTML, unless it is markup already */

#endif
