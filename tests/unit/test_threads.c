/* Each op that shares its work, on seven threads and in each instruction set, against itself on one. This runs under
 * TSan. Each size is just large enough for the op to think all seven worth waking. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "ops/meter.h"
#include "ops/paged/op.h"
#include "support.h"

enum { WORKERS = 7, MOST_FLOATS = 1 << 19 };

/* ---- A team in which all threads work at once, however few cores there are ---- */

typedef struct {
    Work *work;
    void *job;
    pthread_barrier_t start;
} JointStart;

static int widest_fork, fork_count;

static void start_together(void *argument, int worker) {
    JointStart *joint = argument;
    pthread_barrier_wait(&joint->start);
    joint->work(joint->job, worker);
}

static void fork_together(int threads, Work *work, void *job) {
    widest_fork = MAX(widest_fork, threads);
    fork_count++;
    JointStart joint = {.work = work, .job = job};
    assert_int_equal(pthread_barrier_init(&joint.start, NULL, (unsigned)threads), 0);
    team_of_new_threads(threads).fork(threads, start_together, &joint);
    pthread_barrier_destroy(&joint.start);
}

/* A thread claims work with one of these two atomic operations, and to TSan a claim orders all that came before it. So
 * a race shows only if others make their claims while this thread has yet to do its work, and it pauses to let them.
 * The linker and TSan choose these names. NOLINTBEGIN(bugprone-reserved-identifier) */
enum { PAUSE_MICROSECONDS = 300 };

int __real___tsan_atomic64_compare_exchange_weak(void *at, void *expected, uint64_t value, int order,
                                                 int failure_order);
uint64_t __real___tsan_atomic64_fetch_add(void *at, uint64_t value, int order);

int __wrap___tsan_atomic64_compare_exchange_weak(void *at, void *expected, uint64_t value, int order,
                                                 int failure_order) {
    int exchanged = __real___tsan_atomic64_compare_exchange_weak(at, expected, value, order, failure_order);
    if (exchanged) usleep(PAUSE_MICROSECONDS);
    return exchanged;
}

uint64_t __wrap___tsan_atomic64_fetch_add(void *at, uint64_t value, int order) {
    uint64_t before = __real___tsan_atomic64_fetch_add(at, value, order);
    usleep(PAUSE_MICROSECONDS);
    return before;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ---- Inputs ---- */

static float noise[MOST_FLOATS + 8]; /* from 0 to 1/4; an input is some stretch of it */
static uint16_t half_noise[COUNT(noise)];
static char q8_noise[MOST_FLOATS * 34 / 32];

static int make_noise(void **state) {
    unsigned short seed[3] = {0};
    for (size_t i = 0; i < COUNT(noise); i++)
        noise[i] = (float)erand48(seed) / 4;
    Kernels kernels;
    kernels_select(&kernels, NULL, &(Error){0});
    write_elements(&kernels, type_of(TYPE_F16), noise, COUNT(noise), (char *)half_noise);
    write_elements(&kernels, type_of(TYPE_Q8_0), noise, MOST_FLOATS, q8_noise);
    return 0;
}

static Strided tensor(TypeId id, void *data, size_t width, size_t rows, size_t matrices) {
    const Type *type = type_of(id);
    size_t row = type_bytes(type, width);
    assert_true(width * rows * matrices <= MOST_FLOATS);
    return (Strided){.type = type,
                     .data = data,
                     .shape = {width, rows, matrices, 1},
                     .strides = {type->block_bytes, row, row * rows, row * rows * matrices}};
}

static void *scratch(size_t bytes) {
    static void *memory;
    free(memory);
    memory = malloc(bytes);
    return memory;
}

/* ---- The ops. Each gives the count of its results. ---- */

typedef size_t ThreadedOp(const Kernels *kernels, const Team *team, float *out);

static size_t attend(const Kernels *kernels, const Team *team, size_t tokens, size_t cells, size_t groups, float *out) {
    enum { SIZE = 64 };
    static const MaskRule causal = {0};
    Attention attention = {.q = tensor(TYPE_F32, noise, SIZE, tokens, 2 * groups),
                           .k = tensor(TYPE_F16, half_noise, SIZE, cells, groups),
                           .v = tensor(TYPE_Q8_0, q8_noise, SIZE, cells, groups),
                           .params = {.scale = 4},
                           .out = out,
                           .rule = &causal};
    assert_true(attention_run(&attention, 1, kernels, team, scratch, &(Error){0}));
    return strided_count(&attention.q);
}

static size_t one_query_shared_by_cells(const Kernels *kernels, const Team *team, float *out) {
    return attend(kernels, team, 1, 1601, 2, out);
}

static size_t one_query_shared_by_heads(const Kernels *kernels, const Team *team, float *out) {
    return attend(kernels, team, 1, 111, 28, out);
}

static size_t many_queries(const Kernels *kernels, const Team *team, float *out) {
    return attend(kernels, team, 75, 80, 2, out);
}

/* A prompt and the next tokens of three other sequences, stored in a rotated cache and then attended to at once. */
static size_t several_sequences(const Kernels *kernels, const Team *team, float *out) {
    enum { SIZE = 256, HEADS = 8, TOKENS = 35, BLOCKS = 5 };
    static const int32_t token_begins[] = {0, 1, 33, 34, TOKENS};
    static const int32_t past_lengths[] = {33, 0, 2, 31};
    static const int32_t blocks[BLOCKS] = {4, 0, 2, 1, 3};
    static const int32_t block_begins[] = {0, 2, 3, 4, BLOCKS};
    static char keys[sizeof q8_noise];
    static char values[sizeof q8_noise];
    memcpy(keys, q8_noise, sizeof keys);
    memcpy(values, q8_noise, sizeof values);
    CacheRows rows = {.type = type_of(TYPE_Q8_0), .size = SIZE, .heads = HEADS, .rotation = 32};
    PagedOp op = {.kind = PAGED_ATTENTION,
                  .width = (size_t)HEADS * SIZE,
                  .attention = {.heads = HEADS, .keys = rows, .values = rows, .params = {.scale = 1}}};
    PagedCall call = {.op = &op,
                      .kernels = kernels,
                      .team = team,
                      .operands = {[ATTEND_Q] = noise, [ATTEND_K] = noise + 1, [ATTEND_V] = noise + 2},
                      .store = keys,
                      .value_store = values,
                      .segment_count = COUNT(past_lengths),
                      .token_begins = token_begins,
                      .past_lengths = past_lengths,
                      .entries = blocks,
                      .entry_begins = block_begins,
                      .out = out};
    assert_true(paged_attention_run(&call, scratch, &(Error){0}));
    return TOKENS * op.width;
}

/* The program's weights are Q8_0, its ids are below 2, and it has one output. */
static size_t run_program(const Kernels *kernels, const Team *team, const char *text, size_t tokens, float *out) {
    Error err = {0};
    Program *program = program_parse(PROGRAM_FORMAT, text, kernels, &err);
    assert_string_equal(err.message, "");
    int32_t ids[128];
    for (size_t i = 0; i < COUNT(ids); i++)
        ids[i] = i % 9 == 4 ? 1 : 0;
    void *data[] = {[PORT_F32] = noise, [PORT_I32] = ids, [PORT_U8] = q8_noise};

    ProgramBuffer buffers[8];
    size_t inputs;
    const ProgramPort *ports = program_inputs(program, &inputs);
    for (size_t i = 0; i < inputs; i++)
        buffers[i] = (ProgramBuffer){data[ports[i].type], ports[i].width * (ports[i].per_token ? tokens : 1)};
    size_t outputs;
    size_t count = program_outputs(program, &outputs)->width * tokens;
    buffers[inputs] = (ProgramBuffer){out, count};
    assert_true(program_run(program, team, buffers, tokens, scratch(program_scratch_bytes(program, tokens)), &err));
    program_destroy(program);
    return count;
}

static size_t products_of_one_token(const Kernels *kernels, const Team *team, float *out) {
    const char *text = "load 256; weight 256 450 8; product %1 %0 0; product %1 %0 1; swiglu %2 %3; store %4";
    return run_program(kernels, team, text, 1, out);
}

/* The steps between the two products are shared by columns. */
static size_t wide_row_of_one_token(const Kernels *kernels, const Team *team, float *out) {
    const char *text = "load 32; weight 32 7200 8; product %1 %0 0; product %1 %0 1; gelu %2; mul %4 %3; "
                       "weight 7200 9 8; product %6 %5 0; store %7";
    return run_program(kernels, team, text, 1, out);
}

static size_t products_of_many_tokens(const Kernels *kernels, const Team *team, float *out) {
    const char *text = "ids; weight 1024 2 8; get_rows %1 %0; rms_norm %2 1024 925353388; weight 1024 32 8; "
                       "product %4 %3 0; weight 32 230 8; product %6 %5 1; store %7";
    return run_program(kernels, team, text, 65, out);
}

/* One expert gets many tokens, and the other few. */
static size_t experts(const Kernels *kernels, const Team *team, float *out) {
    const char *text = "load 128; ids; weight 128 460 8; experts %2 %0 %1 0 2; swiglu %3 %3; store %4";
    return run_program(kernels, team, text, 20, out);
}

/* The recurrent layers work in place, and their state counts among the results. */
static size_t delta_net(const Kernels *kernels, const Team *team, float *out) {
    DeltaNet net = {.tokens = 4, .heads = 8, .key_heads = 2, .key_size = 70, .value_size = 45};
    size_t states = net.heads * net.value_size * net.key_size;
    net.q = noise;
    net.k = noise + 1;
    net.v = noise + 2;
    net.log_decays = noise + 3;
    net.rates = noise + 4;
    net.state = memcpy(out, noise, states * sizeof *out);
    net.next_state = out;
    net.out = out + states;
    delta_net_run(&net, kernels, team);
    return states + net.tokens * net.heads * net.value_size;
}

static size_t wkv7(const Kernels *kernels, const Team *team, float *out) {
    Wkv7 wkv = {.tokens = 6, .heads = 8, .size = 55};
    size_t states = wkv.heads * wkv.size * wkv.size;
    wkv.r = noise;
    wkv.decays = noise + 1;
    wkv.k = noise + 2;
    wkv.v = noise + 3;
    wkv.a = noise + 4;
    wkv.b = noise + 5;
    wkv.state = memcpy(out, noise, states * sizeof *out);
    wkv.next_state = out;
    wkv.out = out + states;
    wkv7_run(&wkv, kernels, team);
    return states + wkv.tokens * wkv.heads * wkv.size;
}

static size_t linear_attention(const Kernels *kernels, const Team *team, float *out) {
    LinearAttention layer = {.tokens = 6, .heads = 9, .size = 55, .scale = 1};
    size_t states = layer.heads * layer.size * layer.size;
    layer.q = noise;
    layer.k = noise + 1;
    layer.v = noise + 2;
    layer.decays = noise + 3;
    layer.bonus = noise + 4;
    layer.state = memcpy(out, noise, states * sizeof *out);
    layer.next_state = out;
    layer.out = out + states;
    linear_attention_run(&layer, kernels, team);
    return states + layer.tokens * layer.heads * layer.size;
}

static size_t selective_scan(const Kernels *kernels, const Team *team, float *out) {
    SelectiveScan scan = {.tokens = 4, .heads = 10, .head_size = 45, .groups = 2, .state_size = 70};
    size_t states = scan.heads * scan.head_size * scan.state_size;
    scan.x = noise;
    scan.dt = noise + 1;
    scan.a = noise + 2;
    scan.b = noise + 3;
    scan.c = noise + 4;
    scan.state = memcpy(out, noise, states * sizeof *out);
    scan.next_state = out;
    scan.out = out + states;
    selective_scan_run(&scan, kernels, team);
    return states + scan.tokens * scan.heads * scan.head_size;
}

static size_t convolution(const Kernels *kernels, const Team *team, float *out) {
    Convolution layer = {.tokens = 2, .channels = 7100, .length = 4, .x = noise, .filters = noise + 1};
    size_t states = (layer.length - 1) * layer.channels;
    layer.state = memcpy(out, noise, states * sizeof *out);
    layer.next_state = out;
    layer.out = out + states;
    convolution_run(&layer, team);
    return states + layer.tokens * layer.channels;
}

/* Rows go to shuffled places of a transposed cache, where each lies amid the others, and come back in order. */
static size_t store_and_load(const Kernels *kernels, const Team *team, float *out) {
    enum { WIDTH = 1024, ROWS = 227 };
    static uint16_t halves[WIDTH * ROWS];
    memset(halves, 0, sizeof halves);
    Strided cache = tensor(TYPE_F16, halves, WIDTH, ROWS, 1);
    cache.strides[0] = ROWS * sizeof *halves;
    cache.strides[1] = sizeof *halves;
    int32_t places[ROWS];
    for (int32_t i = 0; i < ROWS; i++)
        places[i] = i * 5 % ROWS;
    Strided ids = tensor(TYPE_I32, places, ROWS, 1, 1);
    assert_true(strided_store(kernels, team, &cache, &ids, noise, &(Error){0}));
    assert_true(strided_load(kernels, team, &cache, &(Strided){0}, out, &(Error){0}));
    return strided_count(&cache);
}

/* As a recurrent state is. */
static size_t store_and_load_long_rows(const Kernels *kernels, const Team *team, float *out) {
    enum { WIDTH = 110000, ROWS = 2 };
    static uint16_t halves[WIDTH * ROWS];
    memset(halves, 0, sizeof halves);
    Strided table = tensor(TYPE_F16, halves, WIDTH, ROWS, 1);
    Strided ids = tensor(TYPE_I32, (int32_t[]){1, 0}, ROWS, 1, 1);
    assert_true(strided_store(kernels, team, &table, &ids, noise, &(Error){0}));
    assert_memory_equal(halves, half_noise + WIDTH, WIDTH * sizeof *halves);
    assert_true(strided_load(kernels, team, &table, &ids, out, &(Error){0}));
    for (size_t i = 0; i < COUNT(halves); i++)
        assert_true(fabsf(out[i] - noise[i]) < 1e-3F);
    return COUNT(halves);
}

/* ---- Comparing ---- */

/* Threads may change the order of a sum. */
static void assert_close(const float *actual, const float *expected, size_t count) {
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
        size += expected[i] * expected[i];
    }
    assert_true(error < 1e-11 * size);
}

static void compare_with_one_thread(void **state) {
    ThreadedOp *op = (ThreadedOp *)*state;
    Kernels kernels;
    for (size_t isa = 0; isa_name(isa); isa++) {
        if (!kernels_select(&kernels, isa_name(isa), &(Error){0})) continue;
        float *expected = calloc(MOST_FLOATS, sizeof *expected);
        float *actual = calloc(MOST_FLOATS, sizeof *actual);
        assert_true(expected && actual);
        size_t count = op(&kernels, &(Team){.threads = 1}, expected);
        widest_fork = 0;
        op(&kernels, &(Team){.threads = WORKERS, .fork = fork_together}, actual);
        assert_int_equal(widest_fork, WORKERS);
        assert_close(actual, expected, count);
        free(expected);
        free(actual);
    }
}

/* ---- The team itself ---- */

enum { ITEMS = 100, PHASES = 4 };

/* Each phase adds the two ends of the last one's results, which other threads made. */
typedef struct {
    const int *from;
    int *to;
    int *calls; /* by worker */
} Sums;

static void add_ends(const void *job, int worker, size_t begin, size_t end) {
    const Sums *sums = job;
    sums->calls[worker]++;
    for (size_t i = begin; i < end; i++)
        sums->to[i] += sums->from[i] + sums->from[ITEMS - 1 - i];
}

static void run_sums(const Team *team, void *unused) {
    static const size_t grains[PHASES] = {1, 7, ITEMS, 0};
    int values[PHASES + 1][ITEMS] = {0};
    int calls[WORKERS] = {0};
    for (int i = 0; i < ITEMS; i++)
        values[0][i] = i;
    Sums sums[PHASES];
    Phase phases[PHASES];
    for (size_t i = 0; i < PHASES; i++) {
        sums[i] = (Sums){.from = values[i], .to = values[i + 1], .calls = calls};
        phases[i] = (Phase){.count = ITEMS, .grain = grains[i], .run = add_ends, .job = &sums[i]};
    }
    team_run(team, phases, PHASES);
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(values[PHASES][i], (ITEMS - 1) << (PHASES - 1));
}

static void run_sums_twice(const Team *team, void *unused) {
    run_sums(team, NULL);
    run_sums(team, NULL);
}

static void phases_share_one_fork(void **state) {
    const Team team = {.threads = WORKERS, .fork = fork_together};
    fork_count = 0;
    run_sums(&team, NULL);
    assert_int_equal(fork_count, 1);
    team_keep(&team, run_sums_twice, NULL);
    assert_int_equal(fork_count, 2);
}

static void fork_in_turn(int threads, Work *work, void *job) {
    for (int worker = 0; worker < threads; worker++)
        work(job, worker);
}

static void phases_wait_for_no_absent_thread(void **state) {
    run_sums(&(Team){.threads = WORKERS, .fork = fork_in_turn}, NULL);
}

typedef struct {
    pthread_barrier_t *all_started;
    size_t *first_items; /* by worker; ITEMS before it starts */
} Starts;

static void note_start(const void *job, int worker, size_t begin, size_t end) {
    const Starts *starts = job;
    if (starts->first_items[worker] != ITEMS) return;
    starts->first_items[worker] = begin;
    pthread_barrier_wait(starts->all_started);
}

static void each_worker_starts_on_its_own_part(void **state) {
    pthread_barrier_t barrier;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, WORKERS), 0);
    size_t first_items[WORKERS];
    for (size_t i = 0; i < WORKERS; i++)
        first_items[i] = ITEMS;
    Starts starts = {.all_started = &barrier, .first_items = first_items};
    Phase phase = {.count = ITEMS, .grain = 1, .run = note_start, .job = &starts};
    team_run(&(Team){.threads = WORKERS, .fork = fork_together}, &phase, 1);
    pthread_barrier_destroy(&barrier);
    for (size_t i = 0; i < WORKERS; i++)
        assert_int_equal(first_items[i], ITEMS * i / WORKERS);
}

enum { WORK_MICROSECONDS = 20000 };

/* Both threads are at work between the two barriers. */
static void work_together(const void *job, int worker, size_t begin, size_t end) {
    pthread_barrier_t *barrier = (pthread_barrier_t *)job;
    pthread_barrier_wait(barrier);
    usleep(WORK_MICROSECONDS);
    pthread_barrier_wait(barrier);
}

static void the_meter_counts_only_what_threads_do_at_once(void **state) {
    pthread_barrier_t barrier;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, 2), 0);
    TeamMeter meter = {0};
    run_sums(&(Team){.threads = WORKERS, .fork = fork_in_turn, .meter = &meter}, NULL);
    assert_int_equal(meter.parallel_nanoseconds, 0);
    meter.shared_nanoseconds = 0;

    int64_t start = monotonic_nanoseconds();
    Phase phase = {.count = 2, .grain = 1, .run = work_together, .job = &barrier};
    team_run(&(Team){.threads = 2, .fork = fork_together, .meter = &meter}, &phase, 1);
    assert_in_range(meter.parallel_nanoseconds, WORK_MICROSECONDS * 1000, meter.shared_nanoseconds);
    assert_true(meter.shared_nanoseconds <= monotonic_nanoseconds() - start);
    pthread_barrier_destroy(&barrier);
}

#define OP_TEST(op) \
    { .name = #op, .test_func = compare_with_one_thread, .initial_state = (void *)(op) }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phases_share_one_fork),
        cmocka_unit_test(phases_wait_for_no_absent_thread),
        cmocka_unit_test(each_worker_starts_on_its_own_part),
        cmocka_unit_test(the_meter_counts_only_what_threads_do_at_once),
        OP_TEST(one_query_shared_by_cells),
        OP_TEST(one_query_shared_by_heads),
        OP_TEST(many_queries),
        OP_TEST(several_sequences),
        OP_TEST(products_of_one_token),
        OP_TEST(wide_row_of_one_token),
        OP_TEST(products_of_many_tokens),
        OP_TEST(experts),
        OP_TEST(delta_net),
        OP_TEST(wkv7),
        OP_TEST(linear_attention),
        OP_TEST(selective_scan),
        OP_TEST(convolution),
        OP_TEST(store_and_load),
        OP_TEST(store_and_load_long_rows),
    };
    return cmocka_run_group_tests(tests, make_noise, NULL);
}
