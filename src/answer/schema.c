#include "answer/schema.h"

#include "answer/literal.h"
#include "prompt/conversation.h"

/* Schemas may refer to each other in circles, and list any number of constants. */
enum { MAX_VISITS = 256, MAX_ITEMS = 1024, MAX_REFERENCE_BYTES = 256 };

const json_t *schema_find_tool(const json_t *tools, Str name) {
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *function = function_of(json_array_get(tools, i));
        if (str_equal(json_text(json_object_get(function, "name")), name)) return function;
    }
    return NULL;
}

const json_t *schema_resolve(const json_t *root, Str reference) {
    if (!str_starts(reference, "#/")) return NULL;
    const json_t *schema = root;
    const char *path = reference.data + strlen("#");
    while (*path == '/') {
        path++;
        size_t length = strcspn(path, "/");
        schema = json_object_getn(schema, path, length);
        path += length;
    }
    return schema;
}

typedef struct {
    const json_t *root;
    const char *types; /* names of JSON Schema's types, parted by spaces */
    int visits, items; /* schemas so far, and items of their lists */
} SchemaSearch;

static const char *type_of_constant(const json_t *value) {
    if (any_json_is_text(value)) return "string";
    if (json_is_number(value) || any_json_large_number(value)) return "number";
    if (json_is_boolean(value)) return "boolean";
    return json_is_null(value) ? "null" : "";
}

static bool is_wanted(const SchemaSearch *search, Str type) { return type.length && str_is_among(type, search->types); }

/* False once the search has seen too many. */
static bool take_item(SchemaSearch *search) {
    search->items++;
    return search->items <= MAX_ITEMS;
}

/* Whether a schema names one of the types, or has a constant of one. */
static bool mentions_type(SchemaSearch *search, const json_t *schema) {
    static const char *const choices[] = {"anyOf", "oneOf", "allOf"};
    if (!schema) return false;
    search->visits++;
    if (search->visits > MAX_VISITS) return false;
    const json_t *type = json_object_get(schema, "type");
    if (is_wanted(search, json_text(type))) return true;
    for (size_t i = 0; i < json_array_size(type) && take_item(search); i++)
        if (is_wanted(search, json_text(json_array_get(type, i)))) return true;
    if (is_wanted(search, str_of(type_of_constant(json_object_get(schema, "const"))))) return true;
    const json_t *constants = json_object_get(schema, "enum");
    for (size_t i = 0; i < json_array_size(constants) && take_item(search); i++)
        if (is_wanted(search, str_of(type_of_constant(json_array_get(constants, i))))) return true;
    for (size_t choice = 0; choice < COUNT(choices); choice++) {
        const json_t *schemas = json_object_get(schema, choices[choice]);
        for (size_t i = 0; i < json_array_size(schemas) && take_item(search); i++)
            if (mentions_type(search, json_array_get(schemas, i))) return true;
    }
    Str reference = json_text(json_object_get(schema, "$ref"));
    if (reference.length > MAX_REFERENCE_BYTES) return false;
    return mentions_type(search, schema_resolve(search->root, reference));
}

const json_t *schema_of_argument(const json_t *parameters, Str key) {
    const json_t *schema = json_object_getn(json_object_get(parameters, "properties"), key.data, key.length);
    return schema ? schema : json_object_get(parameters, "additionalProperties");
}

static bool takes(const json_t *tool, Str key, const char *types) {
    const json_t *parameters = json_object_get(tool, "parameters");
    SchemaSearch search = {.root = parameters, .types = types};
    return mentions_type(&search, schema_of_argument(parameters, key));
}

static const char *types_of(const char *json) {
    switch (json[0]) {
    case '{': return "object";
    case '[': return "array";
    case 't':
    case 'f': return "boolean";
    case 'n': return "null";
    default: return strpbrk(json, ".eE") ? "number" : "number integer";
    }
}

static bool is_meant_as(const json_t *tool, Str key, const Text *literal) {
    if (!literal->count || literal->at[0] == '"') return false;
    return !takes(tool, key, "string") || takes(tool, key, types_of(literal->at));
}

void schema_write_value(const json_t *tool, Str key, Str value, Text *json) {
    Text literal = {.err = json->err};
    bool is_literal = literal_read(value, &literal);
    if (is_literal && is_meant_as(tool, key, &literal))
        text_append(json, text_str(&literal));
    else
        literal_write_string(value, json);
    free(literal.at);
}
