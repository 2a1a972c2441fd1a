/* The convert command. */
#include <signal.h>

#include "cli.h"
#include "decant_images.h"

static volatile sig_atomic_t interruption;

static void note_signal(int number) { interruption = number; }

static bool keep_going(void *user, uint64_t done, uint64_t total) {
    show_progress(done, total);
    return !interruption;
}

static int convert(const decant_model *model, const decant_model *mmproj, const Arguments *args) {
    /* A signal cancels the work, so that it can clean up, and only then ends the process. */
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT(signals); i++) {
        sighandler_t before = signal(signals[i], note_signal);
        if (before == SIG_IGN) signal(signals[i], SIG_IGN); /* as under nohup */
    }
    signal(SIGXFSZ, SIG_IGN); /* a file size limit then fails the write, with a message */

    decant_options options = args->options;
    options.progress = keep_going;
    decant_error error;
    if (mmproj)
        decant_model_convert_vlm(model, mmproj, args->output, &options, &error);
    else
        decant_model_convert(model, args->output, &options, &error);
    if (error.status == DECANT_OK) {
        if (!options.dump_after) print_usage_lines(args->output, &options); /* a dump has standard output to itself */
        return EXIT_DONE;
    }
    int status = report(&error);
    if (interruption) {
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
    return status;
}

int command_convert(const decant_model *model, const Arguments *args) {
    decant_model *mmproj = NULL;
    int status = args->mmproj ? open_mmproj(model, args, &mmproj) : EXIT_DONE;
    if (!status) status = convert(model, mmproj, args);
    decant_model_close(mmproj);
    return status;
}
