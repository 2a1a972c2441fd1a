#include "items.h"
#include "json/any_json.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

void items_free(EmbedItems *items) {
    for (size_t i = 0; i < items->count; i++)
        free(items->at[i].content.text);
    free(items->at);
}

int report_at(const EmbedItem *item, const char *remark, const decant_error *error) {
    if (!item) return report(error);
    char place[PATH_MAX + 64];
    snprintf(place, sizeof place, "%s: line %zu%s", item->source, item->line, remark);
    return report_about(place, error);
}

/* ---- Cutting ---- */

static int set_content(EmbedItem *item, const char *text, size_t length) {
    char *copy = calloc(length + 1, 1);
    if (!copy) return out_of_memory();
    memcpy(copy, text, length);
    free(item->content.text);
    item->content = (Input){.text = copy, .length = length};
    return EXIT_DONE;
}

static int add_item(EmbedItems *items, EmbedItem place, const char *text, size_t length) {
    if (items->count == items->capacity) {
        size_t capacity = 2 * items->capacity + 16;
        EmbedItem *longer = reallocarray(items->at, capacity, sizeof *longer);
        if (!longer) return out_of_memory();
        items->at = longer;
        items->capacity = capacity;
    }
    EmbedItem *item = &items->at[items->count++];
    *item = place;
    return set_content(item, text, length);
}

/* A separator at the very end closes the last text, and opens no other. */
static int cut(EmbedItems *items, const Input *input, const char *source, const char *separator) {
    bool by_lines = !strcmp(separator, "\n");
    EmbedItem place = {.source = source, .line = 1};
    const char *text = input->text;
    const char *end = text + input->length;
    do {
        const char *found = memmem(text, (size_t)(end - text), separator, strlen(separator));
        const char *next = found ? found + strlen(separator) : end;
        size_t length = (size_t)((found ? found : end) - text);
        if (by_lines && length && text[length - 1] == '\r') length--;
        int status = add_item(items, place, text, length);
        if (status) return status;
        for (; text < next; text++)
            if (*text == '\n') place.line++;
    } while (text < end);
    return EXIT_DONE;
}

/* ---- JSON Lines ---- */

static int take_text(EmbedItem *item, const json_t *record, const char *field) {
    const json_t *text = json_is_object(record) ? json_object_get(record, field) : record;
    if (any_json_is_text(text)) return set_content(item, json_string_value(text), json_string_length(text));
    if (!json_is_object(record))
        return complain(EXIT_FAILED, "%s: line %zu is neither a JSON string nor an object; write one on each line",
                        item->source, item->line);
    if (text)
        return complain(EXIT_FAILED, "%s: line %zu: the field \"%s\" is not a string", item->source, item->line, field);
    return complain(EXIT_FAILED, "%s: line %zu has no field \"%s\"; --field names the one that holds the text",
                    item->source, item->line, field);
}

static int decode_record(EmbedItem *item, const char *field) {
    item->is_record = true;
    if (is_blank(&item->content))
        return complain(EXIT_FAILED, "%s: line %zu is blank, which JSON Lines does not allow; remove it", item->source,
                        item->line);
    json_error_t problem;
    json_t *record = any_json_load(item->content.text, item->content.length, &problem);
    if (!record) {
        char *quote = strstr(problem.text, " near '"); /* of the file, which may hold escape sequences */
        if (quote) *quote = '\0';
        return complain(EXIT_FAILED, "%s: line %zu is not JSON (%s at byte %d); write one record on each line",
                        item->source, item->line, problem.text, problem.position);
    }
    int status = take_text(item, record, field);
    json_decref(record);
    return status;
}

/* Turns the items from `first` on from lines into the texts that they hold. */
static int decode_records(EmbedItems *items, size_t first, const char *field) {
    EmbedItem blank = {0};
    while (items->count > first + 1 && is_blank(&items->at[items->count - 1].content)) {
        items->count--;
        blank = items->at[items->count];
        free(blank.content.text);
    }
    for (size_t i = first; i < items->count; i++) {
        int status = decode_record(&items->at[i], field);
        if (status) return status;
    }
    if (!blank.line) return EXIT_DONE;
    return complain(EXIT_DONE, "%s: the blank end, from line %zu on, has no records", blank.source, blank.line);
}

/* JSON_NULL also stands for what is not JSON. What only starts as an object counts as one: Python may write NaN in it.
 */
static json_type type_of(const Input *input) {
    json_t *value = any_json_load(input->text, input->length, NULL);
    json_type type = value ? json_typeof(value) : JSON_NULL;
    if (!value && !strncmp(input->text, "{\"", 2) && strstr(input->text, "\":")) type = JSON_OBJECT;
    json_decref(value);
    return type;
}

/* Whether the first line that has anything is an object, or all such lines are strings. */
static bool looks_like_json_lines(const EmbedItems *items, size_t first) {
    bool has_strings = false;
    for (size_t i = first; i < items->count; i++) {
        if (is_blank(&items->at[i].content)) continue;
        json_type type = type_of(&items->at[i].content);
        if (type != JSON_STRING) return type == JSON_OBJECT;
        has_strings = true;
    }
    return has_strings;
}

/* The vectors of JSON's own spelling would look sound, and be wrong. */
static int refuse_json(const EmbedItems *items, size_t first, const Input *input, const char *source) {
    if (looks_like_json_lines(items, first))
        return complain(EXIT_FAILED,
                        "%s: this looks like JSON Lines; give --input-format jsonl to take the texts in it, or "
                        "--input-format text to take its lines as they are",
                        source);
    json_type type = type_of(input);
    if (type != JSON_ARRAY && type != JSON_OBJECT) return EXIT_DONE;
    return complain(EXIT_FAILED,
                    "%s: this is one JSON value; make JSON Lines of it, as with `jq -c '.[]'`, or give --input-format "
                    "text to take its lines as they are",
                    source);
}

/* ---- Sources ---- */

/* `path` is NULL for the text of -p. Gives 0 where nothing says which. */
static InputFormat format_of(const char *path, const Arguments *args) {
    if (args->embed.format) return args->embed.format;
    if (args->embed.field) return FORMAT_JSONL;
    if (args->embed.separator || !path) return FORMAT_TEXT;
    const char *extension = strrchr(path, '.');
    if (extension && (!strcasecmp(extension, ".jsonl") || !strcasecmp(extension, ".ndjson"))) return FORMAT_JSONL;
    return 0;
}

static int add_items(EmbedItems *items, Input *input, const char *source, InputFormat format, const Arguments *args) {
    if (format == FORMAT_JSONL && args->escape)
        return complain(EXIT_USAGE, "JSON Lines has escapes of its own; leave -e out");
    int status = EXIT_DONE;
    if (args->escape) status = process_escapes(input);
    size_t first = items->count;
    if (!status) status = cut(items, input, source, args->embed.separator ? args->embed.separator : "\n");
    if (status || format == FORMAT_TEXT) return status;
    if (format == FORMAT_JSONL) return decode_records(items, first, args->embed.field ? args->embed.field : "text");
    return refuse_json(items, first, input, source);
}

static int add_prompt(EmbedItems *items, const Arguments *args) {
    if (!args->prompt) return EXIT_DONE;
    Input input = {0};
    int status = input_read(&input, args->prompt, NULL);
    if (!status) status = add_items(items, &input, "the command line", format_of(NULL, args), args);
    free(input.text);
    return status;
}

static bool ends_with(const Input *input, const char *end) {
    return input->length >= strlen(end) && !strcmp(input->text + input->length - strlen(end), end);
}

static int add_file(EmbedItems *items, const char *path, const Arguments *args) {
    if (!path) return EXIT_DONE;
    Input input = {0};
    int status = input_read_file(&input, path);
    if (!status && !input.length) {
        complain(EXIT_DONE, "%s is empty, so it has no texts", input_name(path));
    } else if (!status) {
        input_unify_line_ends(&input);
        if (args->embed.separator && !ends_with(&input, args->embed.separator)) input_drop_last_line_end(&input);
        status = add_items(items, &input, input_name(path), format_of(path, args), args);
    }
    free(input.text);
    return status;
}

static int check_flags(const EmbedFlags *flags) {
    if (flags->separator && !*flags->separator) return complain(EXIT_USAGE, "--embd-separator cannot be empty");
    if (flags->separator && (flags->field || flags->format == FORMAT_JSONL))
        return complain(EXIT_USAGE, "JSON Lines has a record on each line; leave --embd-separator out");
    if (flags->field && flags->format == FORMAT_TEXT)
        return complain(EXIT_USAGE, "--field is for JSON Lines, and not for --input-format text");
    return EXIT_DONE;
}

int items_read(EmbedItems *items, const Arguments *args) {
    int status = check_flags(&args->embed);
    if (status) return status;
    const char *path = args->prompt_file;
    if (!args->prompt && !path) {
        if (isatty(STDIN_FILENO))
            return complain(EXIT_USAGE, "there is no text; give it with -p or -f, or on standard input");
        path = "-";
    }
    if (args->file_is_first) status = add_file(items, path, args);
    if (!status) status = add_prompt(items, args);
    if (!status && !args->file_is_first) status = add_file(items, path, args);
    return status;
}

int items_read_file(EmbedItems *items, const Arguments *args) {
    int status = check_flags(&args->embed);
    if (status) return status;
    if (args->prompt_file) return add_file(items, args->prompt_file, args);
    if (isatty(STDIN_FILENO))
        return complain(EXIT_USAGE, "there are no documents; give them with -f, or on standard input");
    return add_file(items, "-", args);
}
