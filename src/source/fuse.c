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

static bool is_weight_matrix(const SourceNode *node) {
    if (node->op != OP_WEIGHT || !node->type->is_weight) return false;
    return node->shape[3] == 1 && node->shape[1] * node->shape[2] <= INT32_MAX;
}

static bool uses_weight_matrix(const Source *source, const SourceNode *node) {
    if (node->op != OP_MUL_MAT && node->op != OP_MUL_MAT_ID && node->op != OP_GET_ROWS) return false;
    const SourceNode *weight = source_input(source, node, node->op == OP_GET_ROWS ? LOOKUP_TABLE : MUL_MAT_MATRIX);
    return is_weight_matrix(weight) && (weight->shape[2] == 1 || node->op == OP_MUL_MAT_ID);
}

static uint32_t expert_ids_of(const SourceNode *node) {
    return node->op == OP_MUL_MAT_ID ? node->inputs[MUL_MAT_EXPERT_IDS] : 0;
}

/* A group with experts runs once for each of them, which no other weights should have to. */
static bool routes_alike(const Fuser *f, const SourceNode *node) {
    return !f->reads_weights || !uses_weight_matrix(f->source, node) || expert_ids_of(node) == f->expert_ids;
}

/* ---- Which nodes the steps of a program can stand for ---- */

/* A node, as it would be in the open group or in a new one. */
typedef struct {
    const Fuser *f;
    const SourceNode *node;
    Size tokens;
    bool joins;
} Candidate;

static const SourceNode *input_of(const Candidate *c, size_t index) {
    return source_input(c->f->source, c->node, index);
}
static int64_t width_of(const Candidate *c, const SourceNode *node) { return row_width(c->f->sizes, node, c->tokens); }

static bool is_from_group(const Candidate *c, size_t index) {
    return c->joins && c->f->states[c->node->inputs[index]] == MEMBER;
}

static bool is_reshape_of_member(const Candidate *c) {
    return is_from_group(c, 0) && source_is_reshape(c->f->source, c->f->sizes, c->node);
}

/* Ids are an input of the op, so they must be ready before it runs. */
static bool is_step_with_weights(const Candidate *c) {
    if (width_of(c, c->node) != c->node->shape[0]) return false;
    if (c->node->op == OP_GET_ROWS) return !is_from_group(c, LOOKUP_IDS);
    if (c->node->op == OP_ADD_ID) return !is_from_group(c, ADD_ID_IDS);
    return !is_from_group(c, MUL_MAT_EXPERT_IDS);
}

static bool adds_biases_of_experts(const Candidate *c) {
    const SourceNode *biases = input_of(c, ADD_ID_BIASES);
    return is_weight_matrix(biases) && biases->shape[2] == 1 && is_step_with_weights(c);
}

static bool has_plain_operand(const Candidate *c) {
    const SourceNode *operand = input_of(c, 1);
    if (!memcmp(operand->shape, c->node->shape, sizeof operand->shape)) return true;
    return is_vector(operand) && !is_from_group(c, 1);
}

static bool is_usual_step(const Candidate *c) {
    const SourceNode *node = c->node;
    if (node->is_view) return is_reshape_of_member(c);
    switch (node->op) {
    case OP_RMS_NORM:
    case OP_NORM:
    case OP_GELU:
    case OP_GELU_ERF: return true;
    case OP_SWIGLU:
    case OP_SWIGLU_OAI:
    case OP_GEGLU:
    case OP_GEGLU_ERF: return width_of(c, input_of(c, GLU_GATE)) != 0;
    case OP_SCALE: return node->params.scale.bias == 0;
    case OP_ADD:
    case OP_MUL: return has_plain_operand(c);
    case OP_ADD_ID: return adds_biases_of_experts(c);
    case OP_ROPE:
        return node->shape[2] == c->tokens && node->shape[3] == 1 && !node->params.rope.offset &&
               !is_from_group(c, ROPE_FREQUENCY_FACTORS);
    default: return false;
    }
}

static bool is_function_step(const Candidate *c) {
    switch (c->node->op) {
    case OP_SIGMOID:
    case OP_TANH:
    case OP_EXP:
    case OP_RELU:
    case OP_SQR: return true;
    case OP_SUB: return has_plain_operand(c);
    default: return false;
    }
}

static bool is_slice(const Candidate *c) {
    const SourceNode *whole = input_of(c, 0);
    if (whole->op == OP_INPUT || source_is_reshape(c->f->source, c->f->sizes, c->node)) return false;
    return row_slice(c->f->source, c->f->sizes, c->node, c->tokens).length != 0;
}

static bool is_plain_softmax(const SourceNode *node) {
    return !node->inputs[SOFT_MAX_MASK] && !node->inputs[SOFT_MAX_SINKS] && node->params.attention.scale == 1;
}

/* Single values, from the places that a TOP_K of the group found in runs of the same length. */
static bool picks_by_top_k(const Candidate *c) {
    const SourceNode *table = input_of(c, LOOKUP_TABLE);
    const SourceNode *ids = input_of(c, LOOKUP_IDS);
    if (ids->op != OP_TOP_K || !is_from_group(c, LOOKUP_IDS) || table->type->id != TYPE_F32) return false;
    const SourceNode *ranked = source_input(c->f->source, ids, 0);
    return table->shape[0] == 1 && table->shape[1] == ranked->shape[0] && width_of(c, table) == width_of(c, ranked);
}

/* A sum of each token's rows, with a weight for each. */
static bool mixes_rows(const Candidate *c) {
    const SourceNode *rows = input_of(c, MUL_MAT_MATRIX);
    const SourceNode *weights = input_of(c, MUL_MAT_X);
    if (rows->type->id != TYPE_F32 || weights->shape[0] != 1 || width_of(c, c->node) != rows->shape[0]) return false;
    return width_of(c, rows) != 0 && width_of(c, weights) == rows->shape[1];
}

static bool is_further_step(const Candidate *c) {
    const SourceNode *node = c->node;
    if (node->is_view) return is_slice(c);
    switch (node->op) {
    case OP_SILU:
    case OP_SOFTPLUS:
    case OP_CLAMP: return true;
    case OP_CONT: return is_from_group(c, 0);
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_DIV: return row_stretch(c->f->sizes, input_of(c, 1), node, c->tokens).width != 0;
    case OP_REPEAT: return width_of(c, input_of(c, 0)) == 1;
    case OP_SOFT_MAX: return is_plain_softmax(node);
    case OP_SUM_ROWS: return width_of(c, input_of(c, 0)) != 0;
    case OP_GET_ROWS: return picks_by_top_k(c);
    case OP_OUT_PROD: return mixes_rows(c);
    default: return is_function_step(c);
    }
}

/* The step keeps the best in order as it goes, which is slow for many. */
static bool is_top_k_step(const Candidate *c) {
    enum { MOST_CHOSEN = 64 };
    return c->node->op == OP_TOP_K && c->node->shape[0] <= MOST_CHOSEN && width_of(c, input_of(c, 0)) != 0;
}

/* With everything fused, what has no symbolic rows is a constant, and OpenVINO computes that once. */
static bool is_step(const Candidate *c) {
    const SourceNode *node = c->node;
    Fusion fusion = c->f->fusion;
    if (fusion == FUSE_NOTHING || !width_of(c, node)) return false;
    if (node->type->id != TYPE_F32)
        return fusion == FUSE_EVERYTHING && !size_is_constant(c->tokens) && is_top_k_step(c);
    if (uses_weight_matrix(c->f->source, node)) return is_step_with_weights(c);
    if (fusion == FUSE_FUNCTIONS) return is_usual_step(c) || is_function_step(c);
    if (fusion != FUSE_EVERYTHING) return fusion == FUSE_NEIGHBOURS && is_usual_step(c);
    return !size_is_constant(c->tokens) && (is_usual_step(c) || is_further_step(c));
}

/* ---- Grouping ---- */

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

/* A group with no weights to read is left to stock ops, in the order that it came in, unless all is fused. */
static void close_group(Fuser *f) {
    if (f->reads_weights || (f->members && f->fusion == FUSE_EVERYTHING)) make_weight_op(f);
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
    size_t room = f->fusion == FUSE_PRODUCTS ? 1 : MAX_GROUP_NODES;
    if (!f->members || f->members >= room) return false;
    Candidate member = {.f = f, .node = node, .tokens = f->tokens, .joins = true};
    return is_step(&member) && routes_alike(f, node);
}

/* Those of a group that starts with the node. */
static Size own_tokens(const Fuser *f, const SourceNode *node) {
    if (f->fusion == FUSE_EVERYTHING && !uses_weight_matrix(f->source, node)) return symbolic_rows(f->sizes, node);
    return size_product(f->sizes, node->shape + 1, AXES - 1);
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
    Candidate first = {.f = f, .node = node, .tokens = own_tokens(f, node)};
    if (joins) {
        join_group(f, index);
    } else if (is_step(&first)) {
        close_group(f);
        f->tokens = first.tokens;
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
