function(tosac_warnings target)
  # Designated initialisers leave members at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                         $<$<BOOL:${TOSAC_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# tosac_share_headers(TARGET GROUP HEADERS...): the first target of a group precompiles the headers,
# and the others, whose flags must be the same, use the result. It saves a quarter of the build.
function(tosac_share_headers target group)
  # A compiler cache would miss on every file.
  if(NOT TOSAC_PRECOMPILE_HEADERS OR CMAKE_CXX_COMPILER_LAUNCHER)
    return()
  endif()
  get_property(first GLOBAL PROPERTY tosac_first_of_${group})
  if(first)
    target_precompile_headers(${target} REUSE_FROM ${first})
  else()
    set_property(GLOBAL PROPERTY tosac_first_of_${group} ${target})
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common_headers.h ${ARGN})
  endif()
endfunction()

# tosac_library(NAME [FOLDERS ...] [PUBLIC ...] [PRIVATE ...] [TEST_LIBRARIES ...])
# Makes tosac_NAME from the sources of this folder and FOLDERS, and NAME_test from their *_test.cpp.
function(tosac_library name)
  cmake_parse_arguments(arg "" "" "FOLDERS;PUBLIC;PRIVATE;TEST_LIBRARIES" ${ARGN})
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${arg_FOLDERS})
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")

  add_library(tosac_${name} STATIC ${sources})
  target_include_directories(tosac_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tosac_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  tosac_warnings(tosac_${name})
  tosac_share_headers(tosac_${name} libraries)
  if(tests)
    tosac_test(${name}_test SOURCES ${tests}
               LIBRARIES tosac_${name} ${arg_PRIVATE} ${arg_TEST_LIBRARIES})
  endif()
endfunction()

# tosac_test(NAME SOURCES ... LIBRARIES ...): one GoogleTest program, run as one CTest test.
function(tosac_test name)
  if(NOT TOSAC_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  # Optimising test bodies would double the build time for nothing.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  tosac_warnings(${name})
  tosac_share_headers(${name} tests <gmock/gmock.h> <gtest/gtest.h>)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

# tosac_optimise_fully(FILES...): -O3, where speed is the purpose of the build.
function(tosac_optimise_fully)
  if(NOT TOSAC_SANITIZED)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
  endif()
endfunction()

# tosac_compile_alone(FILES...): keeps files out of the unity build, in which their macros,
# using-declarations or private names would clash with those of other files.
function(tosac_compile_alone)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# tosac_embed(TARGET FILES...): `#include "embedded/NAME.inc"` gives a file as a string literal.
function(tosac_embed target)
  foreach(path ${ARGN})
    cmake_path(ABSOLUTE_PATH path)
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# tosac_embed_hash(TARGET NAME FILES...): `#include "embedded/NAME.inc"` gives a string literal that
# changes whenever one of the files does. They may be outputs of the build.
function(tosac_embed_hash target name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/hash_files.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
                     COMMAND ${CMAKE_COMMAND} "-DFILES=${ARGN}" -DOUTPUT=${output} -P ${script})
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# tosac_schema(TARGET NAME): `#include "NAME/schema_generated.h"` gives this folder's schema.fbs.
# It is generated while configuring, so that linters find it without a build.
function(tosac_schema target name)
  get_target_property(flatc flatbuffers::flatc LOCATION)
  execute_process(COMMAND ${flatc} --cpp --scoped-enums -o ${PROJECT_BINARY_DIR}/generated/${name}
                          ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schema.fbs)
  target_include_directories(${target} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
endfunction()
