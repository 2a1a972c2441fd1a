/* Programs to and from text, with their checks and the layout of their scratch memory. */
#include <ctype.h>

#include "ops/weight/steps.h"

static const struct {
    const char *name, *operands;
    size_t param_count;
} kinds[] = {
#define STEP(id, name, operands, params) {name, operands, params},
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

/* ---- Reading ---- */

static bool accept(const char **text, const char *expected) {
    size_t length = strlen(expected);
    if (strncmp(*text, expected, length) != 0) return false;
    *text += length;
    return true;
}

static bool read_number(const char **text, const char *prefix, uint32_t *number) {
    if (!accept(text, prefix) || !isdigit((unsigned char)**text)) return false;
    char *end;
    unsigned long long value = strtoull(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return value <= UINT32_MAX;
}

static bool read_step(const char **text, Step *step) {
    size_t kind = 0;
    while (kind < COUNT(kinds) && !accept(text, kinds[kind].name))
        kind++;
    if (kind == COUNT(kinds)) return false;
    step->kind = (StepKind)kind;
    for (size_t i = 0; kinds[kind].operands[i]; i++)
        if (!read_number(text, " %", &step->in[i])) return false;
    for (size_t i = 0; i < kinds[kind].param_count; i++)
        if (!read_number(text, " ", &step->params[i])) return false;
    return !**text || accept(text, "; ");
}

/* ---- Checking ---- */

static bool operand_fits(char wanted, StepKind kind) {
    bool row = kind == STEP_LOAD || (!step_is_input(kind) && kind != STEP_STORE);
    switch (wanted) {
    case 'W': return kind == STEP_WEIGHT;
    case 'I': return kind == STEP_IDS;
    case 'V': return row || kind == STEP_VECTOR;
    default: return row;
    }
}

static bool divides(size_t part, size_t whole) { return part && whole % part == 0; }

/* The width of step `index`, or 0 if its operands and parameters do not fit together. */
static size_t checked_width(const Program *program, size_t index) {
    const Step *step = &program->steps[index];
    size_t widths[3] = {0};
    for (size_t i = 0; kinds[step->kind].operands[i]; i++) {
        if (step->in[i] >= index || !operand_fits(kinds[step->kind].operands[i], program->steps[step->in[i]].kind))
            return 0;
        widths[i] = program->places[step->in[i]].width;
    }
    size_t width = widths[0];
    bool fits = true;
    switch (step->kind) {
    case STEP_IDS: return 1;
    case STEP_WEIGHT: {
        const Type *type = type_of(step->input.type);
        fits = type && type->is_weight && divides(type->block_weights, step->input.width) && step->input.height;
    } /* fall through */
    case STEP_LOAD:
    case STEP_VECTOR: width = step->input.width; break;
    case STEP_GET_ROWS: break;
    case STEP_PRODUCT:
        fits = widths[0] == widths[1];
        width = program->steps[step->in[0]].input.height;
        break;
    case STEP_EXPERTS:
        width = program->steps[step->in[0]].input.height;
        fits = widths[0] == widths[1] && divides(step->product.experts, width) &&
               step->in[2] == program->routing->in[2] && step->product.experts == program->routing->product.experts;
        width = fits ? width / step->product.experts : 0;
        break;
    case STEP_RMS_NORM: fits = divides(step->norm.length, width); break;
    case STEP_ADD:
    case STEP_MUL: fits = divides(widths[1], width); break;
    case STEP_SWIGLU: fits = widths[1] == width; break;
    case STEP_ROPE:
        fits = divides(step->rope.head, width) && widths[1] == widths[2] && 2 * widths[1] <= step->rope.head;
        break;
    case STEP_STORE: fits = program->places[step->in[0]].in_frame; break; /* not an input, nor stored before */
    }
    return fits && width <= 1 << 28 ? width : 0;
}

static Port input_port(const Step *step, size_t width) {
    if (step->kind != STEP_WEIGHT)
        return (Port){step->kind == STEP_IDS ? PORT_I32 : PORT_F32, step->kind != STEP_VECTOR, width};
    return (Port){PORT_U8, false, type_bytes(type_of(step->input.type), width) * step->input.height};
}

static bool check_steps(Program *program, Error *err) {
    for (size_t i = 0; i < program->step_count; i++)
        program->input_count += step_is_input(program->steps[i].kind);
    size_t inputs = 0;
    for (size_t i = 0; i < program->step_count; i++) {
        const Step *step = &program->steps[i];
        if (step->kind == STEP_EXPERTS && !program->routing) program->routing = step;
        size_t width = checked_width(program, i);
        if (!width)
            return fail(err, DECANT_BAD_INPUT, "step %zu (%s) does not fit its operands", i, kinds[step->kind].name);
        if (step_is_input(step->kind)) {
            program->ports[inputs] = input_port(step, width);
            program->places[i] = (Place){width, false, inputs++};
        } else if (step->kind == STEP_STORE) {
            size_t port = program->input_count + program->output_count++;
            program->ports[port] = (Port){PORT_F32, true, width};
            program->places[i] = program->places[step->in[0]] = (Place){width, false, port};
        } else {
            program->places[i] = (Place){.width = width, .in_frame = true};
        }
        if (step_is_product(step->kind))
            program->widest_product = MAX(program->widest_product, program->places[step->in[1]].width);
    }
    if (program->output_count && program->ports[0].per_token) return true;
    return fail(err, DECANT_BAD_INPUT, "it must start with a load or ids, and store something");
}

/* ---- Laying out the frame ---- */

static size_t lines_of(size_t floats) { return round_up(floats, 16); }

/* The lowest offset where step `index` meets no result that is still needed. A step that works element by element may
 * take the very place of an operand that it is the last to read. */
static size_t first_fit(const Program *program, const size_t *last_use, size_t index) {
    const Step *step = &program->steps[index];
    const Place *source = &program->places[step->in[0]];
    if (kinds[step->kind].operands[0] == 'R' && source->in_frame && last_use[step->in[0]] == index) return source->at;

    size_t at = 0, width = program->places[index].width;
    for (size_t i = 0; i < index;) {
        const Place *other = &program->places[i];
        bool overlaps =
            other->in_frame && last_use[i] >= index && at < other->at + other->width && other->at < at + width;
        if (overlaps) at = lines_of(other->at + other->width);
        i = overlaps ? 0 : i + 1;
    }
    return at;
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
        program->frame_width = MAX(program->frame_width, lines_of(place->at + place->width));
    }
    program->frame_width |= 16; /* an odd number of cache lines, so that the tokens' frames fall in different sets */
}

static bool read_program(Program *program, const char *text, Error *err) {
    while (*text) {
        const char *start = text;
        if (program->step_count == MAX_STEPS) return fail(err, DECANT_BAD_INPUT, "more than %d steps", MAX_STEPS);
        if (!read_step(&text, &program->steps[program->step_count++]))
            return fail(err, DECANT_BAD_INPUT, "cannot read the step at '%.40s'", start);
    }
    return true;
}

Program *program_parse(int64_t format, const char *text, const Kernels *kernels, Error *err) {
    if (format != PROGRAM_FORMAT) {
        fail(err, DECANT_UNSUPPORTED,
             "the packed model has format %lld, but this Decant reads format %d; upgrade Decant", (long long)format,
             PROGRAM_FORMAT);
        return NULL;
    }
    Program *program = heap_array(1, sizeof *program, err);
    if (program && read_program(program, text, err) && check_steps(program, err)) {
        lay_out_frame(program);
        if (kernels)
            program->kernels = *kernels;
        else
            kernels_select(&program->kernels, NULL, err);
        return program;
    }
    error_wrap(err, "the program of a packed op");
    free(program);
    return NULL;
}

void program_destroy(Program *program) { free(program); }

const Port *program_inputs(const Program *program, size_t *count) {
    *count = program->input_count;
    return program->ports;
}

const Port *program_outputs(const Program *program, size_t *count) {
    *count = program->output_count;
    return program->ports + program->input_count;
}
