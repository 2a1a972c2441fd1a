/* An IR as the two files that OpenVINO reads. */
#ifndef SERIALIZE_EXPORT_H
#define SERIALIZE_EXPORT_H

#include "ir/ir.h"

/* Of the options, `overwrite` and `progress` count. */
bool export_ir(const Ir *g, const char *folder, const decant_options *options);

#endif
