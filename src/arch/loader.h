/* What a builder asks of the file: an architecture's keys, and tensors of a given shape. */
#ifndef ARCH_LOADER_H
#define ARCH_LOADER_H

#include "arch/arch.h"
#include "arch/table.h"

/* A tensor's name, in a buffer of its own. */
typedef struct {
    char text[96];
} Name;

struct Loader {
    const Arch *arch;
    const ModelFile *file;
    const Metadata *meta;
    const decant_options *options;
    decant_graph *graph;
    Error err;          /* a fault that ends the building */
    Error first_tensor; /* the first bad tensor, which does not */
    const ProblemSink *sink;

    int64_t layers;                /* the model's own; the file may go on with MTP layers */
    bool *used;                    /* for each tensor */
    Map kinds;                     /* the tensors' names, without their layers' numbers */
    Map needed;                    /* the kinds that the architecture's row and the file's keys call for */
    bool type_refused[TYPE_LIMIT]; /* so that a type is reported once */
    Name last_missing;             /* likewise, for a tensor that is read in parts */
    char key[128];
};

bool loader_start(Loader *loader, Purpose purpose);

/* Frees the loader, and gives its graph; or NULL, with the first fault in `err`. */
decant_graph *loader_finish(Loader *loader, Error *err);

/* ---- Keys. Each takes what follows the architecture's name. ---- */

/* The whole key, valid until the next call. */
const char *arch_key(Loader *loader, const char *suffix);
const char *required_key(Loader *loader, const char *suffix);

int64_t key_length(Loader *loader, const char *suffix);                  /* required and positive */
int64_t key_count(Loader *loader, const char *suffix, int64_t fallback); /* not negative */
int64_t key_layer_count(Loader *loader, const char *suffix, int64_t layer, int64_t fallback);
float key_real(Loader *loader, const char *suffix, float fallback);
bool key_flag(Loader *loader, const char *suffix, bool fallback);

/* Refuses the value of the key that was read last. */
void refuse_key(Loader *loader, const char *because);

/* ---- Tensors ---- */

Name name_of(const char *format, ...) PRINTF_LIKE(1);

/* Whether any layer, or the model as a whole, has a tensor such as "attn_q.bias". */
bool has_kind(const Loader *loader, const char *kind);

/* NULL if it is absent, or one that the architecture ignores. */
const FileTensor *find_tensor(const Loader *loader, Name name);

/* Of one axis, brought into the range from 1 to INT32_MAX; and 1 for NULL. */
int64_t length_or_one(const FileTensor *tensor, int axis);

/* Adds to the needs of the architecture's row. `kinds` is a list like that one, and must outlive the loader. */
void need_kinds(Loader *loader, const char *kinds);
bool needs_kind(const Loader *loader, const char *kind);

/* Whether the file has the tensor or needs to. If so, load it: that reports one that is missing. */
bool uses_tensor(const Loader *loader, Name name);

/* Reports the tensor if it is missing. This is for those that llama.cpp insists on, though nothing reads them. */
void require_tensor(Loader *loader, Name name);

/* Some rows of a matrix, or elements of a vector, out of `total`. */
typedef struct {
    int64_t first, count, total;
} Part;

/* A weight. If it is missing or wrong, that is reported, and a stand-in of the right shape returned. */
decant_value load_tensor(Loader *loader, Name name, int64_t width, int64_t height, int64_t depth);
decant_value load_rows(Loader *loader, Name name, int64_t width, Part rows);
decant_value load_elements(Loader *loader, Name name, Part elements);

/* Some rows of a tensor of that shape, which is read as a matrix. */
decant_value load_flattened(Loader *loader, Name name, const int64_t stored[4], int64_t width, Part rows);

/* Lets the file have tensors whose names start so, though nothing reads them. */
void allow_tensors(Loader *loader, Name prefix);

/* Reports the tensors that nothing asked for: ignoring one could change the answers. */
void refuse_unused_tensors(Loader *loader);

#endif
