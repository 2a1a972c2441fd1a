/* A chat template, rendered and rewritten. An input is its source; and after a NUL, the conversation, in place of the
 * usual one. */
#include "base/memory.h"
#include "minja/minja.h"
#include "support.h"

static const char usual[] =
    "{\"bos_token\": \"<s>\", \"eos_token\": \"</s>\", \"messages\": ["
    "{\"role\": \"system\", \"content\": \" Be <b>brief</b>.\\n\"},"
    "{\"role\": \"user\", \"content\": \"\\u00c9t\\u00e9 \\ud83d\\ude42\"},"
    "{\"role\": \"assistant\", \"content\": \"<think>a</think>b\", \"tool_calls\": [{\"id\": \"call12345\", "
    "\"type\": \"function\", \"function\": {\"name\": \"f\", \"arguments\": {\"x\": -1.5, \"y\": [1, null, true]}}}]},"
    "{\"role\": \"tool\", \"tool_call_id\": \"call12345\", \"content\": \"7\"}],"
    "\"tools\": [{\"type\": \"function\", \"function\": {\"name\": \"f\", \"description\": \"d\", \"parameters\": "
    "{\"type\": \"object\", \"properties\": {\"x\": {\"type\": \"number\", \"description\": \"e\"}}, "
    "\"required\": [\"x\"]}}}]}";

static void rewrite(const char *source) {
    const Str controls[] = {str_of("<s>"), str_of("<|im_start|>"), str_of("[INST]")};
    Error err = {0};
    Text text = {.err = &err};
    ProbedTemplate probed = template_probe(str_of(source), &err);
    MinjaJob job = {.plain = probed, .bos = controls[0], .controls = controls, .control_count = COUNT(controls)};
    if (probed.jinja) minja_rewrite(&job, &text, &(Error){0});
    check_refusal(&err);
    free(text.at);
    jinja_free(probed.jinja);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error err;
    char *source = heap_array(size + 1, 1, error_clear(&err));
    memcpy(source, data, size);
    const char *conversation = strlen(source) < size ? source + strlen(source) + 1 : usual;
    decant_template *chat = decant_template_create(NULL, source, &err);
    if (chat) decant_free(decant_template_render(chat, NULL, conversation, &err));
    if (err.status != DECANT_BAD_ARGUMENT || conversation == usual) check_refusal(&err);
    decant_template_destroy(chat);
    rewrite(source);
    free(source);
    return 0;
}
