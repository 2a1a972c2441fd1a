/* The grammar of an answer, in llguidance's Lark. It is written from the tables that the parser reads by, and over the
 * same text, so a marker may be any kind of token, or several.
 *
 * llguidance's lexer takes the longest match and never goes back. So wherever two terminals may come next, neither is
 * the start of the other, unless a lazy rule settles it. */
#ifndef ANSWER_GRAMMAR_H
#define ANSWER_GRAMMAR_H

#include "answer/parser.h"

/* `setup` must have a constraint. Errors go to the text's. */
void grammar_write(const ParserSetup *setup, Text *lark);

/* Defines the rule `calls`: all that follows the format's opening. */
void grammar_write_calls(const CallFormat *format, const Constraint *constraint, Text *lark);

/* Defines the rule `arguments_NUMBER`, for a format that writes them one by one. `pair` is the step that repeats for
 * each, or else the step whose notation they have. */
void grammar_write_arguments(const CallStep *pair, const json_t *tool, size_t number, Text *lark);

#endif
