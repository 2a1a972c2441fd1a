/* Making one of the models beside the decoder. Its source graph has our own inputs and outputs, and a function then
 * puts GenAI's around its IR. */
#ifndef VLM_PARTS_H
#define VLM_PARTS_H

#include "ir/build.h"
#include "vlm/vlm.h"

/* An IR that has been stripped of its inputs and outputs. */
typedef struct {
    const Vlm *vlm;
    Ir *g;
    NodeList own_inputs, own_outputs;
} Edges;

Value add_edge_input(Edges *edges, const char *name, Element element, Shape shape);

/* Has `x`, in any shape and type, stand for the graph's own input of that name. */
void feed_own_input(Edges *edges, const char *name, Value x);

Value own_output(const Edges *edges, const char *name); /* poison if there is none */

typedef void EdgeMaker(Edges *edges);

typedef struct {
    const char *xml, *bin;
    const decant_graph *graph; /* NULL after an error */
    const ModelFile *file;     /* whose mapping has the graph's weights */
    EdgeMaker *make_edges;
    bool is_a_small_end; /* of the graph, so nothing else may be fused with it */
} VlmPart;

#define PART_FILES(stem) .xml = stem##_XML, .bin = stem##_BIN

void add_part(Vlm *vlm, VlmPart part);

/* Gives `graph` back, and frees it with the Vlm. */
decant_graph *keep_graph(Vlm *vlm, decant_graph *graph);

/* ---- The families ---- */

void add_gemma3_vision(Vlm *vlm), add_gemma4_vision(Vlm *vlm), add_qwen_vision(Vlm *vlm);
VlmDescriber describe_gemma3_images, describe_gemma4_model, describe_gemma4_images, describe_qwen_model,
    describe_qwen_images;

/* ---- lookups.c ---- */

void add_lookups(Vlm *vlm);

/* ---- markers.c ---- */

/* Sets `keys`, and refuses a vocabulary in which GenAI would not find the family's markers. */
bool prepare_markers(Vlm *vlm);

#endif
