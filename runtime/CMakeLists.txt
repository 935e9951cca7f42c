tosac_library(runtime
  FOLDERS cache core compute data_graph limits standalone
  PUBLIC tosac_tosa tosac_plan
  PRIVATE tosac_vulkan tosac_glslang ZLIB::ZLIB
  TEST_LIBRARIES tosac_runtime_testing tosac_converter tosac_package GTest::gmock)
file(GLOB probes CONFIGURE_DEPENDS limits/glsl/*)
tosac_embed(tosac_runtime ${probes})
# Cached SPIR-V is keyed by this, so that no change to how it is made can leave a stale entry.
file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/compute/shader_compiler.cpp recipe)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS compute/shader_compiler.cpp)
set_property(SOURCE compute/shader_compiler.cpp PROPERTY COMPILE_DEFINITIONS
             TOSAC_COMPILER_IDENTITY="glslang ${glslang_VERSION} ${recipe}")
set_property(SOURCE standalone/instance.cpp PROPERTY COMPILE_DEFINITIONS
             TOSAC_BUNDLED_LOADER="${TOSAC_BUNDLED_LOADER}"
             TOSAC_BUNDLED_DRIVER="${TOSAC_BUNDLED_DRIVER}")

if(TOSAC_BUILD_TESTS)
  add_subdirectory(testing)
  target_compile_definitions(runtime_test PRIVATE TOSAC_TOOLCHAIN="${TOSAC_TOOLCHAIN}"
                             TOSAC_BUNDLED_LAYERS="${TOSAC_BUNDLED_LAYERS}")
endif()
