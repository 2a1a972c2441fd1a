/* Programs to and from text, with their checks and the layout of their scratch memory. */
#include <ctype.h>

#include "ops/weight/steps.h"

static const struct {
    const char *name;
    const char *operands; /* a letter for each, as steps.def explains */
    size_t param_count;
    int format;
} kinds[] = {
#define STEP(id, name, operands, params, format) {name, operands, params, format},
#include "ops/weight/steps.def"
};

void steps_print(Text *text, const Step *steps, size_t count) {
    for (const Step *step = steps; step < steps + count; step++) {
        text_format(text, "%s%s", step > steps ? "; " : "", kinds[step->kind].name);
        for (size_t i = 0; kinds[step->kind].operands[i]; i++)
            text_format(text, " %%%u", step->in[i]);
        for (size_t i = 0; i < kinds[step->kind].param_count; i++)
            text_format(text, " %u", step->params[i]);
    }
}

int steps_format(const Step *steps, size_t count) {
    int format = 1;
    for (size_t i = 0; i < count; i++)
        format = MAX(format, kinds[steps[i].kind].format);
    return format;
}

/* ---- Reading ---- */

static bool accept(const char **text, const char *expected) {
    size_t length = strlen(expected);
    if (strncmp(*text, expected, length) != 0) return false;
    *text += length;
    return true;
}

static bool read_number(const char **text, const char *prefix, uint32_t *number) {
    if (!accept(text, prefix)) return false;
    if (!isdigit((unsigned char)**text)) return false;
    char *end;
    unsigned long long value = strtoull(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return value <= UINT32_MAX;
}

static bool read_kind(const char **text, int64_t format, StepKind *kind) {
    size_t length = strcspn(*text, " ;");
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (kinds[i].format > format || strlen(kinds[i].name) != length) continue;
        if (!accept(text, kinds[i].name)) continue;
        *kind = (StepKind)i;
        return true;
    }
    return false;
}

static bool read_step(const char **text, int64_t format, Step *step) {
    if (!read_kind(text, format, &step->kind)) return false;
    StepKind kind = step->kind;
    for (size_t i = 0; kinds[kind].operands[i]; i++)
        if (!read_number(text, " %", &step->in[i])) return false;
    for (size_t i = 0; i < kinds[kind].param_count; i++)
        if (!read_number(text, " ", &step->params[i])) return false;
    if (!**text) return true;
    return accept(text, "; ");
}

/* ---- Checking ---- */

enum { MAX_WIDTH = 1 << 28 };

static bool operand_fits(char wanted, StepKind kind) {
    bool computed = !step_is_input(kind) && kind != STEP_TOP_K && kind != STEP_STORE;
    bool row = computed || kind == STEP_LOAD || kind == STEP_SHARED;
    switch (wanted) {
    case 'W': return kind == STEP_WEIGHT;
    case 'I': return kind == STEP_IDS;
    case 'K': return kind == STEP_TOP_K;
    case 'S': return row || kind == STEP_TOP_K;
    case 'V': return row || kind == STEP_VECTOR;
    default: return row;
    }
}

static bool divides(size_t part, size_t whole) { return part && whole % part == 0; }

/* Each must be an earlier step of the right kind. */
static bool operands_fit(const Program *program, size_t index) {
    const Step *step = &program->steps[index];
    const char *operands = kinds[step->kind].operands;
    for (size_t i = 0; operands[i]; i++) {
        if (step->in[i] >= index) return false;
        if (!operand_fits(operands[i], program->steps[step->in[i]].kind)) return false;
    }
    return true;
}

static size_t operand_width(const Program *program, const Step *step, size_t operand) {
    return program->places[step->in[operand]].width;
}

/* This and the next six give the width of a step's result, or 0 if its operands and parameters do not fit together. */
static size_t weight_width(const Step *step) {
    const Type *type = type_of(step->input.type);
    if (!type || !type->is_weight) return 0;
    if (!divides(type->block_weights, step->input.width) || !step->input.height) return 0;
    return step->input.width;
}

static size_t product_width(const Program *program, const Step *step) {
    if (operand_width(program, step, PRODUCT_WEIGHT) != operand_width(program, step, PRODUCT_X)) return 0;
    return program->steps[step->in[PRODUCT_WEIGHT]].input.height;
}

static size_t experts_width(const Program *program, const Step *step) {
    const Step *first = program->routing;
    if (step->in[PRODUCT_EXPERT_IDS] != first->in[PRODUCT_EXPERT_IDS]) return 0;
    if (step->product.experts != first->product.experts) return 0;
    size_t all_rows = product_width(program, step);
    return divides(step->product.experts, all_rows) ? all_rows / step->product.experts : 0;
}

static size_t rope_width(const Program *program, const Step *step) {
    size_t width = operand_width(program, step, ROPE_X);
    size_t pairs = operand_width(program, step, ROPE_COS);
    if (operand_width(program, step, ROPE_SIN) != pairs) return 0;
    if (!divides(step->rope.head, width) || 2 * pairs > step->rope.head) return 0;
    return width;
}

/* A pick takes the places that a top_k found in runs like its own. */
static size_t pick_width(const Program *program, const Step *step) {
    const Step *top_k = &program->steps[step->in[OPERAND_Y]];
    if (top_k->run.length != step->run.length) return 0;
    if (operand_width(program, top_k, OPERAND_X) != operand_width(program, step, OPERAND_X)) return 0;
    return operand_width(program, step, OPERAND_Y);
}

static size_t width_of_runs(const Program *program, const Step *step) {
    size_t x_width = operand_width(program, step, OPERAND_X);
    if (!divides(step->run.length, x_width)) return 0;
    size_t runs = x_width / step->run.length;
    switch (step->kind) {
    case STEP_SUM: return runs;
    case STEP_PICK: return pick_width(program, step);
    case STEP_TOP_K: /* whose start is 0 */
    case STEP_SLICE: return (size_t)step->run.start + step->run.count <= step->run.length ? runs * step->run.count : 0;
    default: return x_width;
    }
}

static size_t result_width(const Program *program, const Step *step) {
    /* An operand that the step lacks is step 0, which is harmless to look up. */
    size_t x_width = operand_width(program, step, OPERAND_X);
    size_t y_width = operand_width(program, step, OPERAND_Y);
    switch (step->kind) {
    case STEP_LOAD:
    case STEP_VECTOR: return step->input.width;
    case STEP_SHARED: return step->shared.sharers ? step->shared.width : 0;
    case STEP_IDS: return 1;
    case STEP_WEIGHT: return weight_width(step);
    case STEP_GET_ROWS: return operand_width(program, step, GET_ROWS_TABLE);
    case STEP_PRODUCT: return product_width(program, step);
    case STEP_EXPERTS: return experts_width(program, step);
    case STEP_ADD:
    case STEP_SUB:
    case STEP_MUL:
    case STEP_DIV: return divides(y_width, x_width) ? x_width : 0;
    case STEP_ADD_ROW:
    case STEP_SWIGLU:
    case STEP_SWIGLU_OAI: return y_width == x_width ? x_width : 0;
    case STEP_RMS_NORM:
    case STEP_LAYER_NORM:
    case STEP_SOFTMAX:
    case STEP_SUM:
    case STEP_TOP_K:
    case STEP_PICK:
    case STEP_SLICE: return width_of_runs(program, step);
    case STEP_COS:
    case STEP_SIN: return y_width;
    case STEP_SPREAD: return x_width * step->spread.times;
    case STEP_MIX: return divides(y_width, x_width) ? x_width / y_width : 0;
    case STEP_ROPE: return rope_width(program, step);
    case STEP_STORE: /* of neither an input, nor what was stored before */
        return program->places[step->in[OPERAND_X]].in_frame ? x_width : 0;
    default: return x_width;
    }
}

/* The width of step `index`, or 0 if anything is wrong with it. */
static size_t checked_width(const Program *program, size_t index) {
    if (!operands_fit(program, index)) return 0;
    size_t width = result_width(program, &program->steps[index]);
    return width <= MAX_WIDTH ? width : 0;
}

static ProgramPort token_port(PortType type, size_t width, size_t sharers) {
    return (ProgramPort){.type = type, .per_token = true, .width = width, .sharers = sharers};
}

static ProgramPort input_port(const Step *step, size_t width) {
    assert(step_is_input(step->kind));
    switch (step->kind) {
    case STEP_LOAD: return token_port(PORT_F32, width, 1);
    case STEP_SHARED: return token_port(PORT_F32, width, step->shared.sharers);
    case STEP_VECTOR: return (ProgramPort){.type = PORT_F32, .width = width};
    case STEP_IDS: return token_port(PORT_I32, width, 1);
    default: {
        size_t bytes = type_bytes(type_of(step->input.type), width) * step->input.height;
        return (ProgramPort){.type = PORT_U8, .width = bytes};
    }
    }
}

static void note_product(Program *program, const Step *step) {
    const Type *type = type_of(program->steps[step->in[PRODUCT_WEIGHT]].input.type);
    if (step->product.exact || !type->bits) program->has_float_products = true;
    program->widest_product = MAX(program->widest_product, operand_width(program, step, PRODUCT_X));
}

static bool check_steps(Program *program, Error *err) {
    for (size_t i = 0; i < program->step_count; i++)
        if (step_is_input(program->steps[i].kind)) program->input_count++;
    size_t inputs = 0;
    for (size_t i = 0; i < program->step_count; i++) {
        const Step *step = &program->steps[i];
        if (step->kind == STEP_EXPERTS && !program->routing) program->routing = step;
        size_t width = checked_width(program, i);
        if (!width)
            return fail(err, DECANT_BAD_INPUT, "step %zu (%s) does not fit its operands", i, kinds[step->kind].name);
        if (step_is_input(step->kind)) {
            size_t port = inputs++;
            program->ports[port] = input_port(step, width);
            program->places[i] = (Place){.width = width, .at = port};
        } else if (step->kind == STEP_STORE) {
            size_t port = program->input_count + program->output_count;
            program->output_count++;
            bool stores_places = program->steps[step->in[OPERAND_X]].kind == STEP_TOP_K;
            program->ports[port] = token_port(stores_places ? PORT_I32 : PORT_F32, width, 1);
            program->places[i] = (Place){.width = width, .at = port};
            program->places[step->in[OPERAND_X]] = program->places[i]; /* which is then computed right there */
        } else {
            program->places[i] = (Place){.width = width, .in_frame = true};
        }
        if (step_is_product(step->kind)) note_product(program, step);
    }
    return true;
}

/* Only routing copies a row for each token that shares it. */
static bool check_ports(const Program *program, Error *err) {
    if (!program->output_count || program->ports[0].sharers != 1)
        return fail(err, DECANT_BAD_INPUT, "it must start with a load or ids, and store something");
    for (size_t i = 0; i < program->input_count; i++) {
        if (program->ports[i].sharers > 1 && !program->routing)
            return fail(err, DECANT_BAD_INPUT, "it shares rows, but has no experts");
    }
    return true;
}

/* ---- Laying out the frame ---- */

enum { LINE_FLOATS = 16 }; /* in a cache line */

static size_t whole_lines(size_t floats) { return round_up(floats, LINE_FLOATS); }

/* A result that step `index` would overwrite if it were at offset `at`, and that is still needed; or NULL. */
static const Place *find_overlap(const Program *program, const size_t *last_use, size_t index, size_t at) {
    size_t width = program->places[index].width;
    for (size_t i = 0; i < index; i++) {
        const Place *other = &program->places[i];
        if (!other->in_frame || last_use[i] < index) continue;
        if (at < other->at + other->width && other->at < at + width) return other;
    }
    return NULL;
}

/* The lowest offset where step `index` meets no result that is still needed. A step that works element by element may
 * take the very place of an operand that it is the last to read. */
static size_t first_fit(const Program *program, const size_t *last_use, size_t index) {
    const Step *step = &program->steps[index];
    size_t x = step->in[OPERAND_X];
    bool is_elementwise = kinds[step->kind].operands[OPERAND_X] == 'r';
    if (is_elementwise && program->places[x].in_frame && last_use[x] == index) return program->places[x].at;

    size_t at = 0;
    for (;;) {
        const Place *other = find_overlap(program, last_use, index, at);
        if (!other) return at;
        at = whole_lines(other->at + other->width);
    }
}

static void lay_out_frame(Program *program) {
    size_t last_use[MAX_STEPS];
    for (size_t i = 0; i < program->step_count; i++) {
        const Step *step = &program->steps[i];
        last_use[i] = MAX_STEPS; /* an unread result keeps its place, as products run side by side */
        for (size_t j = 0; kinds[step->kind].operands[j]; j++)
            last_use[step->in[j]] = i;
    }
    for (size_t i = 0; i < program->step_count; i++) {
        Place *place = &program->places[i];
        if (!place->in_frame) continue;
        place->at = first_fit(program, last_use, i);
        program->frame_width = MAX(program->frame_width, whole_lines(place->at + place->width));
    }
    /* An odd number of cache lines, so that the tokens' frames fall in different sets. */
    program->frame_width |= LINE_FLOATS;
}

static bool read_program(Program *program, int64_t format, const char *text, Error *err) {
    while (*text) {
        const char *start = text;
        if (program->step_count == MAX_STEPS) return fail(err, DECANT_BAD_INPUT, "more than %d steps", MAX_STEPS);
        Step *step = &program->steps[program->step_count++];
        if (!read_step(&text, format, step))
            return fail(err, DECANT_BAD_INPUT, "cannot read the step at '%.40s'", start);
    }
    return true;
}

static bool build_program(Program *program, int64_t format, const char *text, const Kernels *kernels, Error *err) {
    if (!read_program(program, format, text, err)) return false;
    if (!check_steps(program, err)) return false;
    if (!check_ports(program, err)) return false;
    lay_out_frame(program);
    if (kernels)
        program->kernels = *kernels;
    else
        kernels_select(&program->kernels, NULL, err);
    return true;
}

Program *program_parse(int64_t format, const char *text, const Kernels *kernels, Error *err) {
    if (format < 1 || format > PROGRAM_FORMAT) {
        fail(err, DECANT_UNSUPPORTED,
             "the packed model has format %lld, but this Decant reads formats 1 to %d; upgrade Decant",
             (long long)format, PROGRAM_FORMAT);
        return NULL;
    }
    Program *program = heap_array(1, sizeof *program, err);
    if (program && build_program(program, format, text, kernels, err)) return program;
    error_wrap(err, "the program of a packed op");
    free(program);
    return NULL;
}

void program_destroy(Program *program) { free(program); }

const ProgramPort *program_inputs(const Program *program, size_t *count) {
    *count = program->input_count;
    return program->ports;
}

const ProgramPort *program_outputs(const Program *program, size_t *count) {
    *count = program->output_count;
    return program->ports + program->input_count;
}
