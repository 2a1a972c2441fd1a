/* Writes a chat template anew, in the part of Jinja that minja, the engine of OpenVINO GenAI, reads as Jinja2 does. The
 * result gives the original's prompt in both engines, with MINJA_MARK inside each control token that data spells. */
#ifndef MINJA_MINJA_H
#define MINJA_MINJA_H

#include "prompt/probe.h"

/* It follows the spelling's first character. A noncharacter, which Unicode keeps for such uses. */
enum { MINJA_MARK = 0xfdd0 };

typedef struct {
    ProbedTemplate plain, with_tools; /* one of them may be absent */
    Str bos;                          /* what every prompt must start with, once; or empty */
    const Str *controls;              /* how each control token starts, in UTF-8 */
    size_t control_count;
} MinjaJob;

/* What has no equivalent is named in `unsupported`, and fails in minja when it is reached. */
void minja_rewrite(const MinjaJob *job, Text *out, Error *unsupported);

#endif
