/* Noticing a fork. OpenVINO's threads serve the whole process for as long as any model is compiled, and a child
 * inherits none of them. It would wait for them forever if it ran, destroyed or compiled a model. */
#ifndef OPENVINO_FORK_H
#define OPENVINO_FORK_H

#include "base/error.h"

/* These enclose a model's life, from before it is compiled until after it is destroyed. The first fails as the check
 * below does. */
bool fork_count_model(Error *err);
void fork_uncount_model(void);

/* Whether this process, or an ancestor of it, was forked while a model was counted. The second makes that an error. */
bool fork_lost_threads(void);
bool fork_check(Error *err);

#endif
