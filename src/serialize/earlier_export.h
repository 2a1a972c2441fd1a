/* Telling the files of an export of Decant's from others of the same names, such as a checkpoint's config.json. */
#ifndef SERIALIZE_EARLIER_EXPORT_H
#define SERIALIZE_EARLIER_EXPORT_H

#include "serialize/folder.h"

/* Lists the files in `folder` that any release wrote, with the one that marks the export first. A file that cannot be
 * read is not listed, so this fails only for lack of memory. */
bool find_earlier_export(const char *folder, FileNames *names, Error *err);

#endif
