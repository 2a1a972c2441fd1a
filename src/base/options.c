#include "base/options.h"

#include <math.h>

enum { DEFAULT_PARALLEL = 8, MOST_PARALLEL = 256 };

bool struct_import(void *ours, size_t our_size, const void *theirs, size_t their_size, Error *err) {
    memset(ours, 0, our_size);
    if (!theirs) return true;
    memcpy(ours, theirs, MIN(our_size, their_size));
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return fail(err, DECANT_UNSUPPORTED, "the setting at byte %zu is unknown to this release of Decant", i);
    return true;
}

static bool is_scale(float value) { return value == 0 || (isnormal(value) && value > 0); }

/* NULL if all are in range. */
static const char *wrong_option(const Options *options) {
    if ((unsigned)options->weights > DECANT_WEIGHTS_PORTABLE) return "weights";
    if ((unsigned)options->attention > DECANT_ATTENTION_PACKED) return "attention";
    if ((unsigned)options->form > DECANT_FORM_GENAI) return "form";
    if ((unsigned)options->pooling > DECANT_POOLING_RANK) return "pooling";
    if ((unsigned)options->zero_point > DECANT_ZERO_POINT_INTEGER) return "zero_point";
    if (options->context_length < 0) return "context_length";
    if (options->threads < 0) return "threads";
    if ((unsigned)options->rope_scaling > DECANT_ROPE_SCALING_YARN) return "rope_scaling";
    if (!is_scale(options->rope_freq_base)) return "rope_freq_base";
    if (!is_scale(options->rope_freq_scale)) return "rope_freq_scale";
    if (!is_scale(options->rope_scale)) return "rope_scale";
    if (options->yarn_orig_ctx < 0) return "yarn_orig_ctx";
    if (!isfinite(options->yarn_ext_factor)) return "yarn_ext_factor";
    if (!isfinite(options->yarn_attn_factor)) return "yarn_attn_factor";
    if (!isfinite(options->yarn_beta_fast)) return "yarn_beta_fast";
    if (!isfinite(options->yarn_beta_slow)) return "yarn_beta_slow";
    if ((unsigned)options->cache_type_k > DECANT_CACHE_Q4_0) return "cache_type_k";
    if ((unsigned)options->cache_type_v > DECANT_CACHE_Q4_0) return "cache_type_v";
    if (options->parallel < 0 || options->parallel > MOST_PARALLEL) return "parallel";
    if ((unsigned)options->spec_type > DECANT_SPEC_MTP) return "spec_type";
    if (options->spec_draft_n_max < 0) return "spec_draft_n_max";
    return NULL;
}

bool options_import(Options *ours, const decant_options *theirs, Error *err) {
    if (theirs && theirs->size < sizeof theirs->size)
        return fail(err, DECANT_BAD_ARGUMENT, "the options have no size; start from DECANT_OPTIONS_INIT");
    if (!struct_import(ours, sizeof *ours, theirs, theirs ? theirs->size : 0, err)) return false;
    const char *wrong = wrong_option(ours);
    if (wrong) return fail(err, DECANT_BAD_ARGUMENT, "the option %s is out of range", wrong);
    if (ours->rope_scale != 0 && ours->rope_freq_scale != 0)
        return fail(err, DECANT_BAD_ARGUMENT,
                    "the option rope_scale is the inverse of the option rope_freq_scale; give only one");
    return true;
}

size_t parallel_count(const Options *options) {
    return options->parallel ? (size_t)options->parallel : DEFAULT_PARALLEL;
}

bool runs_on_cpu(const Options *options) { return !options->device || !strcmp(options->device, "CPU"); }

bool names_an_npu(const Options *options) {
    Str device = str_of(options->device ? options->device : "");
    return str_is(device, "NPU") || str_starts(device, "NPU.");
}

void notify(const Options *options, const char *format, ...) {
    if (!options->notice) return;
    Error notice = {0}; /* whose message is always printable */
    va_list args;
    va_start(args, format);
    fail_with_list(&notice, DECANT_BAD_INPUT, format, args);
    va_end(args);
    options->notice(options->user, notice.message);
}
