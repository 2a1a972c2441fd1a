/* The files that an export may hold. earlier_export.c must know each of them again. */
#ifndef SERIALIZE_NAMES_H
#define SERIALIZE_NAMES_H

#define MODEL_XML "openvino_model.xml"
#define MODEL_BIN "openvino_model.bin"
#define TOKENIZER_XML "openvino_tokenizer.xml"
#define TOKENIZER_BIN "openvino_tokenizer.bin"
#define DETOKENIZER_XML "openvino_detokenizer.xml"
#define DETOKENIZER_BIN "openvino_detokenizer.bin"
#define CONFIG_JSON "config.json"
#define GENERATION_CONFIG_JSON "generation_config.json"
#define TOKENIZER_CONFIG_JSON "tokenizer_config.json"
#define CHAT_TEMPLATE_JINJA "chat_template.jinja"
#define TOOL_TEMPLATE_JINJA "additional_chat_templates/tool_use.jinja"
#define GRAPH_PBTXT "graph.pbtxt"

/* How each template that we write starts. */
#define TEMPLATE_START "{#- Written by Decant"

#endif
