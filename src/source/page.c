#include "source/page.h"

#include "ops/attention/hadamard.h"
#include "source/operands.h"

typedef struct {
    Source *source;
    CacheTypes types;
    CacheLayout *layout;
    Error *err;
} Pager;

static const SourceNode *input_of(const Pager *p, const SourceNode *node, size_t index) {
    return source_input(p->source, node, index);
}

static uint32_t number_of(const Pager *p, const SourceNode *node) { return (uint32_t)(node - p->source->nodes.at); }

/* What a node is a reshape of; or itself. */
static const SourceNode *unreshaped(const Pager *p, const SourceNode *node) {
    return source_is_reshape(p->source, &p->source->sizes, node) ? input_of(p, node, 0) : node;
}

/* What a node is a reshape of, once two of its axes are exchanged; or NULL if it is no such view. */
static const SourceNode *unswapped(const Pager *p, const SourceNode *node, int a, int b) {
    SourceNode swapped = *node;
    swapped.shape[a] = node->shape[b];
    swapped.shape[b] = node->shape[a];
    swapped.layout.strides[a] = node->layout.strides[b];
    swapped.layout.strides[b] = node->layout.strides[a];
    return source_is_reshape(p->source, &p->source->sizes, &swapped) ? input_of(p, node, 0) : NULL;
}

static bool refuse(const Pager *p, const SourceNode *node) {
    return fail(p->err, DECANT_UNSUPPORTED,
                "%s (%s) has a form that packed attention does not know; use the option attention set to sdpa",
                node->name, source_op_name(node->op));
}

/* The node keeps its place and its shape, so its readers stay as they are. */
static bool replace(Pager *p, SourceNode *node, PagedNode paged, const SourceNode *const operands[PAGED_OPERANDS]) {
    memset(node->inputs, 0, sizeof node->inputs);
    for (size_t i = 0; i < PAGED_OPERANDS; i++) {
        if (operands[i]) node->inputs[i] = number_of(p, operands[i]);
        paged.op.has_port[i] = node->inputs[i] != 0;
    }
    paged.op.has_port[PAGED_STORE] = paged.store != NULL;
    paged.op.has_port[PAGED_VALUE_STORE] = paged.value_store != NULL;
    paged.op.has_port[PAGED_TOKEN_BEGINS] = true;
    paged.op.has_port[PAGED_PAST_LENGTHS] = paged.store && paged.op.kind == PAGED_ATTENTION;
    paged.op.has_port[PAGED_ENTRIES] = paged.store != NULL;
    paged.op.has_port[PAGED_ENTRY_BEGINS] = paged.store != NULL;
    paged.op.has_port[PAGED_TOKEN_TYPES] = paged.op.kind == PAGED_ATTENTION && paged.op.attention.rule.images_both_ways;
    node->op = OP_PAGED;
    node->paged = arena_copy(&p->source->arena, &paged, sizeof paged, p->err);
    return node->paged != NULL;
}

static const char *add_store(Pager *p, PoolLayout *pool, const char *kind, const SourceNode *node, size_t entry_bytes) {
    const char *name = arena_format(&p->source->arena, p->err, "decant.%s.%u", kind, number_of(p, node));
    pool_layout_add(pool, (Store){name, entry_bytes}, p->err);
    return name;
}

/* ---- Attention ---- */

static bool is_cached(const Pager *p, const SourceNode *view) {
    const SourceNode *root = &p->source->nodes.at[view->root];
    return root->op == OP_INPUT && root->input.role == DECANT_ROLE_CACHE;
}

/* The new tokens' rows behind an attention's keys or values, or NULL. */
static const SourceNode *new_rows(const Pager *p, const SourceNode *view) {
    const SourceNode *rows = unswapped(p, view, 1, 2);
    if (!rows || !is_cached(p, view)) return rows;
    return rows->op == OP_SET_ROWS ? unreshaped(p, input_of(p, rows, 0)) : NULL;
}

static CacheRows describe_rows(const SourceNode *view) {
    return (CacheRows){.type = view->type, .size = (size_t)view->shape[0], .heads = (size_t)view->shape[2]};
}

static bool choose_row_type(const Pager *p, CacheRows *rows, const Type *type, const char *option) {
    if (type) rows->type = type;
    if (rows->size % rows->type->block_weights)
        return fail(
            p->err, DECANT_UNSUPPORTED,
            "a cache of %s needs heads whose size is a multiple of %u, and this model has %zu; leave the option %s out",
            rows->type->name, rows->type->block_weights, rows->size, option);
    if (rows->type->bits) rows->rotation = rotation_for(rows->size);
    return true;
}

/* As in latent attention. */
static bool keys_start_with_values(const Pager *p, const PagedAttention *op, const SourceNode *k, const SourceNode *v) {
    if (k->op != OP_CONCAT || k->params.concat.axis != 0 || op->keys.heads != 1 || op->values.heads != 1) return false;
    return unreshaped(p, input_of(p, k, 0)) == v;
}

/* An earlier attention that stores the very same rows under the same rule, or NULL. */
static const SourceNode *owner_of_rows(const Pager *p, const SourceNode *node, const PagedNode *paged,
                                       const SourceNode *const operands[]) {
    for (const SourceNode *other = p->source->nodes.at; other < node; other++) {
        if (other->op != OP_PAGED || other->paged->op.kind != PAGED_ATTENTION || other->paged->group != paged->group)
            continue;
        if (input_of(p, other, ATTEND_K) == operands[ATTEND_K] && input_of(p, other, ATTEND_V) == operands[ATTEND_V])
            return other;
    }
    return NULL;
}

static void share_stores(const SourceNode *owner, PagedNode *paged, const SourceNode *operands[]) {
    paged->store = owner->paged->store;
    paged->value_store = owner->paged->value_store;
    paged->op.attention.keys = owner->paged->op.attention.keys;
    paged->op.attention.values = owner->paged->op.attention.values;
    operands[ATTEND_K] = NULL;
    operands[ATTEND_V] = NULL;
    operands[ATTEND_AFTER] = owner;
}

static bool add_attention_stores(Pager *p, const SourceNode *node, PagedNode *paged, const SourceNode *operands[]) {
    PagedAttention *op = &paged->op.attention;
    PoolLayout *group = &p->layout->groups[paged->group];
    if (!choose_row_type(p, &op->keys, p->types.keys, "cache_type_k")) return false;
    paged->store = add_store(p, group, "keys", node, cache_block_bytes(&op->keys));
    if (keys_start_with_values(p, op, operands[ATTEND_K], operands[ATTEND_V])) {
        if (!choose_row_type(p, &op->values, op->keys.type, "cache_type_k")) return false;
        op->values.rotation = MIN(op->keys.rotation, op->values.rotation);
        op->keys.rotation = op->values.rotation;
        operands[ATTEND_V] = NULL;
    } else {
        if (!choose_row_type(p, &op->values, p->types.values, "cache_type_v")) return false;
        op->keys.transposed = !op->keys.type->bits;
        paged->value_store = add_store(p, group, "values", node, cache_block_bytes(&op->values));
    }
    return !failed(p->err);
}

static bool find_stores(Pager *p, const SourceNode *node, PagedNode *paged, const SourceNode *operands[]) {
    paged->group = cache_layout_group(p->layout, paged->op.attention.rule, p->err);
    if (failed(p->err)) return false;
    const SourceNode *owner = owner_of_rows(p, node, paged, operands);
    if (!owner) return add_attention_stores(p, node, paged, operands);
    share_stores(owner, paged, operands);
    return true;
}

/* Fills in the operands too. One of Q, K and V that has an unknown form stays NULL. */
static PagedNode describe_attention(const Pager *p, const SourceNode *node, MaskRule rule,
                                    const SourceNode *operands[]) {
    const SourceNode *q = input_of(p, node, FLASH_Q);
    const SourceNode *k = input_of(p, node, FLASH_K);
    const SourceNode *v = input_of(p, node, FLASH_V);
    operands[ATTEND_Q] = unswapped(p, q, 1, 2);
    operands[ATTEND_K] = new_rows(p, k);
    operands[ATTEND_V] = new_rows(p, v);
    operands[ATTEND_SINKS] = input_of(p, node, FLASH_SINKS);
    PagedAttention op = {.heads = (size_t)q->shape[2],
                         .keys = describe_rows(k),
                         .values = describe_rows(v),
                         .rule = rule,
                         .params = node->params.attention,
                         .exact = p->types.exact};
    return (PagedNode){.op = {.kind = PAGED_ATTENTION,
                              .width = op.heads * op.values.size,
                              .first_width = op.heads * op.keys.size,
                              .attention = op}};
}

static bool has_heads(const SourceNode *const operands[]) {
    return operands[ATTEND_Q] && operands[ATTEND_K] && operands[ATTEND_V];
}

static bool page_attention(Pager *p, SourceNode *node) {
    const SourceNode *mask = input_of(p, node, FLASH_MASK);
    bool has_rule = mask->op == OP_INPUT && mask->input.role == DECANT_ROLE_MASK && !node->inputs[FLASH_CELLS];
    if (!has_rule) return refuse(p, node);

    MaskRule rule = {.reach = mask->input.reach,
                     .window = (size_t)mask->input.window,
                     .distances = mask->input.distances,
                     .images_both_ways = mask->input.images_both_ways};
    const SourceNode *operands[PAGED_OPERANDS] = {0};
    PagedNode paged = describe_attention(p, node, rule, operands);
    if (!has_heads(operands)) return refuse(p, node);
    if (is_cached(p, input_of(p, node, FLASH_K)) && !find_stores(p, node, &paged, operands)) return false;
    return replace(p, node, paged, operands);
}

/* ---- Recurrent layers ---- */

/* Even a state that is empty gets a store, so that every such op has the same ports. */
static bool replace_recurrence(Pager *p, SourceNode *node, PagedOp op, const SourceNode *const operands[]) {
    PagedNode paged = {.op = op};
    paged.store = add_store(p, &p->layout->states, "states", node, MAX(op.state_floats, 1) * sizeof(float));
    return replace(p, node, paged, operands);
}

/* The convolution reads its state and the new tokens joined, and its first result is dropped by a copy of the others.
 * That copy is what the paged op stands for. */
static bool page_convolution(Pager *p, SourceNode *copy, const SourceNode *convolution) {
    const SourceNode *joined = unreshaped(p, input_of(p, convolution, 0));
    const SourceNode *filters = input_of(p, convolution, 1);
    if (joined->op != OP_CONCAT || input_of(p, joined, 0)->shape[0] != filters->shape[0]) return refuse(p, convolution);
    const SourceNode *operands[PAGED_OPERANDS] = {
        [CONVOLVE_X] = unswapped(p, input_of(p, joined, 1), 0, 1), [CONVOLVE_FILTERS] = filters};
    if (!operands[CONVOLVE_X] || copy->shape[1] != input_of(p, joined, 1)->shape[0]) return refuse(p, convolution);

    Convolution sizes = {.channels = (size_t)filters->shape[1], .length = (size_t)filters->shape[0]};
    PagedOp op = {.kind = PAGED_CONVOLUTION,
                  .width = sizes.channels,
                  .first_width = sizes.channels,
                  .state_floats = (sizes.length - 1) * sizes.channels,
                  .convolution = sizes};
    copy->name = convolution->name;
    return replace_recurrence(p, copy, op, operands);
}

/* ggml's result has the outputs and then the states. The views of the first part hold for a result of just that. */
static void keep_only_outputs(Pager *p, SourceNode *node) {
    memcpy(node->shape, node->parts[0], sizeof node->shape);
    node->part_count = 0;
    node->layout = dense_layout(&p->source->sizes, node->type, node->shape);
}

/* For an op whose inputs from `first` on are our operands, in their order. */
static void take_operands(const Pager *p, const SourceNode *node, size_t first, size_t count,
                          const SourceNode *operands[PAGED_OPERANDS]) {
    for (size_t i = 0; i < PAGED_OPERANDS; i++)
        operands[i] = i < count ? input_of(p, node, first + i) : NULL;
}

static bool page_selective_scan(Pager *p, SourceNode *node) {
    const SourceNode *operands[PAGED_OPERANDS];
    take_operands(p, node, SSM_SCAN_X, SCAN_C + 1, operands);
    SelectiveScan sizes = {.heads = (size_t)operands[SCAN_X]->shape[1],
                           .head_size = (size_t)operands[SCAN_X]->shape[0],
                           .groups = (size_t)operands[SCAN_B]->shape[1],
                           .state_size = (size_t)operands[SCAN_B]->shape[0],
                           .decay_for_each_state = operands[SCAN_A]->shape[0] > 1};
    PagedOp op = {.kind = PAGED_SELECTIVE_SCAN,
                  .width = sizes.heads * sizes.head_size,
                  .first_width = sizes.heads * sizes.head_size,
                  .state_floats = sizes.heads * sizes.head_size * sizes.state_size,
                  .scan = sizes};
    keep_only_outputs(p, node);
    return replace_recurrence(p, node, op, operands);
}

static bool page_delta_net(Pager *p, SourceNode *node) {
    const SourceNode *operands[PAGED_OPERANDS];
    take_operands(p, node, GATED_DELTA_Q, DELTA_RATES + 1, operands);
    if (operands[DELTA_LOG_DECAYS]->shape[0] > MOST_HEAD_DECAYS) return refuse(p, node);
    DeltaNet sizes = {.heads = (size_t)operands[DELTA_V]->shape[1],
                      .key_heads = (size_t)operands[DELTA_K]->shape[1],
                      .key_size = (size_t)operands[DELTA_K]->shape[0],
                      .value_size = (size_t)operands[DELTA_V]->shape[0],
                      .decay_for_each_key = operands[DELTA_LOG_DECAYS]->shape[0] > 1};
    PagedOp op = {.kind = PAGED_DELTA_NET,
                  .width = sizes.heads * sizes.value_size,
                  .first_width = sizes.key_heads * sizes.key_size,
                  .state_floats = sizes.heads * sizes.value_size * sizes.key_size,
                  .delta_net = sizes};
    keep_only_outputs(p, node);
    return replace_recurrence(p, node, op, operands);
}

/* All operands of these two have heads of one size. */
static PagedOp with_square_states(PagedKind kind, size_t heads, size_t size) {
    return (PagedOp){
        .kind = kind, .width = heads * size, .first_width = heads * size, .state_floats = heads * size * size};
}

static bool page_wkv7(Pager *p, SourceNode *node) {
    const SourceNode *operands[PAGED_OPERANDS];
    take_operands(p, node, WKV7_R, WKV_B + 1, operands);
    Wkv7 sizes = {.heads = (size_t)operands[WKV_K]->shape[1], .size = (size_t)operands[WKV_K]->shape[0]};
    PagedOp op = with_square_states(PAGED_WKV7, sizes.heads, sizes.size);
    op.wkv7 = sizes;
    keep_only_outputs(p, node);
    return replace_recurrence(p, node, op, operands);
}

static bool page_linear_attention(Pager *p, SourceNode *node) {
    const SourceNode *operands[PAGED_OPERANDS];
    take_operands(p, node, GLA_K, LINEAR_DECAYS + 1, operands);
    LinearAttention sizes = {.heads = (size_t)operands[LINEAR_K]->shape[1],
                             .size = (size_t)operands[LINEAR_K]->shape[0],
                             .scale = node->params.recurrence.scale};
    if (node->op == OP_RWKV_WKV6) {
        operands[LINEAR_DECAYS] = input_of(p, node, WKV6_DECAY);
        operands[LINEAR_BONUS] = input_of(p, node, WKV6_BONUS);
        sizes.scale = 1;
    }
    PagedOp op = with_square_states(PAGED_LINEAR_ATTENTION, sizes.heads, sizes.size);
    op.linear_attention = sizes;
    keep_only_outputs(p, node);
    return replace_recurrence(p, node, op, operands);
}

/* ---- The pass ---- */

static bool page_node(Pager *p, SourceNode *node) {
    switch (node->op) {
    case OP_FLASH_ATTN_EXT: return page_attention(p, node);
    case OP_SSM_SCAN: return page_selective_scan(p, node);
    case OP_GATED_DELTA_NET: return page_delta_net(p, node);
    case OP_RWKV_WKV7: return page_wkv7(p, node);
    case OP_RWKV_WKV6:
    case OP_GATED_LINEAR_ATTN: return page_linear_attention(p, node);
    case OP_DUP: {
        const SourceNode *copied = &p->source->nodes.at[input_of(p, node, 0)->root];
        if (copied->op != OP_SSM_CONV) return true;
        return page_convolution(p, node, copied);
    }
    default: return true;
    }
}

bool source_page(Source *source, CacheTypes types, CacheLayout *layout, Error *err) {
    Pager pager = {.source = source, .types = types, .layout = layout, .err = err};
    layout->has_snapshots = true;
    for (SourceNode *node = source->nodes.at; node < vec_end(&source->nodes); node++) {
        if (!page_node(&pager, node)) return false;
        if (source_is_written_cache(node)) node->newest = node->root; /* so that no write to it is needed */
    }
    fail_as(err, &source->err);
    return !failed(err);
}

/* ---- Encoders of images ---- */

static bool page_segmented_attention(Pager *p, SourceNode *node) {
    const SourceNode *operands[PAGED_OPERANDS] = {0};
    PagedNode paged = describe_attention(p, node, (MaskRule){.reach = DECANT_REACH_BOTH_WAYS}, operands);
    if (!has_heads(operands)) return refuse(p, node);
    if (node->inputs[FLASH_MASK])
        paged.segments =
            arena_format(&p->source->arena, p->err, "%s" SEGMENTS_SUFFIX, input_of(p, node, FLASH_MASK)->name);
    return replace(p, node, paged, operands);
}

bool source_page_encoder(Source *source, bool exact, Error *err) {
    Pager pager = {.source = source, .types.exact = exact, .err = err};
    for (SourceNode *node = source->nodes.at; node < vec_end(&source->nodes) && !failed(err); node++) {
        if (node->op == OP_FLASH_ATTN_EXT) page_segmented_attention(&pager, node);
    }
    fail_as(err, &source->err);
    return !failed(err);
}
