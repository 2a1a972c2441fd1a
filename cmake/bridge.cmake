# libdecant_openvino.so, and a bridge behind it for each OpenVINO: the one that find_package gives, and any wheels.
set(DECANT_OPENVINO_WHEELS "" CACHE STRING "Folders named openvino-RELEASE, each of which holds that release's pip package")

# pip's build environment can hold only one release, so its build installs each into a folder of its own.
if(SKBUILD AND NOT OpenVINO_DIR)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  foreach(release IN LISTS openvino_releases)
    set(wheel ${PROJECT_BINARY_DIR}/openvino-${release})
    execute_process(COMMAND ${Python_EXECUTABLE} -m pip install --quiet --no-deps --no-compile --target ${wheel}
                            openvino==${release} COMMAND_ERROR_IS_FATAL ANY)
    list(APPEND DECANT_OPENVINO_WHEELS ${wheel})
  endforeach()
  set(OpenVINO_DIR ${PROJECT_BINARY_DIR}/openvino-${DECANT_OPENVINO_VERSION}/openvino/cmake)
endif()

file(GLOB bridge_sources CONFIGURE_DEPENDS bridge/*.cpp)
set(bridged_releases "")
set(bridges "")
set(openvino_folders "")

# `runtime` and `tbb` are imported targets. The frontend converts by itself, so a bridge has the C code too.
function(add_bridge release runtime tbb)
  if(NOT release IN_LIST openvino_releases)
    list(JOIN openvino_releases " or " known)
    message(FATAL_ERROR "Decant runs on OpenVINO ${known}, but this is OpenVINO ${release}. Use one of those, or add "
                        "a line to cmake/openvino_releases.txt and run `make test-slow`.")
  endif()
  set(bridge decant_bridge_${release})
  set(folders $<TARGET_FILE_DIR:${runtime}> $<TARGET_FILE_DIR:${tbb}>)
  add_library(${bridge} MODULE ${bridge_sources})
  set_target_properties(${bridge} PROPERTIES DEFINE_SYMBOL IMPLEMENT_OPENVINO_EXTENSION_API OPENVINO_FOLDERS "${folders}")
  target_link_libraries(${bridge} PRIVATE decant_objects ${runtime} ${tbb})
  target_link_options(${bridge} PRIVATE LINKER:--no-undefined LINKER:--version-script=${PROJECT_SOURCE_DIR}/bridge/exports.map)
  if(DECANT_UNIT_TESTS) # nearly all of the compiler's time goes to OpenVINO's headers
    set_target_properties(${bridge} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${bridge} PRIVATE -O0 -g1 -UNDEBUG)
  endif()
  set(bridged_releases ${bridged_releases} ${release} PARENT_SCOPE)
  set(bridges ${bridges} ${bridge} PARENT_SCOPE)
  set(openvino_folders ${openvino_folders} ${folders} PARENT_SCOPE)
endfunction()

# A wheel's own CMake files cannot be used, as they give every release the same targets.
function(import_from_wheel target wheel library)
  file(GLOB file ${wheel}/openvino/libs/lib${library}.so.*)
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${file}"
                        INTERFACE_INCLUDE_DIRECTORIES ${wheel}/openvino/include)
endfunction()

find_package(OpenVINO REQUIRED COMPONENTS Runtime Threading)
add_bridge(${OpenVINO_VERSION} openvino::runtime TBB::tbb)
foreach(wheel ${DECANT_OPENVINO_WHEELS})
  string(REGEX REPLACE ".*-" "" release "${wheel}")
  if(NOT release IN_LIST bridged_releases)
    import_from_wheel(openvino_${release} ${wheel} openvino)
    import_from_wheel(tbb_${release} ${wheel} tbb)
    add_bridge(${release} openvino_${release} tbb_${release})
  endif()
endforeach()

list(JOIN bridged_releases "\"},{\"" initializers)
list(JOIN bridged_releases " or " words)
add_library(decant_openvino MODULE bridge/entry/entry.cpp bridge/entry/choose.c)
set_source_files_properties(bridge/entry/choose.c PROPERTIES COMPILE_DEFINITIONS
                            "DECANT_BRIDGE_RELEASES={\"${initializers}\"};DECANT_BRIDGE_WORDS=\"${words}\"")
set_target_properties(decant_openvino PROPERTIES OPENVINO_FOLDERS "${openvino_folders}")
target_include_directories(decant_openvino PRIVATE bridge)
target_link_libraries(decant_openvino PRIVATE decant_packed ${CMAKE_DL_LIBS})
target_link_options(decant_openvino PRIVATE LINKER:--no-undefined LINKER:-z,nodelete)
add_dependencies(decant_openvino ${bridges})
