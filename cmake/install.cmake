# What `cmake --install` puts where. pip's build, which sets SKBUILD, installs the same tree inside the Python package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS decant EXPORT decant INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS decant_cli)
install(DIRECTORY include/ TYPE INCLUDE)
set(libraries decant)
foreach(module decant_openvino ${bridges} ggml-decant)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION ${CMAKE_INSTALL_LIBDIR})
    list(APPEND libraries ${module})
  endif()
endforeach()
set_target_properties(decant_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR};$ORIGIN/../lib")
set_target_properties(${libraries} PROPERTIES INSTALL_RPATH "$ORIGIN")

# One search path serves the build tree and the installed one. To have room for a second, CMake would pad the first with
# empty entries, and each of those means the current folder. A packager who installs none needs the build tree's own.
if(NOT CMAKE_SKIP_INSTALL_RPATH)
  set_target_properties(decant_cli ${libraries} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()

# The command's scripts, and the package that serve.py imports. It looks for them at the same place in the build tree.
configure_file(python/decant/hub.py share/decant/hub.py COPYONLY)
configure_file(python/serve.py share/decant/serve.py COPYONLY)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/decant ${PROJECT_BINARY_DIR}/share/decant/decant SYMBOLIC)
install(FILES python/decant/hub.py python/serve.py DESTINATION share/decant)
install(DIRECTORY python/decant DESTINATION share/decant PATTERN __pycache__ EXCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/decant)
write_basic_package_version_file(decant-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT decant NAMESPACE decant:: FILE decant-config.cmake DESTINATION ${package})
install(FILES ${PROJECT_BINARY_DIR}/decant-config-version.cmake DESTINATION ${package})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/decant.pc.in decant.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/decant.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES cli/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME decant)
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT decant.1 DEPENDS decant_cli cli/manual.sh
                     COMMAND sh ${PROJECT_SOURCE_DIR}/cli/manual.sh $<TARGET_FILE:decant_cli> > decant.1)
  add_custom_target(manual ALL DEPENDS decant.1)
  install(FILES ${PROJECT_BINARY_DIR}/decant.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# A wheel finds OpenVINO in the package beside it. Any other build goes on using those that it was built with.
if(DECANT_BRIDGE)
  foreach(target decant_openvino ${bridges})
    get_target_property(folders ${target} OPENVINO_FOLDERS)
    if(SKBUILD)
      set(folders "$ORIGIN/../../openvino/libs")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folders})
  endforeach()
endif()

if(SKBUILD)
  # A wheel holds no links. Its own files go before LD_LIBRARY_PATH, which takes an RPATH in place of a RUNPATH.
  set_property(TARGET decant PROPERTY VERSION)
  foreach(target decant_cli ${libraries})
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  endforeach()
endif()
