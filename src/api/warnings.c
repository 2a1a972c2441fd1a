/* Warnings about a model that was built with options that do not suit it. */
#include "api/warnings.h"

static void warn_of_context(const ModelFacts *facts, const Options *options) {
    if (options->context_length > facts->context_length) {
        notify(options, "the option context_length is %d, but the model has only %d positions, so that is its context",
               options->context_length, facts->context_length);
        return;
    }
    if (facts->context_length <= MAX(facts->trained_context, facts->stretched_context)) return;
    if (facts->stretched_context > facts->trained_context) {
        notify(options, "a context of %d tokens is past the %.0f that RoPE is scaled to, so results may be poor there",
               facts->context_length, facts->stretched_context);
        return;
    }
    notify(options,
           "a context of %d tokens is past the %d that the model was trained on, so results may be poor there%s",
           facts->context_length, facts->trained_context,
           facts->has_rope ? "; its makers may name values for the option rope_scaling and the option rope_scale" : "");
}

static bool sets_rope(const Options *options) {
    return options->rope_scaling || options->rope_freq_base > 0 || options->rope_freq_scale > 0 ||
           options->rope_scale > 0 || options->yarn_orig_ctx || options->yarn_ext_factor > 0 ||
           options->yarn_attn_factor > 0 || options->yarn_beta_fast > 0 || options->yarn_beta_slow > 0;
}

void warn_of_options(const ModelFacts *facts, const Options *options) {
    warn_of_context(facts, options);
    if (facts->lacks_pooler)
        notify(options, "the file has no pooler (tensor cls.weight), which llama.cpp's converter leaves out of BERT; "
                        "its scores are llama.cpp's, but may rank poorly, so prefer another reranker");
    if (!facts->has_rope && sets_rope(options))
        notify(options, "this model has no RoPE, so the settings of RoPE and YaRN change nothing");
    else if (facts->has_yarn && options->yarn_attn_factor > 0)
        notify(options, "the option yarn_attn_factor changes nothing while YaRN is on, as in llama.cpp");
}
