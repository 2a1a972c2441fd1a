#include "answer/constraint.h"

#include "answer/schema.h"
#include "base/options.h"
#include "prompt/conversation.h"

/* ---- The caller's struct ---- */

enum { MAX_NAME_BYTES = 128 };

/* Whether each format can spell it. */
static bool is_plain_name(Str name) {
    for (size_t i = 0; i < name.length; i++)
        if ((uint8_t)name.data[i] <= ' ' || is_one_of(name.data[i], "<>[]{}()\"'`,\\")) return false;
    return name.length && name.length <= MAX_NAME_BYTES;
}

static void check_tool(const json_t *tools, const json_t *tool, Error *err) {
    Str name = json_text(json_object_get(tool, "name"));
    if (!is_plain_name(name))
        fail(err, DECANT_BAD_ARGUMENT, "a tool cannot be named '%.*s'; use up to %d letters, digits, _ and -",
             STR_ARGS(name), MAX_NAME_BYTES);
    else if (schema_find_tool(tools, name) != tool)
        fail(err, DECANT_BAD_ARGUMENT, "two tools are named '%.*s'", STR_ARGS(name));
    else if (!json_is_object(json_object_get(tool, "parameters")))
        fail(err, DECANT_BAD_ARGUMENT, "tool '%.*s' needs a schema as its parameters", STR_ARGS(name));
}

static json_t *read_tools(const char *text, Error *err) {
    json_error_t problem;
    json_t *tools = json_read(str_of(text), &problem);
    check_json(!tools && !problem.text[0], err);
    if (!json_is_array(tools)) fail(err, DECANT_BAD_ARGUMENT, "a constraint's tools must be a JSON array");
    for (size_t i = 0; i < json_array_size(tools) && !failed(err); i++)
        check_tool(tools, function_of(json_array_get(tools, i)), err);
    return tools;
}

bool constraint_import(Constraint *ours, const decant_constraint *theirs, Error *err) {
    decant_constraint given;
    if (!struct_import(&given, sizeof given, theirs, theirs->size, err)) return false;
    *ours = (Constraint){.holds_text = given.holds_text && !given.needs_call,
                         .needs_call = given.needs_call,
                         .has_one_call = given.has_one_call,
                         .tools = given.tools ? read_tools(given.tools, err) : NULL};
    if (ours->needs_call && !json_array_size(ours->tools))
        fail(err, DECANT_BAD_ARGUMENT, "a call is required, but there are no tools");
    return !failed(err);
}

/* ---- Arguments ---- */

/* Schemas may refer to each other in circles. */
enum { MAX_VISITS = 64 };

/* To count characters while it looks for a closing marker, llguidance needs many states for each. */
enum { MAX_COUNTED_CHARACTERS = 16 };

typedef struct {
    const json_t *root;
    HeldArgument *argument;
    int visits;
} TextSearch;

static bool has_only_keys(const json_t *schema, const char *keys) {
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)schema, key, value) {
        if (!str_is_among(str_of(key), keys) && !str_is_among(str_of(key), "title description default")) return false;
    }
    return json_is_object(schema);
}

/* Whether a schema's `type`, which may be absent, allows one. */
static bool allows_type(const json_t *schema, const char *name) {
    const json_t *type = json_object_get(schema, "type");
    for (size_t i = 0; i < json_array_size(type); i++)
        if (str_is(json_text(json_array_get(type, i)), name)) return true;
    return !type || str_is(json_text(type), name);
}

static bool add_strings(HeldArgument *argument, const json_t *schema) {
    if (argument->string_count == MAX_TEXT_CHOICES) return false;
    argument->strings[argument->string_count] = schema;
    argument->string_count++;
    return true;
}

static bool add_enum(HeldArgument *argument, const json_t *schema) {
    if (!has_only_keys(schema, "type enum") || !allows_type(schema, "string")) return false;
    size_t i;
    const json_t *item;
    bool has_string = false;
    json_array_foreach(json_object_get(schema, "enum"), i, item) {
        if (any_json_is_text(item))
            has_string = true;
        else if (json_is_null(item) && allows_type(schema, "null"))
            argument->may_be_null = true;
        else
            return false;
    }
    return has_string && add_strings(argument, schema);
}

static bool add_types(HeldArgument *argument, const json_t *schema) {
    static const char *const others[] = {"number", "integer", "boolean", "array", "object"};
    if (!has_only_keys(schema, "type minLength")) return false;
    if (json_integer_value(json_object_get(schema, "minLength")) > MAX_COUNTED_CHARACTERS) return false;
    for (size_t i = 0; i < COUNT(others); i++)
        if (allows_type(schema, others[i])) return false;
    if (allows_type(schema, "null")) argument->may_be_null = true;
    return !allows_type(schema, "string") || add_strings(argument, schema);
}

/* False if the schema allows more than plain strings and null. */
static bool add_choices(TextSearch *search, const json_t *schema) {
    search->visits++;
    if (search->visits > MAX_VISITS) return false;
    const json_t *reference = json_object_get(schema, "$ref");
    if (reference && has_only_keys(schema, "$ref"))
        return add_choices(search, schema_resolve(search->root, json_text(reference)));
    const json_t *branches = json_object_get(schema, "anyOf");
    if (branches && has_only_keys(schema, "anyOf")) {
        for (size_t i = 0; i < json_array_size(branches); i++)
            if (!add_choices(search, json_array_get(branches, i))) return false;
        return true;
    }
    if (json_object_get(schema, "enum")) return add_enum(search->argument, schema);
    return add_types(search->argument, schema);
}

HeldArgument held_argument(const json_t *parameters, const json_t *schema) {
    if (!schema || json_is_true(schema) || has_only_keys(schema, "")) return (HeldArgument){.kind = ARGUMENT_ANY};
    HeldArgument text = {.kind = ARGUMENT_TEXT, .schema = schema};
    TextSearch search = {.root = parameters, .argument = &text};
    bool is_text = add_choices(&search, schema);
    if (is_text && text.string_count) return text;
    return (HeldArgument){.kind = ARGUMENT_JSON, .schema = schema};
}
