target_sources(tosac_api PRIVATE bindings.cpp context.cpp program.cpp session.cpp)
target_link_libraries(tosac_api PRIVATE tosac_vulkan)
if(NOT TOSAC_BUILD_TESTS)
  return()
endif()

# The header must be C99 too.
target_include_directories(api_test SYSTEM PRIVATE ${TOSAC_VULKAN_INCLUDE_DIR})
target_compile_options(api_test PRIVATE "SHELL:-include tosac/vulkan.h")

# Every function of Vulkan, so that none can escape the count.
file(READ ${TOSAC_VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h header)
string(REGEX MATCHALL "\\*PFN_vk[A-Za-z0-9]+" functions "${header}")
list(TRANSFORM functions REPLACE "\\*PFN_(.*)" "X(\\1)\n")
list(JOIN functions "" functions)
file(CONFIGURE OUTPUT vulkan_functions.inc CONTENT "${functions}")

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp testing/*.cpp)
tosac_test(embedding_test SOURCES ${sources}
           LIBRARIES tosac::tosac tosac_runtime_testing tosac_vulkan GTest::gmock)
target_include_directories(embedding_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(embedding_test PRIVATE TOSAC_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           TOSAC_BUNDLED_LAYERS="${TOSAC_BUNDLED_LAYERS}")
