/* A bar on standard error, if that is a terminal. */
#include <unistd.h>

#include "cli.h"

enum { WIDTH = 40 };

static int shown = -1; /* the percentage on the screen */

void clear_progress(void) {
    if (shown >= 0) fprintf(stderr, "\r%*s\r", WIDTH + 7, "");
    shown = -1;
}

void show_progress(uint64_t done, uint64_t total) {
    static const char full[WIDTH + 1] = "########################################";
    int percent = (int)(100 * (double)done / (double)total);
    if (done >= total) {
        clear_progress();
    } else if (percent != shown && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r[%-*.*s] %3d%%", WIDTH, percent * WIDTH / 100, full, percent);
        shown = percent;
    }
}
