/* The weight op's programs: what is refused, and that batches, threads and shared frames change no result. */
#include <math.h>

#include "ops/weight/program.h"
#include "support.h"

static void bad_programs_are_refused(void **state) {
    static const char *const programs[][2] = {
        {"", "store something"},
        {"load 8; jump %0", "cannot read the step at 'jump"},
        {"load 99999999999", "cannot read"},
        {"load 8; add %0 %1", "step 1 (add)"},
        {"load 8; vector 3; add %0 %1; store %2", "step 2 (add)"},
        {"load 32; weight 64 4 8; product %1 %0 0; store %2", "step 2 (product)"},
        {"load 48; weight 48 4 8; product %1 %0 0; store %2", "step 1 (weight)"},
        {"load 32; weight 32 4 62; product %1 %0 0; store %2", "step 1 (weight)"},
        {"load 8; rms_norm %0 0 0; store %1", "step 1 (rms_norm)"},
        {"load 8; load 3; rope %0 %1 %1 4 0; store %2", "step 2 (rope)"},
        {"load 8; store %0", "step 1 (store)"},
        {"load 8; add %0 %0; store %1; store %1", "step 3 (store)"},
        {"vector 8; load 8; add %1 %0; store %2", "must start with a load"},
        {"shared 8 2; ids; weight 8 4 0; experts %2 %0 %1 0 2; store %3", "must start with a load"},
        {"load 8; shared 8 2; add %0 %1; store %2", "has no experts"},
        {"load 8; shared 8 0", "step 1 (shared)"},
        {"load 8; slice %0 4 2 3; store %1", "step 1 (slice)"},
        {"load 8; slice %0 4 2 4294967295; store %1", "step 1 (slice)"},
        {"load 8; top_k %0 4 5; store %1", "step 1 (top_k)"},
        {"load 8; top_k %0 8 2; add %0 %1; store %2", "step 2 (add)"},
        {"load 8; top_k %0 8 2; pick %0 %1 4; store %2", "step 2 (pick)"},
        {"load 8; load 16; top_k %0 8 2; pick %1 %2 8; store %3", "step 3 (pick)"},
        {"load 8; load 2; pick %0 %1 8; store %2", "step 2 (pick)"},
        {"load 8; load 3; mix %0 %1; store %2", "step 2 (mix)"},
        {"load 8; spread %0 4294967295; store %1", "step 1 (spread)"},
        {"load 8; ids; weight 4 2 0; add_row %0 %2 %1; store %3", "step 3 (add_row)"},
    };
    Error err;
    for (size_t i = 0; i < COUNT(programs); i++) {
        assert_null(program_parse(PROGRAM_FORMAT, programs[i][0], NULL, error_clear(&err)));
        assert_error(&err, DECANT_BAD_INPUT, programs[i][1]);
    }
    assert_null(program_parse(PROGRAM_FORMAT + 1, "load 8; add %0 %0; store %1", NULL, error_clear(&err)));
    assert_error(&err, DECANT_UNSUPPORTED, "upgrade Decant");
    assert_null(program_parse(1, "load 8; gelu %0; store %1", NULL, error_clear(&err)));
    assert_error(&err, DECANT_BAD_INPUT, "cannot read the step at 'gelu");
}

/* Sizes that end inside a span, a panel and a vector. */
static const char every_step[] =
    "ids; weight 544 7 1; get_rows %1 %0; rms_norm %2 544 925353388; vector 272; mul %3 %4; "
    "weight 544 42 8; product %6 %5 0; weight 544 42 1; product %8 %5 0; swiglu %7 %9; load 6; rope %10 %11 %11 14 1; "
    "weight 42 544 0; product %13 %12 0; add %14 %2; store %15; store %12";

enum { PORTS = 9, TOKENS = 263 };

static void fill(const ProgramPort *port, ProgramBuffer buffer, bool is_f32) {
    size_t high_byte = is_f32 ? 0x3c : 0x20;
    for (size_t i = 0; i < buffer.elements; i++) {
        if (port->type == PORT_I32) ((int32_t *)buffer.data)[i] = (int32_t)(i * 5 % 7);
        if (port->type == PORT_F32) ((float *)buffer.data)[i] = sinf((float)i);
        if (port->type == PORT_U8) ((uint8_t *)buffer.data)[i] = (uint8_t)(i % 2 ? high_byte + i % 3 : i * 37);
    }
}

static bool run(const Program *program, int threads, const ProgramBuffer *buffers, size_t tokens, Error *err) {
    void *scratch = malloc(program_scratch_bytes(program, tokens));
    Team team = team_of_new_threads(threads);
    bool ran = program_run(program, &team, buffers, tokens, scratch, error_clear(err));
    free(scratch);
    return ran;
}

static void a_batch_equals_its_tokens_one_by_one(void **state) {
    Error err = {0};
    Program *program = program_parse(PROGRAM_FORMAT, every_step, NULL, &err);
    assert_non_null(program);
    size_t inputs;
    const ProgramPort *ports = program_inputs(program, &inputs);
    ProgramBuffer all[PORTS], one[PORTS];
    for (size_t i = 0; i < PORTS; i++) {
        all[i].elements = ports[i].width * (ports[i].per_token ? TOKENS : 1);
        all[i].data = malloc(all[i].elements * (ports[i].type == PORT_U8 ? 1 : 4));
        fill(&ports[i], all[i], i == inputs - 1);
    }
    assert_true(run(program, 3, all, TOKENS, &err));

    float results[2][544];
    for (size_t t = 0; t < TOKENS; t++) {
        for (size_t i = 0; i < PORTS; i++)
            one[i] = ports[i].per_token ? (ProgramBuffer){(float *)all[i].data + t * ports[i].width, ports[i].width}
                                        : all[i];
        const float *batched = one[inputs].data;
        one[inputs].data = results[0];
        one[inputs + 1].data = results[1];
        assert_true(run(program, 1, one, 1, &err));
        double difference = 0, size = 0;
        for (size_t i = 0; i < COUNT(results[0]); i++) {
            difference += pow(results[0][i] - batched[i], 2);
            size += pow(batched[i], 2);
        }
        assert_true(difference < 1e-9 * size);
    }

    ((int32_t *)all[0].data)[TOKENS - 1] = 7;
    assert_false(run(program, 1, all, TOKENS, &err));
    assert_error(&err, DECANT_BAD_INPUT, "id 7 is outside a table of 7 rows");
    all[1].elements--;
    assert_false(run(program, 1, all, TOKENS, &err));
    assert_error(&err, DECANT_BAD_INPUT, "port 1");
    for (size_t i = 0; i < PORTS; i++)
        free(all[i].data);
    program_destroy(program);
}

/* Expert e is e + 1 times the identity. */
static void each_token_meets_its_own_expert(void **state) {
    enum { WIDTH = 3, EXPERTS = 4, MANY = 5 * TOKENS };
    Error err = {0};
    Program *program =
        program_parse(PROGRAM_FORMAT, "load 3; ids; weight 3 12 0; experts %2 %0 %1 0 4; store %3", NULL, &err);
    assert_non_null(program);
    float weights[EXPERTS][WIDTH][WIDTH] = {0}, x[MANY][WIDTH], y[MANY][WIDTH];
    int32_t ids[MANY];
    for (int i = 0; i < EXPERTS * WIDTH; i++)
        weights[i % EXPERTS][i % WIDTH][i % WIDTH] = (float)(i % EXPERTS + 1);
    for (int t = 0; t < MANY; t++) {
        ids[t] = t % 2 ? 2 : t / 2 % 5 - 1;
        for (int i = 0; i < WIDTH; i++)
            x[t][i] = (float)(t + i);
    }
    ProgramBuffer buffers[] = {{x, sizeof x / 4}, {ids, MANY}, {weights, sizeof weights}, {y, sizeof y / 4}};
    assert_true(run(program, 2, buffers, MANY, &err));
    for (int t = 0; t < MANY; t++)
        for (int i = 0; i < WIDTH; i++)
            assert_true(y[t][i] == (float)((ids[t] + 1) * (t + i)));

    ids[MANY - 1] = EXPERTS;
    assert_false(run(program, 1, buffers, MANY, &err));
    assert_error(&err, DECANT_BAD_INPUT, "id 4 is outside");
    program_destroy(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_programs_are_refused),
        cmocka_unit_test(a_batch_equals_its_tokens_one_by_one),
        cmocka_unit_test(each_token_meets_its_own_expert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
