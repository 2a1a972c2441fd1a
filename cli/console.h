/* Where a chat's messages come from: a terminal, with editing and a history, or else the lines of standard input. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <histedit.h>

#include "cli.h"

/* Starts out zeroed, and always needs closing. */
typedef struct {
    EditLine *editor; /* NULL without a terminal */
    History *history;
    bool continues; /* the line before ended in a backslash */
} Console;

/* From now on Ctrl-C does not end the program, unless that waits on a pipe. */
int console_open(Console *console);
void console_close(Console *console);

/* The next message. At the end of the input it has no text, and after Ctrl-C an empty one. */
int console_read(Console *console, Input *message);

/* Whether Ctrl-C came since that message. */
bool console_interrupted(void *unused);

#endif
