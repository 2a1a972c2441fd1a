/* Attention for a ragged batch, over a cache of blocks. */
#include "ops/attention/hadamard.h"
#include "ops/paged/op.h"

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

/* The size of an element is a constant where this is called. */
static inline void scatter(const void *row, size_t count, size_t element_bytes, char *column) {
    for (size_t i = 0; i < count; i++)
        memcpy(column + i * BLOCK_TOKENS * element_bytes, (const char *)row + i * element_bytes, element_bytes);
}

static void store_column(const Kernels *kernels, const CacheRows *rows, const float *x, char *column) {
    if (rows->type->id == TYPE_F32) {
        scatter(x, rows->size, sizeof *x, column);
        return;
    }
    uint16_t halves[256];
    assert(rows->type->block_bytes == sizeof *halves);
    for (size_t at = 0; at < rows->size; at += COUNT(halves)) {
        size_t count = MIN(rows->size - at, COUNT(halves));
        write_elements(kernels, rows->type, x + at, count, (char *)halves);
        scatter(halves, count, sizeof *halves, column + at * BLOCK_TOKENS * sizeof *halves);
    }
}

/* One head of one token, and where that goes. */
typedef struct {
    size_t token, head, block, cell;
} NewRow;

static void store_head(const Kernels *kernels, const CacheRows *rows, const float *operand, char *store, NewRow row) {
    if (!store || row.head >= rows->heads) return;
    const float *x = operand + (row.token * rows->heads + row.head) * rows->size;
    size_t row_bytes = cache_row_bytes(rows);
    char *cells = store + (row.block * rows->heads + row.head) * BLOCK_TOKENS * row_bytes;
    if (rows->transposed)
        store_column(kernels, rows, x, cells + row.cell * rows->type->block_bytes);
    else
        store_row(kernels, rows, x, cells + row.cell * row_bytes);
}

/* The items are [head, token], so that threads seldom write to the same block of a head. */
static void store_rows(const void *context, int worker, size_t begin, size_t end) {
    const PagedCall *call = context;
    const PagedAttention *op = &call->op->attention;
    size_t segment = 0;
    for (size_t i = begin; i < end; i++) {
        NewRow row = {.token = i % token_count(call), .head = i / token_count(call)};
        if (row.token == 0) segment = 0;
        while (row.token >= (size_t)call->token_begins[segment + 1])
            segment++;
        size_t position = (size_t)call->past_lengths[segment] + row.token - (size_t)call->token_begins[segment];
        int32_t block = call->entries[(size_t)call->entry_begins[segment] + position / BLOCK_TOKENS];
        assert(block >= 0);
        row.block = (size_t)block;
        row.cell = position % BLOCK_TOKENS;
        store_head(call->kernels, &op->keys, call->operands[ATTEND_K], call->store, row);
        store_head(call->kernels, &op->values, call->operands[ATTEND_V], call->value_store, row);
    }
}

/* Even one row is worth a thread, since its block must come from memory. */
static Phase storing_phase(const PagedCall *call) {
    const PagedAttention *op = &call->op->attention;
    if (!call->store || !call->operands[ATTEND_K]) return (Phase){0};
    size_t tokens = token_count(call);
    return (Phase){.count = MAX(op->keys.heads, op->values.heads) * tokens,
                   .grain = MIN(tokens, 4 * BLOCK_TOKENS),
                   .run = store_rows,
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
    size_t element_bytes = rows->type->block_bytes;
    size_t row_bytes = cache_row_bytes(rows);
    Strided x = {.type = rows->type,
                 .data = store,
                 .shape = {rows->size, cells, rows->heads, 1},
                 .strides = {element_bytes, row_bytes, BLOCK_TOKENS * row_bytes, cache_block_bytes(rows)}};
    if (rows->transposed) {
        x.strides[0] = BLOCK_TOKENS * element_bytes;
        x.strides[1] = element_bytes;
    }
    return x;
}

static Attention attention_of(const PagedCall *call, size_t segment) {
    const PagedAttention *op = &call->op->attention;
    size_t first = (size_t)call->token_begins[segment];
    size_t count = (size_t)call->token_begins[segment + 1] - first;
    Attention a = {.q = rows_by_head(call->operands[ATTEND_Q], op->keys.size, op->heads, first, count),
                   .params = op->params,
                   .out = call->out + first * call->op->width,
                   .rule = &op->rule,
                   .sees_ahead = call->token_types && call->token_types[first],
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
