/* What an answer is held to. The grammar and the parser both follow from it, so that they agree on each part. */
#ifndef ANSWER_CONSTRAINT_H
#define ANSWER_CONSTRAINT_H

#include "base/json.h"

typedef struct {
    bool holds_text, needs_call, has_one_call;
    json_t *tools; /* an array of those that may be called; or NULL */
} Constraint;

/* The most line breaks after a thought that are no part of a held text. */
enum { THOUGHT_GAP = 2 };

/* `ours` owns its tools, even after a failure. */
bool constraint_import(Constraint *ours, const decant_constraint *theirs, Error *err);

/* How a held argument is written where a format has strings without JSON's quotes and escapes. Only llguidance knows
 * patterns and formats, and only in JSON, so a string with one of those, or with a maxLength, is JSON too. */
typedef enum {
    ARGUMENT_ANY,  /* its schema allows everything */
    ARGUMENT_TEXT, /* any string or one from a list, or null */
    ARGUMENT_JSON
} ArgumentKind;

enum { MAX_TEXT_CHOICES = 16 };

typedef struct {
    ArgumentKind kind;
    const json_t *schema;

    /* Of ARGUMENT_TEXT */
    const json_t *strings[MAX_TEXT_CHOICES]; /* the schemas of its strings, each with `enum` or any `minLength` */
    size_t string_count;
    bool may_be_null;
} HeldArgument;

/* `schema` is a part of a tool's `parameters`, or NULL. */
HeldArgument held_argument(const json_t *parameters, const json_t *schema);

#endif
