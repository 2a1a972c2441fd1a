/* One walk over the nodes keeps one group open. A node joins it if it treats each of the same tokens by itself, and
 * does not depend on the group by way of a node outside. Such outside readers wait until the group closes. */
#include "source/fuse.h"

#include "source/operands.h"

/* How a node stands towards the open group. */
typedef enum { APART, MEMBER, WAITING } Membership;

typedef struct {
    const Source *source;
    SizeTable *sizes;
    FusionPlan *plan;
    Fusion fusion;
    Membership *states; /* for each node */
    VEC(uint32_t) held; /* the open group's members and waiting nodes */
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
    if (node->op != OP_MUL_MAT && node->op != OP_MUL_MAT_ID && node->op != OP_GET_ROWS) return false;
    const SourceNode *weight = source_input(source, node, node->op == OP_GET_ROWS ? LOOKUP_TABLE : MUL_MAT_MATRIX);
    if (weight->op != OP_WEIGHT || !weight->type->is_weight) return false;
    if (weight->shape[2] != 1 && node->op != OP_MUL_MAT_ID) return false;
    return weight->shape[3] == 1 && weight->shape[1] * weight->shape[2] <= INT32_MAX;
}

static uint32_t expert_ids_of(const SourceNode *node) {
    return node->op == OP_MUL_MAT_ID ? node->inputs[MUL_MAT_EXPERT_IDS] : 0;
}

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
        if (!memcmp(second->shape, node->shape, sizeof node->shape)) return true;
        return is_vector(second) && f->states[node->inputs[1]] != MEMBER;
    case OP_ROPE:
        return node->shape[2] == tokens && node->shape[3] == 1 && !node->params.rope.offset &&
               f->states[node->inputs[ROPE_FREQUENCY_FACTORS]] != MEMBER;
    default: return false;
    }
}

static void append_to_order(Fuser *f, uint32_t node) { (void)vec_push(&f->plan->order, node, f->sizes->err); }

/* Gives the members the next group's number, and their places in the order. */
static void make_weight_op(Fuser *f) {
    if (!vec_push(&f->plan->tokens, f->tokens, f->sizes->err)) return;
    for (size_t i = 0; i < f->held.count; i++) {
        uint32_t node = f->held.at[i];
        if (f->states[node] != MEMBER) continue;
        f->plan->groups[node] = (uint32_t)f->plan->tokens.count;
        append_to_order(f, node);
    }
}

/* A group with no weights to read is left to stock ops, in the order that it came in. */
static void close_group(Fuser *f) {
    if (f->reads_weights) make_weight_op(f);
    for (size_t i = 0; i < f->held.count; i++) {
        uint32_t node = f->held.at[i];
        if (!f->plan->groups[node]) append_to_order(f, node);
        f->states[node] = APART;
    }
    f->held.count = 0;
    f->members = 0;
    f->reads_weights = false;
}

/* A write in place must not overtake a node that waits to read what is there now. */
static bool would_overtake(const Fuser *f, const SourceNode *node) {
    if (!source_target(node) || !source_is_in_place(f->source, node)) return false;
    for (size_t i = 0; i < f->held.count; i++) {
        const SourceNode *held = &f->source->nodes.at[f->held.at[i]];
        for (size_t j = 0; j < MAX_INPUTS; j++)
            if (source_input(f->source, held, j)->root == node->root) return true;
    }
    return false;
}

static bool reads_any(const Fuser *f, const SourceNode *node, Membership state) {
    for (size_t i = 0; i < MAX_INPUTS; i++)
        if (f->states[node->inputs[i]] == state) return true;
    return false;
}

static bool fits_open_group(const Fuser *f, const SourceNode *node) {
    size_t room = f->fusion == FUSE_NEIGHBOURS ? MAX_GROUP_NODES : 1;
    if (!f->members || f->members >= room) return false;
    return is_step(f, node, f->tokens) && routes_alike(f, node);
}

static bool hold(Fuser *f, uint32_t index, Membership state) {
    if (!vec_push(&f->held, index, f->sizes->err)) return false;
    f->states[index] = state;
    return true;
}

static void join_group(Fuser *f, uint32_t index) {
    const SourceNode *node = &f->source->nodes.at[index];
    assert(f->members < MAX_GROUP_NODES);
    if (!hold(f, index, MEMBER)) return;
    f->members++;
    if (!uses_weight_matrix(f->source, node)) return;
    f->reads_weights = true;
    f->expert_ids = expert_ids_of(node);
}

static void place_node(Fuser *f, uint32_t index) {
    const SourceNode *node = &f->source->nodes.at[index];
    bool must_wait = would_overtake(f, node) || reads_any(f, node, WAITING);
    bool joins = !must_wait && fits_open_group(f, node);
    Size own_tokens = size_product(f->sizes, node->shape + 1, AXES - 1);
    if (joins) {
        join_group(f, index);
    } else if (f->fusion != FUSE_NOTHING && !node->is_view && is_step(f, node, own_tokens)) {
        close_group(f);
        f->tokens = own_tokens;
        join_group(f, index);
    } else if (must_wait || reads_any(f, node, MEMBER)) {
        hold(f, index, WAITING);
    } else {
        append_to_order(f, index);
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
        if (!readers[i]) continue;
        for (size_t j = 0; j < MAX_INPUTS; j++) {
            uint32_t input = source->nodes.at[i].inputs[j];
            if (!groups[i] || groups[i] != groups[input]) marks[input] = true;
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
            if (needed[i]) place_node(&f, i);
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
