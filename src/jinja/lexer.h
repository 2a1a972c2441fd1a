/* From a template's text to tokens. Comments and the white space that tags strip are gone by then. */
#ifndef JINJA_LEXER_H
#define JINJA_LEXER_H

#include "jinja/value.h"

typedef enum {
    LEX_END,
    LEX_TEXT,     /* between tags */
    LEX_CONSTANT, /* a string or a number */
    LEX_NAME,
    LEX_SYMBOL /* an operator, a bracket, or one of {{ }} {% %} */
} LexemeKind;

typedef struct {
    LexemeKind kind;
    int line;
    JinjaValue value; /* of a name or a symbol: its spelling */
} Lexeme;

typedef VEC(Lexeme) Lexemes;

/* Appends all of them and a LEX_END, unless it fails. Their strings are in the run's arena, and threads may share them.
 */
void lex(JinjaRun *r, Str source, Lexemes *lexemes);

#endif
