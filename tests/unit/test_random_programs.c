/* Any program that is accepted, as from a damaged IR, stays in its buffers, which ASan checks. Nor do its results
 * depend on the threads, on the other tokens of a short step, or on how its values share the frame. */
#include <math.h>

#include "ops/weight/steps.h"
#include "support.h"

enum { PROGRAMS = 120, STEPS = 28, WIDEST = 800, TYPE_NUMBERS = 64 };

static const struct {
    const char *operands;
    size_t param_count;
} kinds[] = {
#define STEP(id, name, operands, params, format) {operands, params},
#include "ops/weight/steps.def"
};

static uint32_t random_state = 1;

static uint32_t random_below(size_t end) {
    random_state = random_state * 1664525 + 1013904223;
    return (uint32_t)((random_state >> 8) % end);
}

/* ---- Making programs ---- */

typedef struct {
    Step steps[MAX_STEPS];
    size_t count;
} StepList;

static bool is_computed(const Step *step) { return !step_is_input(step->kind); }

/* With a store of every so many steps that compute. NULL if it is refused. */
static Program *parse_with_stores(StepList list, size_t every, const Kernels *kernels) {
    size_t count = list.count;
    size_t computed = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_computed(&list.steps[i])) continue;
        if (computed % every == 0) list.steps[list.count++] = (Step){.kind = STEP_STORE, .in = {i}};
        computed++;
    }
    Error err = {0};
    Text text = {.err = &err};
    steps_print(&text, list.steps, list.count);
    Program *program = program_parse(PROGRAM_FORMAT, text.at, kernels, &err);
    free(text.at);
    return program;
}

/* Sizes that end inside a vector, a panel, a chunk or a span, and some that do not. */
static uint32_t random_size(void) {
    static const uint32_t sizes[] = {1, 2, 3, 6, 14, 32, 42, 64, 96, 256, 288, 544, 768};
    return sizes[random_below(COUNT(sizes))];
}

/* Most are likely to fit that width. */
static uint32_t random_parameter(size_t width) {
    if (random_below(2)) return (uint32_t)width / (1 + random_below(3));
    return random_below(4);
}

static Step random_step(StepKind kind, const Program *before, size_t count) {
    Step step = {.kind = kind};
    for (size_t i = 0; kinds[kind].operands[i]; i++)
        step.in[i] = random_below(count);
    size_t some_width = before->places[step_is_input(kind) ? random_below(count) : step.in[0]].width;
    for (size_t i = 0; i < kinds[kind].param_count; i++)
        step.params[i] = random_parameter(some_width);
    if (kind == STEP_LOAD) step.input.width = random_size();
    if (kind == STEP_WEIGHT) {
        step.input.height = random_size();
        step.input.type = random_below(TYPE_NUMBERS);
    }
    return step;
}

/* Tries steps of one kind until one is accepted. Gives the longer program, or else `before`. */
static Program *try_adding(StepList *list, StepKind kind, Program *before) {
    for (int tries = 0; tries < 40; tries++) {
        list->steps[list->count] = random_step(kind, before, list->count);
        list->count++;
        Program *program = parse_with_stores(*list, MAX_STEPS, &before->kernels);
        if (program && program->places[list->count - 1].width <= WIDEST) {
            program_destroy(before);
            return program;
        }
        program_destroy(program);
        list->count--;
    }
    return before;
}

static StepList random_steps(const Kernels *kernels) {
    static const StepKind favourites[] = {STEP_WEIGHT, STEP_WEIGHT, STEP_PRODUCT, STEP_PRODUCT, STEP_EXPERTS};
    StepList list = {
        .steps = {{.kind = STEP_LOAD, .input.width = random_size()}, {.kind = STEP_IDS}, {.kind = STEP_TANH}},
        .count = 3};
    Program *program = parse_with_stores(list, 1, kernels);
    while (list.count < STEPS) {
        StepKind kind = random_below(2) ? favourites[random_below(COUNT(favourites))] : random_below(STEP_STORE);
        program = try_adding(&list, kind, program);
        if (kind == STEP_TOP_K) program = try_adding(&list, STEP_PICK, program);
    }
    program_destroy(program);
    return list;
}

/* ---- Running them ---- */

typedef struct {
    Program *program;
    ProgramBuffer buffers[MAX_STEPS];
} Trial;

/* A longer buffer starts as a shorter one does. Most types take these bytes for small numbers. */
static ProgramBuffer filled_buffer(const ProgramPort *port, size_t tokens) {
    size_t elements = port->width * (port->per_token ? divide_up(tokens, port->sharers) : 1);
    void *data = malloc(elements * (port->type == PORT_U8 ? 1 : 4));
    for (size_t i = 0; i < elements; i++) {
        if (port->type == PORT_I32) ((int32_t *)data)[i] = i % 5 == 1;
        if (port->type == PORT_F32) ((float *)data)[i] = (float)(i * 37 % 101) / 50 - 1;
        if (port->type == PORT_U8) ((uint8_t *)data)[i] = (uint8_t)(i % 2 ? 0x30 + i % 11 : i * 37);
    }
    return (ProgramBuffer){.data = data, .elements = elements};
}

/* Gives false if an id is outside its table. */
static bool run_trial(Trial *trial, size_t tokens, int threads) {
    const Program *program = trial->program;
    for (size_t i = 0; i < program->input_count + program->output_count; i++)
        trial->buffers[i] = filled_buffer(&program->ports[i], tokens);
    Error err = {0};
    Team team = team_of_new_threads(threads);
    if (program_run(program, &team, trial->buffers, tokens, exact_scratch(program_scratch_bytes(program, tokens)),
                    &err))
        return true;
    assert_error(&err, DECANT_BAD_INPUT, "outside a table");
    return false;
}

static void trial_free(Trial *trial) {
    for (size_t i = 0; i < COUNT(trial->buffers); i++)
        free(trial->buffers[i].data);
    program_destroy(trial->program);
}

/* As far as `expected` goes. The bits of a NaN mean nothing. */
static void assert_same_values(ProgramBuffer expected, ProgramBuffer actual) {
    const float *theirs = expected.data;
    const float *ours = actual.data;
    for (size_t i = 0; i < expected.elements; i++)
        assert_true(ours[i] == theirs[i] || (isnan(ours[i]) && isnan(theirs[i])));
}

/* Gives whether it ran. A program that stores every value has nothing in its frames. */
static bool check_program(const StepList *list, size_t tokens, const Kernels *kernels) {
    enum { STORED_EVERY = 3 };
    Trial framed = {.program = parse_with_stores(*list, STORED_EVERY, kernels)};
    Trial plain = {.program = parse_with_stores(*list, 1, kernels)};
    bool ran = run_trial(&framed, tokens, 3);
    if (ran) {
        assert_true(run_trial(&plain, tokens <= FEW_TOKENS ? divide_up(tokens, 2) : tokens, 1));
        size_t first = framed.program->input_count;
        for (size_t i = 0; i < framed.program->output_count; i++)
            assert_same_values(plain.buffers[first + i * STORED_EVERY], framed.buffers[first + i]);
    }
    trial_free(&framed);
    trial_free(&plain);
    return ran;
}

static void accepted_programs_keep_to_their_buffers(void **state) {
    static const size_t token_counts[] = {1, 2, 2, 5, 5, 16, 17, 39};
    size_t isa_count = 1; /* plain C is always there */
    while (isa_name(isa_count))
        isa_count++;
    bool has_run[STEP_STORE] = {0};
    for (size_t i = 0; i < PROGRAMS; i++) {
        Kernels kernels;
        if (!kernels_select(&kernels, isa_name(i % isa_count), &(Error){0}))
            kernels_select(&kernels, NULL, &(Error){0});
        StepList list = random_steps(&kernels);
        if (!check_program(&list, token_counts[random_below(COUNT(token_counts))], &kernels)) continue;
        for (size_t step = 0; step < list.count; step++)
            has_run[list.steps[step].kind] = true;
    }
    for (size_t kind = 0; kind < COUNT(has_run); kind++)
        assert_true(has_run[kind]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(accepted_programs_keep_to_their_buffers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
