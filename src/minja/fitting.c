/* What src/prompt does to a conversation, as calls of the macros in library/fit.jinja. An export cannot trace each
 * conversation, so it refuses by what the probes show that the template loses. */
#include "minja/writer.h"

enum { MAX_ROLES = 200 };

/* ---- Refusing ---- */

/* A condition is on `_message`, in a loop over the normalized messages. */
static const struct {
    const char *script, *condition, *what;
} losses[] = {
    /* script, condition, what */
    {"user +tools", "tools", "tools"},
    {"user +documents", "documents", "documents"},
    {"user +call +finished", "_message['tool_calls']", "tool calls"},
    {"user assistant +empty +function_call +finished", "_message['function_call']", "a function_call"},
    {"user +call +second_call +result +second_result", "(_message['tool_calls'] or [])[1:]",
     "several tool calls in one message"},
    {"user +call +text +result assistant user", "_message['tool_calls'] and _message['content']",
     "content beside tool calls"},
    {"user +call +result", "_message['role'] == 'tool'", "the result of a tool"},
    {"system user assistant +finished", "_message['role'] == 'system' and messages[-1]['role'] != 'user'",
     "a system message unless the last one is the user's"},
    {"user assistant system user", "_is_late_system(_message, loop)", "a later system message"},
};

static bool loses(MinjaWriter *w, const ProbedTemplate *template, const char *script) {
    return probe(template, script, w->r->err) == LOSES_WORDS;
}

static void put_refusals_of_losses(MinjaWriter *w, const ProbedTemplate *template) {
    for (size_t i = 0; i < COUNT(losses); i++) {
        if (!loses(w, template, losses[i].script)) continue;
        put_line(w, "  {{- _refuse($q) if $s }}", string_of(w, losses[i].what), losses[i].condition);
    }
}

/* Moves `source` past the next word in quotes, and gives it; or an empty one at the end. */
static Str next_quoted_word(Str *source) {
    while (source->length) {
        char quote = source->data[0];
        *source = str_from(*source, 1);
        if (quote != '\'' && quote != '"') continue;
        Str word = {source->data, 0};
        while (word.length < source->length && is_word_character((uint8_t)word.data[word.length]))
            word.length++;
        if (word.length && word.length < source->length && word.data[word.length] == quote) return word;
    }
    return *source;
}

/* A template that skips the roles that it does not know has those that it knows in quotes. */
static void put_refusal_of_roles(MinjaWriter *w, const ProbedTemplate *template) {
    if (!loses(w, template, "user stranger")) return;
    List tried = {0};
    put_line(w, "  {{- _refuse('the role ' + _message['role']) if _message['role'] not in ['system', 'user', "
                "'assistant', 'tool'");
    Str source = jinja_source(template->jinja);
    while (tried.count < MAX_ROLES && running(w->r)) {
        Str word = next_quoted_word(&source);
        if (!word.length) break;
        String role = string_from(w->r, word, 0);
        if (is_listed(w, tried, role) || str_is_among(word, "system user assistant tool")) continue;
        list_push(w->r, &tried, string_value(role));
        const char *script = arena_format(&w->r->arena, w->r->err, "user %.*s", STR_ARGS(word));
        if (!loses(w, template, script)) put(w, ", $q", role);
    }
    put(w, "] }}");
}

/* They come after the step that writes tools as text, and so are for what that has left alone. */
static void put_refusals(MinjaWriter *w, const ProbedTemplate *template) {
    ProbedTemplate unaided = *template;
    unaided.traits.lacks_tools = false;
    put_line(w, "{%- for _message in messages %}");
    put_refusals_of_losses(w, &unaided);
    put_refusal_of_roles(w, &unaided);
    put_line(w, "{%- endfor %}");
}

/* ---- Fitting ---- */

static void put_on_each(MinjaWriter *w, const char *macro, const char *arguments) {
    put_line(w, "{%- set messages = " VALUE_OF("_map(messages, $s, [$s])") " %}", macro, arguments);
}

static void put_on_tools(MinjaWriter *w, const char *macro) {
    put_line(w, "{%- set tools = " VALUE_OF("_map(tools, $s, [])") " if tools else _undefined %}", macro);
}

static void put_on_all(MinjaWriter *w, const char *macro) {
    put_line(w, "{%- set messages = " VALUE_OF("$s(messages)") " %}", macro);
}

static void put_content_forms(MinjaWriter *w, const ContentForm *forms) {
    static const char *const names[] = {[CONTENT_TEXT] = "text", [CONTENT_PARTS] = "parts", [CONTENT_AS_GIVEN] = "any"};
    const char *by_role = arena_format(
        &w->r->arena, w->r->err, "{'system': '%s', 'user': '%s', 'assistant': '%s', 'tool': '%s'}",
        names[forms[ROLE_SYSTEM]], names[forms[ROLE_USER]], names[forms[ROLE_ASSISTANT]], names[forms[ROLE_TOOL]]);
    put_on_each(w, "_with_form_of_role", by_role);
}

static void put_fitting_of_calls(MinjaWriter *w, const Traits *traits) {
    static const char *const arguments[] = {
        [ARGUMENTS_OBJECT] = "'object'", [ARGUMENTS_EITHER] = "'either'", [ARGUMENTS_TEXT] = "'text'"};
    if (traits->wants_ids) put_on_all(w, "_give_ids");
    if (traits->lacks_flat_calls) put_on_each(w, "_with_wrapped_calls", "");
    put_on_each(w, "_with_arguments", arguments[traits->arguments]);
}

static void put_fitting_as_hermes(MinjaWriter *w, const Traits *traits) {
    put_line(w, "{%- if tools$s %}", traits->lacks_calls ? " or _has_calls(messages)" : "");
    w->depth++;
    put_on_each(w, "_with_calls_as_text", "");
    put_on_all(w, "_write_results");
    put_line(
        w, "{%- set messages = " VALUE_OF("_describe_tools(messages, tools, $q, $q, $q)") " if tools else messages %}",
        string_from(w->r, traits->default_system, 0), string_of(w, hermes_before_tools),
        string_of(w, hermes_after_tools));
    put_line(w, "{%- set tools = _undefined %}");
    w->depth--;
    put_line(w, "{%- endif %}");
}

static void put_fitting_steps(MinjaWriter *w, const Traits *traits) {
    if (traits->remarks == REMARKS_AS_THOUGHTS) put_on_each(w, "_with_remark_in_thoughts", "");
    if (traits->wants_one_system) put_on_all(w, "_join_system_messages");
    if (traits->lacks_system) put_on_all(w, "_do_without_system");
    if (traits->remarks == REMARKS_APART || traits->remarks == REMARKS_IN_ONE_TEXT) put_on_all(w, "_split_remarks");
    if (traits->remarks == REMARKS_IN_ONE_TEXT) put_on_all(w, "_join_texts_of_turns");
    if (traits->wants_short_ids) put_on_each(w, "_with_short_ids", "");
    if (traits->wants_null_calls) put_on_each(w, "_with_null_beside_calls", "");
    if (traits->lacks_objects) put_on_each(w, "_with_object_as_text", "");
    put_content_forms(w, traits->content);
    if (traits->wants_empty_part) put_on_each(w, "_with_empty_part", "");
    if (traits->thoughts == THOUGHTS_IN_THINKING) put_on_each(w, "_with_thinking", "");
    if (traits->thoughts == THOUGHTS_IN_A_PART) put_on_each(w, "_with_thinking_part", "");
}

void put_fitting(MinjaWriter *w, const ProbedTemplate *template) {
    if (template->traits.lacks_flat_tools) put_on_tools(w, "_wrapped_tool");
    put_on_tools(w, "_normal_tool");
    if (template->traits.wants_properties) put_on_tools(w, "_with_properties");
    put_line(w, "{%- if messages %}");
    w->depth++;
    put_on_each(w, "_normal_message", "");
    put_fitting_of_calls(w, &template->traits);
    if (template->traits.lacks_tools) put_fitting_as_hermes(w, &template->traits);
    put_refusals(w, template);
    put_fitting_steps(w, &template->traits);
    w->depth--;
    put_line(w, "{%- endif %}");
}
