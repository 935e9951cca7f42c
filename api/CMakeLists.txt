# The target is not called tosac, because the command is.
add_library(tosac_api SHARED boundary.cpp ethosu.cpp host_tensors.cpp model.cpp runner.cpp
                             validation.cpp)
add_library(tosac::tosac ALIAS tosac_api)
target_include_directories(tosac_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tosac_api PRIVATE tosac_analysis)
target_compile_definitions(tosac_api PRIVATE TOSAC_VERSION="${PROJECT_VERSION}")
# Hidden visibility alone would still export the standard library's templates.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tosac_api PRIVATE LINKER:--version-script=${exports})
set_target_properties(tosac_api PROPERTIES OUTPUT_NAME tosac EXPORT_NAME tosac LINK_DEPENDS ${exports}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
tosac_warnings(tosac_api)

if(TOSAC_BUILD_TESTS)
  add_executable(api_test api_test.c)
  target_link_libraries(api_test PRIVATE tosac::tosac)
  set_target_properties(api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(api_test PRIVATE -Wpedantic)
  tosac_warnings(api_test)
  add_test(NAME api_test
           COMMAND api_test ${PROJECT_SOURCE_DIR}/samples/upscaler/models/upscaler_ptq.tosa
                   ${CMAKE_CURRENT_BINARY_DIR}/test-cache)
  # The tests build these against the installed package. They are here for the linters to find.
  set(consumer ${PROJECT_SOURCE_DIR}/tests/packages/consumer)
  add_library(consumer OBJECT EXCLUDE_FROM_ALL ${consumer}/main.cpp ${consumer}/embedded.c)
  target_include_directories(consumer SYSTEM PRIVATE ${TOSAC_VULKAN_INCLUDE_DIR})
  target_link_libraries(consumer PRIVATE tosac::tosac)
endif()

add_subdirectory(vulkan)
