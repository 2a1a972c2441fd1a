/* The LoRA adapters that --lora and --lora-scaled name. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* ---- Reading the flags. Their values are arguments of the process, and so can be cut up in place. ---- */

static int add_adapter(AdapterFlags *flags, const char *name, float scale) {
    if (!name || !*name) return complain(EXIT_USAGE, "an adapter needs the name of its file");
    NamedAdapter *longer = reallocarray(flags->at, flags->count + 1, sizeof *longer);
    if (!longer) return out_of_memory();
    longer[flags->count++] = (NamedAdapter){.name = name, .scale = scale};
    flags->at = longer;
    return EXIT_DONE;
}

static bool parse_scale(const char *text, float *scale) {
    char *end;
    *scale = strtof(text, &end);
    return end != text && !*end && isfinite(*scale);
}

int add_adapters(AdapterFlags *flags, const char *list) {
    int status = EXIT_DONE;
    for (char *rest = (char *)list; rest && !status;)
        status = add_adapter(flags, strsep(&rest, ","), 1);
    return status;
}

/* A name on the hub has colons of its own. */
static int add_scaled_adapter(AdapterFlags *flags, char *item) {
    char *colon = strrchr(item, ':');
    float scale;
    if (!colon || !parse_scale(colon + 1, &scale))
        return complain(EXIT_USAGE, "--lora-scaled takes FILE:SCALE, such as style.gguf:0.5, not '%s'", item);
    *colon = '\0';
    return add_adapter(flags, item, scale);
}

int add_scaled_adapters(AdapterFlags *flags, const char *list, char ***next_words) {
    float scale;
    if (**next_words && parse_scale(**next_words, &scale)) {
        ++*next_words;
        return add_adapter(flags, list, scale);
    }
    int status = EXIT_DONE;
    for (char *rest = (char *)list; rest && !status;)
        status = add_scaled_adapter(flags, strsep(&rest, ","));
    return status;
}

/* ---- Opening the files ---- */

int open_adapters(const AdapterFlags *flags, const HubFlags *hub, decant_options *options) {
    if (!flags->count) return EXIT_DONE;
    decant_adapter *adapters = calloc(flags->count, sizeof *adapters);
    if (!adapters) return out_of_memory();
    options->adapters = adapters;
    options->adapter_count = flags->count;
    for (size_t i = 0; i < flags->count; i++) {
        decant_model *file = NULL;
        int status = open_model(flags->at[i].name, hub, NULL, &file);
        if (status) return status;
        adapters[i] = (decant_adapter){.file = file, .scale = flags->at[i].scale};
    }
    return EXIT_DONE;
}

void close_adapters(const decant_options *options) {
    for (size_t i = 0; i < options->adapter_count; i++)
        decant_model_close((decant_model *)options->adapters[i].file);
    free((void *)options->adapters);
}
