/* A GGUF file converted in memory, for the OpenVINO frontend. This header is also the bridge's. */
#ifndef API_CONVERSION_H
#define API_CONVERSION_H

#include "bridge.h"

typedef struct Conversion Conversion;

/* Borrows the model. With `keep_cache_writes`, those that are left at the end stay as SetRows ops. */
Conversion *conversion_create(const decant_model *model, const decant_options *options, bool keep_cache_writes,
                              decant_error *err);
void conversion_destroy(Conversion *conversion);

/* Its borrowed constants last as long as the conversion. */
const BridgeDocument *conversion_document(const Conversion *conversion);

#endif
