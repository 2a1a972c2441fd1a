/* Showing an answer while it streams: its text and its calls on standard output, its thoughts on standard error. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "talk.h"

static bool can_dim(void) {
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if (no_color && *no_color) return false;
    if (terminal && !strcmp(terminal, "dumb")) return false;
    return isatty(STDERR_FILENO);
}

static void end_thoughts(Printer *printer) {
    if (printer->is_in_thoughts) fputc('\n', stderr);
    printer->is_in_thoughts = false;
}

/* Each piece resets the style, so that no signal can leave the terminal dim. */
static bool print_thoughts(void *user, const char *text, size_t length) {
    Printer *printer = user;
    bool dims = can_dim();
    if (dims) fputs("\x1b[2m", stderr);
    fwrite(text, 1, length, stderr);
    if (dims) fputs("\x1b[0m", stderr);
    printer->is_in_thoughts = true;
    return true;
}

bool printer_print_text(void *user, const char *text, size_t length) {
    Printer *printer = user;
    end_thoughts(printer);
    printer->last = PRINTED_TEXT;
    if (fwrite(text, 1, length, stdout) != length) return false;
    return fflush(stdout) == 0;
}

/* A line of JSON. The arguments are JSON already, and go out as they are. */
static bool print_call(void *user, const char *id, const char *name, const char *arguments) {
    Printer *printer = user;
    end_thoughts(printer);
    if (printer->last == PRINTED_TEXT) putchar('\n');
    printer->last = PRINTED_CALL;
    json_t *string = json_string(name);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    json_decref(string);
    printer->lacked_memory = !quoted;
    if (!quoted) return false;
    printf("{\"id\": \"%s\", \"name\": %s, \"arguments\": %s}\n", id, quoted, arguments);
    free(quoted);
    return fflush(stdout) == 0;
}

decant_answer_options printer_options(Printer *printer) {
    return (decant_answer_options){.size = sizeof(decant_answer_options),
                                   .user = printer,
                                   .on_thoughts = print_thoughts,
                                   .on_text = printer_print_text,
                                   .on_tool_call = print_call};
}

int printer_end(Printer *printer) {
    end_thoughts(printer);
    if (printer->last != PRINTED_CALL) putchar('\n');
    fflush(stdout);
    if (ferror(stdout)) return cannot_write();
    if (printer->lacked_memory) return out_of_memory();
    return EXIT_DONE;
}
