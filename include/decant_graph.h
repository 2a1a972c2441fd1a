/* Source graphs: a computation in ggml's vocabulary, which Decant turns into an OpenVINO model.
 *
 * Axes, strides, type numbers, op names and the order of an op's inputs are all ggml's: axis 0 is the innermost.
 *
 * A graph remembers its first error. From then on every call does nothing and returns a value that is safe to pass on,
 * so build the whole graph and check once, with decant_graph_status or decant_graph_convert.
 */
#ifndef DECANT_GRAPH_H
#define DECANT_GRAPH_H

#include "decant.h"
#include "decant_ops.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct decant_graph decant_graph;

DECANT_API decant_graph *decant_graph_create(decant_error *error);
DECANT_API void decant_graph_destroy(decant_graph *graph);
DECANT_API decant_status decant_graph_status(const decant_graph *graph, decant_error *error);

/* The graph as text, with a line for each node. Release it with decant_free. */
DECANT_API char *decant_graph_text(const decant_graph *graph, decant_error *error);

/* As decant_model_convert. */
DECANT_API decant_status decant_graph_convert(const decant_graph *graph, const char *folder,
                                              const decant_options *options, decant_error *error);

/* ---- Sizes ---- */

/* The symbol of that name. It takes its value from an input that has it as an axis. Where there is none, as for the
 * offset of a view, the model gains an i64 [1] input with the symbol's name. */
DECANT_API decant_size decant_graph_symbol(decant_graph *graph, const char *name);
DECANT_API decant_size decant_graph_sum(decant_graph *graph, decant_size a, decant_size b);
DECANT_API decant_size decant_graph_difference(decant_graph *graph, decant_size a, decant_size b);
DECANT_API decant_size decant_graph_product(decant_graph *graph, decant_size a, decant_size b);

/* ---- Tensors ---- */

/* One output of one node. All zero means none, which is how an optional input is left out.
 * Every op has port 0. A recurrence, whose result in ggml holds its outputs and then its states, also has those two
 * parts as ports 1 and 2. */
typedef struct decant_value {
    uint32_t node, port;
} decant_value;

/* What an input means. The stateful and genai forms go by roles, never by names. */
typedef enum decant_role {
    DECANT_ROLE_DATA,        /* anything else */
    DECANT_ROLE_TOKENS,      /* i32 [tokens, sequences] */
    DECANT_ROLE_POSITIONS,   /* i32, one for each token */
    DECANT_ROLE_MASK,        /* [cells, tokens, 1, sequences], added to the attention scores */
    DECANT_ROLE_CACHE,       /* memory that the graph writes; its last version is an output, named with "_out" */
    DECANT_ROLE_CACHE_ROWS,  /* the cells that the new tokens go to */
    DECANT_ROLE_OUTPUT_ROWS, /* i32: the tokens whose results are wanted */
    DECANT_ROLE_STATE,       /* like a cache, but of a fixed size that starts as zeroes, with any sequences on axis 3 */
    DECANT_ROLE_PRESENCE     /* f32 [1, tokens, sequences]: 0 for padding, and 1 for any other token */
} decant_role;

/* The keys that a mask lets a token see. */
typedef enum decant_reach {
    DECANT_REACH_BACK,     /* its own and those before it: all, or `window` in all */
    DECANT_REACH_CHUNK,    /* those of them from the last multiple of `window` on */
    DECANT_REACH_BOTH_WAYS /* all, or half of `window` on each side */
} decant_reach;

typedef struct decant_input_params {
    decant_role role;

    /* Of a mask */
    int32_t window; /* or 0 for none */
    decant_reach reach;
    int32_t distances; /* a key that is seen gets minus its distance and not 0, for ALiBi */

    /* The graph reads and writes the caller's memory where it lies, so there is no "_out". Such an input may be
     * quantized, and be written if it is Q8_0 or Q4_0. Only a runner with packed weights can take one. */
    int32_t in_place;

    /* Of a mask that reaches back: a token of an image also sees the rest of that image. The genai form then has the
     * input token_type_ids, i64 [sequences, tokens], which is 1 for such a token and else 0. */
    int32_t images_both_ways;
} decant_input_params;

/* Parameters travel with their size, so that later releases can add fields, for which zero keeps today's meaning.
 * NULL and 0 mean all zero. Names are copied. */
DECANT_API decant_value decant_graph_input(decant_graph *graph, const char *name, decant_type type,
                                           const decant_size shape[4], const decant_input_params *params,
                                           size_t params_size);

/* A constant. Its bytes are contiguous and borrowed: they must outlive the graph. */
DECANT_API decant_value decant_graph_weight(decant_graph *graph, const char *name, decant_type type,
                                            const int64_t shape[4], const void *data);

/* What an output means. At most one output of a graph is not data, and that is the one that the genai form gives. */
typedef enum decant_output_role {
    DECANT_OUTPUT_DATA,   /* anything else */
    DECANT_OUTPUT_LOGITS, /* f32 [vocabulary, rows]: the product that leads to it is the model's head */
    DECANT_OUTPUT_HIDDEN  /* f32 [size, rows]: a vector for each token */
} decant_output_role;

/* Makes what `value` holds at this point an output of the model. The first gives the role of logits to an output
 * that is named "logits", and that of data to any other. */
DECANT_API void decant_graph_output(decant_graph *graph, const char *name, decant_value value);
DECANT_API void decant_graph_output_as(decant_graph *graph, const char *name, decant_value value,
                                       decant_output_role role);

/* A value's type, with its shape in `shape`. */
DECANT_API decant_type decant_graph_describe(decant_graph *graph, decant_value value, decant_size shape[4]);

/* Names a value, for dumps, messages and OpenVINO's layers. Returns it. */
DECANT_API decant_value decant_graph_name(decant_graph *graph, decant_value value, const char *name);

/* ---- Ops ---- */

/* Appends an op: one of DECANT_LIST_OPS, with the parameters that decant_ops.h declares for it.
 *
 * Ops take effect in the order of these calls, as if on memory. A view shares its source's memory, and a write
 * (SET_ROWS, or CPY with a target) is seen by every later op that reads this memory, through any view, made before or
 * after. No other op works in place: follow it with a CPY. */
DECANT_API decant_value decant_graph_op(decant_graph *graph, const char *op, const decant_value *inputs,
                                        size_t input_count, const void *params, size_t params_size);

/* ---- Running ---- */

/* A graph in the stateless form, compiled. It borrows the graph, and serves one thread at a time. */
typedef struct decant_runner decant_runner;

DECANT_API decant_runner *decant_runner_create(const decant_graph *graph, const decant_options *options,
                                               decant_error *error);
DECANT_API void decant_runner_destroy(decant_runner *runner);

/* The caller's memory for an input or an output: contiguous, and of that tensor's own type. */
typedef struct decant_binding {
    const char *name;
    int64_t shape[4];
    void *data;
} decant_binding;

/* Every input that the graph reads needs a binding. Outputs are written when all else is done and in the order given,
 * so one may share memory with an input, as the two ends of a cache do. With NULL for `inputs`, the last run's
 * bindings hold, which is faster.
 *
 * The options' `progress` is asked before each attention, recurrence and access in place, perhaps on another thread,
 * and can cancel the run. */
DECANT_API decant_status decant_runner_run(decant_runner *runner, const decant_binding *inputs, size_t input_count,
                                           const decant_binding *outputs, size_t output_count, decant_error *error);

/* A runner keeps the memory for the values inside its graph, as much as its largest run has needed. This frees it until
 * the next run, which is then a little slower. The bindings stay. */
DECANT_API decant_status decant_runner_release_memory(decant_runner *runner, decant_error *error);

#ifdef __cplusplus
}
#endif
#endif
