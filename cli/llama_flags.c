/* The flags of llama.cpp's programs that are not ours, for command lines that were copied from a model card. */
#include <fnmatch.h>
#include <string.h>

#include "flags.h"

#define ANY_NUMBER "+([0-9]) -1"
#define ZERO "0?(.*(0))"
#define ON_OR_OFF "on off auto true false enabled disabled 0 1"

/* What `bench` measures is the speed, so it takes no flag that would change the speed on a CPU. */
enum { UNTIMED = RUNNING & ~BENCH };

static const IdleFlag idle_flags[] = {
    /* Where and how the work is done */
    {.commands = RUNNING, .spellings = "-ngl --gpu-layers --n-gpu-layers", .values = ANY_NUMBER " auto all"},
    {.commands = RUNNING, .spellings = "-fa --flash-attn", .values = ON_OR_OFF, .may_lack_value = true},
    {.commands = RUNNING, .spellings = "-sm --split-mode", .values = "none layer row tensor"},
    {.commands = RUNNING, .spellings = "-ts --tensor-split -fitt --fit-target", .values = "[0-9]*"},
    {.commands = RUNNING, .spellings = "-mg --main-gpu -ncmoe --n-cpu-moe -fitc --fit-ctx", .values = ANY_NUMBER},
    {.commands = RUNNING, .spellings = "-ot --override-tensor", .values = "*=*"},
    {.commands = RUNNING, .spellings = "-fit --fit", .values = ON_OR_OFF, .may_lack_value = true},
    {.commands = UNTIMED,
     .spellings = "-cmoe --cpu-moe -kvo --kv-offload -nkvo --no-kv-offload --op-offload --no-op-offload --no-host"},
    {.commands = UNTIMED,
     .spellings = "-b --batch-size -ub --ubatch-size -tb --threads-batch --prio --poll",
     .values = ANY_NUMBER},
    {.commands = UNTIMED,
     .spellings = "--mlock --mmap --no-mmap --repack -nr --no-repack --warmup --no-warmup --swa-full"},
    {.commands = UNTIMED, .spellings = "-np --parallel", .values = "1"},

    /* How the terminal looks */
    {.commands = OPENING, .spellings = "--log-disable --no-perf"},
    {.commands = TALKING, .spellings = "--simple-io --no-display-prompt"},
    {.commands = TALKING, .spellings = "-co --color", .values = ON_OR_OFF, .may_lack_value = true},

    /* What Decant does anyway */
    {.commands = ANSWERING, .spellings = "--jinja -cnv --conversation --no-context-shift --mmproj-auto"},
    {.commands = ANSWERING, .spellings = "--mmproj-offload --no-mmproj-offload"},
    {.commands = TALKING, .spellings = "--no-mmproj --no-mmproj-auto"},
    {.commands = ANSWERING, .spellings = "--spec-default"},
    {.commands = ANSWERING, .spellings = "-ngld --gpu-layers-draft --spec-draft-ngl", .values = ANY_NUMBER " auto all"},
    {.commands = SERVE, .spellings = "-cb --cont-batching -kvu --kv-unified --cache-prompt --metrics --no-webui"},
    {.commands = SERVE, .spellings = "--reasoning-format", .values = "auto deepseek"},
    {.commands = RUN, .spellings = "-st --single-turn"},
    {.commands = CHAT, .spellings = "-i --interactive"},
    {.commands = EMBED, .spellings = "--embedding --embeddings"},
    {.commands = RERANK, .spellings = "--rerank --reranking"},
    {.commands = TOKENIZE, .spellings = "--ids"},
    {.commands = ANSWERING, .spellings = "--reasoning-budget", .values = "-1"},
    {.commands = ANSWERING, .spellings = "--dry-multiplier --xtc-probability --mirostat", .values = ZERO},
    {.commands = ANSWERING, .spellings = "--typical --typical-p", .values = "1?(.*(0))"},
};

static const struct {
    const char *spellings, *advice;
} advised_flags[] = {
    {"-dev --list-devices", "--device takes an OpenVINO device, such as CPU or GPU"},
    {"-i --interactive -if --interactive-first", "`decant chat` holds a conversation"},
    {"-mli --multiline-input", "in `decant chat`, a line that ends in \\ goes on"},
    {"--reasoning-budget?(-message)", "--reasoning off asks for no thoughts"},
    {"--audio --video", "Decant takes text and images"},
    {"--image-@(min|max)-tokens", "an image gets the tokens that its projector asks for; shrink the file for fewer"},
    {"-mu -mmu --mmproj-url --model-url -dr --docker-repo", "download the file, or name it as hf:OWNER/REPO"},
    {"--lora-init-without-apply", "--lora-scaled FILE:0 loads an adapter that only requests turn on"},
    {"-hfd -hfrd --hf-repo-draft --spec-draft-hf", "give the draft model as -md hf:OWNER/REPO"},
    {"--draft-@(min|n-min|p-min) --spec-draft-@(n|p)-min", "a draft's length adapts by itself"},
    {"--api-key-file", "put the key in the variable DECANT_API_KEY"},
    {"--ssl-@(key|cert)-file", "put a proxy in front, for TLS"},
    {"--grammar?(-file) -j -jf --json-schema?(-file)", "a request to `decant serve` can have a schema or a grammar"},
    {"--stdin", "-f - reads standard input"},
    {"--embd-output-format", "each text's embedding is a line of JSON"},
    {"--version", "`decant --version` gives the version"},
};

static const struct {
    const char *theirs, *ours;
} choices[] = {
    {"ngram-@(simple|mod|cache|map-k|map-k4v)", "ngram"},
    {"draft-simple", "draft"},
    {"draft-mtp", "mtp"},
};

/* Those for which there is no advice. */
static const char other_flags[] =
    "--license -cl --cache-list --completion-bash -v --verbose -lv --verbosity --log-* --no-log-* --perf "
    "-C -Cr -Cb -Crb --cpu-@(mask|range|strict)* --prio-* --poll-* --numa -dio -ndio --?(no-)direct-io -mmp -nopo "
    "--keep -dt --defrag-thold -kvu -no-kvu --?(no-)kv-unified --check-tensors --control-vector* --context-shift "
    "-ctxcp --@(ctx|swa)-checkpoints -cpent --checkpoint-every-n-tokens -cram --cache-ram --prompt-cache* "
    "--samplers --sampler-seq --sampling-seq --ignore-eos --top-n?(-)sigma --xtc-* --dry-* --adaptive-* --dynatemp-* "
    "--mirostat-* -bs --backend-sampling "
    "--spec-* --draft* --*-draft -td -tbd -Cd -Crd -Cbd -otd -cmoed -ncmoed -devd -ngld -ctkd -ctvd "
    "-hfv -hfrv -hffv --hf-@(repo|file)-v --@(gpt-oss|vision-gemma|embd-gemma)*-default "
    "-bf --binary-file --display-prompt --show-timings -sp --special -ptc --print-token-count --show-count "
    "--no-jinja --reasoning-format --?(no-)skip-chat-parsing --in-prefix?(-bos) --in-suffix -gan -gaw --grp-attn-[nw] "
    "--cls-separator --hellaswag* --winogrande* --multiple-choice* --kl-divergence* --save-all-logits --ppl-* "
    "--webui* --path --api-prefix -to --timeout --threads-http --cache-reuse --?(no-)slots --slot-* -sps --props "
    "--models-* -nocb --no-cont-batching "
    "-pg -oe --output-err --delay --progress -embd";

/* The patterns are the shell's extended ones. */
static bool matches_any(const char *patterns, const char *word) {
    while (*patterns) {
        char pattern[64];
        int length = (int)strcspn(patterns, " ");
        snprintf(pattern, sizeof pattern, "%.*s", length, patterns);
        if (fnmatch(pattern, word, FNM_EXTMATCH) == 0) return true;
        patterns += length;
        patterns += strspn(patterns, " ");
    }
    return false;
}

const IdleFlag *find_idle_flag(unsigned commands, const char *spelling) {
    for (const IdleFlag *flag = idle_flags; flag < idle_flags + COUNT(idle_flags); flag++)
        if (flag->commands & commands && matches_any(flag->spellings, spelling)) return flag;
    return NULL;
}

bool is_idle_value(const IdleFlag *flag, const char *value) { return flag->values && matches_any(flag->values, value); }

const char *our_word_for(const char *choice) {
    for (size_t i = 0; i < COUNT(choices); i++)
        if (matches_any(choices[i].theirs, choice)) return choices[i].ours;
    return choice;
}

const char *llama_flag_advice(const char *spelling) {
    for (size_t i = 0; i < COUNT(advised_flags); i++)
        if (matches_any(advised_flags[i].spellings, spelling)) return advised_flags[i].advice;
    return NULL;
}

bool is_llama_flag(const char *spelling) {
    return find_idle_flag(ANY, spelling) || llama_flag_advice(spelling) || matches_any(other_flags, spelling);
}
