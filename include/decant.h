/* Decant: turn a GGUF model into an OpenVINO model, and run it.
 *
 * Conventions
 * - A call that can fail takes a decant_error, which may be NULL. It returns a status, or NULL in place of a handle.
 * - _open and _create give ownership; _close and _destroy accept NULL.
 * - A message says "the option NAME", or "the option NAME set to VALUE", of a field of decant_options.
 * - The library never prints, exits or aborts.
 * - A model and a tokenizer never change once made, so threads may share them. A context serves one thread at a time.
 */
#ifndef DECANT_H
#define DECANT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DECANT_API __attribute__((visibility("default")))

/* ---- Errors ---- */

typedef enum decant_status {
    DECANT_OK,
    DECANT_BAD_INPUT,    /* a damaged or inconsistent file, graph or token */
    DECANT_BAD_ARGUMENT, /* an option or argument that makes no sense */
    DECANT_UNSUPPORTED,  /* valid, but not something that Decant can do */
    DECANT_NO_MEMORY,
    DECANT_FAILED, /* the operating system or OpenVINO refused */
    DECANT_CANCELLED
} decant_status;

typedef struct decant_error {
    decant_status status;
    char message[1020]; /* names the file, the key, tensor or op, and the way out */
} decant_error;

/* ---- Options ---- */

typedef enum decant_weights {
    DECANT_WEIGHTS_DEFAULT, /* packed to run on the CPU; portable to convert, and on other devices */
    DECANT_WEIGHTS_PACKED,  /* the file's own blocks; needs the CPU and libdecant_openvino.so */
    DECANT_WEIGHTS_PORTABLE /* standard OpenVINO ops only */
} decant_weights;

typedef enum decant_attention {
    DECANT_ATTENTION_DEFAULT, /* on the CPU packed, or with portable weights paged; else SDPA */
    DECANT_ATTENTION_PAGED,
    DECANT_ATTENTION_SDPA,  /* OpenVINO keeps the cache, which holds only one sequence */
    DECANT_ATTENTION_PACKED /* our own ops, for a context or an embedder with packed weights */
} decant_attention;

/* How packed attention stores keys or values. Quantized rows are rotated first, and need heads of a multiple of 32. */
typedef enum decant_cache_type {
    DECANT_CACHE_DEFAULT, /* f16, or f32 with `exact` */
    DECANT_CACHE_F16,
    DECANT_CACHE_Q8_0,
    DECANT_CACHE_Q4_0
} decant_cache_type;

typedef enum decant_form {
    DECANT_FORM_DEFAULT, /* genai for a model, stateless for a graph */
    DECANT_FORM_STATELESS,
    DECANT_FORM_STATEFUL,
    DECANT_FORM_GENAI
} decant_form;

/* For portable weights of the types that have mins, such as Q4_K. */
typedef enum decant_zero_point {
    DECANT_ZERO_POINT_DEFAULT, /* exact */
    DECANT_ZERO_POINT_EXACT,
    DECANT_ZERO_POINT_INTEGER /* smaller and faster, but this alters the weights */
} decant_zero_point;

/* How the vectors of a text's tokens become one. */
typedef enum decant_pooling {
    DECANT_POOLING_DEFAULT, /* as the file says */
    DECANT_POOLING_NONE,
    DECANT_POOLING_MEAN,
    DECANT_POOLING_CLS, /* the first token's */
    DECANT_POOLING_LAST,
    DECANT_POOLING_RANK /* a score from the model's classifier. It converts a reranker, and no embedder takes it */
} decant_pooling;

typedef enum decant_rope_scaling {
    DECANT_ROPE_SCALING_DEFAULT, /* as the file says, and else linear */
    DECANT_ROPE_SCALING_NONE,
    DECANT_ROPE_SCALING_LINEAR,
    DECANT_ROPE_SCALING_YARN
} decant_rope_scaling;

/* What guesses the next tokens of an answer, so that one step can verify several. The answer stays the same. */
typedef enum decant_spec_type {
    DECANT_SPEC_DEFAULT, /* the draft model if there is one; else n-grams under packed attention, and else none */
    DECANT_SPEC_NONE,
    DECANT_SPEC_NGRAM, /* what followed the last tokens earlier in the prompt or the answer */
    DECANT_SPEC_DRAFT, /* the option draft_model */
    DECANT_SPEC_MTP    /* the model's layer for multi-token prediction: in its own file, or in draft_model */
} decant_spec_type;

/* Gives one of YaRN's four float options the value 0, since a plain 0 means its default. */
#define DECANT_YARN_ZERO 1e-30F

typedef struct decant_ir decant_ir;
typedef struct decant_model decant_model;
typedef struct decant_image decant_image;

/* A LoRA adapter. This pair never gains a field. */
typedef struct decant_adapter {
    const decant_model *file; /* its GGUF file, opened as a model is, which must outlive what is made with it */
    float scale;              /* 1 for the adapter as it was trained, and 0 for none of it */
} decant_adapter;

/* How to convert or run. Start from DECANT_OPTIONS_INIT; zero always means the default, and so does a NULL pointer to
 * options. Later releases add fields at the end. Strings need to last only for the call. */
typedef struct decant_options {
    size_t size; /* sizeof(decant_options) */

    decant_weights weights;
    int32_t context_length; /* in tokens; the default is the trained length */
    bool exact;             /* compute in f32 throughout, cache included */
    bool no_fusion;         /* give each packed product an op of its own */

    /* Converting */
    bool overwrite; /* replace an export of Decant's that is in the folder; no other file is touched */
    decant_form form;
    const char *keep_caches; /* caches and states, parted by commas, that stay inputs and outputs in every form */

    decant_pooling pooling; /* of an embedder; and any but the default converts a model for embeddings */

    decant_zero_point zero_point;
    const char *pretokenizer; /* a DECANT_LIST_PRETOKENIZERS name, in place of the one in the file */

    /* Running */
    decant_attention attention;
    int32_t threads;
    bool profile;       /* time each op, for decant_context_profile */
    const char *device; /* an OpenVINO device name, to run on or to convert for; the default is "CPU" */
    const char *cpu;    /* the newest instruction set that packed kernels may use: see DECANT_LIST_CPUS */

    /* Callbacks, each given `user`, on the calling thread */
    void *user;
    bool (*progress)(void *user, uint64_t bytes_done, uint64_t bytes_total); /* while converting; false cancels */
    const char *dump_after;                                                  /* a DECANT_LIST_STEPS name, or "all" */
    void (*dump)(void *user, const char *step, const char *text);            /* the graph after that step */
    void (*pass)(void *user, decant_ir *ir);                                 /* see decant_pass.h */
    void (*notice)(void *user, const char *text); /* a warning about the file, the options or an export */

    /* Opening: only decant_model_open_with reads this. Items KEY=TYPE:VALUE, parted by commas, that replace or add to
     * the file's keys. TYPE is int, float, bool or str. An item that holds a comma goes in double quotes. */
    const char *override_kv;

    /* RoPE, as llama.cpp's settings of the same names. The defaults come from the file. */
    decant_rope_scaling rope_scaling;
    float rope_freq_base;
    float rope_freq_scale; /* what positions are multiplied by */
    float rope_scale;      /* or what they are divided by; give only one of the two */
    int32_t yarn_orig_ctx;
    float yarn_ext_factor; /* for this and the next three, a negative value also means the default */
    float yarn_attn_factor;
    float yarn_beta_fast;
    float yarn_beta_slow;

    /* A context's cache */
    decant_cache_type cache_type_k;
    decant_cache_type cache_type_v; /* latent attention has no values of its own, and does not read this */
    int32_t parallel;   /* the most requests, or an embedder's texts, that run at once: up to 256, and by default 8 */
    size_t cache_limit; /* in bytes. By default, `parallel` whole contexts, or a quarter of the memory; at least one */

    /* A context's speculative decoding: see docs/speculation.md */
    decant_spec_type spec_type;
    int32_t spec_draft_n_max;        /* the most tokens in a draft. Up to 15; by default that, or 7 with states */
    const decant_model *draft_model; /* a smaller one with the same vocabulary, which must outlive the context */

    bool takes_images; /* a context's prompts may have images: see decant_images.h */

    /* LoRA adapters, to run or convert the model with: see docs/adapters.md */
    const decant_adapter *adapters;
    size_t adapter_count;
} decant_options;

#define DECANT_OPTIONS_INIT \
    { .size = sizeof(decant_options) }

/* ---- The library ---- */

typedef enum decant_list_kind {
    DECANT_LIST_ARCHITECTURES,
    DECANT_LIST_OPS,
    DECANT_LIST_TYPES,
    DECANT_LIST_STEPS, /* the steps of a conversion, in order */
    DECANT_LIST_CPUS,  /* the instruction sets that have kernels */
    DECANT_LIST_PRETOKENIZERS
} decant_list_kind;

DECANT_API const char *decant_version(void);

/* The quota of the process's cgroups, in whole cores, if that is below the cores that it may run on; or else 0. The
 * default count of threads keeps within it. */
DECANT_API int32_t decant_thread_limit(void);

/* Entry `index` of a list of what this build supports, or NULL past its end. */
DECANT_API const char *decant_list(decant_list_kind kind, size_t index);

/* Frees a text or an array that a function of ours returned. */
DECANT_API void decant_free(void *memory);

/* ---- Models ---- */

/* Maps a GGUF file, or all shards given any one of them, and checks the headers. Any architecture opens; each later
 * call asks only for what it uses. The model must outlive the tokenizers, contexts and requests made from it. */
DECANT_API decant_model *decant_model_open(const char *path, decant_error *error);

/* The same, with the option override_kv. `notice` hears of an override that changes nothing, as after a typo. */
DECANT_API decant_model *decant_model_open_with(const char *path, const decant_options *options, decant_error *error);
DECANT_API void decant_model_close(decant_model *model);

/* A JSON object with the metadata, the tensors, the memory needed under packed attention, all that would stop the model
 * from running, and the warnings that running would give. */
DECANT_API char *decant_model_describe(const decant_model *model, const decant_options *options, decant_error *error);

/* Whether the model is one for embeddings and not for text: by its architecture, or as the file names a pooling. False
 * for a model that does not run. */
DECANT_API bool decant_model_embeds(const decant_model *model);

/* Whether it is a reranker, which is for neither of those. */
DECANT_API bool decant_model_reranks(const decant_model *model);

/* Writes openvino_model.xml and .bin into `folder`, which must be absent or empty unless `overwrite` is set. The genai
 * form comes with the tokenizer, the template and the settings that OpenVINO GenAI and Model Server read.
 * On failure the folder is left as it was. Needs no OpenVINO. */
DECANT_API decant_status decant_model_convert(const decant_model *model, const char *folder,
                                              const decant_options *options, decant_error *error);

/* The same for a folder that GenAI is about to load, with libdecant_openvino.so as an extension. Its weights are packed
 * by default, and stay in the model's file, so it takes a moment and a few MB. It is no export to keep: it serves only
 * this build of Decant, while that file is as it is. It may be removed once it is loaded. */
DECANT_API decant_status decant_model_link(const decant_model *model, const char *folder, const decant_options *options,
                                           decant_error *error);

/* ---- Text ---- */

typedef struct decant_tokenizer decant_tokenizer;

enum {
    DECANT_ENCODE_NO_BOS = 1,          /* add neither BOS nor EOS, whatever the model asks for */
    DECANT_ENCODE_NO_PARSE_SPECIAL = 2 /* treat the spelling of a control token as plain text */
};

DECANT_API decant_tokenizer *decant_tokenizer_create(const decant_model *model, const decant_options *options,
                                                     decant_error *error);
DECANT_API void decant_tokenizer_destroy(decant_tokenizer *tokenizer);

/* The `*count` tokens of `length` bytes of UTF-8. Not NULL on success, even when there are none. */
DECANT_API int32_t *decant_tokenizer_encode(const decant_tokenizer *tokenizer, const char *text, size_t length,
                                            unsigned flags, size_t *count, decant_error *error);

/* Cuts an encoded text to `limit` tokens if it has more, and returns how many it has then. A special token that closes
 * the text, such as EOS or SEP, stays the last. */
DECANT_API size_t decant_tokenizer_truncate(const decant_tokenizer *tokenizer, int32_t *tokens, size_t count,
                                            size_t limit);

/* The `*length` bytes that a token stands for, which may be part of a character, with no terminator. A control token
 * has none. They belong to the tokenizer. NULL if the token is outside the vocabulary. */
DECANT_API const char *decant_tokenizer_piece(const decant_tokenizer *tokenizer, int32_t token, size_t *length);

/* ---- Chat templates ---- */

/* A parsed Jinja template. It never changes once made, so threads may share it. */
typedef struct decant_template decant_template;

/* Parses `source`, which is Jinja or a name such as "chatml"; or if that is NULL, the model's own template. With a
 * source, `model` may be NULL. */
DECANT_API decant_template *decant_template_create(const decant_model *model, const char *source, decant_error *error);
DECANT_API void decant_template_destroy(decant_template *chat_template);

/* The text of a prompt. `conversation` is a JSON object of the template's variables, such as
 *     {"messages": [{"role": "user", "content": "Hi"}], "tools": [...], "enable_thinking": false}
 * Unless it says otherwise, `add_generation_prompt` is true, and `bos_token` and `eos_token` are those of the
 * tokenizer, which may be NULL. The messages are fitted to the template, and words that it would still lose are
 * DECANT_BAD_INPUT: see docs/prompts.md. Release the text with decant_free. */
DECANT_API char *decant_template_render(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                                        const char *conversation, decant_error *error);

/* The `*count` tokens of that prompt, with at most one BOS at the start. Unlike encoding its text, this leaves the
 * spelling of a control token in `messages`, `tools` or `documents` as plain text. Release them with decant_free. */
DECANT_API int32_t *decant_template_encode(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                                           const char *conversation, size_t *count, decant_error *error);

/* ---- Grammars ---- */

/* What an answer is held to. The library writes the grammar and reads the answer by it; llguidance, which it does not
 * link, makes the masks. Start from DECANT_CONSTRAINT_INIT. Later releases add fields at the end. */
typedef struct decant_constraint {
    size_t size;       /* sizeof(decant_constraint) */
    bool holds_text;   /* to a grammar named "text", which you give llguidance beside ours. Else the text is free */
    bool needs_call;   /* there are calls, and no text */
    bool has_one_call; /* at most */

    /* A JSON array of the tools that may be called, each with its `name` and `parameters`; or NULL for no calls. The
     * schemas go to llguidance as they are, and any reference must point into their `$defs`. */
    const char *tools;
} decant_constraint;

#define DECANT_CONSTRAINT_INIT \
    { .size = sizeof(decant_constraint) }

/* The grammar, in llguidance's Lark, of the answer to a conversation: any thought, and then the text or the calls, in
 * the template's format. Give decant_answer_create the same arguments. Release the text with decant_free. */
DECANT_API char *decant_grammar_write(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                                      const char *conversation, const decant_constraint *constraint,
                                      decant_error *error);

/* A token as a grammar must see it. This never gains a field. */
typedef struct decant_grammar_token {
    const char *text; /* what it adds to an answer, with no terminator; this belongs to the tokenizer */
    size_t length;    /* 0 if it adds nothing, or is never picked */
    bool ends_answer;
} decant_grammar_token;

/* All `*count` tokens of the vocabulary, in order. Release the array with decant_free. */
DECANT_API decant_grammar_token *decant_grammar_vocabulary(const decant_tokenizer *tokenizer, size_t *count,
                                                           decant_error *error);

/* ---- Answers ---- */

/* One answer, parted into thoughts, text and tool calls while it streams. It serves one thread at a time, and needs no
 * context, so a program can keep one for each of many sequences. */
typedef struct decant_answer decant_answer;

/* Start from DECANT_ANSWER_OPTIONS_INIT. Later releases add fields at the end. */
typedef struct decant_answer_options {
    size_t size;              /* sizeof(decant_answer_options) */
    const char *const *stops; /* the answer ends before the first of these texts, which are copied */
    size_t stop_count;

    /* Callbacks, each given `user`, as soon as a part is certain. Any may be NULL. Each returns false to stop. Thoughts
     * and text come in whole UTF-8 characters, with no terminator. A call comes whole, with a JSON object as text. */
    void *user;
    bool (*on_thoughts)(void *user, const char *text, size_t length);
    bool (*on_text)(void *user, const char *text, size_t length);
    bool (*on_tool_call)(void *user, const char *id, const char *name, const char *arguments);

    /* What masks hold the answer to, or NULL. It is copied. A held text then comes whole, whatever is in it. */
    const decant_constraint *constraint;
} decant_answer_options;

#define DECANT_ANSWER_OPTIONS_INIT \
    { .size = sizeof(decant_answer_options) }

/* For the answer to the prompt that decant_template_encode makes of the same arguments. Tool calls are looked for only
 * if the conversation has `tools`. The tokenizer must outlive the answer; if it is NULL, the answer takes only text.
 * `options` may be NULL. Give the answer to decant_context_generate, or feed it yourself. */
DECANT_API decant_answer *decant_answer_create(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                                               const char *conversation, const decant_answer_options *options,
                                               decant_error *error);
DECANT_API void decant_answer_destroy(decant_answer *answer);

/* Each adds what the model said next. Text may be cut anywhere. A token with no piece adds nothing, unless it is a
 * marker of thoughts or calls. */
DECANT_API decant_status decant_answer_add_token(decant_answer *answer, int32_t token, decant_error *error);
DECANT_API decant_status decant_answer_add_text(decant_answer *answer, const char *text, size_t length,
                                                decant_error *error);

/* Whether a stop string came up, or a callback returned false. What is added after that is ignored. */
DECANT_API bool decant_answer_stopped(const decant_answer *answer);

/* Ends the answer if it has not ended, which hands over what was held back; a call that is cut off comes as text.
 * Gives the message as JSON in OpenAI's form, fit to be added to the conversation:
 *     {"role": "assistant", "content": null, "reasoning_content": "...", "tool_calls": [
 *         {"id": "...", "type": "function", "function": {"name": "...", "arguments": "{...}"}}]}
 * The last two are there only if the answer has such parts, and `content` is null only beside calls. Release the text
 * with decant_free. */
DECANT_API char *decant_answer_finish(decant_answer *answer, decant_error *error);

/* ---- Running ---- */

/* A compiled model and the cache of its sequences. Sequence 0 always exists, and is the one that length, feed, reset
 * and generate work on.
 *
 * A process that is forked while any context, embedder or runner exists can destroy them, but gets DECANT_FAILED if it
 * runs one or creates another. */
typedef struct decant_context decant_context;

DECANT_API decant_context *decant_context_create(const decant_model *model, const decant_options *options,
                                                 decant_error *error);
DECANT_API void decant_context_destroy(decant_context *context);

DECANT_API int32_t decant_context_vocabulary_size(const decant_context *context);
DECANT_API int32_t decant_context_capacity(const decant_context *context); /* the most tokens in a sequence */
DECANT_API int32_t decant_context_length(const decant_context *context);   /* the tokens of sequence 0 */
DECANT_API int32_t decant_context_threads(const decant_context *context);  /* as granted; 0 off the CPU */

/* The bytes that all sequences hold now, and the most that they may. Under SDPA both are 0. */
DECANT_API size_t decant_context_cache_used(const decant_context *context);
DECANT_API size_t decant_context_cache_limit(const decant_context *context);

/* Appends tokens to the sequence, and writes the logits of the last `logit_rows` of them to `logits`, as
 * [logit_rows][vocabulary size]. Bad tokens or too many change nothing; after any other failure, reset the context.
 * A row that has a NaN, plus infinity or no finite logit is DECANT_BAD_INPUT. Minus infinity rules a token out. */
DECANT_API decant_status decant_context_feed(decant_context *context, const int32_t *tokens, size_t count,
                                             float *logits, size_t logit_rows, decant_error *error);

/* Empties the sequence. */
DECANT_API decant_status decant_context_reset(decant_context *context, decant_error *error);

/* Reports the ops of a context that was made with `profile`, each with the time it has taken so far. One may come
 * several times. */
DECANT_API decant_status decant_context_profile(decant_context *context,
                                                void (*report)(void *user, const char *op, double seconds), void *user,
                                                decant_error *error);

/* The time so far that such a context has spent in work that its threads share, outside which a step is serial; and the
 * part of it in which two or more were at work. It sees only Decant's own ops, so it gives false with any attention but
 * the packed one, and without `profile`. */
DECANT_API bool decant_context_thread_seconds(const decant_context *context, double *shared, double *parallel);

/* ---- Many sequences ---- */

/* A new sequence with the first `length` tokens of another, or fewer where rewinding would leave fewer. The two share
 * that memory. With a length of 0 it is empty. Gives its id, or -1. */
DECANT_API int32_t decant_sequence_fork(decant_context *context, int32_t sequence, size_t length, decant_error *error);

/* Goes back to the first `length` tokens, and gives how many are left. Recurrent and windowed layers forget the past,
 * so with those that may be fewer, down to none: feed the rest again. They can always go back over undoable tokens. To
 * come back to any other place, leave a fork there, and fork from that. */
DECANT_API size_t decant_sequence_rewind(decant_context *context, int32_t sequence, size_t length);

DECANT_API size_t decant_sequence_length(const decant_context *context, int32_t sequence);

/* Sequence 0 is only emptied. These three calls take an id that is not the caller's as an empty sequence. */
DECANT_API void decant_sequence_release(decant_context *context, int32_t sequence);

#define DECANT_MOST_UNDOABLE 32

/* Tokens for one sequence. Zero all of it first. Later releases add fields at the end. */
typedef struct decant_segment {
    int32_t sequence;
    uint32_t undoable; /* until the sequence is next fed, it can go back exactly over up to so many last tokens */
    const int32_t *tokens;
    size_t count;
    float *logits; /* of the last `logit_rows` tokens, as [logit_rows][vocabulary size] */
    size_t logit_rows;
} decant_segment;

/* Start from DECANT_BATCH_INIT. Later releases add fields at the end. */
typedef struct decant_batch {
    size_t size;                    /* sizeof(decant_batch) */
    size_t segment_size;            /* sizeof(decant_segment) */
    const decant_segment *segments; /* no sequence may come twice */
    size_t segment_count;
} decant_batch;

#define DECANT_BATCH_INIT \
    { .size = sizeof(decant_batch), .segment_size = sizeof(decant_segment) }

/* Feeds each segment to its sequence, with one pass over the weights for each 512 tokens. Bad tokens or too many change
 * nothing. At the cache's limit the status is DECANT_NO_MEMORY, and each sequence is sound and has what the passes
 * before gave it. After any other failure, rewind the sequences. */
DECANT_API decant_status decant_context_run(decant_context *context, const decant_batch *batch, decant_error *error);

/* ---- Generating ---- */

/* A number to add to a token's logit. Minus infinity bans the token. This pair never gains a field. */
typedef struct decant_logit_bias {
    int32_t token;
    float bias;
} decant_logit_bias;

/* How a token is picked. The stages are llama.cpp's, in its order: the biases, the penalties, top-k, top-p, min-p and
 * the temperature. Later releases add fields at the end. */
typedef struct decant_sampling {
    size_t size;           /* sizeof(decant_sampling) */
    float repeat_penalty;  /* 1 for none */
    int32_t repeat_last_n; /* how many tokens back the three penalties look, into the prompt too; -1 for all */
    int32_t top_k;         /* 0 for all */
    float top_p;           /* 1 for all */
    float min_p;           /* 0 for all */
    float temperature;     /* 0 picks the likeliest token */
    uint32_t seed;         /* or DECANT_RANDOM_SEED */
    uint32_t padding;      /* never read */

    float presence_penalty;                /* is taken off the logit of each token that came up */
    float frequency_penalty;               /* the same, once for each time that it did */
    const decant_logit_bias *logit_biases; /* several for one token add up */
    size_t logit_bias_count;
} decant_sampling;

#define DECANT_RANDOM_SEED UINT32_MAX

/* Fills in all but `size`, which the caller sets: with what the file recommends, and else with llama.cpp's defaults. */
DECANT_API void decant_sampling_defaults(const decant_model *model, decant_sampling *sampling);

/* A token, and the natural logarithm of its probability. This pair never gains a field. */
typedef struct decant_logprob {
    int32_t token;
    float logprob;
} decant_logprob;

/* One answer to make. Start from DECANT_GENERATION_INIT. Later releases add fields at the end. */
typedef struct decant_generation {
    size_t size;                     /* sizeof(decant_generation) */
    const int32_t *prompt;           /* the whole sequence, earlier turns included */
    size_t prompt_length;            /* at least 1 */
    size_t max_tokens;               /* 0 for no limit */
    const decant_sampling *sampling; /* NULL for the defaults */
    const char *const *stops;        /* the answer ends before the first of these texts */
    size_t stop_count;

    /* Callbacks, each given `user`, on the calling thread. Any may be NULL. The first two return false to stop. */
    void *user;
    bool (*on_token)(void *user, int32_t token);                  /* each token but the one that ends the answer */
    bool (*on_text)(void *user, const char *text, size_t length); /* whole UTF-8 characters, with no terminator */
    bool (*cancelled)(void *user); /* asked before each token, and while the prompt is read; true stops */

    /* Is fed the same text as on_text, and is ended with it; or NULL. That text is the whole answer, thoughts and calls
     * included, with their markers spelled even where they are control tokens. */
    decant_answer *answer;

    /* Is asked before each token which ones are allowed, as a grammar would say; or NULL. `mask` comes zeroed, with a
     * bit for each token of the context's vocabulary: bit i % 32 of mask[i / 32] allows token i. True applies the mask,
     * before all stages of sampling, and false allows every token. A mask that allows none is DECANT_BAD_ARGUMENT. */
    bool (*fill_mask)(void *user, uint32_t *mask, size_t word_count);

    /* Is told of each token that on_token gets, just before it; or NULL. The log-probabilities are the model's own,
     * before the mask and all stages. `top` has the likeliest tokens in order, and lasts only for the call. */
    void (*on_logprobs)(void *user, int32_t token, float logprob, const decant_logprob *top, size_t top_count);
    size_t top_logprobs; /* how many `top` should have; it has fewer only if fewer tokens are possible */

    const decant_image *const *images; /* those that the prompt has, which must last as the tokenizer must */
    size_t image_count;

    const float *adapter_scales; /* one for each of the option adapters, in place of its own; or NULL */
} decant_generation;

#define DECANT_GENERATION_INIT \
    { .size = sizeof(decant_generation) }

typedef enum decant_stop {
    DECANT_STOP_END,          /* the model ended its answer */
    DECANT_STOP_MAX_TOKENS,   /* `max_tokens` were made */
    DECANT_STOP_CONTEXT_FULL, /* the sequence is as long as it may be, or alone fills the cache */
    DECANT_STOP_CALLER,       /* a callback asked for it */
    DECANT_STOP_TEXT          /* one of `stops` came up */
} decant_stop;

/* How an answer went. Start from DECANT_OUTCOME_INIT. Later releases add fields at the end. */
typedef struct decant_outcome {
    size_t size; /* sizeof(decant_outcome) */
    decant_stop stop;
    uint32_t seed;        /* the one used */
    size_t reused_tokens; /* of the prompt, found in the cache */
    size_t read_tokens;   /* of the prompt, run through the model */
    size_t made_tokens;   /* counting one that ended the answer */
    double read_seconds, made_seconds;
    size_t drafted_tokens;  /* guessed, and run through the model */
    size_t accepted_tokens; /* of those, the ones that were then picked */
} decant_outcome;

#define DECANT_OUTCOME_INIT \
    { .size = sizeof(decant_outcome) }

/* Makes the prompt the context's sequence, and continues it. What the context already holds of the prompt's start is
 * not run again, as far as the model can go back, so a conversation passes all its turns each time. To stop early is no
 * error, and leaves the context fit for the next call. So does a failure, such as logits that are not finite. Any
 * submitted requests advance too. `outcome` may be NULL. */
DECANT_API decant_status decant_context_generate(decant_context *context, const decant_tokenizer *tokenizer,
                                                 const decant_generation *generation, decant_outcome *outcome,
                                                 decant_error *error);

/* ---- Many answers at once ---- */

/* An answer that a context is making, step by step. It serves the thread that the context does. */
typedef struct decant_request decant_request;

/* Queues an answer, and runs nothing. The prompt, the stops and the sampling are copied; the tokenizer, `user` and
 * `answer` must last until the request is done. It gets a sequence of its own, which shares what any other has of its
 * prompt's start. Under SDPA, requests take turns on sequence 0 instead. */
DECANT_API decant_request *decant_context_submit(decant_context *context, const decant_tokenizer *tokenizer,
                                                 const decant_generation *generation, decant_error *error);

/* Runs one batch: a token for each request that is answering, and a part of the prompts that are being read. While
 * any is answering, that part is what takes about 0.2 seconds. Requests beyond the options parallel and cache_limit
 * wait. A request that fails is done, and harms no other.
 * A request gets several tokens where drafts are accepted; the option spec_type set to none keeps it to one.
 * Callbacks come from here. They may submit, and may ask about anything. They must not run the context, or destroy
 * it or any of its requests. */
DECANT_API decant_status decant_context_step(decant_context *context, decant_error *error);
DECANT_API size_t decant_context_pending(const decant_context *context); /* the requests that are not done */

DECANT_API bool decant_request_done(const decant_request *request);

/* How it has gone so far, with its error if it failed. `stop` counts once it is done. `outcome` may be NULL. */
DECANT_API decant_status decant_request_outcome(const decant_request *request, decant_outcome *outcome,
                                                decant_error *error);

/* Cancels one that is not done, with no more callbacks. So does destroying its context, which may come first. */
DECANT_API void decant_request_destroy(decant_request *request);

/* ---- Embeddings ---- */

/* A compiled model that takes whole texts, and keeps nothing. It serves one thread at a time. */
typedef struct decant_embedder decant_embedder;

DECANT_API decant_embedder *decant_embedder_create(const decant_model *model, const decant_options *options,
                                                   decant_error *error);
DECANT_API void decant_embedder_destroy(decant_embedder *embedder);

DECANT_API int32_t decant_embedder_size(const decant_embedder *embedder);           /* of a vector */
DECANT_API int32_t decant_embedder_capacity(const decant_embedder *embedder);       /* the most tokens in a text */
DECANT_API decant_pooling decant_embedder_pooling(const decant_embedder *embedder); /* never the default */

/* One vector, not normalized; or with no pooling, one for each token. Release it with decant_free.
 * A value that is not finite is DECANT_BAD_INPUT, and the embedder stays fit for the next text. */
DECANT_API float *decant_embedder_embed(decant_embedder *embedder, const int32_t *tokens, size_t count,
                                        decant_error *error);

/* The same for `text_count` texts, which share their passes over the weights. Their vectors lie end to end. */
DECANT_API float *decant_embedder_embed_batch(decant_embedder *embedder, const int32_t *const *texts,
                                              const size_t *counts, size_t text_count, decant_error *error);

/* ---- Reranking ---- */

/* A compiled model that scores how well a document answers a query. It takes the options that an embedder does. Any
 * thread may encode, but only one at a time may score. */
typedef struct decant_reranker decant_reranker;

DECANT_API decant_reranker *decant_reranker_create(const decant_model *model, const decant_options *options,
                                                   decant_error *error);
DECANT_API void decant_reranker_destroy(decant_reranker *reranker);

DECANT_API int32_t decant_reranker_capacity(const decant_reranker *reranker); /* the most tokens in a pair */

/* The `*count` tokens of a pair, to be freed. In both texts the spelling of a control token is plain text. With
 * `truncate`, a pair that is longer than the capacity is cut to it. */
DECANT_API int32_t *decant_reranker_encode(const decant_reranker *reranker, const char *query, size_t query_length,
                                           const char *document, size_t document_length, bool truncate, size_t *count,
                                           decant_error *error);

/* A score for each pair, to be freed; higher is better. It is llama.cpp's: a logit, or for Qwen3 a probability. */
DECANT_API float *decant_reranker_score(decant_reranker *reranker, const int32_t *const *pairs, const size_t *counts,
                                        size_t pair_count, decant_error *error);

#ifdef __cplusplus
}
#endif
#endif
