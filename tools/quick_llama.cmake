# Included into llama.cpp's project, so that a build for the tests takes a fraction of the usual time.
set(LLAMA_BUILD_COMMON OFF)
set(CMAKE_C_FLAGS_RELEASE "-O0 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")

# Each architecture has a small file that reads large headers. Those with no private names compile as one.
function(join_architectures)
  file(GLOB_RECURSE sources "${PROJECT_SOURCE_DIR}/src/*.cpp")
  foreach(source IN LISTS sources)
    file(STRINGS "${source}" private_names REGEX "^(static|namespace|struct|class) ")
    if(source MATCHES "/src/models/" AND NOT private_names)
      set_source_files_properties("${source}" TARGET_DIRECTORY llama PROPERTIES UNITY_GROUP architectures)
    endif()
  endforeach()
  set_target_properties(llama PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
cmake_language(DEFER CALL join_architectures)
