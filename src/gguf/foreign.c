/* The files that people take for a GGUF model. */
#include "gguf/shard.h"

static const char *what_it_is(Str bytes) {
    static const struct {
        const char *start, *description;
    } by_start[] = {
        {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`, or download the file itself"},
        {"PK\3\4",
         "a ZIP archive or a PyTorch checkpoint; unpack it, or convert it with llama.cpp's convert_hf_to_gguf.py"},
        {"tjgg", "in GGML's older format; download a GGUF file of the model"},
        {"fmgg", "in GGML's older format; download a GGUF file of the model"},
        {"lmgg", "in GGML's older format; download a GGUF file of the model"},
    };
    if (!bytes.length) return "empty; download it again";
    if (bytes.length < 4 && !memcmp(bytes.data, "GGUF", bytes.length)) return "cut off; download it again";
    for (size_t i = 0; i < COUNT(by_start); i++)
        if (str_starts(bytes, by_start[i].start)) return by_start[i].description;
    bool is_safetensors = bytes.length > 8 && !memcmp(bytes.data + 4, "\0\0\0\0{", 5);
    if (is_safetensors && str_holds((Str){bytes.data, MIN(bytes.length, 4096)}, str_of(".lora_")))
        return "a LoRA adapter in safetensors; convert it with llama.cpp's convert_lora_to_gguf.py";
    if (is_safetensors)
        return "a safetensors file; convert it with llama.cpp's convert_hf_to_gguf.py, or download a GGUF file of the "
               "model";

    Str text = {bytes.data, MIN(bytes.length, 4096)};
    if (str_starts(text, "\xef\xbb\xbf")) text = str_from(text, 3);
    while (text.length && is_white(text.data[0]))
        text = str_from(text, 1);
    if (str_starts(text, "<")) return "an HTML page; download the file itself, and not the page that links to it";
    if (str_starts(text, "{{") || str_starts(text, "{%"))
        return "a chat template; name the model's own file, which is the largest of a model's blobs in Ollama";
    if (str_starts(text, "{"))
        return "JSON, such as a manifest or a server's error; name or download the model's own file";
    return "something that does not start with \"GGUF\"; name a model's GGUF file";
}

bool refuse_foreign_file(Str bytes, Error *err) {
    return fail(err, DECANT_BAD_INPUT, "not a GGUF file: it is %s", what_it_is(bytes));
}
