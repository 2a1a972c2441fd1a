/* Writing IRs, and the files that go with them, into a folder. */
#ifndef SERIALIZE_EXPORT_H
#define SERIALIZE_EXPORT_H

#include "ir/ir.h"

/* An IR, which is two files, or a text. With no IR and an empty text, files of these names are removed. */
typedef struct {
    const char *name, *weights_name;
    const Ir *ir;
    Str text;
} ExportFile;

static inline ExportFile model_file(const Ir *g) {
    return (ExportFile){"openvino_model.xml", "openvino_model.bin", .ir = g};
}

/* The last file marks the export as present. The IRs must record their errors in `err`. */
bool export_files(const ExportFile *files, size_t count, const char *folder, const decant_options *options, Error *err);

#endif
