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

/* An export for VLMPipeline has the first of these in place of MODEL_XML, and those of the others that it needs. */
#define LANGUAGE_XML "openvino_language_model.xml"
#define LANGUAGE_BIN "openvino_language_model.bin"
#define TEXT_EMBEDDINGS_XML "openvino_text_embeddings_model.xml"
#define TEXT_EMBEDDINGS_BIN "openvino_text_embeddings_model.bin"
#define LAYER_EMBEDDINGS_XML "openvino_text_embeddings_per_layer_model.xml"
#define LAYER_EMBEDDINGS_BIN "openvino_text_embeddings_per_layer_model.bin"
#define VISION_EMBEDDINGS_XML "openvino_vision_embeddings_model.xml"
#define VISION_EMBEDDINGS_BIN "openvino_vision_embeddings_model.bin"
#define VISION_POSITIONS_XML "openvino_vision_embeddings_pos_model.xml"
#define VISION_POSITIONS_BIN "openvino_vision_embeddings_pos_model.bin"
#define VISION_MERGER_XML "openvino_vision_embeddings_merger_model.xml"
#define VISION_MERGER_BIN "openvino_vision_embeddings_merger_model.bin"
#define PREPROCESSOR_CONFIG_JSON "preprocessor_config.json"

/* How each template that we write starts. */
#define TEMPLATE_START "{#- Written by Decant"

#endif
