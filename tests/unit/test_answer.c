/* Answers with no memory. tests/e2e checks what they are parsed into. Jansson's allocations are left alone, as its
 * reader takes a failed one for bad input. */
#include "support.h"

static const char conversation[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}, {\"role\": \"assistant\", \"content\": "
    "\"<|channel|>analysis<|message|>b<|end|><|channel|>final<|message|>c\"}], \"tools\": [{\"type\": \"function\", "
    "\"function\": "
    "{\"name\": \"f\", \"parameters\": {\"properties\": {\"s\": {\"type\": \"string\"}}}}}]}";

static const struct {
    const char *source; /* of the template */
    const char *said;
} cases[] = {
    {"{# <tool_call></tool_call> #}{{ messages }}{{ tools }}<think>",
     "a</think>b<tool_call>{\"name\": \"f\", \"arguments\": \"{'s': [1.5, '\\u00e9']}\"}</tool_call><tool_call>{"},
    {"{# <tool_call><function=<parameter= #}{{ messages }}{{ tools }}",
     "<tool_call><function=f><parameter=s>1</parameter><parameter=n>2</parameter></function></tool_call>"},
    {"{# <|channel|><|message|><|call|> #}{{ messages }}{{ tools }}",
     "<|channel|>analysis<|message|>a<|end|><|start|>assistant to=functions.f<|message|>{\"n\": 1}"},
};

static char *parse(const decant_template *chat, const char *said, Error *err) {
    const char *stops[] = {"stop"};
    decant_answer_options options = {.size = sizeof options, .stops = stops, .stop_count = COUNT(stops)};
    decant_answer *answer = decant_answer_create(chat, NULL, conversation, &options, err);
    if (!answer) return NULL;
    decant_answer_add_text(answer, said, strlen(said), NULL); /* a failure must last */
    char *message = decant_answer_finish(answer, err);
    decant_answer_destroy(answer);
    return message;
}

static void sweep_allocations(const decant_template *chat, const char *said) {
    Error err;
    char *expected = parse(chat, said, &err);
    assert_non_null(strstr(expected, "tool_calls"));
    bool hit = true;
    for (long nth = 1; hit; nth++) {
        fail_allocation(nth);
        char *message = parse(chat, said, &err);
        hit = allocation_failed();
        fail_allocation(0);
        if (message)
            assert_string_equal(message, expected);
        else
            assert_error(&err, DECANT_NO_MEMORY, "out of memory");
        assert_true(hit || (message && nth > 20));
        decant_free(message);
    }
    decant_free(expected);
}

static void any_allocation_may_fail(void **state) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        decant_template *chat = decant_template_create(NULL, cases[i].source, NULL);
        sweep_allocations(chat, cases[i].said);
        decant_template_destroy(chat);
    }
}

/* ---- Grammars ---- */

static const decant_constraint constraint = {
    .size = sizeof constraint,
    .holds_text = true,
    .tools = "[{\"name\": \"f\", \"parameters\": {\"$defs\": {\"n\": {\"type\": \"integer\"}}, \"required\": [\"s\"], "
             "\"properties\": {\"s\": {\"enum\": [\"1\", null]}, \"n\": {\"$ref\": \"#/$defs/n\"}}}}]"};

static void sweep_grammar_allocations(const decant_template *chat) {
    Error err;
    char *expected = decant_grammar_write(chat, NULL, conversation, &constraint, &err);
    assert_non_null(strstr(expected, "%json"));
    bool hit = true;
    for (long nth = 1; hit; nth++) {
        fail_allocation(nth);
        char *grammar = decant_grammar_write(chat, NULL, conversation, &constraint, &err);
        hit = allocation_failed();
        fail_allocation(0);
        if (grammar)
            assert_string_equal(grammar, expected);
        else
            assert_error(&err, DECANT_NO_MEMORY, "out of memory");
        assert_true(hit || (grammar && nth > 20));
        decant_free(grammar);
    }
    decant_free(expected);
}

static void any_allocation_of_a_grammar_may_fail(void **state) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        decant_template *chat = decant_template_create(NULL, cases[i].source, NULL);
        sweep_grammar_allocations(chat);
        decant_template_destroy(chat);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail),
                                       cmocka_unit_test(any_allocation_of_a_grammar_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
