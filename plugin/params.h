/* From the numbered words of a ggml node to named parameters. */
#ifndef PLUGIN_PARAMS_H
#define PLUGIN_PARAMS_H

#include "decant_graph.h"
#include "host.h"

/* `shape` is the node's own. Gives the number of a word that is set but unknown to us, which may change what the op
 * means; or -1. */
int decode_params(decant_graph *graph, const HostTensor *node, decant_shape_params shape, decant_op_params *params);

#endif
