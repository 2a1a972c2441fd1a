/* The caller's part: a pass of their own, and the caches that they keep out of make-stateful. */
#include "passes/passes.h"

static void keep_cache(Ir *g, Str name) {
    for (Pair *pair = g->pairs.at; pair < vec_end(&g->pairs); pair++) {
        if (!str_is(name, pair->input)) continue;
        pair->kept = true;
        return;
    }
    fail(g->err, DECANT_BAD_ARGUMENT, "there is no cache '%.*s' to keep; the stateless form has them as inputs",
         STR_ARGS(name));
}

/* `names` are parted by commas. */
static void keep_caches(Ir *g, const char *names) {
    while (*names) {
        Str name = {names, strcspn(names, ",")};
        keep_cache(g, name);
        names += name.length;
        if (*names == ',') names++;
    }
}

void pass_call_back(Ir *g, const Target *target) {
    const decant_options *options = target->options;
    if (options->keep_caches) keep_caches(g, options->keep_caches);
    if (!options->pass || failed(g->err)) return;
    options->pass(options->user, g);

    NodeList order = ir_order(g);
    for (uint32_t i = 0; i < g->nodes.count; i++) {
        const IrNode *node = &g->nodes.at[i];
        if (node->op == IR_SET_ROWS && node->cache && !node_list_has(&order, i)) keep_cache(g, str_of(node->cache));
    }
    free(order.at);
}
