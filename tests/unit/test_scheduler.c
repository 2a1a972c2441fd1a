/* The scheduler on a mock model. Every token that any request gets is checked against that request's own history. */
#include "clients.h"
#include "runtime/feed.h"

/* ---- Sharing ---- */

static void eight_requests_read_and_store_their_system_prompt_once(void **state) {
    enum { SYSTEM = 2000, OWN = 10, ANSWER = 5 };
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        assert_true(start_world(layer_mixes[mix], 64 * MIB, 8, &(Error){0}));
        write_prompt(world.clients, world.clients, 0, SYSTEM);
        for (int32_t i = 0; i < 8; i++) {
            write_prompt(&world.clients[i], world.clients, SYSTEM, OWN);
            world.clients[i].tokens[SYSTEM] = i;
            submit(&world.clients[i], ANSWER);
        }
        run_to_end();
        for (size_t i = 0; i < 8; i++) {
            assert_answered(&world.clients[i]);
            assert_int_equal(world.clients[i].request.outcome.reused_tokens, i ? SYSTEM : 0);
        }
        assert_int_equal(world.mock.tokens_run, SYSTEM + 8 * (OWN + ANSWER - 1));
        assert_int_equal(world.mock.widest_batch, 8);
        size_t for_one = cache_bytes_for(&world.mock.layout, SYSTEM, 1);
        assert_true(world.mock.most_bytes_used <= for_one + 8 * cache_bytes_for(&world.mock.layout, OWN + ANSWER, 1));
        end_world();
    }
}

/* A model that forgets learns where prompts part from the second of them. */
static void requests_that_come_one_by_one_share_too(void **state) {
    enum { SYSTEM = 300 };
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        assert_true(start_world(layer_mixes[mix], 64 * MIB, 2, &(Error){0}));
        write_prompt(world.clients, world.clients, 0, SYSTEM);
        for (int32_t i = 0; i < 6; i++) {
            write_prompt(&world.clients[i], world.clients, SYSTEM, 200);
            world.clients[i].tokens[SYSTEM] = i;
            submit(&world.clients[i], 100);
            run_to_end();
            assert_answered(&world.clients[i]);
            if (i >= 2) assert_int_equal(world.clients[i].request.outcome.reused_tokens, SYSTEM);
        }
        end_world();
    }
}

static void a_turn_that_rewrites_the_last_answer_reads_little_again(void **state) {
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        assert_true(start_world(layer_mixes[mix], 64 * MIB, 8, &(Error){0}));
        write_prompt(world.clients, world.clients, 0, 600);
        submit(world.clients, 300);
        run_to_end();
        write_prompt(&world.clients[1], world.clients, 597, 50);
        submit(&world.clients[1], 5);
        run_to_end();
        assert_answered(&world.clients[1]);
        assert_true(world.clients[1].request.outcome.reused_tokens >= 600 - 16);
        end_world();
    }
}

static void answer(Client *client, const Client *earlier, size_t shared, size_t own) {
    write_prompt(client, earlier, shared, own);
    submit(client, 40);
    run_to_end();
    assert_answered(client);
}

static void a_busy_conversation_does_not_push_out_a_quiet_one(void **state) {
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        assert_true(start_world(layer_mixes[mix], 64 * MIB, 2, &(Error){0}));
        Client *quiet = &world.clients[0];
        answer(quiet, quiet, 0, 300);
        for (size_t turn = 0; turn < 5; turn++)
            answer(&world.clients[turn + 1], &world.clients[turn], 100 * turn, 100);
        answer(&world.clients[6], quiet, quiet->length, 10);
        assert_int_equal(world.clients[6].request.outcome.reused_tokens, quiet->length - 1);
        end_world();
    }
}

static void a_request_that_must_wait_evicts_nothing(void **state) {
    assert_true(start_world(MOCK_FULL, bytes_for_one(MOCK_FULL, 1000), 8, &(Error){0}));
    Client *kept = &world.clients[0], *running = &world.clients[1], *blocked = &world.clients[2];
    answer(kept, kept, 0, 200);
    write_prompt(running, running, 0, 500);
    submit(running, 100);
    write_prompt(blocked, kept, 100, 700);
    submit(blocked, 1);
    for (int step = 0; step < 10; step++)
        scheduler_step(&world.scheduler);
    assert_int_equal(blocked->request.sequence, NO_SEQUENCE);
    scheduler_remove(&world.scheduler, &blocked->request);
    answer(&world.clients[3], kept, kept->length, 10);
    assert_int_equal(world.clients[3].request.outcome.reused_tokens, kept->length - 1);
    end_world();
}

static void a_request_does_not_wait_for_what_is_only_kept(void **state) {
    assert_true(start_world(MOCK_FULL, bytes_for_one(MOCK_FULL, 1000), 8, &(Error){0}));
    answer(&world.clients[0], world.clients, 0, 600);
    answer(&world.clients[1], world.clients, 500, 100); /* the two share most of their blocks */
    for (size_t i = 2; i < 4; i++) {
        write_prompt(&world.clients[i], world.clients, 0, 400);
        submit(&world.clients[i], 5);
    }
    scheduler_step(&world.scheduler);
    assert_int_equal(world.mock.widest_batch, 2);
    run_to_end();
    assert_int_equal(check_crowd(), 0);
    end_world();
}

/* ---- Time ---- */

enum { LONG_PROMPT = 4000 };

/* At a slowness of 1, the costs are those of a 1B model on two cores. */
static void set_costs(double slowness) {
    world.mock.step_cost = slowness * 0.015;
    world.mock.token_cost = slowness * 0.0017;
    world.mock.cell_cost = slowness * 0.0017 / 4000;
}

static Client *start_stream(Client *client) {
    write_prompt(client, client, 0, 1);
    submit(client, LONG_PROMPT);
    while (client->request.outcome.made_tokens < 2)
        scheduler_step(&world.scheduler);
    return client;
}

/* Gives the seconds to its first token. */
static double read_prompt(Client *client, const Client *earlier, size_t shared, size_t own) {
    double start = world.mock.seconds;
    write_prompt(client, earlier, shared, own);
    submit(client, 1);
    while (!client->request.is_done)
        scheduler_step(&world.scheduler);
    assert_answered(client);
    return world.mock.seconds - start;
}

static void a_long_prompt_pauses_no_stream_on_any_machine(void **state) {
    const double slownesses[] = {0.1, 1, 3, 8};
    for (size_t i = 0; i < COUNT(slownesses) * COUNT(layer_mixes); i++) {
        assert_true(start_world(layer_mixes[i % COUNT(layer_mixes)], 64 * MIB, 8, &(Error){0}));
        set_costs(slownesses[i / COUNT(layer_mixes)]);
        Client *stream = start_stream(&world.clients[0]);
        read_prompt(&world.clients[1], stream, 0, LONG_PROMPT);
        assert_false(stream->request.is_done);
        assert_true(stream->longest_pause > 0.05 && stream->longest_pause < 0.4);
        end_world();
    }
}

static void a_stream_slows_a_prompt_only_a_little(void **state) {
    assert_true(start_world(MOCK_FULL, 64 * MIB, 8, &(Error){0}));
    set_costs(1);
    double alone = read_prompt(&world.clients[0], world.clients, 0, LONG_PROMPT);
    assert_int_equal(world.mock.steps_run, divide_up(LONG_PROMPT, CHUNK_TOKENS) + 1); /* for its last token */
    start_stream(&world.clients[1]);
    assert_true(read_prompt(&world.clients[2], world.clients, 0, LONG_PROMPT) < 1.1 * alone);
    end_world();
}

static void slow_answers_lengthen_a_step_only_so_far(void **state) {
    assert_true(start_world(MOCK_FULL, 64 * MIB, 8, &(Error){0}));
    set_costs(1);
    world.mock.step_cost = 0.2;
    Client *stream = start_stream(&world.clients[0]);
    read_prompt(&world.clients[1], stream, 0, 1000);
    assert_true(stream->longest_pause > 0.27 && stream->longest_pause < 0.31);
    end_world();
}

static void the_machine_may_have_slowed_since_the_last_prompt(void **state) {
    assert_true(start_world(MOCK_FULL, 64 * MIB, 8, &(Error){0}));
    set_costs(1);
    Client *stream = start_stream(&world.clients[0]);
    read_prompt(&world.clients[1], stream, 0, 100);
    scheduler_step(&world.scheduler);
    set_costs(3);
    read_prompt(&world.clients[2], stream, 0, 1000);
    assert_true(stream->longest_pause < 0.4);
    end_world();
}

static void a_deep_prompt_is_not_paced_by_a_shallow_one(void **state) {
    assert_true(start_world(MOCK_FULL, 64 * MIB, 8, &(Error){0}));
    set_costs(1);
    world.mock.cell_cost = world.mock.token_cost / 1000;
    Client *deep = &world.clients[0];
    read_prompt(deep, deep, 0, 3600);
    Client *stream = start_stream(&world.clients[1]);
    read_prompt(&world.clients[2], deep, 0, 200);
    read_prompt(&world.clients[3], deep, 3600, 400);
    assert_true(stream->longest_pause < 0.3);
    end_world();
}

static void prompts_move_on_where_answers_alone_take_too_long(void **state) {
    assert_true(start_world(MOCK_FULL, 64 * MIB, 8, &(Error){0}));
    set_costs(100);
    start_stream(&world.clients[0]);
    size_t steps_before = world.mock.steps_run;
    read_prompt(&world.clients[1], world.clients, 0, 900);
    assert_in_range(world.mock.steps_run - steps_before, 900 / 16, 900 / 8);
    end_world();
}

static void short_prompts_overtake_a_long_one_and_do_not_starve_it(void **state) {
    assert_true(start_world(MOCK_FULL, 64 * MIB, 8, &(Error){0}));
    Client *slow = &world.clients[0];
    write_prompt(slow, slow, 0, LONG_PROMPT);
    submit(slow, 1);
    size_t next = 1;
    for (; !slow->request.is_done; next++) {
        assert_true(next <= divide_up(LONG_PROMPT, CHUNK_TOKENS / 2) + 1);
        write_prompt(&world.clients[next], slow, 0, 300);
        submit(&world.clients[next], 1);
        scheduler_step(&world.scheduler);
        if (next == 2) assert_answered(&world.clients[1]);
    }
    assert_true(next > 2);
    end_world();
}

/* ---- Crowds ---- */

/* In every other round, the cache holds only the longest request. */
static void every_request_of_a_crowd_gets_its_own_answer(void **state) {
    enum { LONGEST_PART = 600 };
    for (size_t round = 0; round < 40; round++) {
        unsigned layers = layer_mixes[round / 2 % COUNT(layer_mixes)];
        size_t limit = round % 2 ? bytes_for_one(layers, 2 * LONGEST_PART) : 64 * MIB;
        assert_true(start_world(layers, limit, 1 + below(12), &(Error){0}));
        set_costs((double)(round % 3));
        run_crowd(CLIENTS, LONGEST_PART);
        assert_int_equal(check_crowd(), 0);
        assert_true(world.mock.widest_batch <= world.scheduler.parallel);
        end_world();
    }
}

static void answers_that_outgrow_the_cache_take_turns(void **state) {
    assert_true(start_world(MOCK_FULL, bytes_for_one(MOCK_FULL, 400), 8, &(Error){0}));
    for (size_t i = 0; i < 4; i++) {
        write_prompt(&world.clients[i], world.clients, 0, 10);
        submit(&world.clients[i], 380);
    }
    run_to_end();
    assert_int_equal(check_crowd(), 0);
    assert_int_equal(world.mock.widest_batch, 4);
    assert_true(world.mock.tokens_run > 4 * 390); /* some were read twice */
    end_world();
}

static void submit_with_image(Client *client, size_t before, size_t image_tokens) {
    write_prompt(client, client, 0, before + image_tokens + 1);
    submit(client, 5);
    ImageSpan image = {.first = before, .end = before + image_tokens, .sees_both_ways = true};
    assert_true(vec_push(&client->request.images, image, &(Error){0}));
}

/* The mock takes no step of more than CHUNK_TOKENS. */
static void images_that_cannot_be_parted_take_turns(void **state) {
    for (size_t mix = 0; mix < COUNT(layer_mixes); mix++) {
        assert_true(start_world(layer_mixes[mix], 64 * MIB, 8, &(Error){0}));
        for (size_t i = 0; i < 8; i++)
            submit_with_image(&world.clients[i], 10, 400);
        run_to_end();
        for (size_t i = 0; i < 8; i++)
            assert_answered(&world.clients[i]);
        end_world();
    }
}

static void an_image_that_waits_gives_way_to_an_older_one(void **state) {
    assert_true(start_world(MOCK_FULL, bytes_for_one(MOCK_FULL, 1300), 8, &(Error){0}));
    submit_with_image(&world.clients[0], 200, 400);
    submit_with_image(&world.clients[1], 200, 400);
    scheduler_step(&world.scheduler);
    assert_int_equal(world.mock.tokens_run, 400);

    static const int32_t tokens[600]; /* the caller's own, which leave room for only one of the requests */
    assert_true(
        runtime_feed(&world.mock.runtime, &(Segment){.tokens = tokens, .count = COUNT(tokens)}, 1, &(Error){0}));
    run_to_end();
    assert_answered(&world.clients[0]);
    assert_answered(&world.clients[1]);
    end_world();
}

static void a_window_is_read_again_in_steps_that_fit(void **state) {
    assert_true(start_world(MOCK_WINDOW, 6 * BLOCK_BYTES, 8, &(Error){0}));
    write_prompt(world.clients, world.clients, 0, 1500);
    submit(world.clients, 300);
    run_to_end();
    assert_answered(world.clients);
    end_world();
}

static void nobody_waits_for_a_request_that_is_answering(void **state) {
    enum { PROMPT = 50, GUESSED = 100 };
    assert_true(start_world(MOCK_FULL, MIB, 8, &(Error){0}));
    Client *guesser = &world.clients[1];
    write_prompt(world.clients, world.clients, 0, PROMPT);
    write_prompt(guesser, world.clients, PROMPT, 0);
    for (; guesser->length < PROMPT + GUESSED; guesser->length++)
        guesser->tokens[guesser->length] = mock_next_token(&world.mock, guesser->tokens, guesser->length);
    submit(world.clients, 2 * GUESSED);
    submit(guesser, 1);
    scheduler_step(&world.scheduler);
    scheduler_step(&world.scheduler);
    assert_answered(guesser);
    end_world();
}

static void any_allocation_may_fail(void **state) {
    for (long nth = 1;; nth++) {
        Error err = {0};
        memset(seed, 0, sizeof seed);
        fail_allocation(nth);
        if (start_world(MOCK_ALL, MIB / 4, 3, &err)) run_crowd(6, 120);
        bool hit = allocation_failed();
        fail_allocation(0);
        assert_int_equal(failed(&err) || check_crowd() > 0, hit);
        end_world();
        if (hit) continue;
        assert_true(nth > 50);
        return;
    }
}

/* ---- Failures ---- */

static void what_cannot_fit_ends_and_others_go_on(void **state) {
    assert_true(start_world(MOCK_FULL, bytes_for_one(MOCK_FULL, 96), 8, &(Error){0}));
    const size_t prompts[] = {1000, 100, 20};
    for (size_t i = 0; i < COUNT(prompts); i++) {
        write_prompt(&world.clients[i], world.clients, 0, prompts[i]);
        submit(&world.clients[i], 50);
    }
    run_to_end();
    assert_error(&world.clients[0].request.err, DECANT_NO_MEMORY, "the option cache_limit");
    assert_int_equal(world.clients[1].request.outcome.stop, DECANT_STOP_CONTEXT_FULL);
    assert_int_equal(world.clients[1].request.outcome.made_tokens, 4 * BLOCK_TOKENS - 100 + 1);
    assert_answered(&world.clients[2]);
    end_world();
}

static void logits_that_are_not_finite_fail_one_request(void **state) {
    assert_true(start_world(MOCK_FULL, MIB, 8, &(Error){0}));
    world.mock.poison = 5;
    for (size_t i = 0; i < 2; i++)
        write_prompt(&world.clients[i], world.clients, 0, 100);
    world.clients[0].tokens[99] = world.mock.poison;
    submit(&world.clients[0], 9);
    submit(&world.clients[1], 9);
    run_to_end();
    assert_error(&world.clients[0].request.err, DECANT_BAD_INPUT, "not finite");
    assert_answered(&world.clients[1]);

    write_prompt(&world.clients[2], world.clients, 100, 1);
    submit(&world.clients[2], 9);
    run_to_end();
    assert_int_equal(world.clients[2].request.outcome.reused_tokens, 0);
    end_world();
}

static void nothing_of_a_failed_step_is_used_again(void **state) {
    assert_true(start_world(MOCK_ALL, MIB, 8, &(Error){0}));
    write_prompt(world.clients, world.clients, 0, 100);
    submit(world.clients, 50);
    for (int i = 0; i < 10; i++)
        scheduler_step(&world.scheduler);
    world.mock.fails_next_step = true;
    run_to_end();
    assert_error(&world.clients[0].request.err, DECANT_FAILED, "the mock failed");

    write_prompt(&world.clients[1], world.clients, world.clients[0].length, 1);
    submit(&world.clients[1], 9);
    run_to_end();
    assert_answered(&world.clients[1]);
    end_world();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_requests_read_and_store_their_system_prompt_once),
        cmocka_unit_test(requests_that_come_one_by_one_share_too),
        cmocka_unit_test(a_turn_that_rewrites_the_last_answer_reads_little_again),
        cmocka_unit_test(a_busy_conversation_does_not_push_out_a_quiet_one),
        cmocka_unit_test(a_request_that_must_wait_evicts_nothing),
        cmocka_unit_test(a_request_does_not_wait_for_what_is_only_kept),
        cmocka_unit_test(a_long_prompt_pauses_no_stream_on_any_machine),
        cmocka_unit_test(a_stream_slows_a_prompt_only_a_little),
        cmocka_unit_test(slow_answers_lengthen_a_step_only_so_far),
        cmocka_unit_test(the_machine_may_have_slowed_since_the_last_prompt),
        cmocka_unit_test(a_deep_prompt_is_not_paced_by_a_shallow_one),
        cmocka_unit_test(prompts_move_on_where_answers_alone_take_too_long),
        cmocka_unit_test(short_prompts_overtake_a_long_one_and_do_not_starve_it),
        cmocka_unit_test(every_request_of_a_crowd_gets_its_own_answer),
        cmocka_unit_test(answers_that_outgrow_the_cache_take_turns),
        cmocka_unit_test(images_that_cannot_be_parted_take_turns),
        cmocka_unit_test(an_image_that_waits_gives_way_to_an_older_one),
        cmocka_unit_test(a_window_is_read_again_in_steps_that_fit),
        cmocka_unit_test(nobody_waits_for_a_request_that_is_answering),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(what_cannot_fit_ends_and_others_go_on),
        cmocka_unit_test(logits_that_are_not_finite_fail_one_request),
        cmocka_unit_test(nothing_of_a_failed_step_is_used_again),
    };
    return cmocka_run_group_tests(tests, open_model, close_model);
}
