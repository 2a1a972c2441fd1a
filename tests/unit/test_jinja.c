/* Chat templates under the sanitizers: damaged ones, and with no memory. tests/e2e compares their text with Jinja2's.
 */
#include "minja/minja.h"
#include "support.h"

static const char source[] =
    "{% macro show(v, mark='*') %}{{ mark ~ v | tojson(indent=1, sort_keys=true) ~ caller() }}{% endmacro %}"
    "{# all kinds of node #}{% raw %}{{{% endraw %}{% set ns = namespace(n=0, seen=[]) %}\n"
    "{%- for m in messages | rejectattr('role', 'eq', 'x') | sort(attribute='role') if m.role is string -%}\n"
    "  {% set ns.n = ns.n + 2 ** loop.index // 1.5 %}{% if ns.seen.append(m) or m.content is none %}{% continue %}"
    "{% elif 0 < loop.index0 <= 1 %}{{ m.content.split(' ')[::-1] | map('title') | join('\\u00e9') }}"
    "{% else %}{% call show(m) %}{{ '%5s|%d' % (m['role'][:3], 0x1f) }}{% endcall %}{% endif %}{% endfor %}"
    "{% with a, b = ('{}{x}'.format(1, x=ns.seen.pop()), {'k': [1, (2,)]}) %}{% filter indent(1) | trim %}"
    "{{ a.replace('1', '\\n') if b is mapping else -1 }}{{ b | dictsort | first }}{% endfilter %}{% endwith %}"
    "{{ '[2.5]' | from_json | sum | round }}{{ range(3) | unique | list }}";

static const char conversation[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"a b\"}, {\"role\": \"system\", \"content\": \"\\u20ac\"}]}";

static decant_status render(const char *text, Error *err) {
    decant_template *chat_template = decant_template_create(NULL, text, err);
    char *prompt = NULL;
    if (chat_template) prompt = decant_template_render(chat_template, NULL, conversation, err);
    assert_int_equal(prompt == NULL, failed(err));
    decant_free(prompt);
    decant_template_destroy(chat_template);
    return err->status;
}

static decant_status rewrite(const char *text, Error *err) {
    ProbedTemplate probed = template_probe(str_of(text), error_clear(err));
    Text out = {.err = err};
    Str control = str_of("<s>");
    MinjaJob job = {.plain = probed, .with_tools = probed, .controls = &control, .control_count = 1};
    Error unsupported = {0};
    if (probed.jinja) minja_rewrite(&job, &out, &unsupported);
    free(out.at);
    jinja_free(probed.jinja);
    return err->status;
}

static bool is_refused(const char *text) {
    Error err;
    decant_status status = render(text, &err);
    assert_true(status == DECANT_OK || status == DECANT_BAD_INPUT || status == DECANT_UNSUPPORTED);
    return status != DECANT_OK;
}

static void no_damaged_template_crashes(void **state) {
    assert_false(is_refused(source));
    size_t refused = 0;
    for (size_t at = 0; at < strlen(source); at++) {
        char text[sizeof source];
        memcpy(text, source, sizeof source);
        for (const char *damage = " 0(,'"; *damage; damage++) {
            text[at] = *damage;
            if (is_refused(text)) refused++;
        }
        text[at] = '\0';
        if (is_refused(text)) refused++;
    }
    assert_true(refused > 3 * strlen(source));
}

static void sweep_allocations(decant_status (*work)(const char *text, Error *err)) {
    bool hit = true;
    for (long nth = 1; hit; nth++) {
        Error err;
        fail_allocation(nth);
        decant_status status = work(source, &err);
        hit = allocation_failed();
        fail_allocation(0);
        assert_int_equal(status, hit ? DECANT_NO_MEMORY : DECANT_OK);
        if (!hit) assert_true(nth > 10);
    }
}

static void any_allocation_may_fail(void **state) {
    sweep_allocations(render);
    sweep_allocations(rewrite);
}

/* Between them, these templates need each kind of fitting. */
static const char *const choosy[] = {
    "{% for m in messages if m.role != 'system' %}{% for part in m.content or [] %}{{ part.thinking }}{{ part.text }}"
    "{% endfor %}{% for call in m.tool_calls or [] if m.content is none %}{{ call.function.name + "
    "call.function.arguments }}{% endfor %}{% endfor %}{{ tools }}",
    "{{ messages[0].content if messages[0].role == 'system' }}{% for m in messages if m.role != 'system' %}"
    "{{ m.thinking }}{{ '' + m.content }}{% for call in m.tool_calls or [] %}{{ call.function | tojson }}"
    "{{ raise_exception('') if call.id | length != 9 }}{% endfor %}{% endfor %}{{ tools }}",
    "chatml",
};

static const char history[] =
    "{\"messages\": [{\"role\": \"developer\", \"content\": [\"a\", \"b\"]}, {\"role\": \"system\", \"content\": "
    "1e999},"
    "{\"role\": \"user\", \"content\": [{\"type\": \"text\", \"text\": \"c\"}], \"name\": null},"
    "{\"role\": \"assistant\", \"content\": [{\"thinking\": \"d\"}, \"e\"], \"tool_calls\": [{\"id\": \"1\", "
    "\"function\": {\"name\": \"f\", \"arguments\": \"{\\\"n\\\":1}\"}}]},"
    "{\"role\": \"tool\", \"tool_call_id\": \"1\", \"content\": {\"g\": 0.1}}],"
    "\"tools\": [{\"function\": {\"strict\": true, \"name\": \"f\"}}]}";

/* Jansson's allocations count too. It reports some of their failures as bad syntax, and gets by without others.
 * It would drop a character of a token that outgrows its first 16 bytes, so the history has none. */
static void sweep_rendering(const decant_template *chat_template, const char *expected) {
    json_set_alloc_funcs(malloc_or_fail, free);
    bool hit = true;
    for (long nth = 1; hit; nth++) {
        fail_allocation(nth);
        char *prompt = decant_template_render(chat_template, NULL, history, NULL);
        hit = allocation_failed();
        fail_allocation(0);
        if (prompt) assert_string_equal(prompt, expected);
        decant_free(prompt);
    }
    json_set_alloc_funcs(malloc, free);
}

static void any_allocation_may_fail_while_fitting(void **state) {
    for (size_t i = 0; i < COUNT(choosy); i++) {
        decant_template *chat_template = decant_template_create(NULL, choosy[i], NULL);
        char *expected = decant_template_render(chat_template, NULL, history, NULL);
        assert_non_null(expected);
        sweep_rendering(chat_template, expected);
        decant_free(expected);
        decant_template_destroy(chat_template);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_damaged_template_crashes),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(any_allocation_may_fail_while_fitting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
