#include "openvino/fork.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_size_t model_count;
static bool lost_threads; /* written only in a new child, which has one thread */
static bool is_watching;

static void enter_child(void) {
    if (model_count) lost_threads = true;
}

static void watch_forks(void) { is_watching = !pthread_atfork(NULL, NULL, enter_child); }

bool fork_count_model(Error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    if (!is_watching) return fail(err, DECANT_NO_MEMORY, "out of memory");
    if (!fork_check(err)) return false;
    model_count++;
    return true;
}

void fork_uncount_model(void) { model_count--; }

bool fork_lost_threads(void) { return lost_threads; }

bool fork_check(Error *err) {
    if (!lost_threads) return true;
    return fail(err, DECANT_FAILED,
                "this process was forked from one that held a compiled model, and OpenVINO's threads do not survive a "
                "fork; fork while no model is compiled, or start a new program (in Python, with the method 'spawn')");
}
