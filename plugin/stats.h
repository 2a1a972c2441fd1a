/* The counts behind DECANT_STATS. All backends that name one file add to the same counts, for as long as the process
 * lives. A thread of its own keeps the file current, so that computing never waits for a disk. */
#ifndef PLUGIN_STATS_H
#define PLUGIN_STATS_H

#include <stddef.h>

typedef enum { NODES_OPENVINO, NODES_FALLBACK, COMPILATIONS, COUNTERS } Counter;

typedef struct Stats Stats;

/* `path` is absolute. Gives NULL after a line in the log. The other functions then do nothing. */
Stats *stats_for(const char *path);

/* Takes no lock. The file follows in about a tenth of a second. */
void stats_add(Stats *stats, Counter counter, size_t count);

/* Brings the file up to date now, or says in the log why it cannot. */
void stats_flush(Stats *stats);

#endif
