#include "clients.h"

#include "api/model.h"

static decant_model *model;
static decant_tokenizer *tokenizer;

unsigned short seed[3];
size_t below(size_t limit) { return (size_t)nrand48(seed) % limit; }

World world;

static double mock_clock(void) { return world.mock.seconds; }

bool start_world(unsigned layers, size_t limit, size_t parallel, Error *err) {
    memset(&world, 0, sizeof world);
    if (!mock_init(&world.mock, layers, limit, err)) return false;
    if (!scheduler_init(&world.scheduler, &world.mock.runtime, parallel, err)) return false;
    world.scheduler.clock = mock_clock;
    return true;
}

void end_world(void) {
    if (world.scheduler.runtime && !world.scheduler.requests.count) {
        while (scheduler_evict(&world.scheduler)) {
        }
        runtime_rewind(&world.mock.runtime, 0, 0);
        assert_int_equal(cache_used_bytes(world.mock.cache), 0);
    }
    scheduler_free(&world.scheduler);
    for (size_t i = 0; i < CLIENTS; i++)
        request_free(&world.clients[i].request);
    mock_free(&world.mock);
}

static bool check_token(void *user, int32_t token) {
    Client *client = user;
    assert_int_equal(token, mock_next_token(&world.mock, client->tokens, client->length));
    assert_int_equal(scheduler_verified_length(&world.scheduler, client->request.sequence), client->length);
    client->tokens[client->length++] = token;
    if (client->request.outcome.made_tokens > 1)
        client->longest_pause = MAX(client->longest_pause, world.mock.seconds - client->last_token_time);
    client->last_token_time = world.mock.seconds;
    return client->length != client->stop_length;
}

static bool is_cancelled(void *user) {
    Client *client = user;
    if (!client->patience) return false;
    client->patience--;
    return client->patience == 0;
}

void write_prompt(Client *client, const Client *other, size_t shared, size_t own) {
    memmove(client->tokens, other->tokens, shared * sizeof *client->tokens);
    for (size_t i = 0; i < own; i++)
        client->tokens[shared + i] = 8 + (int32_t)below(MOCK_WIDTH - 8);
    client->length = shared + own;
}

void submit(Client *client, size_t max_tokens) {
    decant_sampling greedy = {.size = sizeof greedy, .repeat_penalty = 1, .top_p = 1};
    decant_generation job = {.prompt = client->tokens,
                             .prompt_length = client->length,
                             .max_tokens = max_tokens,
                             .sampling = &greedy,
                             .user = client,
                             .on_token = check_token,
                             .cancelled = is_cancelled};
    Request *request = &client->request;
    client->max_tokens = max_tokens;
    client->is_submitted = true;
    if (request_init(request, &job, tokenizer, &model->file.meta, MOCK_WIDTH))
        scheduler_add(&world.scheduler, request, &request->err);
    if (failed(&request->err)) request->is_done = true;
}

void run_to_end(void) {
    for (size_t steps = 0; world.scheduler.requests.count; steps++) {
        assert_true(steps < 100000);
        scheduler_step(&world.scheduler);
    }
}

void assert_answered(const Client *client) {
    assert_int_equal(client->request.err.status, DECANT_OK);
    assert_int_equal(client->request.outcome.stop, DECANT_STOP_MAX_TOKENS);
    assert_int_equal(client->request.outcome.made_tokens, client->max_tokens);
}

/* ---- Crowds ---- */

void run_crowd(size_t client_count, size_t longest) {
    for (size_t i = 0; i < client_count; i++) {
        Client *client = &world.clients[i];
        const Client *other = &world.clients[below(i + 1)];
        size_t shared = below(MIN(other->length, longest) + 1);
        write_prompt(client, other, shared, 1 + below(longest / 2));
        if (!below(5)) client->patience = 1 + below(30);
        submit(client, 1 + below(longest / 3));
        if (client->patience) client->max_tokens = 0;
        if (!below(6)) client->request.takes_sequence_0 = true;
        for (size_t steps = below(6); steps; steps--)
            scheduler_step(&world.scheduler);

        Client *victim = &world.clients[below(i + 1)];
        if (below(8) || victim->request.is_done) continue;
        scheduler_remove(&world.scheduler, &victim->request);
        victim->max_tokens = 0;
    }
    run_to_end();
}

size_t check_crowd(void) {
    size_t failures = 0;
    for (const Client *client = world.clients; client < world.clients + CLIENTS && client->is_submitted; client++) {
        assert_true(client->request.is_done);
        if (client->request.err.status == DECANT_NO_MEMORY)
            failures++;
        else if (client->max_tokens)
            assert_answered(client);
    }
    return failures;
}

size_t bytes_for_one(unsigned layers, size_t tokens) {
    assert_true(start_world(layers, MIB, 1, &(Error){0}));
    size_t bytes = cache_bytes_for(&world.mock.layout, tokens, 1);
    end_world();
    return bytes;
}

/* ---- The model, which gives only its vocabulary ---- */

int open_model(void **state) {
    if (enter_scratch_folder(state)) return 1;
    Text bytes = tiny_model(&(size_t){0});
    write_file("model.gguf", text_str(&bytes));
    free(bytes.at);
    model = decant_model_open("model.gguf", NULL);
    tokenizer = model ? decant_tokenizer_create(model, NULL, NULL) : NULL;
    return !tokenizer;
}

int close_model(void **state) {
    decant_tokenizer_destroy(tokenizer);
    decant_model_close(model);
    return leave_scratch_folder(state);
}
