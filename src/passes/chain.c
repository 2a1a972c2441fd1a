/* Makes Decant's own ops the links of chains, as ops/chain.h explains. They keep their order, and a chain ends where
 * the next link needs something that one of OpenVINO's ops computes from it. */
#include "ops/links.h"
#include "passes/passes.h"

typedef struct {
    bool is_link;
    bool is_read;       /* once links read through reshapes */
    uint32_t chain;     /* that a link is in, from 1; of any other node, the last one that it depends on, or 0 */
    size_t first_value; /* among those of all nodes */
} NodeFacts;

typedef struct {
    bool escapes;       /* it is a link's, and is read from outside that chain */
    uint32_t result;    /* the Result that could take it by address, or 0 */
    uint32_t last_link; /* the node that reads it last */
    uint32_t chain;     /* the last that has it among its values */
    uint32_t number;    /* there */
    Value replacement;  /* of one that escapes */
} ValueFacts;

typedef struct {
    Size elements;
    bool is_taken;
} BufferUse;

typedef struct {
    Ir *g;
    Chains *all;
    bool by_address; /* for the inputs and results of the model */
    NodeList order;
    NodeFacts *nodes;
    ValueFacts *values;
    VEC(BufferUse) buffers;

    /* Of the chain that is being made. */
    Chain *chain;
    uint32_t chain_number;
    VEC(Value) inputs;
    VEC(Value) parameters; /* that it takes by address */
    VEC(Value) outputs;
} Chainer;

static ValueFacts *facts_of(const Chainer *c, Value v) { return &c->values[c->nodes[v.node].first_value + v.port]; }

/* ---- Which nodes go together ---- */

/* Whole rows of a link's output, as when only some tokens go on to the logits. */
static bool gathers_rows_of_link(const Chainer *c, const IrNode *node) {
    const Ir *g = c->g;
    Value data = node->inputs[GATHER_DATA];
    Value ids = node->inputs[GATHER_INDICES];
    const IrNode *axis = ir_node(g, node->inputs[GATHER_AXIS]);
    if (!c->nodes[ir_unreshaped(g, data).node].is_link) return false;
    if (ir_element(g, data) != F32 || ir_shape(g, data).rank != 2 || ir_dim(g, data, 1) <= 0) return false;
    if (ir_element(g, ids) != I32 || ir_shape(g, ids).rank != 1 || node->outputs->shape.rank != 2) return false;
    if (axis->op != IR_CONST || axis->outputs->element != I64 || !axis->blob.bytes) return false;
    return *(const int64_t *)axis->blob.bytes == 0;
}

static bool can_be_link(const Chainer *c, const IrNode *node) {
    if (node->op == IR_GATHER) return gathers_rows_of_link(c, node);
    return node->op == IR_WEIGHT || node->op == IR_TASK || node->op == IR_PAGED_ATTENTION ||
           node->op == IR_PAGED_RECURRENCE;
}

static uint32_t link_input_count(const IrNode *node) { return node->op == IR_GATHER ? GATHER_AXIS : node->input_count; }

/* A link goes by counts of elements, and not by shapes. */
static Value link_input(const Ir *g, const IrNode *node, uint32_t input) {
    return ir_unreshaped(g, node->inputs[input]);
}

static bool must_start_chain(const Chainer *c, const IrNode *link, uint32_t open) {
    for (uint32_t i = 0; i < link_input_count(link); i++) {
        const NodeFacts *maker = &c->nodes[link_input(c->g, link, i).node];
        if (!maker->is_link && maker->chain == open) return true;
    }
    return !open;
}

static void assign_chains(Chainer *c, bool each_alone) {
    uint32_t open = 0;
    for (size_t i = 0; i < c->order.count; i++) {
        const IrNode *node = &c->g->nodes.at[c->order.at[i]];
        NodeFacts *facts = &c->nodes[c->order.at[i]];
        facts->is_link = can_be_link(c, node);
        if (facts->is_link) {
            if (each_alone || must_start_chain(c, node, open)) open++;
            facts->chain = open;
            continue;
        }
        for (uint32_t j = 0; j < node->input_count; j++)
            facts->chain = MAX(facts->chain, c->nodes[node->inputs[j].node].chain);
    }
}

static void note_read(Chainer *c, Value v, uint32_t reader) {
    NodeFacts *maker = &c->nodes[v.node];
    ValueFacts *facts = facts_of(c, v);
    maker->is_read = true;
    if (!maker->is_link) return;
    if (!c->nodes[reader].is_link || c->nodes[reader].chain != maker->chain) facts->escapes = true;
    if (!facts->last_link) facts->last_link = reader;
}

/* A link's value may go by address to one result, which OpenVINO then does not read. */
static void note_root(Chainer *c, uint32_t root) {
    const IrNode *node = &c->g->nodes.at[root];
    Value v = link_input(c->g, node, 0);
    if (c->by_address && node->op == IR_RESULT && c->nodes[v.node].is_link && !facts_of(c, v)->result)
        facts_of(c, v)->result = root;
    else
        c->nodes[root].is_read = true;
}

/* From the last node back. */
static void find_reads(Chainer *c) {
    for (size_t i = 0; i < c->g->roots.count; i++)
        note_root(c, c->g->roots.at[i]);
    for (size_t i = c->order.count; i--;) {
        uint32_t reader = c->order.at[i];
        const IrNode *node = &c->g->nodes.at[reader];
        if (c->nodes[reader].is_link) {
            for (uint32_t j = 0; j < link_input_count(node); j++)
                note_read(c, link_input(c->g, node, j), reader);
        } else if (c->nodes[reader].is_read) {
            for (uint32_t j = 0; j < node->input_count; j++)
                note_read(c, node->inputs[j], reader);
        }
    }
}

/* ---- A chain's values ---- */

static Size count_of(Ir *g, Value v) { return ir_count(g, ir_shape(g, v)); }

static Value replaced(const Chainer *c, Value v) {
    const ValueFacts *facts = facts_of(c, v);
    return facts->replacement.node ? facts->replacement : v;
}

static uint32_t add_value(Chainer *c, Value v, ChainValue value) {
    ValueFacts *facts = facts_of(c, v);
    facts->chain = c->chain_number;
    facts->number = (uint32_t)c->chain->values.count;
    (void)vec_push(&c->chain->values, value, c->g->err);
    return facts->number;
}

static size_t parameter_number(Chainer *c, const char *name) {
    const ChainParameter *known = chains_parameter(c->all, name);
    if (known) return (size_t)(known - c->all->parameters.at);
    (void)vec_push(&c->all->parameters, (ChainParameter){.name = name}, c->g->err);
    return c->all->parameters.count - 1;
}

/* OpenVINO runs no node without an input, so the first is one unless finish_chain adds another. */
static uint32_t take_input(Chainer *c, Value v) {
    Ir *g = c->g;
    if (facts_of(c, v)->chain == c->chain_number) return facts_of(c, v)->number;
    const IrNode *maker = ir_node(g, v);
    if (maker->op == IR_CONST && maker->blob.bytes && (c->by_address || c->inputs.count)) {
        ProgramBuffer memory = {.data = (void *)maker->blob.bytes, .elements = (size_t)count_of(g, v)};
        return add_value(c, v, (ChainValue){.home = HOME_CONSTANT, .memory = memory});
    }
    if (maker->op == IR_PARAMETER && c->by_address) {
        (void)vec_push(&c->parameters, v, g->err);
        return add_value(c, v, (ChainValue){.home = HOME_PARAMETER, .at = parameter_number(c, maker->name)});
    }
    ChainValue value = {.home = HOME_INPUT, .at = c->inputs.count};
    (void)vec_push(&c->inputs, replaced(c, v), g->err);
    return add_value(c, v, value);
}

static size_t new_buffer(Chainer *c, Size elements) {
    (void)vec_push(&c->buffers, ((BufferUse){.elements = elements, .is_taken = true}), c->g->err);
    (void)vec_push(&c->all->buffers, (ChainBuffer){0}, c->g->err);
    return c->buffers.count - 1;
}

/* A buffer serves values of one size, so that none grows beyond what all its users need. */
static size_t take_buffer(Chainer *c, Size elements) {
    for (size_t i = 0; i < c->buffers.count; i++) {
        BufferUse *use = &c->buffers.at[i];
        if (use->is_taken || use->elements != elements) continue;
        use->is_taken = true;
        return i;
    }
    return new_buffer(c, elements);
}

static void keep_result(Chainer *c, uint32_t root) {
    ChainResult result = {.name = c->g->nodes.at[root].name, .chain = c->chain, .value = c->chain->values.count};
    (void)vec_push(&c->all->results, result, c->g->err);
    node_list_remove(&c->g->roots, root);
}

static uint32_t make_output(Chainer *c, Value v) {
    ChainValue value = {.width = (size_t)ir_dim(c->g, v, 1)};
    if (facts_of(c, v)->escapes) {
        value.home = HOME_OUTPUT;
        value.at = c->outputs.count;
        (void)vec_push(&c->outputs, v, c->g->err);
    } else if (facts_of(c, v)->result) {
        value.home = HOME_BUFFER;
        value.at = new_buffer(c, count_of(c->g, v));
        keep_result(c, facts_of(c, v)->result);
    } else {
        value.home = HOME_BUFFER;
        value.at = take_buffer(c, count_of(c->g, v));
    }
    return add_value(c, v, value);
}

/* Frees the buffer of a value that no link after this one reads. */
static void release_after(Chainer *c, Value v, uint32_t link) {
    const ValueFacts *facts = facts_of(c, v);
    const ChainValue *value = &c->chain->values.at[facts->number];
    if (value->home != HOME_BUFFER || facts->result) return;
    if (!facts->last_link || facts->last_link == link) c->buffers.at[value->at].is_taken = false;
}

/* ---- Making chains ---- */

static Link link_for(Chainer *c, const IrNode *node) {
    Ir *g = c->g;
    switch (node->op) {
    case IR_WEIGHT:
        return (Link){.kind = LINK_WEIGHT,
                      .program = program_parse(PROGRAM_FORMAT, node->program, &c->all->kernels, g->err)};
    case IR_TASK: return (Link){.kind = LINK_TASK, .task = node->number};
    case IR_PAGED_ATTENTION: return (Link){.kind = LINK_ATTENTION, .paged = g->paged_ops.at[node->number]};
    case IR_PAGED_RECURRENCE: return (Link){.kind = LINK_RECURRENCE, .paged = g->paged_ops.at[node->number]};
    default: return (Link){.kind = LINK_GATHER};
    }
}

static void add_link(Chainer *c, uint32_t index) {
    Ir *g = c->g;
    const IrNode *node = &g->nodes.at[index];
    uint32_t input_count = link_input_count(node);
    uint32_t *ports = arena_array(&c->all->arena, input_count + node->output_count, sizeof *ports, g->err);
    if (!ports || !vec_reserve(&c->chain->links, 1, g->err)) return;
    Link link = link_for(c, node);
    link.ports = ports;
    link.input_count = input_count;
    link.output_count = node->output_count;
    c->chain->links.at[c->chain->links.count++] = link;

    for (uint32_t i = 0; i < input_count; i++)
        ports[i] = take_input(c, link_input(g, node, i));
    for (uint32_t i = 0; i < node->output_count; i++)
        ports[input_count + i] = make_output(c, (Value){index, i});
    if (failed(g->err)) return;
    for (uint32_t i = 0; i < input_count; i++)
        release_after(c, link_input(g, node, i), index);
    for (uint32_t i = 0; i < node->output_count; i++)
        release_after(c, (Value){index, i}, index);
}

/* Whether `guide` has a fixed share of elements for the rows, which then goes into `output`. */
static bool follows_guide(Ir *g, Size rows, Value guide, ChainOutput *output) {
    Size elements = count_of(g, guide);
    Size ratio;
    if (size_is_constant(elements)) return false;
    if (size_divides(&g->sizes, rows, elements, &ratio) && ratio > 0) {
        output->rows_each = 1;
        output->elements_each = (size_t)ratio;
    } else if (size_divides(&g->sizes, elements, rows, &ratio) && ratio > 0) {
        output->rows_each = (size_t)ratio;
        output->elements_each = 1;
    }
    return output->rows_each > 0;
}

/* OpenVINO copies an output whose shape it cannot foresee. So where it can, a chain tells the rows from an input, and
 * may take a parameter as an input just for that. */
static ChainOutput describe_output(Chainer *c, Value v) {
    Ir *g = c->g;
    Size rows = ir_dim(g, v, 0);
    ChainOutput output = {
        .type = ir_element(g, v) == F32 ? PORT_F32 : PORT_I32, .width = (size_t)ir_dim(g, v, 1), .rows = MAX(rows, -1)};
    if (size_is_constant(rows)) return output;
    for (output.guide = 0; output.guide < c->inputs.count; output.guide++) {
        if (follows_guide(g, rows, c->inputs.at[output.guide], &output)) return output;
    }
    for (size_t i = 0; i < c->parameters.count; i++) {
        if (!follows_guide(g, rows, c->parameters.at[i], &output)) continue;
        (void)vec_push(&c->inputs, c->parameters.at[i], g->err);
        break;
    }
    return output;
}

static void start_chain(Chainer *c, uint32_t number, const char *origin) {
    c->chain_number = number;
    c->inputs.count = 0;
    c->parameters.count = 0;
    c->outputs.count = 0;
    c->g->origin = origin;
    c->chain = arena_array(&c->all->arena, 1, sizeof *c->chain, c->g->err);
    if (!c->chain) return;
    c->chain->all = c->all;
    (void)vec_push(&c->all->chains, c->chain, c->g->err);
}

/* An input whose value nobody sets or reads. Without it OpenVINO could take the chain for a constant. */
static void add_start_signal(Chainer *c) {
    static const char name[] = "decant.start";
    Value start = ir_find(c->g, &c->g->parameters, name);
    if (!start.node) start = ir_parameter(c->g, name, (TensorType){I32, SHAPE(1)}, (decant_input_params){0});
    (void)vec_push(&c->inputs, start, c->g->err);
}

static Value emit_chain(Chainer *c) {
    Ir *g = c->g;
    size_t count = c->chain->outputs.count;
    TensorType *types = heap_array(count, sizeof *types, g->err);
    if (!types) return (Value){0};
    for (size_t i = 0; i < count; i++)
        types[i] = i < c->outputs.count ? ir_type(g, c->outputs.at[i]) : (TensorType){I32, SHAPE(1, 1)};
    const char *attributes = arena_format(&g->arena, g->err, "number=\"%zu\" links=\"%zu\"", c->all->chains.count - 1,
                                          c->chain->links.count);
    Value node = ir_add_node(g, (IrNode){.op = IR_CHAIN,
                                         .inputs = c->inputs.at,
                                         .input_count = (uint32_t)c->inputs.count,
                                         .outputs = types,
                                         .output_count = (uint32_t)count,
                                         .attributes = attributes});
    free(types);
    return node;
}

/* A chain with only results that go by address gets an output that is never written, for OpenVINO to wait for. */
static void finish_chain(Chainer *c) {
    Ir *g = c->g;
    if (!c->chain || failed(g->err)) return;
    for (size_t i = 0; i < c->outputs.count; i++)
        (void)vec_push(&c->chain->outputs, describe_output(c, c->outputs.at[i]), g->err);
    if (!c->outputs.count)
        (void)vec_push(&c->chain->outputs, ((ChainOutput){.type = PORT_I32, .width = 1, .rows = 1}), g->err);
    if (c->by_address) add_start_signal(c);
    if (failed(g->err)) return;
    chain_foresee_weights(c->chain);

    Value node = emit_chain(c);
    for (uint32_t i = 0; i < c->outputs.count; i++)
        facts_of(c, c->outputs.at[i])->replacement = ir_port(node, i);
    if (!c->outputs.count) ir_result(g, arena_format(&g->arena, g->err, "decant.done.%u", c->chain_number), node);
}

static void make_chains(Chainer *c) {
    for (size_t i = 0; i < c->order.count && !failed(c->g->err); i++) {
        uint32_t index = c->order.at[i];
        if (!c->nodes[index].is_link) continue;
        if (c->nodes[index].chain != c->chain_number) {
            finish_chain(c);
            start_chain(c, c->nodes[index].chain, c->g->nodes.at[index].origin);
        }
        if (!failed(c->g->err)) add_link(c, index);
    }
    finish_chain(c);
}

static void rewire_readers(const Chainer *c) {
    for (size_t i = 0; i < c->order.count; i++) {
        IrNode *node = &c->g->nodes.at[c->order.at[i]];
        for (uint32_t j = 0; j < node->input_count; j++)
            node->inputs[j] = replaced(c, node->inputs[j]);
    }
}

static bool make_room(Chainer *c) {
    const Ir *g = c->g;
    c->nodes = heap_array(g->nodes.count, sizeof *c->nodes, g->err);
    if (!c->nodes) return false;
    size_t count = 0;
    for (size_t i = 0; i < g->nodes.count; i++) {
        c->nodes[i].first_value = count;
        count += g->nodes.at[i].output_count;
    }
    c->values = heap_array(count, sizeof *c->values, g->err);
    return !failed(g->err);
}

void pass_chain(Ir *g, const Target *target) {
    if (!has_chains(target)) return;
    Chainer c = {.g = g, .all = target->chains, .by_address = target->is_paged, .order = ir_order(g)};
    if (make_room(&c)) {
        assign_chains(&c, target->options->no_fusion);
        find_reads(&c);
        make_chains(&c);
        if (!failed(g->err)) rewire_readers(&c);
    }
    free(c.order.at);
    free(c.nodes);
    free(c.values);
    free(c.buffers.at);
    free(c.inputs.at);
    free(c.parameters.at);
    free(c.outputs.at);
}
