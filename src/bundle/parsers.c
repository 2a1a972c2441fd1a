#include "bundle/parsers.h"

#include "prompt/fit.h"

/* A format is known by markers that its template holds. The first row whose markers are all there wins. */
typedef struct {
    const char *markers[3];
    const char *parser; /* NULL for a format that the server lacks, and that a later row would mistake for its own */
} ServerFormat;

static const ServerFormat tool_formats[] = {
    {{"<|channel|>", "<|call|>"}, "gptoss"},
    {{"<|start|>", "<|message|>", "<|eom|>"}, "onyx"},
    {{"<|tool_call>call:"}, "gemma4"},
    {{"<tool_call>", "<function=", "<parameter="}, "qwen3coder"},
    {{"<param name="}, "minicpm5"},
    {{"<|tool_call_start|>"}, "lfm2"},
    {{"<|tool_list_start|>"}, "lfm2"},
    {{"functools["}, "phi4"},
    {{"[TOOL_CALLS]", "[ARGS]"}, "devstral"},
    {{"[TOOL_CALLS]"}, "mistral"},
    {{"<function="}, NULL}, /* Functionary and Seed */
    {{"<arg_key>"}, NULL},  /* GLM */
    {{"Environment: ipython", "\"parameters\": "}, "llama3"},
    {{"<tool_call>", "</tool_call>"}, "hermes3"},
};

static const ServerFormat reasoning_formats[] = {
    {{"<|channel|>", "<|call|>"}, "gptoss"},
    {{"<|start|>", "<|message|>", "<|eom|>"}, "onyx"},
    {{"<|tool_call>call:"}, "gemma4"},
    {{"<param name=", "</think>"}, "minicpm5"},
    {{"<|tool_call_start|>", "</think>"}, "lfm2"},
    {{"<think>"}, "qwen3"},
    {{"</think>"}, "qwen3"},
};

static bool fits(const ServerFormat *format, Str template) {
    for (size_t i = 0; i < COUNT(format->markers) && format->markers[i]; i++)
        if (!str_holds(template, str_of(format->markers[i]))) return false;
    return true;
}

static void write_option(const char *option, const ServerFormat *formats, size_t count, Str template, Text *out) {
    for (size_t i = 0; i < count; i++) {
        if (!fits(&formats[i], template)) continue;
        if (formats[i].parser) text_format(out, "      %s: \"%s\"\n", option, formats[i].parser);
        return;
    }
}

void write_parsers(const ChatTemplate *chat, Text *out) {
    Str calls = chat->asks_for_hermes ? str_of(hermes_after_tools) : chat->source;
    write_option("tool_parser", tool_formats, COUNT(tool_formats), calls, out);
    write_option("reasoning_parser", reasoning_formats, COUNT(reasoning_formats), chat->source, out);
}
