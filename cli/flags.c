/* Every flag, once: for parsing, for --help, and for the library's messages. */
#include <string.h>

#include "flags.h"

#define AT(field) offsetof(Arguments, field), #field

static const Flag flags[] = {
    {OPENING, 'm', "model", "MODEL", TEXT, AT(operand), 0, "another way to give MODEL"},
    {OPENING, 0, "hf-repo", "OWNER/REPO[:QUANT]", TEXT, AT(hub.repository), 0, "a model from Hugging Face"},
    {OPENING, 0, "hf-file", "NAME", TEXT, AT(hub.file), 0, "that repository's file, in place of QUANT"},
    {OPENING, 0, "hf-token", "TOKEN", TEXT, AT(hub.token), 0, "in place of HF_TOKEN"},
    {OPENING, 0, "offline", NULL, SWITCH, AT(hub.offline), 0, "take such a model only from the cache"},
    {OPENING, 0, "override-kv", "KEY=TYPE:VALUE,...", TEXTS, AT(overrides), 0,
     "set a key of the file; TYPE is int, float, bool or str"},
    {SERVE, 0, "host", "ADDRESS", TEXT, AT(serve.host), 0, "where to listen (default 127.0.0.1)"},
    {SERVE, 0, "port", "N", NUMBER, AT(serve.port), 0, "the port; 0 picks a free one (default 8080)"},
    {SERVE, 0, "api-key", "KEY", TEXT, AT(serve.app.api_key), 0, "what clients must send (default: DECANT_API_KEY)"},
    {SERVE, 0, "no-api-key", NULL, SWITCH, AT(serve.no_api_key), 0, "let other machines in without a key"},
    {SERVE, 0, "allow-host", "NAME", TEXTS, AT(serve.hosts), 0, "a name that clients reach this server by, or *"},
    {SERVE, 0, "allow-origin", "URL", TEXTS, AT(serve.origins), 0, "a site whose pages may use this server, or *"},
    {SERVE, 'a', "alias", "NAME", TEXT, AT(serve.app.alias), 0, "the model's name in the API (default: the file's)"},
    {SERVE, 0, "parallel", "N", NUMBER, AT(options.parallel), 1, "answers to make at once (default 8)"},
    {SERVE, 0, "max-queue", "N", NUMBER, AT(serve.app.max_queue), 0, "answers that may wait (default 128)"},
    {SERVE, 0, "cache-limit", "MIB", NUMBER, AT(serve.cache_mib), 1,
     "the memory for all answers' tokens (default: enough for -c tokens)"},
    {SERVE, 0, "embeddings", NULL, SWITCH, AT(serve.app.embeddings), 0, "make embeddings with a model for text"},
    {SERVE, 0, "rerank", NULL, SWITCH, AT(serve.app.rerank), 0, "rerank, whatever pooling the file names"},
    {SERVE, 0, "truncate", NULL, SWITCH, AT(serve.app.truncate), 0, "cut a text that is too long to embed or rerank"},
    {RUN | TOKENIZE | EMBED, 'p', "prompt", "TEXT", PROMPT, AT(prompt), 0, "the text"},
    {RUN | TOKENIZE | EMBED, 'f', "file", "FILE", PROMPT, AT(prompt_file), 0, "a UTF-8 file with the text"},
    {RERANK, 'p', "prompt", "QUERY", PROMPT, AT(prompt), 0, "the query"},
    {RERANK, 'f', "file", "FILE", PROMPT, AT(prompt_file), 0, "a UTF-8 file with a document on each line"},
    {RERANK, 0, "top-n", "N", NUMBER, AT(embed.top_n), 1, "print only the best N (default: all)"},
    {CHAT, 'p', "prompt", "TEXT", PROMPT, AT(prompt), 0, "the first message"},
    {CHAT, 'f', "file", "FILE", PROMPT, AT(prompt_file), 0, "a UTF-8 file with the first message"},
    {CHAT, 0, "single-turn", NULL, SWITCH, AT(single_turn), 0, "leave after the first answer"},
    {ANSWERING, 'n', "predict", "N", NUMBER, AT(predict), -1, "the most tokens in an answer (default -1: no limit)"},
    {RUN, 0, "raw", NULL, SWITCH, AT(raw), 0, "use the text as it is, with no chat template"},
    {ANSWERING, 0, "system-prompt", "TEXT", TEXT, AT(chat.system), 0, "the system prompt"},
    {ANSWERING, 0, "system-prompt-file", "FILE", TEXT, AT(chat.system_file), 0, "a UTF-8 file with the system prompt"},
    {TALKING, 0, "messages", "FILE", TEXT, AT(chat.messages_file), 0, "a JSON array of the messages so far"},
    {TALKING, 0, "image", "FILE", TEXTS, AT(images), 0,
     "a PNG, JPEG or WebP for the first message; may be given several times"},
    {TALKING, 0, "mmproj", "FILE", TEXT, AT(mmproj), 0,
     "the model's projector, for images (default: that of an hf: model)"},
    {CONVERT, 0, "mmproj", "FILE", TEXT, AT(mmproj), 0, "the model's projector, to export both for VLMPipeline"},
    {SERVE, 0, "mmproj", "FILE", TEXT, AT(serve.app.mmproj), 0,
     "the model's projector, for images (default: that of an hf: model)"},
    {SERVE, 0, "no-mmproj", NULL, SWITCH, AT(serve.app.no_mmproj), 0, "take no images, and fetch no projector"},
    {TALKING, 0, "tools", "FILE", TEXT, AT(chat.tools_file), 0, "a JSON array of the tools that the model may call"},
    {ANSWERING, 0, "reasoning", "on|off|auto", CHOICE, AT(chat.reasoning), 0,
     "sets the template's enable_thinking; auto leaves it unset"},
    {ANSWERING, 0, "chat-template-kwargs", "JSON", TEXT, AT(chat.variables), 0,
     "an object of variables for the template"},
    {ANSWERING, 0, "chat-template", "TEXT", TEXT, AT(chat.template), 0, "Jinja, in place of the model's own"},
    {ANSWERING, 0, "chat-template-file", "FILE", TEXT, AT(chat.template_file), 0, "a UTF-8 file with that Jinja"},
    {ANSWERING, 0, "temp", "X", REAL, AT(sampling.temperature), 0,
     "the temperature; 0 is greedy (default: the file's, or 0.8)"},
    {ANSWERING, 0, "top-k", "N", NUMBER, AT(sampling.top_k), -1, "0 for all (default: the file's, or 40)"},
    {ANSWERING, 0, "top-p", "X", REAL, AT(sampling.top_p), 0, "1 for all (default: the file's, or 0.95)"},
    {ANSWERING, 0, "min-p", "X", REAL, AT(sampling.min_p), 0, "0 for all (default: the file's, or 0.05)"},
    {ANSWERING, 0, "repeat-penalty", "X", REAL, AT(sampling.repeat_penalty), 0,
     "1 for none (default: the file's, or 1)"},
    {ANSWERING, 0, "presence-penalty", "X", REAL, AT(sampling.presence_penalty), 0,
     "taken off the logit of a token that came up (default 0)"},
    {ANSWERING, 0, "frequency-penalty", "X", REAL, AT(sampling.frequency_penalty), 0,
     "the same, for each time that it did (default 0)"},
    {ANSWERING, 0, "repeat-last-n", "N", NUMBER, AT(sampling.repeat_last_n), -1,
     "tokens to penalize; -1 for all (default: the file's, or 64)"},
    {ANSWERING, 'l', "logit-bias", "TOKEN_ID(+/-)BIAS", LOGIT_BIAS, AT(logit_biases), 0,
     "such as 15+1, or 15-inf to ban; may be given several times"},
    {ANSWERING, 's', "seed", "N", SEED, AT(sampling.seed), -1, "of the sampler (default -1: random)"},
    {ANSWERING, 'r', "stop", "TEXT", TEXTS, AT(stops), 0, "end an answer before this text; may be given several times"},
    {ANSWERING, 0, "spec-type", "none|ngram|draft|mtp", CHOICE, AT(options.spec_type), 0,
     "what drafts tokens ahead (default: draft with -md, else ngram)"},
    {ANSWERING, 0, "model-draft", "MODEL", TEXT, AT(draft_model), 0, "a small model that drafts for this one"},
    {ANSWERING, 0, "spec-draft-n-max", "N", NUMBER, AT(options.spec_draft_n_max), 1,
     "the most tokens in a draft (default 15, or 7 with recurrent layers)"},
    {TALKING, 0, "verbose-prompt", NULL, SWITCH, AT(verbose_prompt), 0,
     "print each prompt and its ids to standard error"},
    {ANSWERING, 0, "no-show-timings", NULL, SWITCH, AT(no_timings), 0, "print no timings"},
    {TOKENIZE, 0, "no-bos", NULL, SWITCH, AT(no_bos), 0, "add no BOS token"},
    {TOKENIZE, 0, "no-parse-special", NULL, SWITCH, AT(no_parse_special), 0, "treat control tokens as plain text"},
    {ANSWERING | TOKENIZE | ENCODING | PERPLEXITY | CONVERT | INSPECT, 0, "pretokenizer", "NAME", TEXT,
     AT(options.pretokenizer), 0, "one of `decant list pretokenizers`, in place of the file's"},
    {LOGITS | EMBED, 0, "ids", "1,2,3", TEXT, AT(ids), 0, "the tokens"},
    {LOGITS, 'o', "output", "FILE", TEXT, AT(output), 0, "where the logits go, as [tokens, vocabulary]"},
    {LOGITS, 0, "prefill", "N", NUMBER, AT(prefill), 0, "feed N tokens at once, the rest singly (default: all)"},
    {EMBED | CONVERT | SERVE, 0, "pooling", "none|mean|cls|last|rank", CHOICE, AT(options.pooling), 0,
     "make embeddings, pooled so; or with rank, scores (default: as the file says)"},
    {ENCODING, 0, "input-format", "text|jsonl", CHOICE, AT(embed.format), 0,
     "jsonl is JSON Lines (default: by the file's name)"},
    {ENCODING, 0, "field", "NAME", TEXT, AT(embed.field), 0, "of JSON Lines, the field with the text (default text)"},
    {ENCODING, 0, "truncate", NULL, SWITCH, AT(embed.truncate), 0, "cut a text that is longer than the context"},
    {ENCODING, 0, "embd-separator", "TEXT", TEXT, AT(embed.separator), 0,
     "what parts the texts (default: a line's end)"},
    {EMBED, 0, "embd-normalize", "N", NUMBER, AT(embed.normalize), -1,
     "the order of the norm to divide by, or -1 for none (default 2)"},
    {CONVERT, 'o', "output", "DIR", TEXT, AT(output), 0, "the folder to write"},
    {CONVERT, 0, "form", "stateless|stateful|genai", CHOICE, AT(options.form), 0,
     "the model's interface (default genai)"},
    {CONVERT, 0, "keep-caches", "NAME,NAME", TEXT, AT(options.keep_caches), 0,
     "caches that stay inputs and outputs in any form"},
    {CONVERT, 0, "force", NULL, SWITCH, AT(options.overwrite), 0, "replace an export that is in the folder"},
    {PERPLEXITY, 'f', "file", "FILE", PROMPT, AT(prompt_file), 0, "a UTF-8 file with the text"},
    {READING | SERVE, 'e', "escape", NULL, SWITCH, AT(escape), 0,
     "read \\n, \\t, \\xHH and their like in -p, -f and --stop"},
    {READING | SERVE, 0, "no-escape", NULL, SWITCH_OFF, AT(escape), 0, "take backslashes as they are (the default)"},
    {PERPLEXITY, 0, "chunks", "N", NUMBER, AT(chunks), -1,
     "the most chunks to score, each as long as -c (default: all, of 512 tokens)"},
    {BENCH, 'p', "n-prompt", "N", NUMBER, AT(bench_prompt), 0, "tokens to prefill (default 512)"},
    {BENCH, 'n', "n-gen", "N", NUMBER, AT(bench_generate), 0, "tokens to decode (default 64)"},
    {BENCH, 'd', "n-depth", "N", NUMBER, AT(depth), 0, "tokens in the context before each test (default 0)"},
    {BENCH, 'r', "repetitions", "N", NUMBER, AT(repetitions), 1, "runs to average (default 3)"},
    {BENCH, 0, "profile", NULL, SWITCH, AT(options.profile), 0, "print where a token's time goes, by op"},
    {INSPECT | RUN | BENCH, 0, "json", NULL, SWITCH, AT(json), 0, "print JSON"},
    {BUILDING | INSPECT, 'c', "ctx-size", "N", NUMBER, AT(options.context_length), 0,
     "the context length (default: the trained one)"},
    {BUILDING | INSPECT, 0, "lora", "FILE,...", ADAPTERS, AT(lora), 0, "LoRA adapters; may be given several times"},
    {BUILDING | INSPECT, 0, "lora-scaled", "FILE:SCALE,...", SCALED_ADAPTERS, AT(lora), 0,
     "the same, each with a scale in place of 1"},
    {BUILDING | INSPECT, 0, "rope-scaling", "none|linear|yarn", CHOICE, AT(options.rope_scaling), 0,
     "how RoPE is scaled (default: as the file says, or linear)"},
    {BUILDING | INSPECT, 0, "rope-scale", "X", REAL, AT(options.rope_scale), 0,
     "stretch the context X times (default: the file's, or 1)"},
    {BUILDING | INSPECT, 0, "rope-freq-scale", "X", REAL, AT(options.rope_freq_scale), 0, "or stretch it 1/X times"},
    {BUILDING | INSPECT, 0, "rope-freq-base", "X", REAL, AT(options.rope_freq_base), 0,
     "RoPE's base (default: the file's, or 10000)"},
    {BUILDING | INSPECT, 0, "yarn-orig-ctx", "N", NUMBER, AT(options.yarn_orig_ctx), 0,
     "the context before YaRN (default: the file's, or the trained one)"},
    {BUILDING | INSPECT, 0, "yarn-ext-factor", "X", YARN_REAL, AT(options.yarn_ext_factor), 0,
     "how much YaRN spares fast pairs (default: 1 with yarn, else 0)"},
    {BUILDING | INSPECT, 0, "yarn-attn-factor", "X", YARN_REAL, AT(options.yarn_attn_factor), 0,
     "what RoPE multiplies vectors by while YaRN is off (default 1)"},
    {BUILDING | INSPECT, 0, "yarn-beta-fast", "X", YARN_REAL, AT(options.yarn_beta_fast), 0,
     "YaRN spares pairs that turn more often than this (default 32)"},
    {BUILDING | INSPECT, 0, "yarn-beta-slow", "X", YARN_REAL, AT(options.yarn_beta_slow), 0,
     "and fully scales those that turn less often (default 1)"},
    {BUILDING | INSPECT, 0, "exact", NULL, SWITCH, AT(options.exact), 0, "compute in f32 throughout, cache included"},
    {BUILDING, 0, "weights", "packed|portable", CHOICE, AT(options.weights), 0,
     "default: packed to run on the CPU, else portable"},
    {BUILDING, 0, "zero-point", "exact|integer", CHOICE, AT(options.zero_point), 0,
     "of portable weights; integer alters them (default exact)"},
    {BUILDING, 0, "attention", "paged|sdpa|packed", CHOICE, AT(options.attention), 0,
     "default: the best that the model allows"},
    {CACHING, 0, "cache-type-k", "f16|q8_0|q4_0", CHOICE, AT(options.cache_type_k), 0,
     "how keys are stored (default: f16, or f32 with --exact)"},
    {CACHING, 0, "cache-type-v", "f16|q8_0|q4_0", CHOICE, AT(options.cache_type_v), 0, "the same for values"},
    {RUNNING, 0, "device", "NAME", CAPITALS, AT(options.device), 0, "the OpenVINO device to run on (default CPU)"},
    {CONVERT, 0, "device", "NAME", CAPITALS, AT(options.device), 0,
     "the device to convert for, such as NPU (default CPU)"},
    {BUILDING, 't', "threads", "N", NUMBER, AT(options.threads), -1,
     "threads to run on (default -1: one for each core, within any cgroup quota)"},
    {BUILDING, 0, "cpu", "ISA", TEXT, AT(options.cpu), 0, "the kernels to use: see `decant list cpus`"},
    {BUILDING, 0, "no-fusion", NULL, SWITCH, AT(options.no_fusion), 0, "give each packed product an op of its own"},
    {BUILDING & ~SERVE, 0, "dump-after", "STEP", TEXT, AT(options.dump_after), 0,
     "print the graph after one of `decant list steps`, or all"},
    {ANY, 'h', "help", NULL, SWITCH, AT(help), 0, "print this"},
};

/* Other spellings, most of them llama.cpp's. */
static const struct {
    const char *spelling, *name;
} aliases[] = {
    {"-hf", "hf-repo"},
    {"-hfr", "hf-repo"},
    {"-hff", "hf-file"},
    {"-hft", "hf-token"},
    {"-sys", "system-prompt"},
    {"--system", "system-prompt"},
    {"-sysf", "system-prompt-file"},
    {"-rea", "reasoning"},
    {"-st", "single-turn"},
    {"-np", "parallel"},
    {"--embedding", "embeddings"},
    {"--reranking", "rerank"},
    {"-ctk", "cache-type-k"},
    {"-ctv", "cache-type-v"},
    {"-mm", "mmproj"},
    {"--no-mmproj-auto", "no-mmproj"},
    {"-md", "model-draft"},
    {"--spec-draft-model", "model-draft"},
    {"--draft-max", "spec-draft-n-max"},
    {"-no-cnv", "raw"},
    {"--no-conversation", "raw"},
    {"--temperature", "temp"},
    {"--reverse-prompt", "stop"},
    {"--n-predict", "predict"},
    {"--usage", "help"},
};

static const char *without_dashes(const char *spelling) { return spelling + (spelling[1] == '-' ? 2 : 1); }

/* A name may have one dash or two. */
static bool is_spelled(const Flag *flag, const char *spelling) {
    if (flag->letter && spelling[1] == flag->letter && !spelling[2]) return true;
    const char *name = without_dashes(spelling);
    for (size_t i = 0; i < COUNT(aliases); i++)
        if (!strcmp(name, without_dashes(aliases[i].spelling))) return !strcmp(aliases[i].name, flag->name);
    return !strcmp(name, flag->name);
}

const Flag *find_flag(unsigned commands, const char *spelling) {
    for (const Flag *flag = flags; flag < flags + COUNT(flags); flag++)
        if (flag->commands & commands && is_spelled(flag, spelling)) return flag;
    return NULL;
}

const Flag *find_flag_of_field(const char *field) {
    for (const Flag *flag = flags; flag < flags + COUNT(flags); flag++)
        if (!strcmp(flag->field, field)) return flag;
    return NULL;
}

const Flag *next_flag(CommandId command, const Flag *previous) {
    for (const Flag *flag = previous ? previous + 1 : flags; flag < flags + COUNT(flags); flag++)
        if (flag->commands & command) return flag;
    return NULL;
}

void consider_flags(Nearest *nearest, CommandId command) {
    for (const Flag *flag = next_flag(command, NULL); flag; flag = next_flag(command, flag)) {
        char spelling[MAX_NAME];
        snprintf(spelling, sizeof spelling, "--%s", flag->name);
        nearest_consider(nearest, spelling);
    }
    for (size_t i = 0; i < COUNT(aliases); i++)
        if (find_flag(command, aliases[i].spelling)) nearest_consider(nearest, aliases[i].spelling);
}

static void print_short_alias(const Flag *flag) {
    for (size_t i = 0; i < COUNT(aliases); i++) {
        if (aliases[i].spelling[1] == '-' || strcmp(aliases[i].name, flag->name) != 0) continue;
        printf(" (also %s)", aliases[i].spelling);
        return;
    }
}

void print_flags(CommandId command) {
    for (const Flag *flag = next_flag(command, NULL); flag; flag = next_flag(command, flag)) {
        int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s  %s", width < 38 ? 38 - width : 0, "", flag->help);
        print_short_alias(flag);
        puts("");
    }
}
