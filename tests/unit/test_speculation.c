/* Drafts on a mock model. Whatever is drafted, the clients must get the tokens that their own histories lead to. */
#include "clients.h"

static const float cheap = 0.05F;

/* ---- Drafters ---- */

/* It knows the mock's answers, and is sure of all its guesses. */
static struct {
    Drafter base;
    size_t errs_one_in;  /* or 0 for never */
    int32_t wrong_token; /* which the mock never picks */
    size_t guesses;
} seer;

static void propose_as_seer(Drafter *drafter, Draft *const *drafts, size_t count) {
    static int32_t tokens[LONGEST + MOST_DRAFTED];
    for (size_t i = 0; i < count; i++) {
        Draft *draft = drafts[i];
        assert_int_equal(cache_length(world.mock.cache, draft->sequence), draft->past_count - 1);
        memcpy(tokens, draft->past, draft->past_count * sizeof *tokens);
        for (size_t length = draft->past_count; draft_wants_token(draft); length++) {
            bool errs = seer.errs_one_in && !below(seer.errs_one_in);
            tokens[length] = errs ? seer.wrong_token : mock_next_token(&world.mock, tokens, length);
            draft_add(draft, tokens[length], 0.95F);
            seer.guesses++;
        }
    }
}

static bool use_drafter(Drafter *drafter, Error *err) {
    Speculation speculation = {.drafter = drafter, .most_tokens = MOST_DRAFTED, .token_cost = cheap};
    return scheduler_use_drafter(&world.scheduler, speculation, err);
}

static void use_seer(size_t errs_one_in) {
    static const DrafterClass class = {.propose = propose_as_seer};
    seer.base = (Drafter){.class = &class};
    seer.errs_one_in = errs_one_in;
    seer.wrong_token = 5;
    seer.guesses = 0;
    assert_true(use_drafter(&seer.base, &(Error){0}));
}

static MockModel small_model;
static Drafter *model_drafter;

static bool use_draft_model(unsigned layers, size_t limit, uint32_t errs_one_in, Error *err) {
    small_model.errs_one_in = errs_one_in;
    if (!mock_init(&small_model, layers, limit, err)) return false;
    model_drafter = model_drafter_create(&small_model.runtime, &world.mock.runtime, cheap, err);
    if (!model_drafter) return false;
    return use_drafter(model_drafter, err);
}

static void end_draft_model(void) {
    if (model_drafter) {
        model_drafter->class->destroy(model_drafter);
        assert_int_equal(cache_used_bytes(small_model.cache), 0);
    }
    mock_free(&small_model);
    small_model = (MockModel){0};
    model_drafter = NULL;
}

static const decant_outcome *answer_alone(size_t prompt_length, size_t max_tokens) {
    write_prompt(world.clients, world.clients, 0, prompt_length);
    submit(world.clients, max_tokens);
    run_to_end();
    return &world.clients->request.outcome;
}

/* ---- Crowds ---- */

static void assert_some_accepted_and_some_not(void) {
    size_t drafted = 0;
    size_t accepted = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        drafted += world.clients[i].request.outcome.drafted_tokens;
        accepted += world.clients[i].request.outcome.accepted_tokens;
    }
    assert_in_range(accepted, drafted / 4, drafted - 1);
    assert_in_range(world.mock.longest_undoable_step, 2, EXACT_STEP_TOKENS);
}

/* In every other round, each cache holds only the longest request. */
static void every_request_of_a_crowd_gets_its_own_answer(void **state) {
    enum { LONGEST_PART = 300 };
    for (size_t round = 0; round < 32; round++) {
        unsigned layers = layer_mixes[round / 4 % COUNT(layer_mixes)];
        size_t limit = round % 2 ? bytes_for_one(layers, 2 * LONGEST_PART) : 64 * MIB;
        assert_true(start_world(layers, limit, 1 + below(18), &(Error){0}));
        if (round / 2 % 2)
            assert_true(use_draft_model(layers, limit, 7, &(Error){0}));
        else
            use_seer(7);
        run_crowd(CLIENTS, LONGEST_PART);
        assert_int_equal(check_crowd(), 0);
        assert_some_accepted_and_some_not();
        end_draft_model();
        end_world();
    }
}

/* An allocation that fails in the drafter fails no request. */
static void any_allocation_may_fail(void **state) {
    size_t harmless = 0;
    bool hit = true;
    for (long nth = 1; hit; nth++) {
        Error err = {0};
        memset(seed, 0, sizeof seed);
        fail_allocation(nth);
        if (start_world(MOCK_ALL, MIB / 4, 3, &err) && use_draft_model(MOCK_ALL, MIB / 4, 7, &err)) run_crowd(4, 90);
        hit = allocation_failed();
        fail_allocation(0);
        bool has_failure = failed(&err) || check_crowd() > 0;
        assert_true(hit || !has_failure);
        if (hit && !has_failure) harmless++;
        end_draft_model();
        end_world();
    }
    assert_true(harmless > 20);
}

/* ---- What an answer leaves ---- */

typedef enum { BY_MAX_TOKENS, BY_ON_TOKEN, BY_CANCELLING, ENDINGS } Ending;

typedef struct {
    size_t made_tokens, cached_tokens, cached_bytes, reused_by_next_turn;
} Remains;

static Remains remains_of_answer(unsigned layers, Ending ending, size_t length, bool has_drafts) {
    enum { PROMPT = 60 };
    memset(seed, 0, sizeof seed);
    assert_true(start_world(layers, 64 * MIB, 8, &(Error){0}));
    if (has_drafts) use_seer(12);
    Client *first = &world.clients[0];
    Client *next = &world.clients[1];
    if (ending == BY_ON_TOKEN) first->stop_length = PROMPT + length;
    if (ending == BY_CANCELLING) first->patience = 3 + length;
    Remains remains = {.made_tokens = answer_alone(PROMPT, ending == BY_MAX_TOKENS ? length : 0)->made_tokens};
    remains.cached_tokens = cache_length(world.mock.cache, world.scheduler.kept.at[0].id);
    remains.cached_bytes = cache_used_bytes(world.mock.cache);

    write_prompt(next, first, first->length, 3);
    submit(next, 3);
    run_to_end();
    assert_answered(next);
    remains.reused_by_next_turn = next->request.outcome.reused_tokens;
    end_world();
    return remains;
}

static void an_answer_that_ends_inside_a_draft_leaves_what_it_would_without(void **state) {
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        for (Ending ending = 0; ending < ENDINGS; ending++) {
            for (size_t length = 1; length < 40; length++) {
                Remains plain = remains_of_answer(layer_mixes[mix], ending, length, false);
                Remains drafted = remains_of_answer(layer_mixes[mix], ending, length, true);
                assert_memory_equal(&plain, &drafted, sizeof plain);
            }
        }
    }
}

static void drafts_end_with_the_context(void **state) {
    assert_true(start_world(MOCK_STATES, 64 * MIB, 8, &(Error){0}));
    use_seer(0);
    const decant_outcome *outcome = answer_alone(MOCK_CAPACITY - 20, 0);
    assert_int_equal(outcome->stop, DECANT_STOP_CONTEXT_FULL);
    assert_int_equal(outcome->made_tokens, 21);
    assert_int_equal(outcome->accepted_tokens, 18);
    assert_int_equal(cache_length(world.mock.cache, world.scheduler.kept.at[0].id), MOCK_CAPACITY);
    end_world();
}

/* ---- Memory and failures ---- */

typedef struct {
    size_t made_tokens, kept_sequences, status;
} Fate;

/* Of an answer that comes after another, whose sequence is kept. */
static Fate fate_at_limit(unsigned layers, size_t limit, bool has_drafts) {
    memset(seed, 0, sizeof seed);
    assert_true(start_world(layers, limit, 8, &(Error){0}));
    if (has_drafts) use_seer(0);
    answer_alone(20, 2);
    Client *client = &world.clients[1];
    write_prompt(client, client, 0, 30);
    submit(client, 100);
    run_to_end();
    Fate fate = {.made_tokens = client->request.outcome.made_tokens,
                 .kept_sequences = world.scheduler.kept.count,
                 .status = client->request.err.status};
    end_world();
    return fate;
}

static void drafts_take_only_memory_that_is_free(void **state) {
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        for (size_t limit = BLOCK_BYTES; limit < 50 * BLOCK_BYTES; limit += BLOCK_BYTES) {
            Fate plain = fate_at_limit(layer_mixes[mix], limit, false);
            Fate drafted = fate_at_limit(layer_mixes[mix], limit, true);
            assert_memory_equal(&plain, &drafted, sizeof plain);
        }
    }
}

static void a_drafted_token_whose_logits_are_not_finite_does_no_harm(void **state) {
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        assert_true(start_world(layer_mixes[mix], 64 * MIB, 8, &(Error){0}));
        use_seer(20);
        world.mock.poison = seer.wrong_token;
        const decant_outcome *outcome = answer_alone(50, 300);
        assert_answered(world.clients);
        assert_in_range(outcome->drafted_tokens - outcome->accepted_tokens, 1, MOST_DRAFTED);
        end_world();
    }
}

static void a_draft_model_that_fails_is_given_up(void **state) {
    assert_true(start_world(MOCK_FULL, MIB, 8, &(Error){0}));
    assert_true(use_draft_model(MOCK_FULL, MIB, 0, &(Error){0}));
    small_model.fails_next_step = true;
    assert_int_equal(answer_alone(50, 30)->drafted_tokens, 0);
    assert_answered(world.clients);
    assert_int_equal(small_model.steps_run, 1);
    end_draft_model();
    end_world();
}

/* The second turn rewrites the end of the first one's prompt. */
static void a_draft_model_does_not_read_a_conversation_again(void **state) {
    enum { PROMPT = 1000 };
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        assert_true(start_world(layer_mixes[mix], 64 * MIB, 8, &(Error){0}));
        assert_true(use_draft_model(layer_mixes[mix], 64 * MIB, 7, &(Error){0}));
        answer_alone(PROMPT, 100);
        write_prompt(&world.clients[1], world.clients, PROMPT - 3, 20);
        submit(&world.clients[1], 100);
        run_to_end();
        assert_true(world.clients[1].request.outcome.accepted_tokens > 50);
        assert_in_range(small_model.tokens_run, PROMPT, 2 * PROMPT - 100);
        end_draft_model();
        end_world();
    }
}

static void beside_a_stream_a_draft_model_reads_a_prompt_bit_by_bit(void **state) {
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        assert_true(start_world(layer_mixes[mix], 64 * MIB, 8, &(Error){0}));
        assert_true(use_draft_model(layer_mixes[mix], 64 * MIB, 0, &(Error){0}));
        write_prompt(&world.clients[0], world.clients, 0, 10);
        submit(&world.clients[0], 1000);
        write_prompt(&world.clients[1], world.clients, 0, 2000);
        submit(&world.clients[1], 200);
        while (!world.clients[1].request.is_done) {
            size_t read_before = small_model.tokens_run;
            scheduler_step(&world.scheduler);
            assert_true(small_model.tokens_run - read_before <= CHUNK_TOKENS);
        }
        assert_true(world.clients[1].request.outcome.accepted_tokens > 100);
        run_to_end();
        end_draft_model();
        end_world();
    }
}

/* ---- The length ---- */

static void drafts_that_are_right_fill_the_step(void **state) {
    assert_true(start_world(MOCK_FULL, MIB, 8, &(Error){0}));
    use_seer(0);
    assert_int_equal(answer_alone(50, 1 + 10 * EXACT_STEP_TOKENS)->accepted_tokens, 10 * MOST_DRAFTED);
    assert_int_equal(world.mock.steps_run, 2 + 10);
    end_world();
}

/* A drafter that costs nothing is still asked; one that does cost is asked seldom. Both come back. */
static void drafts_that_are_wrong_dwindle_until_they_are_right_again(void **state) {
    enum { BAD_STEPS = 300, GOOD_STEPS = 200 };
    const float costs[] = {0, 0.4F};
    for (size_t i = 0; i < COUNT(costs); i++) {
        assert_true(start_world(MOCK_FULL, 64 * MIB, 8, &(Error){0}));
        use_seer(1);
        seer.base.token_cost = costs[i];
        world.scheduler.speculation.token_cost = 0.15F;
        write_prompt(world.clients, world.clients, 0, 10);
        submit(world.clients, 0);
        const decant_outcome *outcome = &world.clients->request.outcome;
        for (size_t step = 0; step < BAD_STEPS; step++)
            scheduler_step(&world.scheduler);
        assert_in_range(outcome->drafted_tokens, 1, BAD_STEPS / 6);
        if (costs[i] > 0) assert_in_range(seer.guesses, 1, BAD_STEPS / 10);

        seer.errs_one_in = 0;
        for (size_t step = 0; step < GOOD_STEPS; step++)
            scheduler_step(&world.scheduler);
        assert_true(outcome->accepted_tokens > GOOD_STEPS);
        end_world();
    }
}

/* ---- N-grams ---- */

/* Each letter is a token. */
static void assert_ngram_draft(const char *past, const char *expected) {
    int32_t tokens[64];
    Draft draft = {.past = tokens, .past_count = strlen(past), .turn_length = strlen(past)};
    for (size_t i = 0; i < draft.past_count; i++)
        tokens[i] = (unsigned char)past[i];
    draft_begin(&draft, (DraftCosts){.verifying = cheap}, 1, 4);
    Drafter *drafter = ngram_drafter_create(&(Error){0});
    drafter->class->propose(drafter, (Draft *[]){&draft}, 1);
    drafter->class->destroy(drafter);

    char actual[MOST_DRAFTED + 1] = {0};
    for (size_t i = 0; i < draft.worthwhile; i++)
        actual[i] = (char)draft.tokens[i];
    assert_string_equal(actual, expected);
}

static void ngrams_continue_the_longest_match(void **state) {
    assert_ngram_draft("a", "");
    assert_ngram_draft("abcdef", "");
    assert_ngram_draft("abcdefgh abc", "defg");
    assert_ngram_draft("abcdefgh xcpqrs abc", "defg");
    assert_ngram_draft("xabab", "abab");
    assert_ngram_draft("ab ac ad:a", ""); /* it has gone on in several ways */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_request_of_a_crowd_gets_its_own_answer),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(an_answer_that_ends_inside_a_draft_leaves_what_it_would_without),
        cmocka_unit_test(drafts_end_with_the_context),
        cmocka_unit_test(drafts_take_only_memory_that_is_free),
        cmocka_unit_test(a_drafted_token_whose_logits_are_not_finite_does_no_harm),
        cmocka_unit_test(a_draft_model_that_fails_is_given_up),
        cmocka_unit_test(a_draft_model_does_not_read_a_conversation_again),
        cmocka_unit_test(beside_a_stream_a_draft_model_reads_a_prompt_bit_by_bit),
        cmocka_unit_test(drafts_that_are_right_fill_the_step),
        cmocka_unit_test(drafts_that_are_wrong_dwindle_until_they_are_right_again),
        cmocka_unit_test(ngrams_continue_the_longest_match),
    };
    return cmocka_run_group_tests(tests, open_model, close_model);
}
