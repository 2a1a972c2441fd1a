/* Changing messages into the form that a template takes. src/minja/library/fit.jinja does the same for an export. */
#ifndef PROMPT_FIT_H
#define PROMPT_FIT_H

#include "prompt/conversation.h"

/* Any other role counts as the user's. */
typedef enum { ROLE_SYSTEM, ROLE_USER, ROLE_ASSISTANT, ROLE_TOOL, ROLE_COUNT } MessageRole;

typedef enum { CONTENT_TEXT, CONTENT_PARTS, CONTENT_AS_GIVEN } ContentForm;

typedef enum { THOUGHTS_AS_GIVEN, THOUGHTS_IN_THINKING, THOUGHTS_IN_A_PART } ThoughtsForm;

typedef enum { ARGUMENTS_OBJECT, ARGUMENTS_EITHER, ARGUMENTS_TEXT } ArgumentsForm;

/* A remark is the text of a message that also has tool calls. */
typedef enum {
    REMARKS_BESIDE_CALLS,
    REMARKS_APART,       /* in a message of their own */
    REMARKS_IN_ONE_TEXT, /* together, and with the turn's answer once there is one, since roles must alternate */
    REMARKS_AS_THOUGHTS  /* the template drops them once the turn is over */
} RemarksForm;

/* What a template takes. Zero is the usual case. */
typedef struct {
    ContentForm content[ROLE_COUNT];
    ThoughtsForm thoughts;
    ArgumentsForm arguments;
    RemarksForm remarks;
    bool lacks_system;     /* so a system message joins the next one */
    bool wants_one_system; /* so those at the start are joined */
    bool lacks_objects;    /* so a tool's result that is one becomes its JSON */
    bool wants_null_calls; /* it shows calls only if their message's content is null */
    bool lacks_flat_tools; /* so a tool's name and parameters go inside a `function` */
    bool lacks_flat_calls; /* likewise */
    bool wants_properties; /* also of a tool that has no parameters */
    bool wants_ids;        /* so calls and results that have none get them */
    bool wants_short_ids;  /* of nine characters, as Mistral's do */
    bool wants_empty_part; /* it refuses an answer with no text, unless that is a part */
    bool lacks_tools;      /* so they, their calls and the results become text: see fit_hermes.c */
    bool lacks_calls;      /* it lacks those too, so they become text even where no tools are given */
    Str default_system;    /* what it says with no system message, if it lacks tools. A part of its source */
} Traits;

/* `conversation` is normalized, and changes in place. */
void conversation_fit(json_t *conversation, const Traits *traits, Error *err);

/* Two of its steps, in fit_tools.c. Each takes an array, or NULL. */
void fit_tools(json_t *tools, const Traits *traits, Error *err);
void fit_calls(json_t *messages, const Traits *traits, Error *err);

/* Another, in fit_hermes.c, and whether a conversation takes it. It leaves new `messages`, and no `tools`. */
bool fits_as_hermes(const json_t *conversation, const Traits *traits);
void fit_as_hermes(json_t *conversation, const Traits *traits, Error *err);

/* The lines around the tools, in the system message. */
extern const char hermes_before_tools[], hermes_after_tools[];

#endif
