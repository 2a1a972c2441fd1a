# The benchmark's programs are built only on request. The product links none of its peers.
add_executable(limits EXCLUDE_FROM_ALL limits.c)
target_link_libraries(limits PRIVATE pthread)
add_executable(growth EXCLUDE_FROM_ALL growth.c)
target_link_libraries(growth PRIVATE decant)

add_library(measure OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/cli/measure.c)
target_include_directories(measure PUBLIC ${PROJECT_SOURCE_DIR}/cli)

set(DECANT_LLAMA_HEADERS "" CACHE PATH "The folder of llama.h, for the benchmark's peer")
set(DECANT_LLAMA_LIBRARIES "" CACHE PATH "The folder of libllama.so, for the benchmark's peer")
if(DECANT_LLAMA_HEADERS)
  add_executable(llama_peer EXCLUDE_FROM_ALL llama_peer.c)
  target_include_directories(llama_peer SYSTEM PRIVATE ${DECANT_LLAMA_HEADERS})
  target_link_directories(llama_peer PRIVATE ${DECANT_LLAMA_LIBRARIES})
  target_link_libraries(llama_peer PRIVATE measure llama ggml)
endif()

file(GLOB gguf_frontend ${OpenVINO_DIR}/../libs/libopenvino_gguf_frontend.so*)
if(DECANT_BRIDGE AND gguf_frontend)
  add_executable(openvino_peer EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bridge/bench/openvino_peer.cpp)
  target_link_libraries(openvino_peer PRIVATE measure openvino::runtime ${gguf_frontend})
endif()
