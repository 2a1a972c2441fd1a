#include "api/conversion.h"

#include "api/model.h"
#include "api/warnings.h"
#include "arch/arch.h"
#include "base/options.h"
#include "bundle/settings.h"
#include "openvino/compiled.h"

struct Conversion {
    decant_graph *graph;
    Text tokenizer_keys;
    SerializedModel serialized;
};

Conversion *conversion_create(const decant_model *model, const decant_options *options, bool keep_cache_writes,
                              Error *err) {
    Options settings;
    Conversion *conversion = options_import(&settings, options, err) ? heap_array(1, sizeof *conversion, err) : NULL;
    if (!conversion) return NULL;
    ModelFacts facts = {0};
    Target target = export_target(&settings, DECANT_FORM_STATELESS);
    target.keep_cache_writes = keep_cache_writes;
    conversion->tokenizer_keys.err = err;
    write_tokenizer_keys(&model->file.meta, settings.pretokenizer, &conversion->tokenizer_keys);
    target.tokenizer_keys = text_str(&conversion->tokenizer_keys);
    conversion->graph = arch_build(&model->file, FOR_EXPORT, &settings, &facts, NULL, err);
    target.architecture = facts.architecture;
    target.pooling = facts.pooling;
    target.reranks = facts.reranks;
    if (conversion->graph && serialized_model_make(&conversion->serialized, conversion->graph, &target, err)) {
        warn_of_options(&facts, &settings);
        return conversion;
    }
    model_blame(model, err);
    conversion_destroy(conversion);
    return NULL;
}

void conversion_destroy(Conversion *conversion) {
    if (!conversion) return;
    serialized_model_free(&conversion->serialized);
    decant_graph_destroy(conversion->graph);
    free(conversion->tokenizer_keys.at);
    free(conversion);
}

const BridgeDocument *conversion_document(const Conversion *conversion) { return &conversion->serialized.bridged; }
