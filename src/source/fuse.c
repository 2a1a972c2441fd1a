/* One walk over the nodes keeps one group open. A node joins it if it treats each of the same tokens by itself, and
 * does not depend on the group by way of a node outside. Such outside readers wait until the group closes. */
#include "source/fuse.h"

typedef struct {
    const Source *source;
    SizeTable *sizes;
    FusionPlan *plan;
    Fusion fusion;
    enum { APART, MEMBER, WAITING } * states; /* towards the open group */
    VEC(uint32_t) held;                       /* its members and waiting nodes */
    size_t members;
    bool reads_weights;
    uint32_t expert_ids; /* the node that routes all of its products, if it has experts */
    Size tokens;
} Fuser;

int64_t row_width(SizeTable *sizes, const SourceNode *node, Size tokens) {
    for (int inner = 1; inner <= AXES && node->shape[inner - 1] > 0; inner++) {
        if (size_product(sizes, node->shape + inner, AXES - inner) != tokens) continue;
        Size width = size_product(sizes, node->shape, inner);
        return width <= INT32_MAX ? width : 0;
    }
    return 0;
}

static bool uses_weight_matrix(const Source *source, const SourceNode *node) {
    const SourceNode *weight = source_input(source, node, 0);
    bool fits =
        node->op == OP_MUL_MAT_ID || ((node->op == OP_MUL_MAT || node->op == OP_GET_ROWS) && weight->shape[2] == 1);
    return fits && weight->op == OP_WEIGHT && weight->type->is_weight && weight->shape[3] == 1 &&
           weight->shape[1] * weight->shape[2] <= INT32_MAX;
}

static uint32_t expert_ids_of(const SourceNode *node) { return node->op == OP_MUL_MAT_ID ? node->inputs[2] : 0; }

/* A group with experts runs once for each of them, which no other weights should have to. */
static bool routes_alike(const Fuser *f, const SourceNode *node) {
    return !f->reads_weights || !uses_weight_matrix(f->source, node) || expert_ids_of(node) == f->expert_ids;
}

/* Whether a step of a program can stand for the node, with that many tokens. */
static bool is_step(const Fuser *f, const SourceNode *node, Size tokens) {
    int64_t width = row_width(f->sizes, node, tokens);
    if (!width || node->type->id != TYPE_F32) return false;
    if (uses_weight_matrix(f->source, node)) return width == node->shape[0];
    if (f->fusion != FUSE_NEIGHBOURS) return false;
    if (node->is_view) return f->states[node->inputs[0]] == MEMBER && source_is_reshape(f->source, f->sizes, node);

    const SourceNode *second = source_input(f->source, node, 1);
    switch (node->op) {
    case OP_RMS_NORM: return true;
    case OP_SCALE: return node->params.scale.bias == 0;
    case OP_SWIGLU: return second->op != OP_NONE;
    case OP_ADD:
    case OP_MUL:
        return !memcmp(second->shape, node->shape, sizeof node->shape) ||
               (is_vector(second) && f->states[node->inputs[1]] != MEMBER);
    case OP_ROPE:
        return node->shape[2] == tokens && node->shape[3] == 1 && !node->params.rope.offset &&
               f->states[node->inputs[2]] != MEMBER;
    default: return false;
    }
}

static void schedule(Fuser *f, uint32_t node) { (void)vec_push(&f->plan->order, node, f->sizes->err); }

/* A group with no weights to read is left to stock ops, in the order that it came in. */
static void close_group(Fuser *f) {
    if (f->reads_weights && vec_push(&f->plan->tokens, f->tokens, f->sizes->err)) {
        for (size_t i = 0; i < f->held.count; i++) {
            if (f->states[f->held.at[i]] != MEMBER) continue;
            f->plan->groups[f->held.at[i]] = (uint32_t)f->plan->tokens.count;
            schedule(f, f->held.at[i]);
        }
    }
    for (size_t i = 0; i < f->held.count; i++) {
        if (!f->plan->groups[f->held.at[i]]) schedule(f, f->held.at[i]);
        f->states[f->held.at[i]] = APART;
    }
    f->held.count = f->members = 0;
    f->reads_weights = false;
}

/* A write in place must not overtake a node that waits to read what is there now. */
static bool would_overtake(const Fuser *f, const SourceNode *node) {
    if (!source_target(node) || !source_is_in_place(f->source, node)) return false;
    for (size_t i = 0; i < f->held.count; i++)
        for (size_t j = 0; j < MAX_INPUTS; j++)
            if (source_input(f->source, &f->source->nodes.at[f->held.at[i]], j)->root == node->root) return true;
    return false;
}

static void place(Fuser *f, uint32_t index) {
    const SourceNode *node = &f->source->nodes.at[index];
    bool reads_group = false, reads_waiting = would_overtake(f, node);
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        reads_group |= f->states[node->inputs[i]] == MEMBER;
        reads_waiting |= f->states[node->inputs[i]] == WAITING;
    }
    size_t room = f->fusion == FUSE_NEIGHBOURS ? MAX_GROUP_NODES : 1;
    bool joins =
        f->members && f->members < room && !reads_waiting && is_step(f, node, f->tokens) && routes_alike(f, node);
    Size own_tokens = size_product(f->sizes, node->shape + 1, AXES - 1);
    if (!joins && f->fusion != FUSE_NOTHING && !node->is_view && is_step(f, node, own_tokens)) {
        close_group(f);
        f->tokens = own_tokens;
        joins = true;
    }
    if (!joins && !reads_group && !reads_waiting) {
        schedule(f, index);
    } else if (vec_push(&f->held, index, f->sizes->err)) {
        f->states[index] = joins ? MEMBER : WAITING;
        f->members += joins;
        if (!joins || !uses_weight_matrix(f->source, node)) return;
        f->reads_weights = true;
        f->expert_ids = expert_ids_of(node);
    }
}

/* Marks the nodes that are outputs of the model, and those read by another that is marked in `readers` and is not in
 * their group. With no groups yet and `readers` the same as `marks`, that is every node that an output needs. */
static void mark_reads(const Source *source, const uint32_t *groups, const bool *readers, bool *marks) {
    for (size_t i = 0; i < source->outputs.count; i++)
        marks[source->outputs.at[i].node] = true;
    for (size_t i = 0; i < source->nodes.count; i++)
        if (source_is_written_cache(&source->nodes.at[i])) marks[source->nodes.at[i].newest] = true;
    for (size_t i = source->nodes.count; i--;) {
        for (size_t j = 0; j < MAX_INPUTS && readers[i]; j++) {
            uint32_t input = source->nodes.at[i].inputs[j];
            marks[input] |= !groups[i] || groups[i] != groups[input];
        }
    }
}

bool fusion_plan_make(FusionPlan *plan, const Source *source, SizeTable *sizes, Fusion fusion) {
    size_t count = source->nodes.count;
    Fuser f = {.source = source, .sizes = sizes, .plan = plan, .fusion = fusion};
    f.states = heap_array(count, sizeof *f.states, sizes->err);
    plan->groups = heap_array(count, sizeof *plan->groups, sizes->err);
    plan->escapes = heap_array(count, sizeof *plan->escapes, sizes->err);
    bool *needed = heap_array(count, sizeof *needed, sizes->err);
    if (!failed(sizes->err)) {
        mark_reads(source, plan->groups, needed, needed);
        for (uint32_t i = 1; i < count; i++)
            if (needed[i]) place(&f, i);
        close_group(&f);
        mark_reads(source, plan->groups, needed, plan->escapes);
    }
    free(needed);
    free(f.states);
    free(f.held.at);
    return !failed(sizes->err);
}

void fusion_plan_free(FusionPlan *plan) {
    free(plan->order.at);
    free(plan->groups);
    free(plan->escapes);
    free(plan->tokens.at);
}
