/* The file of a LoRA adapter. For some of a model's matrices W it has two thin ones, A and B, and the adapted model
 * multiplies by W + scale * B * A. */
#ifndef ARCH_ADAPTER_FILE_H
#define ARCH_ADAPTER_FILE_H

#include "arch/loader.h"

#define LORA_A_SUFFIX ".lora_a"
#define LORA_B_SUFFIX ".lora_b"

/* For W of [in, out, experts], A is [in, rank, experts] and B is [rank, out, experts]. For the embeddings, A is a table
 * with a row of `rank` values for each token, and B is [rank, width]. */
typedef struct {
    const FileTensor *a, *b;
    float factor; /* of the user's scale: the file's alpha over the rank */
} LoraPair;

/* For a file that was given as the model. */
bool check_is_no_adapter(const Metadata *meta, Error *err);

/* Whether the file is a LoRA adapter whose tensors all come in pairs that fit the model's. */
bool adapter_check(const ModelFile *adapter, const ModelFile *model, Error *err);

/* Of a checked adapter: the pair for the model's tensor of that name, or one with no tensors. */
LoraPair adapter_pair(const ModelFile *adapter, Name matrix);

/* The name of the model's tensor that one of a pair is for. */
Name adapted_name(const FileTensor *tensor);

#endif
