#include "prompt/probe.h"

#include "prompt/preludes.h"
#include "prompt/script.h"
#include "prompt/sources.h"

/* Far more than a published template takes. It keeps all the probes of a bad one within the limit of one rendering. */
enum { MAX_PROBE_STEPS = 200000 };

/* Also gives the prompt, unless that is NULL. */
static Verdict probe_prompt(const ProbedTemplate *t, const char *script, Text *prompt, Error *err) {
    bool has_calls = strstr(script, "+call");
    bool adds_tools = t->needs_tools || (has_calls && t->takes_tools);
    Text whole = {.err = err};
    text_format(&whole, "%s%s", adds_tools ? "+tools " : "", script);
    json_t *conversation = script_conversation(text_str(&whole).data, err);
    Trace trace = {.jinja = t->jinja,
                   .traits = &t->traits,
                   .conversation = conversation,
                   .max_steps = MAX_PROBE_STEPS,
                   .with_thoughts = true,
                   .prompt = prompt};
    Verdict verdict = trace_words(&trace, err);
    json_decref(conversation);
    free(whole.at);
    return verdict;
}

Verdict probe(const ProbedTemplate *template, const char *script, Error *err) {
    return probe_prompt(template, script, NULL, err);
}

static bool keeps(const ProbedTemplate *t, const char *script, Error *err) {
    return probe(t, script, err) == KEEPS_ALL;
}

static bool prompt_holds(const ProbedTemplate *t, const char *script, const char *text, Error *err) {
    Text prompt = {.err = err};
    Verdict verdict = probe_prompt(t, script, &prompt, err);
    bool holds = verdict == KEEPS_ALL && str_holds(text_str(&prompt), str_of(text));
    free(prompt.at);
    return holds;
}

/* Sets `trait`, which is one of the template's, if the script needs it. */
static void adopt_if_it_helps(ProbedTemplate *t, bool *trait, const char *script, Error *err) {
    if (keeps(t, script, err)) return;
    *trait = true;
    if (keeps(t, script, err)) return;
    *trait = false;
}

/* ---- Content ---- */

/* Gives false if the template takes the script's messages in neither form. The role's is then as a user's. */
static bool learn_content(ProbedTemplate *t, MessageRole role, const char *script, Error *err) {
    for (ContentForm form = CONTENT_TEXT; form <= CONTENT_PARTS; form++) {
        t->traits.content[role] = form;
        if (keeps(t, script, err)) return true;
    }
    t->traits.content[role] = role == ROLE_USER ? CONTENT_AS_GIVEN : t->traits.content[ROLE_USER];
    return false;
}

static void learn_first_message(ProbedTemplate *t, Error *err) {
    if (learn_content(t, ROLE_USER, "user", err)) return;
    t->needs_tools = true;
    if (learn_content(t, ROLE_USER, "user", err)) return;
    t->needs_tools = false;
}

static void learn_tools(ProbedTemplate *t, Error *err) {
    t->mentions_tools = jinja_mentions(t->jinja, "tools", err);
    t->takes_tools = keeps(t, "+tools user", err);
    if (!t->takes_tools) return;
    adopt_if_it_helps(t, &t->traits.lacks_flat_tools, "+flat_tools user", err);
    adopt_if_it_helps(t, &t->traits.wants_properties, "+bare_tools user", err);
}

static void learn_system(ProbedTemplate *t, Error *err) {
    learn_content(t, ROLE_SYSTEM, "system user", err);
    adopt_if_it_helps(t, &t->traits.lacks_system, "system user", err);
    adopt_if_it_helps(t, &t->traits.wants_one_system, "system system user", err);
}

static void learn_answers(ProbedTemplate *t, Error *err) {
    learn_content(t, ROLE_ASSISTANT, "user assistant user", err);
    adopt_if_it_helps(t, &t->traits.wants_empty_part, "user assistant +empty user", err);
}

/* ---- Calls ---- */

/* Gives false if the template shows the call in neither form. Python's way to print an object is no JSON. */
static bool learn_arguments(ProbedTemplate *t, Error *err) {
    static const char script[] = "user +call +finished";
    t->traits.arguments = ARGUMENTS_TEXT;
    bool takes_text = prompt_holds(t, script, "{\"key\": \"", err);
    t->traits.arguments = ARGUMENTS_OBJECT;
    bool takes_object = keeps(t, script, err);
    if (!takes_text) return takes_object;
    bool prefers_text = true;
    if (takes_object) prefers_text = prompt_holds(t, script, "{'key': '", err);
    t->traits.arguments = prefers_text ? ARGUMENTS_TEXT : ARGUMENTS_EITHER;
    return true;
}

static void learn_remarks(ProbedTemplate *t, Error *err) {
    static const char past_turn[] = "user +call +text +result assistant user";
    if (keeps(t, past_turn, err)) return;
    if (keeps(t, "user +call +text +result", err)) {
        t->traits.remarks = REMARKS_AS_THOUGHTS;
        return;
    }
    for (RemarksForm form = REMARKS_APART; form <= REMARKS_IN_ONE_TEXT; form++) {
        t->traits.remarks = form;
        if (keeps(t, past_turn, err)) return;
    }
    t->traits.remarks = REMARKS_BESIDE_CALLS;
}

static void learn_objects(ProbedTemplate *t, Error *err) {
    static const char script[] = "user +call +result +object";
    t->traits.lacks_objects = prompt_holds(t, script, "{'key': '", err);
    adopt_if_it_helps(t, &t->traits.lacks_objects, script, err);
}

/* A template that prints no ids may still pair results with calls by them. Its prompt then changes when it gets some.
 */
static void learn_ids(ProbedTemplate *t, Error *err) {
    static const char two_calls[] = "user +call +two_of_no_id +result_of_no_id +result_of_no_id";
    adopt_if_it_helps(t, &t->traits.wants_ids, "user +call +no_id +result_of_no_id", err);
    if (t->traits.wants_ids) return;
    Text without = {.err = err};
    Text with = {.err = err};
    probe_prompt(t, two_calls, &without, err);
    t->traits.wants_ids = true;
    probe_prompt(t, two_calls, &with, err);
    bool prints_ids = str_holds(text_str(&with), str_of("call00001"));
    t->traits.wants_ids = !prints_ids && !str_equal(text_str(&with), text_str(&without));
    free(without.at);
    free(with.at);
}

/* Tries a call as it is, then with short ids, then with a null content, until the template shows it. */
static void learn_form_of_calls(ProbedTemplate *t, Error *err) {
    if (learn_arguments(t, err)) return;

    t->traits.wants_short_ids = true;
    if (learn_arguments(t, err)) return;
    t->traits.wants_short_ids = false;

    t->traits.wants_null_calls = true;
    if (learn_arguments(t, err)) return;
    t->traits.wants_null_calls = false;
}

static void learn_calls(ProbedTemplate *t, Error *err) {
    learn_form_of_calls(t, err);
    learn_content(t, ROLE_TOOL, "user +call +result", err);
    learn_objects(t, err);
    learn_ids(t, err);
    adopt_if_it_helps(t, &t->traits.lacks_flat_calls, "user +call +flat_call +result", err);
    learn_remarks(t, err);
}

/* ---- Thoughts ---- */

static bool shows_thoughts(const ProbedTemplate *t, Error *err) {
    if (keeps(t, "user assistant +thoughts +finished", err)) return true;
    return keeps(t, "user +call +thoughts +result", err);
}

/* A template that prints the list of parts itself does not take them. */
static bool takes_thinking_part(const ProbedTemplate *t, Error *err) {
    static const char script[] = "user assistant +thoughts +finished";
    if (prompt_holds(t, script, "'type': 'thinking'", err)) return false;
    if (prompt_holds(t, script, "\"type\": \"thinking\"", err)) return false;
    return keeps(t, script, err);
}

static void learn_thoughts(ProbedTemplate *t, Error *err) {
    if (shows_thoughts(t, err)) return;
    t->traits.thoughts = THOUGHTS_IN_THINKING;
    if (shows_thoughts(t, err)) return;
    t->traits.thoughts = THOUGHTS_IN_A_PART;
    if (takes_thinking_part(t, err)) return;
    t->traits.thoughts = THOUGHTS_AS_GIVEN;
}

/* ---- No place for tools ---- */

/* What `without` has where `with` has its first tracer, if they are otherwise alike up to their last one. */
static Str in_place_of_first_tracer(Str with, Str without) {
    const char *first = memmem(with.data, with.length, TRACER_START, strlen(TRACER_START));
    if (!first) return str_of("");
    Str before = {with.data, (size_t)(first - with.data)};
    Str after = str_from(with, MIN(with.length, before.length + strlen(TRACER_START) + TRACER_DIGITS));
    const char *second = memmem(after.data, after.length, TRACER_START, strlen(TRACER_START));
    const char *last = memmem(without.data, without.length, TRACER_START, strlen(TRACER_START));
    if (!second || !last) return str_of("");
    after.length = (size_t)(second - after.data);
    without.length = (size_t)(last - without.data);

    if (without.length < before.length + after.length) return str_of("");
    if (!str_equal(before, (Str){without.data, before.length})) return str_of("");
    if (!str_equal(after, str_from(without, without.length - after.length))) return str_of("");
    return (Str){without.data + before.length, without.length - before.length - after.length};
}

/* Only one that the source spells will do, and that stays without thinking. Any other may change, as a date does. */
static void learn_default_system(ProbedTemplate *t, Error *err) {
    Text with = {.err = err};
    Text without = {.err = err};
    Text unthinking = {.err = err};
    probe_prompt(t, "system user", &with, err);
    probe_prompt(t, "user", &without, err);
    probe_prompt(t, "user +no_thinking", &unthinking, err);
    Str text = in_place_of_first_tracer(text_str(&with), text_str(&without));
    Str source = jinja_source(t->jinja);
    const char *spelled = memmem(source.data, source.length, text.data, text.length);
    if (spelled && str_holds(text_str(&unthinking), text)) t->traits.default_system = (Str){spelled, text.length};
    free(with.at);
    free(without.at);
    free(unthinking.at);
}

/* This comes last, so that the other traits are those of the template itself. One that mentions the tools decides
 * for itself, though it showed none to the probes. */
static void learn_lack_of_tools(ProbedTemplate *t, Error *err) {
    if (t->takes_tools || t->mentions_tools) return;
    if (!keeps(t, "user", err)) return;
    t->traits.lacks_calls = !keeps(t, "user +call +finished", err) && !keeps(t, "user +call +result", err);
    t->traits.lacks_tools = true;
    t->traits.lacks_flat_tools = true;
    learn_default_system(t, err);
}

/* ---- A template ---- */

static Jinja *parse(Str source, Error *err) {
    Text prelude = {.err = err};
    append_preludes(&prelude, source);
    Jinja *jinja = jinja_parse(text_str(&prelude), source, err);
    free(prelude.at);
    return jinja;
}

ProbedTemplate template_probe(Str source, Error *err) {
    if (!source.length) return (ProbedTemplate){0};
    ProbedTemplate t = {.jinja = parse(template_resolve(source, err), err), .traits.default_system = str_of("")};
    if (!t.jinja) return t;
    learn_first_message(&t, err);
    learn_tools(&t, err);
    learn_system(&t, err);
    learn_answers(&t, err);
    learn_calls(&t, err);
    learn_thoughts(&t, err);
    learn_lack_of_tools(&t, err);
    return t;
}
