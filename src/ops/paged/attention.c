/* Attention for a ragged batch, over a cache of blocks. */
#include "ops/attention/hadamard.h"
#include "ops/paged/op.h"

enum { GRAIN_ELEMENTS = 2 << 10 }; /* that are worth a thread */

static size_t token_count(const PagedCall *call) { return (size_t)call->token_begins[call->segment_count]; }

/* ---- Storing ---- */

static void store_row(const Kernels *kernels, const CacheRows *rows, const float *x, char *out) {
    if (!rows->rotation) {
        write_elements(kernels, rows->type, x, rows->size, out);
        return;
    }
    float rotated[WIDEST_ROTATION];
    for (size_t at = 0; at < rows->size; at += rows->rotation) {
        kernels->attention.rotate(x + at, rows->rotation, rows->rotation, rotated);
        write_elements(kernels, rows->type, rotated, rows->rotation, out + type_bytes(rows->type, at));
    }
}

static void store_heads(const Kernels *kernels, const CacheRows *rows, const float *x, char *block, size_t cell) {
    size_t row_bytes = cache_row_bytes(rows);
    for (size_t head = 0; head < rows->heads; head++)
        store_row(kernels, rows, x + head * rows->size, block + (head * BLOCK_TOKENS + cell) * row_bytes);
}

static void store_token(const PagedCall *call, size_t segment, size_t token) {
    const CacheRows *keys = &call->op->attention.keys;
    const CacheRows *values = &call->op->attention.values;
    size_t position = (size_t)call->past_lengths[segment] + token - (size_t)call->token_begins[segment];
    int32_t block = call->entries[(size_t)call->entry_begins[segment] + position / BLOCK_TOKENS];
    assert(block >= 0);

    const float *key = call->operands[ATTEND_K] + token * keys->heads * keys->size;
    char *key_block = call->store + (size_t)block * cache_block_bytes(keys);
    store_heads(call->kernels, keys, key, key_block, position % BLOCK_TOKENS);
    if (!call->value_store) return;
    const float *value = call->operands[ATTEND_V] + token * values->heads * values->size;
    char *value_block = call->value_store + (size_t)block * cache_block_bytes(values);
    store_heads(call->kernels, values, value, value_block, position % BLOCK_TOKENS);
}

static void store_tokens(const void *context, int worker, size_t begin, size_t end) {
    const PagedCall *call = context;
    size_t segment = 0;
    for (size_t token = begin; token < end; token++) {
        while (token >= (size_t)call->token_begins[segment + 1])
            segment++;
        store_token(call, segment, token);
    }
}

static Phase storing_phase(const PagedCall *call) {
    const CacheRows *keys = &call->op->attention.keys;
    if (!call->store || !call->operands[ATTEND_K]) return (Phase){0};
    return (Phase){.count = token_count(call),
                   .grain = GRAIN_ELEMENTS / (keys->heads * keys->size),
                   .run = store_tokens,
                   .job = call};
}

/* ---- Attending ---- */

/* Some tokens' rows of an operand, as [size, tokens, heads]. */
static Strided rows_by_head(const float *operand, size_t size, size_t heads, size_t first, size_t count) {
    return (Strided){.type = type_of(TYPE_F32),
                     .data = (char *)(operand + first * heads * size),
                     .shape = {size, count, heads, 1},
                     .strides = {sizeof(float), heads * size * sizeof(float), size * sizeof(float), 0}};
}

static Strided stored_rows(char *store, const CacheRows *rows, size_t cells) {
    size_t row_bytes = cache_row_bytes(rows);
    return (Strided){
        .type = rows->type,
        .data = store,
        .shape = {rows->size, cells, rows->heads, 1},
        .strides = {rows->type->block_bytes, row_bytes, BLOCK_TOKENS * row_bytes, cache_block_bytes(rows)}};
}

static Attention attention_of(const PagedCall *call, size_t segment) {
    const PagedAttention *op = &call->op->attention;
    size_t first = (size_t)call->token_begins[segment];
    size_t count = (size_t)call->token_begins[segment + 1] - first;
    Attention a = {.q = rows_by_head(call->operands[ATTEND_Q], op->keys.size, op->heads, first, count),
                   .params = op->params,
                   .out = call->out + first * call->op->width,
                   .rule = &op->rule,
                   .key_rotation = op->keys.rotation,
                   .value_rotation = op->values.rotation,
                   .allows_integers = !op->exact};
    if (call->operands[ATTEND_SINKS]) {
        a.sinks = (Strided){.type = type_of(TYPE_F32),
                            .data = (char *)call->operands[ATTEND_SINKS],
                            .shape = {op->heads, 1, 1, 1},
                            .strides = {sizeof(float)}};
    }
    if (!call->store) {
        a.k = rows_by_head(call->operands[ATTEND_K], op->keys.size, op->keys.heads, first, count);
        a.v = rows_by_head(call->operands[ATTEND_V], op->values.size, op->values.heads, first, count);
        return a;
    }

    size_t cells = (size_t)call->past_lengths[segment] + count;
    a.blocks = call->entries + call->entry_begins[segment];
    a.k = stored_rows(call->store, &op->keys, cells);
    if (call->value_store) {
        a.v = stored_rows(call->value_store, &op->values, cells);
    } else {
        a.v = a.k;
        a.v.shape[0] = op->values.size;
    }
    return a;
}

bool paged_attention_run(const PagedCall *call, Scratch *scratch, Error *err) {
    for (size_t first = 0; first < call->segment_count; first += MOST_ATTENTIONS) {
        Attention list[MOST_ATTENTIONS];
        size_t count = MIN(call->segment_count - first, MOST_ATTENTIONS);
        for (size_t i = 0; i < count; i++)
            list[i] = attention_of(call, first + i);
        Phase before = first == 0 ? storing_phase(call) : (Phase){0};
        if (!attention_run_after(before, list, count, call->kernels, call->team, scratch, err)) return false;
    }
    return true;
}
