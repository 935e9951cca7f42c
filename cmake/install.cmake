# The components are runtime, development and driver. docs/building.md says what each holds.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(programs tosac model-converter)
add_custom_target(installables)
add_dependencies(installables ${programs} tosac_api)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tosac)
set(licence_dir ${CMAKE_INSTALL_DATADIR}/licenses/tosac)

install(TARGETS ${programs} COMPONENT runtime)
install(TARGETS tosac_api EXPORT tosac
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${licence_dir} COMPONENT runtime)

install(DIRECTORY include/tosac TYPE INCLUDE COMPONENT development)
install(EXPORT tosac NAMESPACE tosac:: FILE tosac-targets.cmake DESTINATION ${package_dir}
        COMPONENT development)
# An exported file loads every NAME-*.cmake, so under this name it would load the version file.
file(CONFIGURE OUTPUT package/tosac-config.cmake @ONLY
     CONTENT "include(\"\${CMAKE_CURRENT_LIST_DIR}/tosac-targets.cmake\")\n")
write_basic_package_version_file(package/tosac-config-version.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir} COMPONENT development)

if(NOT TOSAC_TOOLCHAIN)
  # The libraries are the user's, and stay where they are.
  set_target_properties(${programs} tosac_api PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  return()
endif()

# tosac_bundle(COMPONENT [INSTALLED ...] [OPENED ...]): has tools/bundle.py copy in the toolchain's
# libraries that those files need. The installed ones are relative to the prefix.
function(tosac_bundle component)
  cmake_parse_arguments(arg "" "" "INSTALLED;OPENED" ${ARGN})
  string(CONFIGURE [[
    set(installed "@arg_INSTALLED@")
    set(opened "@arg_OPENED@")
    get_filename_component(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
    list(TRANSFORM installed PREPEND "${prefix}/")
    message(STATUS "Bundling the libraries of the component @component@")
    execute_process(
      COMMAND "@TOSAC_TOOLCHAIN@/packager/bin/python" -I "@PROJECT_SOURCE_DIR@/tools/bundle.py"
              --toolchain "@TOSAC_TOOLCHAIN@" --installed ${installed} --opened ${opened}
              --libraries-to "${prefix}/@CMAKE_INSTALL_LIBEXECDIR@/tosac"
              --licences-to "${prefix}/@licence_dir@"
      OUTPUT_VARIABLE written OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REPLACE "${prefix}/" "${CMAKE_INSTALL_PREFIX}/" written "${written}")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${written})
  ]] code @ONLY)
  install(CODE "${code}" COMPONENT ${component})
endfunction()

list(TRANSFORM programs PREPEND ${CMAKE_INSTALL_BINDIR}/)
tosac_bundle(runtime INSTALLED ${programs} ${CMAKE_INSTALL_LIBDIR}/$<TARGET_FILE_NAME:tosac_api>
             OPENED ${TOSAC_BUNDLED_LOADER} $<TARGET_SONAME_FILE:glslang::glslang>)
tosac_bundle(driver OPENED ${TOSAC_BUNDLED_DRIVER})
