/* The patterns cut where llama.cpp does, which is not always where a model's own tokenizer would: it tells the cases of
 * letters apart only in ASCII. They take linear time. */
#include "tokenizer/pretokenizers.h"

/* Unicode's White_Space. PCRE2's own \s has one character more, U+180E. */
#define WHITE "\\t-\\r\\x{85}\\p{Z}"
#define SPACE "[" WHITE "]"
#define AT_END_OF_SPACES "(?![^" WHITE "])"
#define SPACES SPACE "+" AT_END_OF_SPACES "|" SPACE "+"
#define BREAKS_OR_SPACES SPACE "*[\\r\\n]+|" SPACES
#define SYMBOLS " ?[^" WHITE "\\p{L}\\p{N}]+"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define CLITIC "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])"
#define LINES "[^\\n]+|\\n+"

#define DIGIT "\\p{N}"
#define THREE_DIGITS "\\p{N}{1,3}"
#define IN_THREES(digit) "(?=(?:" digit "{3})*+(?!" digit "))"
#define THREE_FROM_THE_RIGHT "(?<!\\p{N})\\p{N}{1,3}" IN_THREES(DIGIT) "|\\p{N}{3}"

#define ANY_CASE "[\\p{L}\\p{M}]+"
#define NOT_LOWER "[^\\p{N}\\p{P}\\p{S}\\p{Z}\\p{C}a-z]"
#define NOT_UPPER "[^\\p{N}\\p{P}\\p{S}\\p{Z}\\p{C}A-Z]"
#define CAMEL_CASE "(?:" LEAD NOT_LOWER "*" NOT_UPPER "+|" LEAD NOT_LOWER "+)"

#define JAPANESE "[\\x{4e00}-\\x{9fa5}\\x{3040}-\\x{30ff}]+"
#define HAN                                                                                                          \
    "\\x{3400}-\\x{4dbf}\\x{4e00}-\\x{9fff}\\x{f900}-\\x{faff}\\x{20000}-\\x{2a6df}\\x{2a700}-\\x{2ebef}\\x{2f800}-" \
    "\\x{2fa1f}"
#define ASIAN "(?:(?!" SPACE ")[\\x{800}-\\x{9fa5}\\x{ac00}-\\x{d7ff}])++"

/* The letters with a case in the Unicode of DeepSeek's first tokenizer. */
/* clang-format off */
#define OLD_CASED \
    "\\x{b5}\\x{c0}-\\x{d6}\\x{d8}-\\x{f6}\\x{f8}-\\x{1ba}\\x{1bc}-\\x{1bf}\\x{1c4}-\\x{293}\\x{295}-\\x{2af}" \
    "\\x{370}-\\x{373}\\x{376}\\x{377}\\x{37b}-\\x{37d}\\x{37f}\\x{386}\\x{388}-\\x{38a}\\x{38c}\\x{38e}-\\x{3a1}" \
    "\\x{3a3}-\\x{3f5}\\x{3f7}-\\x{481}\\x{48a}-\\x{52f}\\x{531}-\\x{556}\\x{10a0}-\\x{10c5}\\x{13a0}-\\x{13f5}" \
    "\\x{13f8}-\\x{13fd}\\x{1c90}-\\x{1cba}\\x{1cbd}-\\x{1cbf}\\x{1d00}-\\x{1d2b}\\x{1d6b}-\\x{1d77}" \
    "\\x{1d79}-\\x{1d9a}\\x{1e00}-\\x{1f15}\\x{1f18}-\\x{1f1d}\\x{1f20}-\\x{1f45}\\x{1f48}-\\x{1f4d}" \
    "\\x{1f50}-\\x{1f57}\\x{1f59}\\x{1f5b}\\x{1f5d}\\x{1f5f}-\\x{1f7d}\\x{1f80}-\\x{1fb4}\\x{1fb6}-\\x{1fbc}" \
    "\\x{1fbe}\\x{1fc2}-\\x{1fc4}\\x{1fc6}-\\x{1fcc}\\x{1fd0}-\\x{1fd3}\\x{1fd6}-\\x{1fdb}\\x{1fe0}-\\x{1fec}" \
    "\\x{1ff2}-\\x{1ff4}\\x{1ff6}-\\x{1ffc}\\x{2102}\\x{2107}\\x{210a}-\\x{2113}\\x{2115}\\x{2119}-\\x{211d}" \
    "\\x{2124}\\x{2126}\\x{2128}\\x{212a}-\\x{212d}\\x{212f}-\\x{2134}\\x{2139}\\x{213c}-\\x{213f}" \
    "\\x{2145}-\\x{2149}\\x{214e}\\x{2183}\\x{2184}\\x{2c00}-\\x{2c7b}\\x{2c7e}-\\x{2ce4}\\x{2ceb}-\\x{2cee}" \
    "\\x{2cf2}\\x{2cf3}\\x{a640}-\\x{a66d}\\x{a680}-\\x{a69b}\\x{a722}-\\x{a76f}\\x{a771}-\\x{a787}" \
    "\\x{a78b}-\\x{a78e}\\x{ab70}-\\x{abbf}\\x{fb00}-\\x{fb06}\\x{fb13}-\\x{fb17}\\x{ff21}-\\x{ff3a}" \
    "\\x{ff41}-\\x{ff5a}\\x{10400}-\\x{1044f}\\x{104b0}-\\x{104d3}\\x{104d8}-\\x{104fb}\\x{10c80}-\\x{10cb2}" \
    "\\x{10cc0}-\\x{10cf2}\\x{118a0}-\\x{118df}\\x{1e900}-\\x{1e943}"
/* clang-format on */

#define GPT2 "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+|" SYMBOLS "|" SPACES
#define GPT4_WORDS(digits) LEAD "\\p{L}+|" digits "|" SYMBOLS "[\\r\\n]*|"
#define GPT4(digits) CLITIC "|" GPT4_WORDS(digits) BREAKS_OR_SPACES
#define GPT4O(words, digits) words "|" digits "|" SYMBOLS "[\\r\\n/]*|" BREAKS_OR_SPACES
#define WITH_CLITIC(words) words "(?:" CLITIC ")?"
#define DEEPSEEK3_WORDS "[!-/:-@\\[-`{-~][A-Za-z]+|[^\\r\\n\\p{L}\\p{P}\\p{S}]?" ANY_CASE "| ?[\\p{P}\\p{S}]+"
#define DEEPSEEK3 DEEPSEEK3_WORDS "[\\r\\n]*|" BREAKS_OR_SPACES
#define BLOOM " ?[^()|.,!?\\x{2026}\\x{3001}\\x{3002}\\x{ff0c}\\x{964}\\x{6d4}\\x{60c}" WHITE "]+"

/* clang-format off */
static const Pretokenizer pretokenizers[] = {
    {.names = {"default"}, .patterns = {"[\\p{P}$+<=>^~|]+", GPT2, "\\p{N}+", "[0-9]{3}"}},
    {.names = {"falcon"}, .patterns = {"[\\p{P}$+<=>^~|`]+", GPT2, "[0-9]{3}"}},
    {.names = {"gpt-2", "phi-2", "jina-es", "jina-de", "jina-v1-en", "jina-v2-es", "jina-v2-de", "jina-v2-code",
               "gigachat", "a.x-4.0", "mellum", "modern-bert", "roberta-bpe", "exaone4", "mpt", "olmo", "jais", "trillion",
               "granite-docling"},
     .patterns = {GPT2}},
    {.names = {"starcoder", "refact", "command-r", "smollm", "codeshell", "exaone", "minerva-7b", "mellum2"},
     .patterns = {DIGIT, GPT2}},
    {.names = {"chameleon"},
     .patterns = {"<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", "[\\t\\n]| {4}| {2}", DIGIT,
                  "[\\p{P}!-/:-@\\[-`{-~]", GPT2},
     .flags = ADDS_BOS},
    {.names = {"bloom", "poro-chat", "gpt3-finnish"}, .patterns = {BLOOM}},
    {.names = {"viking"}, .patterns = {BLOOM, DIGIT}},

    {.names = {"llama3", "llama-v3", "llama-bpe", "falcon3", "falcon-h1", "midm-2.0", "jina-v5-nano", "lfm2"},
     .patterns = {GPT4(THREE_DIGITS)},
     .flags = ADDS_BOS | WHOLE_WORDS},
    {.names = {"dbrx", "smaug-bpe"}, .patterns = {GPT4(THREE_DIGITS)}},
    {.names = {"chatglm-bpe"}, .patterns = {GPT4(THREE_DIGITS)}, .flags = NO_DEFAULT_BOS},
    {.names = {"glm4", "glm5"}, .patterns = {GPT4(THREE_DIGITS)}, .flags = NO_DEFAULT_BOS | WHOLE_WORDS},
    {.names = {"minicpm5"}, .patterns = {THREE_DIGITS, GPT4("\\p{N}+")}, .flags = WHOLE_WORDS},
    {.names = {"qwen2", "deepseek-r1-qwen", "kormo", "f2llmv2", "domyn-edge", "megrez", "stablelm2", "hunyuan",
               "solar-open", "grok-2", "bailingmoe", "bailingmoe2", "llada-moe"},
     .patterns = {GPT4(DIGIT)}},
    {.names = {"laguna"}, .patterns = {LINES, GPT4(DIGIT)}},
    {.names = {"ufakzeka"}, .patterns = {GPT4_WORDS(DIGIT) BREAKS_OR_SPACES}},
    {.names = {"seed-coder"}, .patterns = {CLITIC "|" LEAD "\\p{L}+|\\p{N}|" SYMBOLS "|" BREAKS_OR_SPACES}},
    {.names = {"qwen35"},
     .patterns = {CLITIC "|" LEAD ANY_CASE "|\\p{N}| ?[^" WHITE "\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" BREAKS_OR_SPACES}},
    {.names = {"k2-horizon"},
     .patterns = {CLITIC "|'\\x{17f}|" LEAD "[\\p{L}\\p{M}\\x{200c}\\x{200d}]+|"
                  GPT4_WORDS(THREE_DIGITS) BREAKS_OR_SPACES}},
    {.names = {"exaone-moe"},
     .patterns = {CLITIC "|" LEAD "\\p{L}(?:[\\p{L}\\p{M}]++| \\p{L})*+|\\p{N}|" SYMBOLS "[\\r\\n/]?|"
                  BREAKS_OR_SPACES}},
    {.names = {"jais-2"},
     .patterns = {CLITIC "|" GPT4_WORDS(THREE_DIGITS) SPACE "*[\\r\\n]+|(?:"
                  SPACE "{512}|" SPACE "{256}|" SPACE "{128}|" SPACE "{64}|" SPACE "{32}|" SPACE "{16}|" SPACE "{8}|"
                  SPACE "{4}|" SPACE "{1,2})" AT_END_OF_SPACES "|" SPACE}},
    {.names = {"kimi-k2"},
     .patterns = {"[" HAN "]+|" WITH_CLITIC(LEAD "[^\\P{L}" HAN "]+") "|" THREE_DIGITS "|" SYMBOLS "[\\r\\n]*|"
                  BREAKS_OR_SPACES}},

    {.names = {"gpt-4o", "llama4", "kanana2", "talkie", "minimax-m2"},
     .patterns = {GPT4O(WITH_CLITIC(CAMEL_CASE), THREE_DIGITS)}},
    {.names = {"granite-embed-multi-97m"},
     .patterns = {GPT4O(WITH_CLITIC(CAMEL_CASE), THREE_DIGITS)},
     .flags = WHOLE_WORDS},
    {.names = {"inkling2"},
     .patterns = {GPT4O(WITH_CLITIC(CAMEL_CASE), THREE_DIGITS)},
     .flags = NO_DEFAULT_BOS | WHOLE_WORDS},
    {.names = {"tekken", "pixtral"}, .patterns = {GPT4O(CAMEL_CASE, DIGIT)}, .flags = ADDS_BOS | WHOLE_WORDS},
    {.names = {"tekken-num3"}, .patterns = {GPT4O(CAMEL_CASE, THREE_FROM_THE_RIGHT)}, .flags = ADDS_BOS | WHOLE_WORDS},
    {.names = {"nemotron-3.5-embed"},
     .patterns = {GPT4O(CAMEL_CASE, DIGIT)},
     .flags = ADDS_BOS | WHOLE_WORDS,
     .rewrite = {"(?<=[\\[<])\\x{200c}", ""}},
    {.names = {"tiny_aya", "cohere2moe"},
     .patterns = {"\\P{N}*+(?:" THREE_FROM_THE_RIGHT ")|\\P{N}+", GPT4O(WITH_CLITIC(LEAD ANY_CASE), THREE_DIGITS)}},
    {.names = {"youtu"},
     .patterns = {"[\\x{ac00}-\\x{d7a3}\\x{3131}-\\x{318e}]+|"
                  "[\\x{ff01}\\x{2026}\\x{201c}\\x{201d}\\x{2018}\\x{2019}\\x{2014}\\x{ff1a}"
                  "\\x{ff1b}\\x{ff0c}\\x{3001}-\\x{303f}\\x{fe30}-\\x{fe4f}]+|[\\x{3105}-\\x{312f}]+|" JAPANESE,
                  GPT4O(WITH_CLITIC(LEAD ANY_CASE), DIGIT)},
     .flags = WHOLE_WORDS},
    {.names = {"flint"},
     .patterns = {THREE_DIGITS, JAPANESE, WITH_CLITIC(LEAD ANY_CASE) "| ?[\\p{P}\\p{S}]+[\\r\\n]*|" BREAKS_OR_SPACES}},

    {.names = {"deepseek-llm"},
     .patterns = {"[\\r\\n]", SPACE "?[A-Za-z" OLD_CASED "]+",
                  SPACE "?[!-/:-~\\x{ff01}-\\x{ff0f}\\x{ff1a}-\\x{ff5e}\\x{2018}-\\x{201f}\\x{3001}\\x{3002}]+",
                  "(?<!" SPACE ")" SPACE "++\\z", ASIAN, "\\p{N}+"}},
    {.names = {"deepseek-coder"}, .patterns = {"[\\r\\n]", SPACE "?\\p{L}+", SPACE "?\\p{P}+", ASIAN, DIGIT}},
    {.names = {"deepseek-v3", "hunyuan-dense", "hy_v4", "joyai-llm"}, .patterns = {THREE_DIGITS, JAPANESE, DEEPSEEK3}},
    {.names = {"spark2_5"}, .patterns = {THREE_DIGITS, JAPANESE, DEEPSEEK3_WORDS "|[\\r\\n]|" SPACES, DIGIT}},
    {.names = {"afmoe"},
     .patterns = {"\\P{N}*+(?:" THREE_FROM_THE_RIGHT ")|\\P{N}+",
                  "[\\x{4e00}-\\x{9fff}\\x{3400}-\\x{4dbf}\\x{8c48}-\\x{faff}\\x{3040}-\\x{30ff}"
                  "\\x{ff65}-\\x{ff9f}\\x{2f00}-\\x{2fdf}"
                  "\\x{e40}-\\x{eff}\\x{1780}-\\x{17ff}\\x{1000}-\\x{109f}\\x{aa60}-\\x{aa7f}\\x{a9e0}-\\x{a9ff}"
                  "\\x{ac00}-\\x{d7af}\\x{1100}-\\x{11ff}]+",
                  DEEPSEEK3}},

    {.names = {"superbpe"},
     .patterns = {"\\p{N}+", "(?:\\A(?:[0-9]{1,2}" IN_THREES("[0-9]") "|(?=[^0-9]))|[0-9]{3})(?:[^0-9]++[0-9]{0,2}"
                             IN_THREES("[0-9]") ")*+"}},
    {.names = {"zonos3"}, .patterns = {THREE_DIGITS "| ?[^" WHITE "\\p{L}\\p{N}]{2,}[\\r\\n/]*| +" AT_END_OF_SPACES}},

    {.names = {"gemma4", "granite-embed-multi-311m"},
     .patterns = {LINES},
     .flags = PLAIN_SPELLING | MARKS_SPACES | WHOLE_BREAKS | ALWAYS_BOS},
    {.names = {"sarvam-moe", "domyn-small"}, .patterns = {LINES}, .flags = PLAIN_SPELLING | MARKS_SPACES},
    {.names = {"mmbert"},
     .patterns = {"\\n+|\\x{2581}[^\\n\\x{2581}]*"},
     .flags = PLAIN_SPELLING | MARKS_SPACES | WHOLE_BREAKS,
     .rewrite = {"(?<![^\\n])([^\\n\\x{2581}])", "\xe2\x96\x81$1"}},
    {.names = {"whitespace"}, .patterns = {"[^" WHITE "]+"}, .flags = PLAIN_SPELLING},
    {.names = {"soprano"},
     .patterns = {DIGIT, SPACE "+|[\\p{L}\\p{N}_]+|[^\\p{L}\\p{N}_" WHITE "]+"},
     .flags = PLAIN_SPELLING | LOWERCASES,
     .rewrite = {SPACE "+", " "}},
};
/* clang-format on */

const Pretokenizer *pretokenizer_named(Str name) {
    for (const Pretokenizer *row = pretokenizers; row < pretokenizers + COUNT(pretokenizers); row++) {
        for (const char *const *each = row->names; *each; each++)
            if (str_is(name, *each)) return row;
    }
    return NULL;
}

const char *pretokenizer_name(size_t index) {
    for (const Pretokenizer *row = pretokenizers; row < pretokenizers + COUNT(pretokenizers); row++) {
        for (const char *const *each = row->names; *each; each++) {
            if (index == 0) return *each;
            index--;
        }
    }
    return NULL;
}
