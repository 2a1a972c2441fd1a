/* The texts that `embed` and `rerank` are given: lines, what a separator parts, or the records of JSON Lines. */
#ifndef CLI_ITEMS_H
#define CLI_ITEMS_H

#include "cli.h"

typedef struct {
    Input content;
    const char *source; /* for a message: a file's name, or the like */
    size_t line;        /* where it starts there, from 1 */
    bool is_record;     /* of JSON Lines */
} EmbedItem;

/* It starts out zeroed, and always needs freeing. */
typedef struct {
    EmbedItem *at;
    size_t count, capacity;
} EmbedItems;

/* Those of -p and -f in the order given, or else those of standard input. Returns the exit status so far. */
int items_read(EmbedItems *items, const Arguments *args);
int items_read_file(EmbedItems *items, const Arguments *args); /* the same without -p */
void items_free(EmbedItems *items);

/* Reports an error with the item's place, and then the remark, before it. `item` may be NULL. */
int report_at(const EmbedItem *item, const char *remark, const decant_error *error);

#endif
