#include "jinja/run.h"

#include <stdio.h>

enum { MAX_DEPTH = 400, MAX_STEPS = 20000000, MAX_MIB = 256 };

bool run_fail(JinjaRun *r, const char *format, ...) {
    if (!running(r)) return false;
    va_list args;
    va_start(args, format);
    fail_with_list(r->err, DECANT_BAD_INPUT, format, args);
    va_end(args);
    if (r->line) error_wrap(r->err, "line %d", r->line);
    return false;
}

bool run_unsupported(JinjaRun *r, const char *format, ...) {
    char what[256];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    return fail(r->err, DECANT_UNSUPPORTED, "line %d: %s is not supported", r->line, what);
}

bool run_spend(JinjaRun *r, size_t work) {
    size_t max_steps = r->max_steps ? r->max_steps : MAX_STEPS;
    if (work > max_steps * STEP - r->work) return run_fail(r, "it takes more than %zu steps", max_steps);
    r->work += work;
    return running(r);
}

void *run_allocate(JinjaRun *r, size_t count, size_t size) {
    assert(size > 0);
    size_t bytes_left = ((size_t)MAX_MIB << 20) - r->bytes;
    if (count > bytes_left / size) run_fail(r, "it needs more than %d MiB", MAX_MIB);
    if (!running(r)) return NULL;
    r->bytes += count * size;
    return arena_array(&r->arena, count, size, r->err);
}

bool run_enter(JinjaRun *r) {
    if (r->depth == MAX_DEPTH) return run_fail(r, "it nests more than %d deep", MAX_DEPTH);
    if (!run_spend(r, STEP)) return false;
    r->depth++;
    return true;
}
