#include "prompt/preludes.h"

/* For a template that expects calls in the content: CALLS writes those of `message` after its text. Written here, their
 * markers are the template's own text. */
#define CALLS_IN_CONTENT(CALLS)                                                                         \
    "{% set written = namespace(messages=[]) %}"                                                        \
    "{% for message in messages %}"                                                                     \
    "{%   set content %}{{ message.content }}" CALLS "{% endset %}"                                     \
    "{%   set with_calls = {'role': message.role, 'content': content} %}"                               \
    "{%   set written.messages = written.messages + [with_calls if message.tool_calls else message] %}" \
    "{% endfor %}"                                                                                      \
    "{% set messages = written.messages %}"

/* LFM2 has them as Python. */
static const char lfm2[] =
    CALLS_IN_CONTENT("<|tool_call_start|>["
                     "{% for call in message.tool_calls or [] %}{{ ', ' if not loop.first }}{{ call.function.name }}("
                     "{%   for key, value in call.function.arguments | items %}"
                     "{{     ', ' if not loop.first }}{{ key }}={{ value | tojson if value is string else value }}"
                     "{%   endfor %})"
                     "{% endfor %}]<|tool_call_end|>");

/* Templates such as SmolLM3's ask for them in the format of Hermes. */
static const char hermes[] = CALLS_IN_CONTENT(
    "{% for call in message.tool_calls or [] %}{{ '\\n' if message.content or not loop.first }}"
    "{{   '<tool_call>\\n' }}{{ {'name': call.function.name, 'arguments': call.function.arguments} | tojson }}"
    "{{   '\\n</tool_call>' }}"
    "{% endfor %}");

/* The first templates of Gemma 4 know no role for a tool. Calls, their results and the answer make one message. */
static const char gemma4[] =
    "{% set turn = namespace(messages=[], last=[], calls=[], results=[], thoughts='') %}"
    "{% for message in messages %}"
    "{%   set is_result = message.role == 'tool' and turn.results | length < turn.calls | length %}"
    "{%   set is_answer = message.role == 'assistant' and turn.results and not message.tool_calls %}"
    "{%   set is_call = message.tool_calls and not message.tool_responses %}"
    "{%   if is_result %}"
    "{%     set own = turn.calls | selectattr('id', 'eq', message.tool_call_id or 0) | first %}"
    "{%     set name = message.name or (own or turn.calls[turn.results | length]).function.name %}"
    "{%     set turn.results = turn.results + [{'name': name, 'response': message.content}] %}"
    "{%   elif is_call %}"
    "{%     set turn.calls = message.tool_calls %}"
    "{%     set turn.results = [] %}"
    "{%     set turn.thoughts = message.reasoning_content or message.content %}"
    "{%   endif %}"
    "{%   set merged = {'role': 'assistant', 'content': message.content if is_answer else '', "
    "                   'reasoning_content': turn.thoughts, 'tool_calls': turn.calls, 'tool_responses': turn.results} "
    "%}"
    "{%   if not is_result and not is_answer %}{% set turn.messages = turn.messages + turn.last %}{% endif %}"
    "{%   set turn.last = [merged if is_result or is_answer or is_call else message] %}"
    "{%   if not is_result and not is_call %}{% set turn.calls = [] %}{% set turn.results = [] %}{% endif %}"
    "{% endfor %}"
    "{% set messages = turn.messages + turn.last %}";

/* Mistral's older templates put the system prompt before the last question, but only if no message follows that. */
static const char mistral[] =
    "{% set question = namespace(index=0) %}"
    "{% for message in messages if messages[0].role == 'system' and messages[-1].role != 'user' %}"
    "{%   set question.index = loop.index0 if message.role == 'user' else question.index %}"
    "{% endfor %}"
    "{% if question.index %}"
    "{%   set both = {'role': 'user', 'content': messages[0].content ~ '\\n\\n' ~ messages[question.index].content} %}"
    "{%   set messages = messages[1:question.index] + [both] + messages[question.index + 1:] %}"
    "{% endif %}";

/* DeepSeek R1 and V3.1 have a format of calls, and no place for tools. CALL shows the inside of one. */
#define TOOLS_FOR_DEEPSEEK(CALL)                                                                                         \
    "{% if tools and messages %}"                                                                                        \
    "{%   set has_system = messages[0].role == 'system' %}"                                                              \
    "{%   set described %}{{ messages[0].content ~ '\\n\\n' if has_system and messages[0].content }}"                    \
    "You can call these tools:\n{% for tool in tools %}{{ tool | tojson }}\n{% endfor %}"                                \
    "{{   '\\n' }}To call tools, write this, with the inner part once for each call:\n"                                  \
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>" CALL "<｜tool▁call▁end｜><｜tool▁calls▁end｜>{% endset %}" \
    "{%   set messages = [{'role': 'system', 'content': described}] + (messages[1:] if has_system else messages) %}"     \
    "{% endif %}"

static const char deepseek_r1[] =
    TOOLS_FOR_DEEPSEEK("function<｜tool▁sep｜>tool_name\n```json\n{\"parameter\": \"value\"}\n```");
static const char deepseek_v3_1[] = TOOLS_FOR_DEEPSEEK("tool_name<｜tool▁sep｜>{\"parameter\": \"value\"}");

static const char functions[] = "{% set functions = functions | default(tools | tojson(indent=2) if tools else '') %}";

/* What llama-server sets, unless it is told otherwise. */
static const char thinking[] = "{% set enable_thinking = enable_thinking | default(true) %}";
static const char date_string[] = "{% set date_string = date_string | default(strftime_now('%d %b %Y')) %}";
static const char datetime[] = "{% set datetime = datetime | default(strftime_now('%b %d %Y')) %}";

/* A prelude, and how the source of a template that needs it looks. */
typedef struct {
    const char *jinja;
    const char *holds;
    const char *holds_any; /* words that are parted by spaces; or NULL */
    const char *lacks;     /* likewise */
} Prelude;

static const Prelude preludes[] = {
    {.jinja = lfm2, .holds = "List of tools: ", .lacks = "tool_calls"},
    {.jinja = hermes, .holds = "</tool_call>", .lacks = "tool_calls"},
    {.jinja = gemma4, .holds = "<|tool_call>call:", .lacks = "tool_call_id"},
    {.jinja = mistral, .holds = "loop.last and system_message is defined"},
    {.jinja = deepseek_r1, .holds = "<｜tool▁calls▁begin｜>", .holds_any = "```json", .lacks = "tools"},
    {.jinja = deepseek_v3_1, .holds = "<｜tool▁calls▁begin｜>", .lacks = "tools ```json"},
    {.jinja = functions, .holds = "formatted as functools["},
    {.jinja = thinking, .holds = "enable_thinking", .holds_any = "think> think|> THINKING|>"},
    {.jinja = date_string, .holds = "date_string"},
    {.jinja = datetime, .holds = "datetime"},
};

static bool holds_any(Str source, const char *words) {
    while (*words) {
        Str word = take_word(&words);
        if (str_holds(source, word)) return true;
    }
    return false;
}

static bool is_needed(const Prelude *prelude, Str source) {
    if (!str_holds(source, str_of(prelude->holds))) return false;
    if (prelude->lacks && holds_any(source, prelude->lacks)) return false;
    return !prelude->holds_any || holds_any(source, prelude->holds_any);
}

void append_preludes(Text *out, Str source) {
    for (size_t i = 0; i < COUNT(preludes); i++)
        if (is_needed(&preludes[i], source)) text_append(out, str_of(preludes[i].jinja));
}
