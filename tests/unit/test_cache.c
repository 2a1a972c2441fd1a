/* The cache under random feeds, forks and rewinds, against plain arrays of tokens. */
#include <sys/mman.h>
#include <unistd.h>

#include "mock_model.h"
#include "runtime/feed.h"
#include "support.h"

enum { SEQUENCES = 6, LONGEST = 1400, MOST_OUTPUTS = 3, MIB = 1 << 20 };

static const unsigned layer_mixes[] = {MOCK_FULL, MOCK_WINDOW, MOCK_CHUNKS | MOCK_FULL, MOCK_STATES, MOCK_ALL};

static unsigned short seed[3];
static size_t below(size_t limit) { return (size_t)nrand48(seed) % limit; }

/* What a sequence should be. */
typedef struct {
    SequenceId id; /* NO_SEQUENCE while the place is free */
    int32_t tokens[LONGEST];
    size_t length;
    size_t undoable, checkpoint; /* it must reach each of its last so many lengths, and this one */
} Twin;

typedef struct {
    MockModel mock;
    Twin twins[SEQUENCES];
    size_t refusals;
    Error err;
} Walk;

static size_t random_count(void) {
    static const size_t limits[] = {1, 1, 5, 40, 100, 700};
    return 1 + below(limits[below(COUNT(limits))]);
}

static void check_logits(const Walk *walk, const Twin *twin, const Segment *segment) {
    for (size_t row = 0; row < segment->outputs; row++) {
        float expected[MOCK_WIDTH];
        mock_logits(&walk->mock, twin->tokens, twin->length - segment->outputs + 1 + row, expected);
        assert_memory_equal(segment->results + row * MOCK_WIDTH, expected, sizeof expected);
    }
}

static Segment random_segment(Twin *twin, float *logits) {
    Segment segment = {.sequence = twin->id, .tokens = twin->tokens + twin->length, .results = logits};
    segment.count = random_count();
    segment.count = MIN(segment.count, LONGEST - twin->length);
    for (size_t i = 0; i < segment.count; i++)
        twin->tokens[twin->length + i] = (int32_t)below(MOCK_WIDTH);
    segment.outputs = below(MIN(segment.count, MOST_OUTPUTS) + 1);
    if (!below(3)) segment.undoable = below(MIN(segment.count, MOST_UNDOABLE) + 1);
    return segment;
}

/* A full cache is no failure of the walk: each sequence then has some of its new tokens, and goes on from there. */
static void feed_some(Walk *walk) {
    Segment segments[SEQUENCES] = {{0}};
    Twin *fed[SEQUENCES];
    float logits[SEQUENCES][MOST_OUTPUTS * MOCK_WIDTH];
    size_t count = 0;
    for (Twin *twin = walk->twins; twin < walk->twins + SEQUENCES; twin++) {
        if (twin->id == NO_SEQUENCE || below(2)) continue;
        fed[count] = twin;
        segments[count] = random_segment(twin, logits[count]);
        count++;
    }
    bool is_done = runtime_feed(&walk->mock.runtime, segments, count, &walk->err);
    for (size_t i = 0; i < count; i++) {
        size_t added = cache_length(walk->mock.cache, fed[i]->id) - fed[i]->length;
        assert_true(is_done ? added == segments[i].count : added <= segments[i].count);
        fed[i]->length += added;
        if (added) fed[i]->undoable = added == segments[i].count ? segments[i].undoable : 0;
        if (is_done) check_logits(walk, fed[i], &segments[i]);
    }
    if (is_done || !strstr(walk->err.message, "at its limit")) return;
    walk->refusals++;
    error_clear(&walk->err);
}

static size_t random_earlier_length(const Twin *twin) {
    switch (below(4)) {
    case 0: return twin->length - below(twin->undoable + 1);
    case 1: return twin->checkpoint;
    case 2: return twin->length;
    default: return below(twin->length + 1);
    }
}

static void go_back(const Walk *walk, Twin *twin, size_t wanted) {
    size_t reached = cache_length(walk->mock.cache, twin->id);
    assert_true(reached <= wanted);
    if (wanted >= twin->checkpoint) assert_true(reached >= twin->checkpoint);
    if (twin->length - wanted <= twin->undoable || !cache_layout_forgets(&walk->mock.layout))
        assert_int_equal(reached, wanted);
    twin->undoable -= MIN(twin->undoable, twin->length - reached);
    if (reached < twin->checkpoint) twin->checkpoint = 0;
    twin->length = reached;
}

static void fork_into(Walk *walk, const Twin *parent, Twin *twin) {
    size_t length = random_earlier_length(parent);
    size_t used = cache_used_bytes(walk->mock.cache);
    SequenceId id = runtime_fork(&walk->mock.runtime, parent->id, length, OWNER_CALLER, &walk->err);
    assert_int_equal(cache_used_bytes(walk->mock.cache), used);
    if (id == NO_SEQUENCE) return;
    *twin = *parent;
    twin->id = id;
    go_back(walk, twin, length);
}

static void take_random_step(Walk *walk) {
    Twin *twin = &walk->twins[below(SEQUENCES)];
    const Twin *parent = &walk->twins[below(SEQUENCES)];
    size_t choice = below(10);
    if (twin->id == NO_SEQUENCE) {
        fork_into(walk, parent->id == NO_SEQUENCE ? walk->twins : parent, twin);
    } else if (choice < 2) {
        size_t length = random_earlier_length(twin);
        runtime_rewind(&walk->mock.runtime, twin->id, length);
        go_back(walk, twin, length);
    } else if (choice < 4 && twin->id != 0) {
        runtime_release(&walk->mock.runtime, twin->id);
        twin->id = NO_SEQUENCE;
    } else if (choice == 4 && twin->length) {
        cache_checkpoint(walk->mock.cache, twin->id, CHECKPOINT_TURN);
        twin->checkpoint = twin->length;
    } else {
        feed_some(walk);
    }
}

static void check_nothing_is_left(Walk *walk) {
    for (size_t i = 1; i < SEQUENCES; i++) {
        if (walk->twins[i].id != NO_SEQUENCE) runtime_release(&walk->mock.runtime, walk->twins[i].id);
    }
    runtime_rewind(&walk->mock.runtime, 0, 0);
    assert_int_equal(cache_used_bytes(walk->mock.cache), 0);
}

static size_t resident_bytes_of(const Pool *pool) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = 0;
    for (size_t at = 0; pool->layout->stores.count && at < pool->stores->size; at += page) {
        unsigned char is_resident;
        assert_int_equal(mincore(pool->stores->data + at, page, &is_resident), 0);
        if (is_resident & 1) bytes += page;
    }
    return bytes;
}

static size_t resident_bytes(const MockModel *mock) {
    size_t bytes = resident_bytes_of(cache_states(mock->cache));
    for (size_t group = 0; group < mock->layout.group_count; group++)
        bytes += resident_bytes_of(cache_blocks(mock->cache, group));
    return bytes;
}

/* A lack of memory must leave all as it was, so the walk goes on after one. Gives how many there were. */
static size_t take_walk(Walk *walk, unsigned layers, size_t limit, size_t steps) {
    *walk = (Walk){0};
    for (size_t i = 1; i < SEQUENCES; i++)
        walk->twins[i].id = NO_SEQUENCE;
    if (!mock_init(&walk->mock, layers, limit, &walk->err)) return 1;
    size_t failures = 0;
    for (size_t step = 0; step < steps; step++) {
        take_random_step(walk);
        if (!failed(&walk->err)) continue;
        assert_error(&walk->err, DECANT_NO_MEMORY, "out of memory");
        error_clear(&walk->err);
        failures++;
    }
    check_nothing_is_left(walk);
    return failures;
}

static Walk walk;

static void sequences_agree_with_plain_arrays(void **state) {
    for (size_t i = 0; i < COUNT(layer_mixes); i++) {
        assert_int_equal(take_walk(&walk, layer_mixes[i], 64 * MIB, 4000), 0);
        assert_int_equal(walk.refusals, 0);
        mock_free(&walk.mock);
    }
}

/* The slot of zeroes is only read, but that makes a page count as resident too. */
static void a_full_cache_refuses_and_stays_within_its_limit(void **state) {
    enum { LIMIT = MIB / 4 };
    for (size_t i = 0; i < COUNT(layer_mixes); i++) {
        size_t limit = layer_mixes[i] == MOCK_WINDOW ? LIMIT / 4 : LIMIT;
        assert_int_equal(take_walk(&walk, layer_mixes[i], limit, 4000), 0);
        assert_true(walk.refusals > 10);
        if (sysconf(_SC_PAGESIZE) == 4096) assert_true(resident_bytes(&walk.mock) <= limit + 4096);
        mock_free(&walk.mock);
    }
}

static void any_allocation_may_fail(void **state) {
    for (long nth = 1;; nth++) {
        memset(seed, 0, sizeof seed);
        fail_allocation(nth);
        size_t failures = take_walk(&walk, MOCK_ALL, 64 * MIB, 60);
        bool hit = allocation_failed();
        fail_allocation(0);
        mock_free(&walk.mock);
        assert_int_equal(failures, hit);
        if (hit) continue;
        assert_true(nth > 50);
        return;
    }
}

static void a_window_holds_only_its_tokens(void **state) {
    static const int32_t tokens[MOCK_CAPACITY];
    MockModel mock = {0};
    Error err = {0};
    assert_true(mock_init(&mock, MOCK_WINDOW, MIB, &err));
    Segment segment = {.sequence = 0, .tokens = tokens, .count = MOCK_CAPACITY};
    assert_true(runtime_feed(&mock.runtime, &segment, 1, &err));
    assert_int_equal(cache_used_bytes(mock.cache), 2 * mock.layout.groups[0].entry_bytes);
    assert_true(mock.most_bytes_used <= cache_bytes_of_chat(&mock.layout, MOCK_CAPACITY));
    mock_free(&mock);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sequences_agree_with_plain_arrays),
        cmocka_unit_test(a_full_cache_refuses_and_stays_within_its_limit),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_window_holds_only_its_tokens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
