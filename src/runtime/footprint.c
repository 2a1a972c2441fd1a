#include "runtime/footprint.h"

#include "ops/weight/matmul.h"
#include "runtime/backend.h"
#include "source/fuse.h"

/* ---- Activations ---- */

typedef struct {
    const Source *graph;
    SizeTable sizes;
    FusionPlan plan;
    Size token_symbol;
    size_t tokens;
} Liveness;

/* With one sequence, and one row of logits. It is a double, since a damaged file may claim any sizes. */
static double evaluate(Liveness *l, Size size) {
    Polynomial polynomial = size_polynomial(&l->sizes, size);
    double sum = 0;
    for (const Term *term = polynomial.terms; term < polynomial.terms + MAX_TERMS; term++) {
        double product = (double)term->coefficient;
        for (size_t i = 0; i < MAX_DEGREE && term->symbols[i]; i++) {
            if (size_of_symbol(&l->sizes, term->symbols[i]) == l->token_symbol) product *= (double)l->tokens;
        }
        sum += product;
    }
    return sum;
}

static double own_bytes(Liveness *l, uint32_t number) {
    const SourceNode *node = &l->graph->nodes.at[number];
    if (node->is_view || node->op == OP_WEIGHT || node->op == OP_INPUT) return 0;
    double bytes = sizeof(float);
    for (size_t axis = 0; axis < AXES; axis++)
        bytes *= evaluate(l, node->shape[axis]);
    return bytes;
}

/* For each node that owns memory: the last place in the plan that reads it, and whether a value outside a weight op
 * has it. */
typedef struct {
    size_t last_use;
    bool is_tensor;
} Lifetime;

static void find_lifetimes(const Liveness *l, Lifetime *lifetimes) {
    for (size_t i = 0; i < l->plan.order.count; i++) {
        uint32_t number = l->plan.order.at[i];
        const SourceNode *node = &l->graph->nodes.at[number];
        lifetimes[node->root].last_use = i;
        if (!l->plan.groups[number] || l->plan.escapes[number]) lifetimes[node->root].is_tensor = true;
        for (size_t j = 0; j < MAX_INPUTS; j++)
            lifetimes[source_input(l->graph, node, j)->root].last_use = i;
    }
}

/* The most that OpenVINO's tensors take at once, and the most that a weight op needs for the values inside it. */
static double peak_bytes(Liveness *l, const Lifetime *lifetimes, double *freed_after) {
    double share_inside = (double)MIN(l->tokens, MAX_TOKENS) / (double)l->tokens;
    double live = 0, most_live = 0;
    double inside = 0, most_inside = 0;
    uint32_t group = 0;
    for (size_t i = 0; i < l->plan.order.count; i++) {
        uint32_t number = l->plan.order.at[i];
        double bytes = own_bytes(l, number);
        if (l->plan.groups[number] != group) inside = 0;
        group = l->plan.groups[number];
        if (group) inside += share_inside * bytes;
        if (lifetimes[number].is_tensor) {
            live += bytes;
            freed_after[lifetimes[number].last_use] += bytes;
        }
        most_inside = MAX(most_inside, inside);
        most_live = MAX(most_live, live);
        live -= freed_after[i];
    }
    return most_live + most_inside;
}

static size_t activation_bytes(const Source *graph, size_t tokens, Error *err) {
    Liveness l = {.graph = graph, .sizes.err = err, .tokens = tokens};
    l.token_symbol = source_input_with_role(graph, DECANT_ROLE_TOKENS)->shape[0];
    sizes_copy(&l.sizes, &graph->sizes);
    Lifetime *lifetimes = heap_array(graph->nodes.count, sizeof *lifetimes, err);
    double *freed_after = heap_array(graph->nodes.count, sizeof *freed_after, err);
    double bytes = 0;
    if (!failed(err) && fusion_plan_make(&l.plan, graph, &l.sizes, FUSE_EVERYTHING)) {
        find_lifetimes(&l, lifetimes);
        bytes = peak_bytes(&l, lifetimes, freed_after);
    }
    free(lifetimes);
    free(freed_after);
    fusion_plan_free(&l.plan);
    sizes_free(&l.sizes);
    return (size_t)MIN(bytes, 0x1p60);
}

/* ---- The whole ---- */

static void describe_cache(const CacheLayout *layout, size_t capacity, Footprint *footprint) {
    footprint->state_bytes = layout->states.entry_bytes;
    footprint->cache_bytes = cache_bytes_of_chat(layout, capacity);
    for (const PoolLayout *group = layout->groups; group < layout->groups + layout->group_count; group++) {
        if (!group->rule.window) footprint->bytes_per_token += group->entry_bytes / BLOCK_TOKENS;
    }
}

bool predict_footprint(decant_graph *graph, size_t capacity, const decant_options *options, Footprint *footprint,
                       Error *err) {
    *footprint = (Footprint){0};
    CacheLayout layout = {0};
    HiddenStates hidden = {0};
    if (page_for_options(graph, options, &layout, err)) {
        hidden_states_init(&hidden, graph, options->exact, &layout, err);
        bool is_decoder = source_main_output(graph)->role == DECANT_OUTPUT_LOGITS;
        describe_cache(&layout, capacity, footprint);
        footprint->activation_bytes = activation_bytes(graph, is_decoder ? MIN(capacity, CHUNK_TOKENS) : capacity, err);
    }
    hidden_states_free(&hidden);
    cache_layout_free(&layout);
    return !failed(err);
}
