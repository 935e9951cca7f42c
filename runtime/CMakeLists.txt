tosac_library(runtime
  FOLDERS core compute data_graph limits standalone
  PUBLIC tosac_tosa tosac_plan
  PRIVATE tosac_vulkan glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits
  TEST_LIBRARIES tosac_runtime_testing tosac_converter tosac_package GTest::gmock)
file(GLOB probes CONFIGURE_DEPENDS limits/glsl/*)
tosac_embed(tosac_runtime ${probes})
set_property(SOURCE standalone/instance.cpp PROPERTY COMPILE_DEFINITIONS
             TOSAC_BUNDLED_LOADER="${TOSAC_BUNDLED_LOADER}"
             TOSAC_BUNDLED_DRIVER="${TOSAC_BUNDLED_DRIVER}")

if(TOSAC_BUILD_TESTS)
  add_subdirectory(testing)
  target_compile_definitions(runtime_test PRIVATE TOSAC_TOOLCHAIN="${TOSAC_TOOLCHAIN}"
                             TOSAC_BUNDLED_LAYERS="${TOSAC_BUNDLED_LAYERS}")
endif()
