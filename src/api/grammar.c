/* What llguidance needs to hold an answer: its grammar, and the vocabulary. */
#include "answer/grammar.h"

#include "api/template.h"

char *decant_grammar_write(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                           const char *conversation, const decant_constraint *constraint, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Text lark = {.err = err};
    Constraint ours = {0};
    if (constraint_import(&ours, constraint, err)) {
        ParserSetup setup;
        json_t *variables = template_set_up_parser(chat_template, tokenizer, conversation, &setup, err);
        setup.constraint = &ours;
        if (!failed(err)) grammar_write(&setup, &lark);
        json_decref(variables);
    }
    json_decref(ours.tools);
    if (!failed(err)) return lark.at;
    free(lark.at);
    return NULL;
}

decant_grammar_token *decant_grammar_vocabulary(const decant_tokenizer *tokenizer, size_t *count, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    const Vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
    decant_grammar_token *tokens = heap_array((size_t)vocabulary->count, sizeof *tokens, err);
    *count = tokens ? (size_t)vocabulary->count : 0;
    for (size_t id = 0; id < *count; id++) {
        const Token *token = &vocabulary->tokens[id];
        Str text = token->ends_answer || token->suppressed ? str_of("") : answer_piece(tokenizer, (int32_t)id);
        tokens[id] = (decant_grammar_token){
            .text = text.data, .length = text.length, .ends_answer = token->ends_answer && !token->suppressed};
    }
    return tokens;
}
