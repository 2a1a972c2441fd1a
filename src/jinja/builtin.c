#include "jinja/builtin.h"

/* Which of the words `name` is, or NOT_FOUND. */
static size_t position_among(String name, const char *words) {
    for (size_t position = 0; *words; position++) {
        Str word = take_word(&words);
        size_t same = 0;
        while (same < word.length && char_at(name, same) == word.data[same])
            same++;
        if (same == word.length && same == name.length) return position;
    }
    return NOT_FOUND;
}

bool string_is_among(String name, const char *words) { return position_among(name, words) != NOT_FOUND; }

const Builtin *builtin_find(JinjaRun *r, BuiltinRole role, String name) {
    static const Builtin *const tables[] = {text_builtins, format_builtins, list_builtins, dict_builtins,
                                            json_builtins, scalar_builtins, test_builtins, global_builtins};
    if (!role) return NULL;
    if (!run_spend(r, 2 * STEP)) return NULL;
    for (size_t i = 0; i < COUNT(tables); i++) {
        for (const Builtin *row = tables[i]; row->names; row++)
            if (row->roles & role && string_is_among(name, row->names)) return row;
    }
    return NULL;
}

static void bind(JinjaRun *r, const Builtin *row, const CallArguments *arguments, BuiltinCall *call) {
    const char *names = row->names;
    Str name = take_word(&names);
    const char *parameters = row->parameters;
    for (size_t i = 0; i < arguments->positional.count && running(r); i++) {
        Str parameter = take_word(&parameters);
        if (!parameter.length) {
            run_unsupported(r, "%.*s with %zu arguments", STR_ARGS(name), arguments->positional.count);
            return;
        }
        assert(i < MAX_PARAMETERS);
        call->arg[i] = arguments->positional.at[i];
    }
    for (size_t i = 0; i < arguments->named.keys.count && running(r); i++) {
        String keyword = arguments->named.keys.at[i].string;
        size_t position = position_among(keyword, row->parameters);
        if (position == NOT_FOUND) {
            run_unsupported(r, "%.*s with the argument '%s'", STR_ARGS(name), string_utf8(r, keyword));
            return;
        }
        assert(position < MAX_PARAMETERS);
        call->arg[position] = arguments->named.values.at[i];
    }
}

JinjaValue builtin_call(JinjaRun *r, const Builtin *row, JinjaValue self, const CallArguments *arguments) {
    BuiltinCall call = {.self = self, .all = arguments, .variant = row->variant};
    if (row->parameters) bind(r, row, arguments, &call);
    if (!run_enter(r)) return undefined();
    JinjaValue result = row->function(r, &call);
    run_leave(r);
    return result;
}

JinjaValue builtin_apply(JinjaRun *r, BuiltinRole role, String name, JinjaValue self, const CallArguments *arguments) {
    assert(role == FILTER || role == TEST);
    const Builtin *row = builtin_find(r, role, name);
    if (row) return builtin_call(r, row, self, arguments);
    run_unsupported(r, "the %s '%s'", role == TEST ? "test" : "filter", string_utf8(r, name));
    return undefined();
}
