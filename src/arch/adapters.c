/* What LoRA adapters add to a model's products: B * (scale * A * x), beside weights that stay as they are.
 *
 * The scale goes between the two products, where a row is shortest. In a context it is an input with a value for each
 * token, so that sequences with different scales share a step. Anywhere else it is a constant. */
#include <math.h>

#include "arch/adapter_file.h"
#include "arch/builder.h"
#include "gguf/model.h"
#include "source/graph.h"

static const decant_adapter *adapter_at(const Builder *b, size_t index) { return &b->loader->options->adapters[index]; }

static void blame_adapter(Builder *b, size_t index) {
    error_wrap(&b->loader->err, "the adapter %s", adapter_at(b, index)->file->path);
}

static bool check_options(const decant_options *options, Error *err) {
    if (options->adapter_count > MOST_ADAPTERS)
        return fail(err, DECANT_BAD_ARGUMENT, "the option adapters names %zu, and the most is %d",
                    options->adapter_count, MOST_ADAPTERS);
    for (size_t i = 0; i < options->adapter_count; i++) {
        if (!options->adapters || !options->adapters[i].file || !isfinite(options->adapters[i].scale))
            return fail(err, DECANT_BAD_ARGUMENT, "the option adapters needs a file and a finite scale for each");
    }
    return true;
}

/* A draft is only a guess, so an MTP layer does without. */
void start_adapters(Builder *b, Purpose purpose) {
    Loader *loader = b->loader;
    Adapters *adapters = &b->adapters;
    if (!check_options(loader->options, &loader->err)) return;
    adapters->count = purpose == FOR_MTP ? 0 : loader->options->adapter_count;
    adapters->scales_vary = purpose == FOR_LOGITS || purpose == FOR_HIDDEN_STATES;
    for (size_t i = 0; i < adapters->count && !failed(&loader->err); i++) {
        if (!adapter_check(&adapter_at(b, i)->file->file, loader->file, &loader->err)) blame_adapter(b, i);
    }
}

static bool can_act(const Builder *b, size_t index) {
    return b->adapters.scales_vary || adapter_at(b, index)->scale != 0;
}

static LoraPair pair_for(const Builder *b, size_t index, Name matrix) {
    if (!can_act(b, index)) return (LoraPair){0};
    return adapter_pair(&adapter_at(b, index)->file->file, matrix);
}

/* ---- Scales ---- */

/* The lengths of a tensor's axes after the first, which are the same before and after a product. */
typedef struct {
    decant_size lengths[3];
} RowAxes;

static RowAxes row_axes_of(decant_graph *g, Tensor x) {
    return (RowAxes){{sg_length(g, x, 1), sg_length(g, x, 2), sg_length(g, x, 3)}};
}

/* As [1, rows]. Even a factor of 1 gets its node, since a chain can pick rows only from what it has computed. */
static Tensor scales_of_tokens(Builder *b, size_t index, float factor) {
    decant_graph *g = b->g;
    Tensor *input = &b->adapters.scales[index].input;
    if (!exists(*input))
        *input = sg_input(g, adapter_scales_input(index).text, DECANT_ROLE_DATA, DECANT_TYPE_F32,
                          (decant_size[]){b->tokens, b->sequences, 1, 1});
    Tensor scales = sg_reshape(g, *input, 1, b->rows, 1, 1);
    return decant_graph_op(g, "SCALE", &scales, 1, &(decant_scale_params){.scale = factor},
                           sizeof(decant_scale_params));
}

/* From a scale for each token to one for each row. Only some tokens may be left, and each may have several rows. */
static Tensor spread_over_rows(Builder *b, Tensor scales, RowAxes rows) {
    decant_graph *g = b->g;
    RowAxes tokens = rows;
    for (size_t axis = 0; axis < COUNT(tokens.lengths) && size_is_constant(tokens.lengths[axis]); axis++)
        tokens.lengths[axis] = 1;
    const decant_size *n = tokens.lengths;
    if (decant_graph_product(g, decant_graph_product(g, n[0], n[1]), n[2]) != b->rows)
        scales = sg_get_rows(g, scales, b->output_rows);
    scales = sg_reshape(g, scales, 1, n[0], n[1], n[2]);
    if (!memcmp(&tokens, &rows, sizeof rows)) return scales;
    return sg_repeat(g, scales, 1, rows.lengths[0], rows.lengths[1], rows.lengths[2]);
}

/* Most products need the same as the one before. A new one in the midst of experts would cut their weight op in two. */
static Tensor scales_of_rows(Builder *b, size_t index, float factor, RowAxes rows) {
    AdapterRowScales *latest = &b->adapters.scales[index];
    RowAxes latest_rows = row_axes_of(b->g, latest->value);
    if (exists(latest->value) && latest->factor == factor && !memcmp(&latest_rows, &rows, sizeof rows))
        return latest->value;
    latest->value = spread_over_rows(b, scales_of_tokens(b, index, factor), rows);
    latest->factor = factor;
    return latest->value;
}

/* ---- Products ---- */

/* How a weight is used: with `x` alone in a product, with both in one of experts, and with `ids` alone as a table. */
typedef struct {
    Tensor x, ids;
    RowAxes rows; /* of the result */
    Part outputs; /* which of the matrix's it gives */
} WeightUse;

static Tensor rows_of_matrix(Builder *b, const FileTensor *tensor, Part rows) {
    const int64_t shape[] = {tensor->shape[0], rows.count, tensor->shape[2], 1};
    const uint8_t *data = tensor->data + (size_t)rows.first * type_bytes(tensor->type, (size_t)shape[0]);
    Name name = name_of("%.*s", STR_ARGS(tensor->name));
    return decant_graph_weight(b->g, name.text, (decant_type)tensor->type->id, shape, data);
}

static Tensor product_with(decant_graph *g, Tensor matrix, Tensor x, const WeightUse *use) {
    bool has_experts = exists(use->x) && exists(use->ids);
    return has_experts ? sg_mul_mat_id(g, matrix, x, use->ids) : sg_mul_mat(g, matrix, x);
}

static Tensor delta_of_adapter(Builder *b, size_t index, LoraPair pair, const WeightUse *use) {
    decant_graph *g = b->g;
    Tensor scales = {0};
    if (b->adapters.scales_vary) scales = scales_of_rows(b, index, pair.factor, use->rows);
    Tensor a = rows_of_matrix(b, pair.a, whole(pair.a->shape[1]));
    Tensor narrow = exists(use->x) ? product_with(g, a, use->x, use) : sg_get_rows(g, a, use->ids);
    if (exists(scales))
        narrow = sg_mul(g, narrow, scales);
    else
        narrow = sg_scale(g, narrow, adapter_at(b, index)->scale * pair.factor);
    return product_with(g, rows_of_matrix(b, pair.b, use->outputs), narrow, use);
}

/* A pair fits the model's own tensor. Where that has the wrong shape, the loader has said so. */
static Tensor sum_of_deltas(Builder *b, Name matrix, WeightUse use) {
    Tensor sum = {0};
    for (size_t i = 0; i < b->adapters.count && !failed(&b->loader->first_tensor); i++) {
        LoraPair pair = pair_for(b, i, matrix);
        if (!pair.a || pair.b->shape[1] != use.outputs.total) continue;
        sum = with_delta(b, delta_of_adapter(b, i, pair, &use), sum);
    }
    return sum;
}

Tensor product_delta(Builder *b, Name matrix, Tensor x, Part rows) {
    bool is_tied_head = !strcmp(matrix.text, "token_embd.weight");
    if (is_tied_head) matrix = name_of("output.weight");
    return sum_of_deltas(b, matrix, (WeightUse){.x = x, .rows = row_axes_of(b->g, x), .outputs = rows});
}

Tensor experts_delta(Builder *b, Name matrices, Tensor x, Tensor ids, int64_t out) {
    RowAxes rows = {{sg_length(b->g, ids, 0), sg_length(b->g, ids, 1), 1}};
    return sum_of_deltas(b, matrices, (WeightUse){.x = x, .ids = ids, .rows = rows, .outputs = whole(out)});
}

Tensor embedding_delta(Builder *b, Tensor ids) {
    WeightUse use = {.ids = ids, .rows = {{sg_length(b->g, ids, 0), 1, 1}}, .outputs = whole(b->hp.width)};
    return sum_of_deltas(b, name_of("token_embd.weight"), use);
}

static Tensor first_rows(Builder *b, const FileTensor *tensor, int64_t count) {
    Tensor ids = sg_cast(b->g, sg_arange(b->g, count, 1), DECANT_TYPE_I32);
    return sg_get_rows(b->g, rows_of_matrix(b, tensor, whole(count)), ids);
}

/* This table's pair is laid out as a product's. So a row gains the rows of A, weighted by its own row of B. */
Tensor first_type_delta(Builder *b) {
    decant_graph *g = b->g;
    Tensor sum = {0};
    if (b->adapters.scales_vary) return sum;
    for (size_t i = 0; i < b->adapters.count && !failed(&b->loader->first_tensor); i++) {
        LoraPair pair = pair_for(b, i, name_of("token_types.weight"));
        if (!pair.a) continue;
        int64_t rank = pair.a->shape[1];
        Tensor weights = sg_scale(g, first_rows(b, pair.b, 1), adapter_at(b, i)->scale * pair.factor);
        Tensor delta = sg_binary(g, "OUT_PROD", first_rows(b, pair.a, rank), sg_reshape(g, weights, 1, rank, 1, 1));
        sum = with_delta(b, delta, sum);
    }
    return sum;
}

Tensor with_delta(Builder *b, Tensor y, Tensor delta) { return exists(delta) ? sg_add(b->g, y, delta) : y; }

/* ---- What is left ---- */

static bool graph_reads(const Builder *b, Str weight) { return map_get(&b->g->weight_names, weight) != MAP_ABSENT; }

/* A pair may be for a matrix that this graph has no use for, as an embedder has none for the head. */
void refuse_unapplied_adapters(Builder *b) {
    Loader *loader = b->loader;
    if (failed(&loader->err) || failed(&loader->first_tensor) || decant_graph_status(b->g, NULL)) return;
    for (size_t i = 0; i < b->adapters.count; i++) {
        if (!can_act(b, i)) continue;
        const ModelFile *file = &adapter_at(b, i)->file->file;
        for (const FileTensor *tensor = file->tensors.at; tensor < vec_end(&file->tensors); tensor++) {
            Name base = adapted_name(tensor);
            if (graph_reads(b, tensor->name) || !graph_reads(b, str_of(base.text))) continue;
            fail(&loader->err, DECANT_UNSUPPORTED,
                 "it adapts tensor %s, which no adapter can change here; merge it into the model with "
                 "llama-export-lora",
                 base.text);
            blame_adapter(b, i);
            return;
        }
    }
}
