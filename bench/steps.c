/* What a step of several tokens costs, with logits for each: a line of JSON for each round, in milliseconds.
 *
 *   steps MODEL THREADS ROUNDS
 *
 * The shapes of step take turns in one process, so that a change in the machine's speed touches all alike. */
#include "decant.h"
#include "support.h"

enum { ARG_MODEL = 1, ARG_THREADS, ARG_ROUNDS, ARG_COUNT };
enum { SEQUENCES = 8, MOST_ROWS = 16, DEPTH = 64, TIMED_STEPS = 4 };

typedef struct {
    const char *name;
    size_t sequences, tokens;
} StepShape;

static const StepShape SHAPES[] = {
    {.name = "1", .sequences = 1, .tokens = 1},   {.name = "2", .sequences = 1, .tokens = 2},
    {.name = "4", .sequences = 1, .tokens = 4},   {.name = "8", .sequences = 1, .tokens = 8},
    {.name = "16", .sequences = 1, .tokens = 16}, {.name = "8 sequences", .sequences = SEQUENCES, .tokens = 1},
};

typedef struct {
    decant_context *context;
    int32_t sequences[SEQUENCES];
    size_t vocabulary_size;
    float *logits; /* [MOST_ROWS][vocabulary_size] */
    unsigned short seed[3];
} Stepper;

static decant_error error;

/* Feeds random tokens. Those that get logits are undoable, as a draft's are. */
static void feed(Stepper *stepper, size_t sequences, size_t count, size_t logit_rows) {
    int32_t tokens[SEQUENCES][DEPTH];
    decant_segment segments[SEQUENCES];
    for (size_t s = 0; s < sequences; s++) {
        for (size_t i = 0; i < count; i++)
            tokens[s][i] = (int32_t)((size_t)nrand48(stepper->seed) % stepper->vocabulary_size);
        segments[s] = (decant_segment){
            .sequence = stepper->sequences[s],
            .undoable = (uint32_t)logit_rows,
            .tokens = tokens[s],
            .count = count,
            .logits = stepper->logits + s * logit_rows * stepper->vocabulary_size,
            .logit_rows = logit_rows,
        };
    }
    decant_batch batch = DECANT_BATCH_INIT;
    batch.segments = segments;
    batch.segment_count = sequences;
    if (decant_context_run(stepper->context, &batch, &error) != DECANT_OK) exit_with(error.message);
}

static void step_and_undo(Stepper *stepper, const StepShape *shape) {
    feed(stepper, shape->sequences, shape->tokens, shape->tokens);
    for (size_t s = 0; s < shape->sequences; s++) {
        size_t left = decant_sequence_rewind(stepper->context, stepper->sequences[s], DEPTH);
        if (left != DEPTH) exit_with("the model cannot undo a step");
    }
}

/* The first step is not timed: it pays for the change of shape, which plain decoding never does. */
static double milliseconds_a_step(Stepper *stepper, const StepShape *shape) {
    step_and_undo(stepper, shape);
    double start = seconds_now();
    for (int step = 0; step < TIMED_STEPS; step++)
        step_and_undo(stepper, shape);
    return (seconds_now() - start) * 1e3 / TIMED_STEPS;
}

int main(int argc, char **argv) {
    if (argc != ARG_COUNT) return 2;
    decant_options options = DECANT_OPTIONS_INIT;
    options.threads = number(argv[ARG_THREADS]);
    decant_model *model = decant_model_open(argv[ARG_MODEL], &error);
    if (!model) exit_with(error.message);
    Stepper stepper = {.context = decant_context_create(model, &options, &error), .seed = {1, 2, 3}};
    if (!stepper.context) exit_with(error.message);
    stepper.vocabulary_size = (size_t)decant_context_vocabulary_size(stepper.context);
    stepper.logits = calloc(MOST_ROWS * stepper.vocabulary_size, sizeof *stepper.logits);
    if (!stepper.logits) exit_with("out of memory");
    for (size_t s = 1; s < SEQUENCES; s++) {
        stepper.sequences[s] = decant_sequence_fork(stepper.context, 0, 0, &error);
        if (stepper.sequences[s] < 0) exit_with(error.message);
    }
    feed(&stepper, SEQUENCES, DEPTH, 0);

    for (int32_t round = 0; round < number(argv[ARG_ROUNDS]); round++) {
        for (size_t i = 0; i < sizeof SHAPES / sizeof *SHAPES; i++)
            printf("%s\"%s\": %.3f", i ? ", " : "{", SHAPES[i].name, milliseconds_a_step(&stepper, &SHAPES[i]));
        puts("}");
    }
    free(stepper.logits);
    decant_context_destroy(stepper.context);
    decant_model_close(model);
    return 0;
}
