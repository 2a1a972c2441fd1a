/* Running a program, with one fork. Tokens go through it in batches. Within a batch it alternates between two kinds of
 * phase: products that read the same rows, and all other steps. */
#include "ops/weight/run.h"

void program_batch_run(const ProgramBatch *batch) {
    const Program *program = batch->program;
    assert(batch->tokens <= MAX_TOKENS && batch->run_count <= MOST_EXPERT_RUNS);
    StepRange steps = row_steps_from(program, 0);
    while (steps.end < program->step_count)
        steps = row_steps_from(program, product_phase(batch, steps));
    row_phase(batch, steps);
}

/* ---- Checking the inputs ---- */

static bool check_sizes(const ProgramBatch *batch, size_t tokens, Error *err) {
    const Program *program = batch->program;
    for (size_t i = 0; i < program->input_count + program->output_count; i++) {
        const ProgramPort *port = &program->ports[i];
        size_t wanted = port->width * (port->per_token ? divide_up(tokens, port->sharers) : 1);
        if (batch->buffers[i].elements != wanted)
            return fail(err, DECANT_BAD_INPUT, "port %zu of a packed op has %zu elements instead of %zu", i,
                        batch->buffers[i].elements, wanted);
    }
    return true;
}

/* The ids that a step reads, and the rows or matrices that they choose from. */
typedef struct {
    size_t ids;
    uint32_t count;     /* 0 if the step has nothing to check */
    bool may_pick_none; /* by an id below 0 */
} Choice;

static Choice choice_of(const Program *program, const Step *step) {
    if (step == program->routing)
        return (Choice){.ids = step->in[PRODUCT_EXPERT_IDS], .count = step->product.experts, .may_pick_none = true};
    if (step->kind == STEP_GET_ROWS)
        return (Choice){.ids = step->in[GET_ROWS_IDS], .count = program->steps[step->in[GET_ROWS_TABLE]].input.height};
    if (step->kind != STEP_ADD_ROW) return (Choice){0};
    uint32_t rows = program->steps[step->in[ADD_ROW_TABLE]].input.height;
    return (Choice){.ids = step->in[ADD_ROW_IDS], .count = rows, .may_pick_none = true};
}

static bool check_ids(const ProgramBatch *batch, size_t tokens, Error *err) {
    const Program *program = batch->program;
    for (const Step *step = program->steps; step < program->steps + program->step_count; step++) {
        Choice choice = choice_of(program, step);
        if (!choice.count) continue;
        const int32_t *ids = input_of(batch, choice.ids);
        for (size_t t = 0; t < tokens; t++) {
            bool is_valid = ids[t] < 0 ? choice.may_pick_none : (uint32_t)ids[t] < choice.count;
            if (!is_valid)
                return fail(err, DECANT_BAD_INPUT, "id %d is outside a table of %u rows", ids[t], choice.count);
        }
    }
    return true;
}

/* ---- All of the tokens ---- */

/* Scratch memory holds what routing needs, then what the products need, and then the frames. */
static size_t routing_bytes(const Program *program, size_t tokens) {
    return program->routing ? routing_scratch_bytes(program, tokens) : 0;
}

size_t program_scratch_bytes(const Program *program, size_t tokens) {
    return CACHE_LINE + routing_bytes(program, tokens) + product_scratch_bytes(program, tokens) +
           MIN(tokens, MAX_TOKENS) * program->frame_width * sizeof(float);
}

typedef struct {
    ProgramBatch batch;
    size_t tokens;
    void *routing_scratch;
} ProgramCall;

static void run_batches(const Team *team, void *job) {
    const ProgramCall *call = job;
    ProgramBatch batch = call->batch;
    batch.team = team;
    if (batch.program->routing) {
        routing_run(batch, call->tokens, call->routing_scratch);
        return;
    }
    ExpertRun all = {0};
    batch.runs = &all;
    batch.run_count = 1;
    for (batch.first_token = 0; batch.first_token < call->tokens; batch.first_token += MAX_TOKENS) {
        batch.tokens = MIN(call->tokens - batch.first_token, MAX_TOKENS);
        all.count = batch.tokens;
        program_batch_run(&batch);
    }
}

bool program_run_before(const Upcoming *next, const Program *program, const Team *team, const ProgramBuffer *buffers,
                        size_t tokens, void *scratch, Error *err) {
    char *aligned = (char *)scratch + -(uintptr_t)scratch % CACHE_LINE;
    char *product_scratch = aligned + routing_bytes(program, tokens);
    ProgramBatch batch = {
        .program = program,
        .buffers = buffers,
        .after_program = next,
        .product_scratch = product_scratch,
        .frames = (float *)(product_scratch + product_scratch_bytes(program, tokens)),
    };
    if (!check_sizes(&batch, tokens, err)) return false;
    if (!check_ids(&batch, tokens, err)) return false;
    team_keep(team, run_batches, &(ProgramCall){.batch = batch, .tokens = tokens, .routing_scratch = aligned});
    return true;
}

bool program_run(const Program *program, const Team *team, const ProgramBuffer *buffers, size_t tokens, void *scratch,
                 Error *err) {
    return program_run_before(&(Upcoming){0}, program, team, buffers, tokens, scratch, err);
}
