/* An op's signature: a word for each input, and after an arrow one for the result, as in "w:KMbc f:KNBC -> f:MNBC".
 *
 * A word is a type and, after a colon, a shape. A ? in front makes the input optional. With no arrow, the result is
 * like the first input.
 *
 *   Input types   f a float; w a float or quantized; i an index; a a float or an integer; v any of those; x anything
 *   Result types  f F32; i I32; l I64; = the first input's
 *   Shapes        A capital is the same length wherever it stands, and its small letter is any divisor of that length.
 *                 A dot is any length. Axes left out are 1, and a word with no colon is any shape.
 */
#ifndef SOURCE_SIGNATURE_H
#define SOURCE_SIGNATURE_H

#include "source/graph.h"

/* Checks the inputs, which are node 0 where missing, and gives the node its type and shape. */
bool signature_apply(Source *source, const char *signature, SourceNode *node, const SourceNode *const in[]);

/* Whether a type can be that of an input or a result, and not just of a weight. */
bool type_is_plain(const Type *type);

#endif
