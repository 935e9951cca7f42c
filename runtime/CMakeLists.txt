tosac_library(runtime
  FOLDERS cache core compute data_graph limits sequence shader standalone tuning
  PUBLIC tosac_tosa tosac_plan
  PRIVATE tosac_vulkan tosac_shader tosac_spirv ZLIB::ZLIB
  TEST_LIBRARIES tosac_runtime_testing tosac_converter tosac_package tosac_shader GTest::gmock)
tosac_compile_alone(core/features.cpp runner.cpp shader/requirements.cpp)
file(GLOB probes CONFIGURE_DEPENDS limits/glsl/*)
tosac_embed(tosac_runtime ${probes})
# Cache keys hold these, so that no change to how an entry is made can leave a stale one.
tosac_embed_hash(tosac_runtime compiler_hash ${PROJECT_SOURCE_DIR}/shader/glsl.cpp)
tosac_embed_hash(tosac_runtime planner_hash ${CMAKE_CURRENT_SOURCE_DIR}/cache/plan_codec.cpp
                 $<TARGET_FILE:tosac_plan> $<TARGET_FILE:tosac_tosa> $<TARGET_FILE:tosac_base>)
set_property(SOURCE standalone/instance.cpp PROPERTY COMPILE_DEFINITIONS
             TOSAC_BUNDLED_LOADER="${TOSAC_BUNDLED_LOADER}"
             TOSAC_BUNDLED_DRIVER="${TOSAC_BUNDLED_DRIVER}")

if(TOSAC_BUILD_TESTS)
  add_subdirectory(testing)
endif()
