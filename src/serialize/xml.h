/* An IR as OpenVINO's IR v11: the XML, and the list of the constants that it refers to. */
#ifndef SERIALIZE_XML_H
#define SERIALIZE_XML_H

#include "ir/ir.h"

#define XML_START "<?xml version=\"1.0\"?>\n<net name=\"decant\" version=\"11\">\n"

typedef enum {
    CONSTANTS_IN_FILE,  /* by their offset in a .bin file */
    CONSTANTS_IN_MEMORY /* by their number, through an op that only the bridge knows */
} ConstantHome;

enum { BLOB_ALIGNMENT = 64 }; /* in a .bin file, each constant is padded to this */

typedef struct {
    Text xml;
    VEC(Blob) blobs;     /* equal weights are here once */
    VEC(size_t) offsets; /* of each, in a .bin file */
    Map blob_numbers;
    size_t bin_size;
    VEC(Blob) linked_blobs; /* those that stay in the IR's linked files */
} Document;

/* The document starts out zeroed, borrows from the IR, and always needs freeing. */
bool document_write(Document *document, const Ir *g, ConstantHome home);
void document_free(Document *document);

/* Bytes `at` to `at` + `size` of a blob with a `make` function. Both are multiples of blob_row_bytes. 0 threads means
 * one for each core. */
void blob_make(const Blob *blob, const Kernels *kernels, int threads, size_t at, size_t size, void *out);
static inline size_t blob_rows(const Blob *blob) { return blob->row_count ? blob->row_count : blob->source.height; }
static inline size_t blob_row_bytes(const Blob *blob) { return blob->size / blob_rows(blob); }

#endif
