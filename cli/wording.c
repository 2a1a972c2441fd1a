/* Puts the library's messages in the command's words: flags for its options, and commands for its functions. */
#include <ctype.h>
#include <string.h>

#include "flags.h"

static const char name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

static const struct {
    const char *theirs, *ours;
} phrases[] = {
    {"use an embedder", "use `decant embed`"},
    {"use a reranker", "use `decant rerank`"},
    {"the option draft_model", "-md"},
    {"the option adapters", "--lora"},
    {"a context takes token ids", "`decant logits` takes token ids"},
};

static bool skip(const char **text, const char *start) {
    if (strncmp(*text, start, strlen(start)) != 0) return false;
    *text += strlen(start);
    return true;
}

/* Each of these writes our words for what `text` starts with, and gives the rest; or NULL if it starts otherwise. */

/* "the option zero_point set to exact" is "--zero-point exact". */
static const char *reword_option(const char *text, FILE *to) {
    if (!skip(&text, "the option ")) return NULL;
    int length = (int)strspn(text, name_characters);
    char field[MAX_NAME];
    snprintf(field, sizeof field, "options.%.*s", length, text);
    const Flag *flag = find_flag_of_field(field);
    if (!flag) return NULL;
    if (flag->letter)
        fprintf(to, "-%c", flag->letter);
    else
        fprintf(to, "--%s", flag->name);
    text += length;
    skip(&text, " set to");
    return text;
}

/* "decant_list(DECANT_LIST_OPS)" is "`decant list ops`". */
static const char *reword_list(const char *text, FILE *to) {
    if (!skip(&text, "decant_list(DECANT_LIST_")) return NULL;
    fputs("`decant list ", to);
    for (; isupper((unsigned char)*text); text++)
        fputc(tolower(*text), to);
    fputs("`", to);
    skip(&text, ")");
    return text;
}

static const char *reword_phrase(const char *text, FILE *to) {
    for (size_t i = 0; i < COUNT(phrases); i++) {
        if (!skip(&text, phrases[i].theirs)) continue;
        fputs(phrases[i].ours, to);
        return text;
    }
    return NULL;
}

Message reword(const char *message) {
    Message ours = {0};
    FILE *to = fmemopen(ours.text, sizeof ours.text - 1, "w");
    if (!to) {
        snprintf(ours.text, sizeof ours.text, "%s", message);
        return ours;
    }
    for (const char *text = message; *text;) {
        const char *rest = reword_option(text, to);
        if (!rest) rest = reword_list(text, to);
        if (!rest) rest = reword_phrase(text, to);
        if (rest)
            text = rest;
        else
            fputc(*text++, to);
    }
    if (strstr(message, "there is no chat template"))
        fputs("; continue a text with `run --raw`, or give one with --chat-template-file", to);
    if (strstr(message, "is not Jinja")) fputs("; --chat-template-file reads it from a file", to);
    fclose(to);
    return ours;
}
