/* Writing IRs, and the files that go with them, into a folder. */
#ifndef SERIALIZE_EXPORT_H
#define SERIALIZE_EXPORT_H

#include "ir/ir.h"
#include "serialize/names.h"

/* An IR, which is two files, or a text. With no IR and an empty text, nothing is written. */
typedef struct {
    const char *name, *weights_name;
    const Ir *ir;
    Str text;
    const char *source; /* for a message about damaged weights, if they are not the model's; or NULL */
} ExportFile;

static inline ExportFile model_file(const Ir *g) {
    return (ExportFile){.name = MODEL_XML, .weights_name = MODEL_BIN, .ir = g};
}

/* Replaces an earlier export whole, and no other file. The last file marks the export as present. The IRs must record
 * their errors in `err`. */
bool export_files(const ExportFile *files, size_t count, const char *folder, const decant_options *options, Error *err);

#endif
