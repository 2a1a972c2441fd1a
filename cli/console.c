#include "console.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { HISTORY_LINES = 1000 };

static atomic_bool interrupted;

static void interrupt(int number) { interrupted = true; }
bool console_interrupted(void *unused) { return interrupted; }

/* Ctrl-C must not break off a write of the answer. It does break off the wait for a key, and while we wait on a pipe it
 * ends the program. */
static void set_waiting(const Console *console, bool waiting) {
    struct sigaction action = {.sa_handler = waiting && !console->editor ? SIG_DFL : interrupt,
                               .sa_flags = waiting ? 0 : SA_RESTART};
    sigaction(SIGINT, &action, NULL);
}

static const char *prompt_of(EditLine *editor) {
    const Console *console;
    el_get(editor, EL_CLIENTDATA, &console);
    return console->continues ? "  " : "> ";
}

/* A terminal that was asked to puts marks around pasted text, so that its line ends need not send the message. */
static void ask_for_paste_marks(bool wanted) {
    const char *terminal = getenv("TERM");
    if (isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0)
        fputs(wanted ? "\033[?2004h" : "\033[?2004l", stderr);
}

static unsigned char take_paste(EditLine *editor, wint_t key) {
    static const wchar_t end[] = L"\033[201~";
    size_t matched = 0;
    while (end[matched]) {
        wchar_t c;
        if (el_wgetc(editor, &c) != 1) break;
        if (c == end[matched]) {
            matched++;
        } else if (c == end[0]) {
            matched = 1;
        } else {
            matched = 0;
            el_winsertstr(editor, (wchar_t[]){c == '\r' ? '\n' : c, 0});
        }
    }
    return CC_REFRESH;
}

int console_open(Console *console) {
    set_waiting(console, false);
    if (!isatty(STDIN_FILENO)) return EXIT_DONE;
    /* In the C locale libedit would drop all that is not ASCII. */
    const char *locale = setlocale(LC_CTYPE, "");
    if (!locale || strcmp(nl_langinfo(CODESET), "UTF-8") != 0) setlocale(LC_CTYPE, "C.UTF-8");
    console->editor = el_init("decant", stdin, stderr, stderr);
    console->history = history_init();
    if (!console->editor || !console->history) return out_of_memory();
    history(console->history, &(HistEvent){0}, H_SETSIZE, HISTORY_LINES);
    el_set(console->editor, EL_HIST, history, console->history);
    el_set(console->editor, EL_CLIENTDATA, console);
    el_set(console->editor, EL_PROMPT, prompt_of);
    el_set(console->editor, EL_EDITOR, "emacs");
    el_set(console->editor, EL_SIGNAL, 1); /* follows the window's size, and Ctrl-Z */
    el_wset(console->editor, EL_ADDFN, L"decant-paste", L"Insert pasted text", take_paste);
    el_set(console->editor, EL_BIND, "\\e[200~", "decant-paste", NULL);
    el_source(console->editor, NULL);
    return EXIT_DONE;
}

void console_close(Console *console) {
    if (console->editor) el_end(console->editor);
    if (console->history) history_end(console->history);
}

static int read_typed_line(Console *console, Input *line) {
    int count;
    ask_for_paste_marks(true);
    const char *text = el_gets(console->editor, &count);
    ask_for_paste_marks(false);
    if (!text) {
        fputs("\n", stderr);
        return EXIT_DONE;
    }
    if (*text != '\n') history(console->history, &(HistEvent){0}, H_ENTER, text);
    *line = (Input){strdup(text), strlen(text)};
    if (!line->text) return out_of_memory();
    return EXIT_DONE;
}

static int read_piped_line(Input *line) {
    ssize_t length = getline(&line->text, &(size_t){0}, stdin);
    line->length = (size_t)length;
    if (length >= 0) return EXIT_DONE;
    int status = EXIT_DONE;
    if (!feof(stdin)) status = complain(EXIT_FAILED, "cannot read standard input: %s", strerror(errno));
    free(line->text);
    *line = (Input){0};
    return status;
}

static int read_line(Console *console, Input *line) {
    if (console->editor) return read_typed_line(console, line);
    return read_piped_line(line);
}

/* Writes a line to `message`, and says in `found` whether there was one. */
static int add_line(Console *console, FILE *message, bool *found) {
    Input line = {0};
    int status = read_line(console, &line);
    if (!status && line.text) status = input_tidy(&line, "standard input");
    *found = !status && line.text;
    if (*found && console->continues) fputc('\n', message);
    console->continues = *found && line.length && line.text[line.length - 1] == '\\';
    if (console->continues) line.length--; /* the backslash */
    if (*found) fwrite(line.text, 1, line.length, message);
    free(line.text);
    return status;
}

int console_read(Console *console, Input *message) {
    FILE *lines = open_memstream(&message->text, &message->length);
    if (!lines) return out_of_memory();
    interrupted = false;
    int status;
    bool found;
    set_waiting(console, true);
    do
        status = add_line(console, lines, &found);
    while (console->continues);
    set_waiting(console, false);
    if (fclose(lines)) return out_of_memory();
    if (!found && interrupted) {
        message->length = 0;
        message->text[0] = '\0';
    } else if (!found && !message->length) {
        free(message->text);
        message->text = NULL;
    }
    interrupted = false;
    return status;
}
