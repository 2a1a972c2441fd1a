/* A scheduler on a mock model, and its clients. Every token that one gets is checked against its own history. */
#ifndef TESTS_CLIENTS_H
#define TESTS_CLIENTS_H

#include "generate/scheduler.h"
#include "mock_model.h"
#include "support.h"

enum { CLIENTS = 24, LONGEST = MOCK_CAPACITY + 1, MIB = 1 << 20, BLOCK_BYTES = 4096 };

static const unsigned layer_mixes[] = {MOCK_FULL, MOCK_WINDOW | MOCK_FULL, MOCK_STATES, MOCK_ALL};

typedef struct {
    Request request;
    bool is_submitted;
    int32_t tokens[LONGEST];
    size_t length, max_tokens;
    size_t patience;                       /* it cancels once it has been asked so often; 0 for never */
    size_t stop_length;                    /* it refuses the token that makes it so long; 0 for none */
    double last_token_time, longest_pause; /* by the mock's clock */
} Client;

typedef struct {
    MockModel mock;
    Scheduler scheduler;
    Client clients[CLIENTS];
} World;

extern World world;

extern unsigned short seed[3];
size_t below(size_t limit);

bool start_world(unsigned layers, size_t limit, size_t parallel, Error *err);

/* Once no request is left, all that the cache holds must be kept sequences and sequence 0. */
void end_world(void);

/* Its prompt starts with `shared` tokens of another's. */
void write_prompt(Client *client, const Client *other, size_t shared, size_t own);
void submit(Client *client, size_t max_tokens);
void run_to_end(void);
void assert_answered(const Client *client);

/* Clients arrive over time, share starts, cancel, and are removed. Some take sequence 0. */
void run_crowd(size_t client_count, size_t longest);
size_t check_crowd(void); /* gives how many ran out of memory */

size_t bytes_for_one(unsigned layers, size_t tokens);

/* A group's set-up and tear-down. */
int open_model(void **state);
int close_model(void **state);

#endif
