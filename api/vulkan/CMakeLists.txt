target_sources(tosac_api PRIVATE bindings.cpp context.cpp program.cpp session.cpp)
target_link_libraries(tosac_api PRIVATE tosac_vulkan)
if(NOT TOSAC_BUILD_TESTS)
  return()
endif()

# The header must be C99 too.
target_include_directories(api_test SYSTEM PRIVATE ${TOSAC_VULKAN_INCLUDE_DIR})
target_compile_options(api_test PRIVATE "SHELL:-include tosac/vulkan.h")

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp testing/*.cpp)
tosac_test(embedding_test SOURCES ${sources}
           LIBRARIES tosac::tosac tosac_runtime_testing tosac_vulkan GTest::gmock)
target_compile_definitions(embedding_test PRIVATE TOSAC_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           TOSAC_BUNDLED_LAYERS="${TOSAC_BUNDLED_LAYERS}")
