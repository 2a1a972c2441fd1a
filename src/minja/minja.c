/* The frame of a rewritten template. */
#include "minja/writer.h"

static void put_template(MinjaWriter *w, const ProbedTemplate *template) {
    put_fitting(w, template);
    put_statements(w, jinja_statements(template->jinja));
}

static void put_templates(MinjaWriter *w, const MinjaJob *job) {
    if (job->plain.jinja && job->with_tools.jinja) {
        put_line(w, "{%- if tools %}");
        put_template(w, &job->with_tools);
        put_line(w, "{%- else %}");
        put_template(w, &job->plain);
        put_line(w, "{%- endif %}");
    } else {
        put_template(w, job->plain.jinja ? &job->plain : &job->with_tools);
    }
}

/* The tokenizer's own tokens, such as bos_token, are the only variables that may spell a control token. */
static void put_start(MinjaWriter *w) {
    put_line(w, "{{- _check([messages or 0, tools or 0, documents or 0]) }}");
    for (size_t i = 0; i < w->tokens.count; i++) {
        String name = w->tokens.at[i].string;
        put_line(w, "{%- set $w = _own($w) if $w is string else $w %}", name, name, name, name);
    }
}

static bool wants_arguments_as_text(const MinjaJob *job) {
    const ProbedTemplate *template = job->with_tools.jinja ? &job->with_tools : &job->plain;
    return template->traits.arguments == ARGUMENTS_TEXT;
}

/* GenAI adds no token to a chat's prompt. For its probes, see `_is_probe` in the library. */
static void put_prompt(MinjaWriter *w, const MinjaJob *job, Str body) {
    String bos = string_from(w->r, job->bos, 0);
    put_line(w, "{%- if _is_probe() %}");
    put_line(w, "{{- _answer_probe($s) }}", wants_arguments_as_text(job) ? "true" : "false");
    put_line(w, "{%- else %}");
    put_line(w, "{%- set _prompt %}");
    text_append(w->out, body);
    put_line(w, "{%- endset %}");
    put_line(w, bos.length ? "{{- _after_one($q, _guarded(_prompt)) }}" : "{{- _guarded(_prompt) }}", bos);
    put_line(w, "{%- endif %}");
}

/* minja's parser tries each regular expression on all the rest of a template until it finds a match, which takes
 * seconds for a long one. So each line's break moves into its tag, where no expression is tried on it, and now and then
 * a comment holds a match for every expression. */
static void lay_out(Str code, Text *out) {
    static const char landmark[] = "{# if or not and in else recursive null true a.b ~ + * #}";
    enum { LANDMARK_BYTES = 150, OPENER_BYTES = 3 };
    size_t last_landmark = out->count;
    while (code.length) {
        assert(code.data[0] == '\n');
        code = str_from(code, 1);
        const char *end = memchr(code.data, '\n', code.length);
        Str line = {code.data, end ? (size_t)(end - code.data) : code.length};
        size_t indent = strspn(line.data, " ");
        text_format(out, "%.2s\n%*s", line.data + indent, (int)indent, "");
        text_append(out, str_from(line, indent + OPENER_BYTES));
        code = str_from(code, line.length);
        if (out->count - last_landmark < LANDMARK_BYTES) continue;
        text_append(out, str_of(landmark));
        last_landmark = out->count;
    }
}

void minja_rewrite(const MinjaJob *job, Text *out, Error *unsupported) {
    assert(job->plain.jinja || job->with_tools.jinja);
    JinjaRun run = {.err = out->err};
    Text body = {.err = out->err};
    Text code = {.err = out->err};
    Text whole = {.err = out->err};
    MinjaWriter w = {.r = &run, .out = &body, .unsupported = unsupported, .callbacks.err = out->err};
    read_controls(&w, job);
    put_templates(&w, job);

    w.out = &code;
    put_guard_tables(&w);
    text_append(&code, text_str(&w.callbacks));
    put_start(&w);
    put_prompt(&w, job, text_str(&body));

    w.out = &whole;
    put_library(&w, text_str(&code));
    text_append(&whole, text_str(&code));
    if (running(&run)) lay_out(text_str(&whole), out);
    free(whole.at);
    free(body.at);
    free(code.at);
    free(w.callbacks.at);
    arena_free(&run.arena);
}
