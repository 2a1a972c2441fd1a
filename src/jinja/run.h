/* One parse or one rendering: its memory, its budgets and its first error. After an error, all of src/jinja hands out
 * harmless values, so its code checks only where it loops. */
#ifndef JINJA_RUN_H
#define JINJA_RUN_H

#include "base/memory.h"

typedef enum { NO_JUMP, BREAK, CONTINUE } Jump;

typedef struct {
    Error *err;
    Arena arena;
    size_t max_steps;   /* 0 for the usual limit */
    size_t work, bytes; /* spent so far */
    int depth;
    int line;  /* of the template, for messages; 0 before the first */
    Jump jump; /* on its way out to the loop */
} JinjaRun;

static inline bool running(const JinjaRun *r) { return !failed(r->err); }

/* Each records an error with its line, and returns false. The second takes the name of what Jinja has and we lack. */
bool run_fail(JinjaRun *r, const char *format, ...) PRINTF_LIKE(2);
bool run_unsupported(JinjaRun *r, const char *format, ...) PRINTF_LIKE(2);

/* Work is counted in characters touched, and one step is worth STEP of them. Gives false once the run has failed, so a
 * loop's condition can both pay for an iteration and stop. */
enum { STEP = 16 };
bool run_spend(JinjaRun *r, size_t work);

void *run_allocate(JinjaRun *r, size_t count, size_t size); /* zeroed, and freed with the arena */

/* Around all that recurses; it costs a step. Leave only after entering gave true. */
bool run_enter(JinjaRun *r);
static inline void run_leave(JinjaRun *r) {
    assert(r->depth > 0);
    r->depth--;
}

#endif
